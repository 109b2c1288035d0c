//! Keeps a thread and the process that it calls on one core while they take turns.
//!
//! The kernel wakes a process on an idle core if there is one. But the two never run at the same
//! time, so that only moves each of them, at every batch, to a core with cold caches. Both are pinned
//! for the moment of waking alone: while either runs, it and its children are free to move.

use rustix::process::Pid;
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

/// Frees the calling thread when dropped. The harness frees its own process once it is awake.
pub(super) struct Handover(CpuSet);

impl Handover {
    /// `None` where pinning is not allowed, which costs only speed.
    pub(super) fn to(callee: Pid) -> Option<Self> {
        let (handover, core) =
            (Self(sched_getaffinity(None).ok()?), Some(sched_getcpu()).filter(|&core| core < CpuSet::MAX_CPU)?);
        let mut here = CpuSet::new();
        here.set(core);
        sched_setaffinity(Some(callee), &here).and_then(|()| sched_setaffinity(None, &here)).ok().map(|()| handover)
    }
}

impl Drop for Handover {
    fn drop(&mut self) {
        let _ = sched_setaffinity(None, &self.0);
    }
}
