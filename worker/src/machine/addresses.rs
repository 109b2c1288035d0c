//! Address randomisation, which would make a mutant that reads stray memory fare differently from run to run.

use libc::{ADDR_NO_RANDOMIZE, c_ulong, personality};

const ONLY_ASK: c_ulong = 0xffff_ffff;

fn current() -> c_ulong {
    // SAFETY: it takes and gives a number.
    unsafe { personality(ONLY_ASK) }.max(0) as c_ulong
}

/// Turns it off for the programs that this thread starts, and those of its later threads. A container may refuse.
pub(crate) fn fix() {
    // SAFETY: it takes a number, and affects only later calls of `exec`.
    unsafe { personality(current() | ADDR_NO_RANDOMIZE as c_ulong) };
}

pub(crate) fn are_fixed() -> bool {
    current() & ADDR_NO_RANDOMIZE as c_ulong != 0
}
