//! Stops a mutant that takes far more steps than the original, which no load on the machine can change.

use std::slice;

use morphgrid_engine::host::Halt;
use morphgrid_engine::target::{Pace, Reply, Target, Trouble};
use morphgrid_engine::value::Value;

use crate::target::{Panel, as_out_of_steps};

/// Any call may take this many: some hundredths of a second in either sort of language.
pub(super) const LEAST_COMPILED: u64 = 10_000_000;
pub(super) const LEAST_IN_PYTHON: u64 = 100_000;
const TIMES_THE_ORIGINAL: u64 = 100;

pub(super) struct Stepped<'a> {
    pub mutant: &'a mut dyn Target,
    pub panel: &'a Panel,
    pub least: u64,
    /// Counts the original's steps for an input. Few calls get so far that this is needed.
    pub original: &'a (dyn Fn(&Value) -> Result<u64, Halt> + Sync),
}

impl Stepped<'_> {
    fn settle(&mut self, input: &Value, mut reply: Reply, pace: Pace) -> Result<Reply, Halt> {
        let limit = (self.original)(input)?.saturating_mul(TIMES_THE_ORIGINAL);
        if limit > self.least {
            self.panel.limit_steps(limit);
            reply = self.mutant.call(slice::from_ref(input), pace)?.swap_remove(0);
        }
        match as_out_of_steps(&reply) {
            Some("") => Ok(Reply { trouble: Some(Trouble::FailedAlone), ..reply }),
            Some(why) => Err(Halt::Unusable(why.into())),
            None => Ok(reply),
        }
    }
}

impl Target for Stepped<'_> {
    fn call(&mut self, inputs: &[Value], pace: Pace) -> Result<Vec<Reply>, Halt> {
        let mut replies = Vec::<Reply>::with_capacity(inputs.len());
        while replies.len() < inputs.len() && !pace.stops_after(&replies) {
            self.panel.limit_steps(self.least);
            for reply in self.mutant.call(&inputs[replies.len()..], pace)? {
                let is_doubtful = as_out_of_steps(&reply).is_some();
                replies.push(if is_doubtful { self.settle(&inputs[replies.len()], reply, pace)? } else { reply });
            }
        }
        Ok(replies)
    }
}
