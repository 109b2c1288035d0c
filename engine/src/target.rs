//! The program under test, as the engine sees it.

use std::any::Any;
use std::sync::Arc;

use crate::bitmap::Bitmap;
use crate::finding::{Failure, TIMEOUT};
use crate::host::Halt;
use crate::value::{Tensor, Value};

pub trait Target: Send {
    /// One reply for each input, in order; fewer only under [`Pace::StopAtTimeout`].
    fn call(&mut self, inputs: &[Value], pace: Pace) -> Result<Vec<Reply>, Halt>;

    /// As [`Target::call`], where the inputs at the sorted positions `repeats` have been asked before.
    /// They test whether the answer stays the same, which one remembered answer cannot tell.
    fn call_with_repeats(&mut self, inputs: &[Value], _repeats: &[usize], pace: Pace) -> Result<Vec<Reply>, Halt> {
        self.call(inputs, pace)
    }

    /// Probes that were hit, but that no reply accounts for: all of them when measuring coverage,
    /// and those of load-time and memoised code when tracing reach.
    fn take_probes(&mut self) -> Bitmap {
        Bitmap::default()
    }

    /// Asks a target that measures coverage to fill in [`Reply::reach`] too, which costs time.
    fn itemise_probes(&mut self, _wanted: bool) {}

    /// Probes of code whose work the target has remembered, as in lazy set-up. Later calls may depend
    /// on that code without hitting them.
    fn lingering_probes(&self) -> Bitmap {
        Bitmap::default()
    }

    /// The size of the batches that it always runs, if it has been seen to give one input one answer in any of them.
    /// A smaller call then costs as much, so none is made only to confirm an answer.
    fn fixed_batch(&self) -> Option<usize> {
        None
    }

    /// Another way into the same process, so that one thread can make inputs while the next waits for outputs.
    fn share(&self) -> Option<Box<dyn Target>> {
        None
    }

    /// Lets a tool find its own target again, and ask it for more than outputs.
    fn as_any(&mut self) -> Option<&mut dyn Any> {
        None
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    Everything,
    /// A timeout may already settle the matter, and waiting out more of them is dear.
    StopAtTimeout,
    /// The calls are few, and need not have the last bits that a whole fixed batch would give.
    Singly,
    /// Under the schedule that this seed gives.
    Perturbed(u64),
}

impl Pace {
    pub fn stops_after(self, replies: &[Reply]) -> bool {
        self == Self::StopAtTimeout && replies.last().is_some_and(Reply::timed_out)
    }

    /// [`Target::call`], for a target that has no use for batches.
    pub fn one_by_one(
        self,
        inputs: &[Value],
        mut answer: impl FnMut(&Value) -> Result<Reply, Halt>,
    ) -> Result<Vec<Reply>, Halt> {
        let mut replies = Vec::with_capacity(inputs.len());
        for input in inputs {
            if self.stops_after(&replies) {
                break;
            }
            replies.push(answer(input)?);
        }
        Ok(replies)
    }
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub answer: Answer,
    /// The sorted probes that this call hit, when tracing reach or itemising.
    pub reach: Option<Arc<[u32]>>,
    /// What went on inside the target, for the tool that it belongs to.
    pub inner: Option<Arc<Tensor>>,
    pub trouble: Option<Trouble>,
    /// Whether it came from a cache.
    pub reused: bool,
}

#[derive(Clone, Debug)]
pub enum Answer {
    Output(Value),
    /// The input is not valid for the target, for this reason.
    Rejected(String),
    Failed(Box<Failure>),
}

/// What it took to get an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    /// The call ran out of time or memory.
    AtLimit,
    /// The call failed in a shared process and again alone, so a third try would add nothing.
    FailedAlone,
    /// The call hung or took its process down, but not when tried alone.
    Recovered,
}

impl Reply {
    pub fn timed_out(&self) -> bool {
        matches!(&self.answer, Answer::Failed(failure) if failure.kind == TIMEOUT)
    }
}

impl From<Answer> for Reply {
    fn from(answer: Answer) -> Self {
        Self { answer, reach: None, inner: None, trouble: None, reused: false }
    }
}

impl From<Failure> for Answer {
    fn from(failure: Failure) -> Self {
        Self::Failed(Box::new(failure))
    }
}

impl Answer {
    /// Messages may differ, as they hold addresses and process ids.
    pub fn agrees_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Output(a), Self::Output(b)) => a == b,
            (Self::Rejected(a), Self::Rejected(b)) => a == b,
            (Self::Failed(a), Self::Failed(b)) => a.kind == b.kind && a.cause == b.cause,
            _ => false,
        }
    }

    pub fn summary(&self) -> String {
        match self {
            Self::Output(value) => value.preview(200),
            Self::Rejected(reason) => reason.clone(),
            Self::Failed(failure) => {
                format!("a {} ({})", failure.kind, failure.message.lines().next().unwrap_or_default())
            }
        }
    }
}
