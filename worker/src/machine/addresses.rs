//! Address randomisation, which would make a mutant that reads stray memory fare differently from run to run.

use std::process::Command;

use libc::{ADDR_NO_RANDOMIZE, c_ulong, personality};

const ONLY_ASK: c_ulong = 0xffff_ffff;

/// Turns it off for the programs that this thread starts, and those of its later threads. A container may refuse.
pub(crate) fn fix() {
    // SAFETY: both calls take and give a number, and the second affects only later calls of `exec`.
    unsafe { personality((personality(ONLY_ASK).max(0) | ADDR_NO_RANDOMIZE) as c_ulong) };
}

/// It asks a program, since `exec` may undo the setting.
pub(crate) fn are_fixed() -> bool {
    let said = Command::new("cat").arg("/proc/self/personality").output().map(|done| done.stdout).unwrap_or_default();
    i32::from_str_radix(String::from_utf8_lossy(&said).trim(), 16).is_ok_and(|flags| flags & ADDR_NO_RANDOMIZE != 0)
}
