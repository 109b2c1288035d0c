//! Tells from `/proc` that no thread of a program can ever run again.

use std::fs;
use std::path::Path;

use rustix::process::Pid;

use crate::procfs;

/// Each thread, with how often it has left a core. Two that are equal show that none has run in between.
#[derive(PartialEq)]
pub(super) struct Stillness {
    switches: Vec<String>,
    /// The threads that wait for a lock, a condition or each other.
    pub blocked: usize,
    /// Whether a process handles a signal that a timer may yet send.
    pub may_be_woken: bool,
}

impl Stillness {
    /// None unless every thread waits without a time limit, on a futex or for a child.
    pub(super) fn of(leader: Pid) -> Option<Self> {
        let mut still = Self { switches: Vec::new(), blocked: 0, may_be_woken: false };
        for process in procfs::family(leader) {
            for thread in fs::read_dir(format!("/proc/{}/task", process.pid.as_raw_nonzero())).ok()? {
                still.add(&thread.ok()?.path())?;
            }
        }
        (still.blocked > 0).then_some(still)
    }

    fn add(&mut self, thread: &Path) -> Option<()> {
        let status = String::from_utf8_lossy(&fs::read(thread.join("status")).ok()?).into_owned();
        let field = |name| Some(status.lines().find_map(|line| line.strip_prefix(name))?.trim());
        match field("State:")?.chars().next()? {
            'Z' => return Some(()),
            'S' => {}
            _ => return None,
        }
        let call = fs::read_to_string(thread.join("syscall")).ok()?;
        let words = Vec::from_iter(call.split(' '));
        let argument = |at: usize| u64::from_str_radix(words.get(at + 1)?.trim_start_matches("0x"), 16).ok();
        match words[0].parse().ok()? {
            libc::SYS_futex if argument(3)? == 0 => self.blocked += 1,
            libc::SYS_wait4 | libc::SYS_waitid => {}
            _ => return None,
        }
        let timed = [libc::SIGALRM, libc::SIGUSR1, libc::SIGUSR2, libc::SIGIO].into_iter();
        let handled = u64::from_str_radix(field("SigCgt:")?, 16).ok()?;
        self.may_be_woken |= timed.chain(libc::SIGRTMIN()..=64).any(|signal| handled >> (signal - 1) & 1 == 1);
        self.switches.push(format!("{} {}", field("Pid:")?, field("voluntary_ctxt_switches:")?));
        Some(())
    }
}
