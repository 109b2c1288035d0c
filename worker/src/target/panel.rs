//! Memory that is shared with a mutant, to switch it on, limit its steps and see what it reaches.
//!
//! Its other ends are the preludes of `tools/mutation/src/schemata/`, and the harness's `steps.py`.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use memmap2::MmapRaw;
use morphgrid_engine::finding::{Failure, TIMEOUT};
use morphgrid_engine::target::{Answer, Reply};
use morphgrid_mutation::PANEL_VARIABLE;
use tempfile::{NamedTempFile, TempPath};

const OUT_OF_STEPS: &str = "too many steps";

#[repr(C)]
struct Head {
    /// 0 is none.
    limit: AtomicU64,
    steps: AtomicU64,
    overrun: AtomicU64,
    /// How many probes have been hit for the first time. `trail` is a ring of the last of them.
    firsts: AtomicU64,
    probe: AtomicU32,
    alternative: AtomicU32,
    trail: [AtomicU32; 16],
}

pub(crate) struct Panel {
    path: TempPath,
    memory: MmapRaw,
    probes: usize,
    /// These two are kept here as well, since a mutant may write anywhere.
    switch: (u32, u32),
    limit: AtomicU64,
}

impl Panel {
    /// `switch` is a probe and the alternative to run there, where 0 is the original.
    pub(crate) fn new(scratch: &Path, probes: u32, switch: (u32, u32)) -> io::Result<Self> {
        let (file, path) = NamedTempFile::new_in(scratch)?.into_parts();
        // Written out, as a hole that a full disk cannot fill would be a crash.
        io::Write::write_all(&mut &file, &vec![0; size_of::<Head>() + size_of::<u32>() * probes as usize])?;
        let panel = Self { path, memory: MmapRaw::map_raw(&file)?, probes: probes as usize, switch, limit: 0.into() };
        panel.begin_call();
        Ok(panel)
    }

    fn head(&self) -> &Head {
        // SAFETY: the mapping is page-aligned, long enough and lives as long as `self`, and every field is atomic.
        unsafe { &*self.memory.as_ptr().cast() }
    }

    fn counts(&self) -> &[AtomicU32] {
        // SAFETY: as above; the counts follow the head, whose size is a multiple of theirs.
        unsafe { std::slice::from_raw_parts(self.memory.as_ptr().add(size_of::<Head>()).cast(), self.probes) }
    }

    pub(crate) fn variable(&self) -> (String, OsString) {
        (PANEL_VARIABLE.into(), self.path.as_os_str().into())
    }

    /// For each call from now on.
    pub(crate) fn limit_steps(&self, limit: u64) {
        self.limit.store(limit, Relaxed);
        self.head().limit.store(limit, Relaxed);
    }

    pub(super) fn begin_call(&self) {
        let Head { limit, steps, overrun, probe, alternative, .. } = self.head();
        limit.store(self.limit.load(Relaxed), Relaxed);
        steps.store(0, Relaxed);
        overrun.store(0, Relaxed);
        probe.store(self.switch.0, Relaxed);
        alternative.store(self.switch.1, Relaxed);
    }

    pub(super) fn limit(&self) -> u64 {
        self.limit.load(Relaxed)
    }

    /// Since the last call began.
    pub(crate) fn steps(&self) -> u64 {
        self.head().steps.load(Relaxed)
    }

    pub(super) fn is_overrun(&self) -> bool {
        self.head().overrun.load(Relaxed) == 1
    }

    /// Since the last time, the newest first.
    pub(super) fn take_trail(&self) -> Vec<u32> {
        let Head { firsts, trail, .. } = self.head();
        let places = (0..firsts.swap(0, Relaxed) as usize).rev().take(trail.len());
        places.map(|place| trail[place % trail.len()].load(Relaxed)).collect()
    }

    /// The probes that have been hit since the last time, in order, each with a number that differs if its count does.
    pub(crate) fn take_hits(&self) -> Vec<(u32, u32)> {
        let hit = (0..).zip(self.counts()).filter(|(_, count)| count.load(Relaxed) != 0);
        hit.map(|(probe, count)| (probe, count.swap(0, Relaxed))).collect()
    }
}

/// A message says that the mutant could not even start.
pub(crate) fn out_of_steps(message: &str) -> Answer {
    Failure::new(TIMEOUT, Some(OUT_OF_STEPS), message).into()
}

/// The message of [`out_of_steps`], if that is the answer.
pub(crate) fn as_out_of_steps(reply: &Reply) -> Option<&str> {
    let Answer::Failed(failure) = &reply.answer else { return None };
    (failure.kind == TIMEOUT && failure.cause.as_ref()?.as_str() == Some(OUT_OF_STEPS)).then_some(&failure.message)
}
