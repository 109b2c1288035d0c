//! Keeps a full disk from becoming a verdict.

use std::path::{Path, PathBuf};

use morphgrid_engine::bitmap::Bitmap;
use morphgrid_engine::host::Halt;
use morphgrid_engine::target::{Answer, Pace, Reply, Target};
use morphgrid_engine::value::Value;

/// A file system begins to refuse writes a little before its last block.
const LEAST_FREE_BYTES: u64 = 64 << 10;

pub(super) fn is_named_in(message: &str) -> bool {
    // Go and Node write these without the capital.
    ["o space left on device", "isk quota exceeded"].iter().any(|words| message.contains(words))
}

/// Some file systems count no blocks or no files, and report none as free.
fn is_full(scratch: &Path) -> bool {
    rustix::fs::statvfs(scratch).is_ok_and(|disk| {
        (disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < LEAST_FREE_BYTES)
            || (disk.f_files > 0 && disk.f_favail == 0)
    })
}

pub(super) fn full(evidence: &str) -> Halt {
    Halt::Machine(format!("the worker's disk is full\n{evidence}").trim_end().to_owned())
}

/// Puts a failure to build or start down to the disk, if that may be its cause.
pub(super) fn blame(halt: Halt, scratch: &Path) -> Halt {
    match halt {
        Halt::Unusable(why) if is_named_in(&why) || is_full(scratch) => full(&why),
        other => other,
    }
}

pub(super) fn guarded(started: Result<Box<dyn Target>, Halt>, scratch: &Path) -> Result<Box<dyn Target>, Halt> {
    Ok(Box::new(Guarded { target: started.map_err(|halt| blame(halt, scratch))?, scratch: scratch.into() }))
}

struct Guarded {
    target: Box<dyn Target>,
    scratch: PathBuf,
}

impl Target for Guarded {
    /// It takes both signs: a target may tidy up as it fails, and another may answer wrongly without a word.
    fn call(&mut self, inputs: &[Value], pace: Pace) -> Result<Vec<Reply>, Halt> {
        let replies = self.target.call(inputs, pace).map_err(|halt| blame(halt, &self.scratch))?;
        let complaint = replies.iter().find_map(|reply| match &reply.answer {
            Answer::Failed(failure) if is_named_in(&failure.message) => Some(&failure.message),
            _ => None,
        });
        match complaint {
            Some(complaint) => Err(full(complaint)),
            None if is_full(&self.scratch) => Err(full("")),
            None => Ok(replies),
        }
    }

    fn take_probes(&mut self) -> Bitmap {
        self.target.take_probes()
    }

    fn itemise_probes(&mut self, wanted: bool) {
        self.target.itemise_probes(wanted);
    }

    fn lingering_probes(&self) -> Bitmap {
        self.target.lingering_probes()
    }

    fn as_any(&mut self) -> Option<&mut dyn std::any::Any> {
        self.target.as_any()
    }
}
