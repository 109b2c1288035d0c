//! Calls a program that has probes woven in. Its panel cannot tell one call of a batch from the next.

use std::collections::BTreeSet;
use std::slice;

use morphgrid_engine::bitmap::Bitmap;
use morphgrid_engine::host::Halt;
use morphgrid_engine::target::{Answer, Pace, Reply, Target, Trouble};
use morphgrid_engine::value::Value;

use super::panel::{Panel, out_of_steps};

const MOST_TOGETHER: usize = 128;

/// Tells a call that was stopped for its steps from one that crashed.
pub(crate) struct Switched<'a> {
    target: &'a mut dyn Target,
    panel: &'a Panel,
    /// How many calls to make at once. If together they stay within the limit, then so does each.
    together: usize,
}

impl<'a> Switched<'a> {
    pub(crate) fn new(target: &'a mut dyn Target, panel: &'a Panel) -> Self {
        Self { target, panel, together: 1 }
    }
}

impl Target for Switched<'_> {
    fn call(&mut self, inputs: &[Value], pace: Pace) -> Result<Vec<Reply>, Halt> {
        let mut replies = Vec::with_capacity(inputs.len());
        while replies.len() < inputs.len() && !pace.stops_after(&replies) {
            let next = &inputs[replies.len()..inputs.len().min(replies.len() + self.together)];
            self.panel.begin_call();
            let answered = self.target.call(next, pace);
            let fitting = (self.panel.limit() / 4).saturating_mul(next.len() as u64) / self.panel.steps().max(1);
            self.together = if self.panel.is_overrun() {
                1
            } else {
                (fitting as usize).clamp(1, 2 * self.together.min(MOST_TOGETHER))
            };
            match answered {
                _ if !self.panel.is_overrun() => replies.extend(answered?),
                _ if next.len() > 1 => {}
                Ok(own) if own[0].trouble == Some(Trouble::Recovered) => replies.extend(own),
                Ok(_) => replies.push(out_of_steps("").into()),
                Err(Halt::Unusable(_)) => replies.push(out_of_steps("it loops before it reads any input").into()),
                Err(halt) => return Err(halt),
            }
        }
        Ok(replies)
    }
}

/// Fills in what each call reaches.
pub(crate) struct Tracing {
    target: Box<dyn Target>,
    panel: Panel,
    /// Whether calls share a process. Each then runs twice, and a probe whose count differs may matter to any call.
    remembers: bool,
    lingering: Bitmap,
}

impl Tracing {
    pub(crate) fn new(target: Box<dyn Target>, panel: Panel, remembers: bool) -> Self {
        Self { target, panel, remembers, lingering: Bitmap::default() }
    }
}

impl Target for Tracing {
    fn call(&mut self, inputs: &[Value], pace: Pace) -> Result<Vec<Reply>, Halt> {
        pace.one_by_one(inputs, |input| {
            let mut reply = self.target.call(slice::from_ref(input), pace)?.swap_remove(0);
            let (hits, trail) = (self.panel.take_hits(), self.panel.take_trail());
            if let Answer::Failed(failure) = &mut reply.answer {
                failure.trail = trail;
            }
            if self.remembers && !reply.timed_out() {
                self.target.call(slice::from_ref(input), pace)?;
                let (first, second) =
                    (BTreeSet::from_iter(hits.iter().copied()), BTreeSet::from_iter(self.panel.take_hits()));
                first.symmetric_difference(&second).for_each(|&(probe, _)| self.lingering.insert(probe));
            }
            Ok(Reply { reach: Some(hits.into_iter().map(|(probe, _)| probe).collect()), ..reply })
        })
    }

    fn take_probes(&mut self) -> Bitmap {
        self.lingering.clone()
    }

    fn lingering_probes(&self) -> Bitmap {
        self.lingering.clone()
    }
}
