//! Targets that answer many calls from one process.
//!
//! When a process breaks down in a batch, the call to blame is tried again alone in a fresh one, and
//! only that try gives its verdict. So no call suffers for what an earlier one did to the process.

use morphgrid_engine::bitmap::Bitmap;
use morphgrid_engine::finding::Failure;
use morphgrid_engine::host::Halt;
use morphgrid_engine::target::{Answer, Pace, Reply, Target, Trouble};
use morphgrid_engine::value::Value;

use super::{Breakdown, Watch};

/// A process whose family has grown past this is leaking children, and is replaced.
const MAX_FAMILY: usize = 64;

/// Where every error reads differently, a new process for each would cost too much.
const MAX_CAUSES_CHECKED: usize = 64;

pub(crate) trait Starter: Send {
    type Session: Session + Send;

    /// `alone` says that the process is for one decisive call, whose time allows for the machine's load.
    fn start(&mut self, alone: bool) -> Result<Self::Session, Halt>;

    fn rejects(&self) -> &[String];
}

pub(crate) trait Session {
    /// Answers at least one of `inputs`, or breaks down.
    fn exchange(&mut self, inputs: &[Value]) -> Result<Exchange, Halt>;

    /// The probes that were hit while it loaded.
    fn load_probes(&self) -> Bitmap {
        Bitmap::default()
    }

    fn itemise_probes(&mut self, _wanted: bool) {}

    fn watch(&mut self) -> &mut Watch;

    fn complaints(&self) -> String;
}

#[derive(Default)]
pub(crate) struct Exchange {
    /// For the first so many inputs.
    pub replies: Vec<Reply>,
    pub probes: Bitmap,
    pub lingering: Bitmap,
    /// With the position of the input to blame, if that is known.
    pub breakdown: Option<(Breakdown, Option<usize>)>,
}

pub(crate) struct Persistent<S: Starter> {
    starter: S,
    session: Option<S::Session>,
    deterministic: bool,
    /// Whether the session has answered with an error, which may have left a lock held or a state half changed.
    shaken: bool,
    /// The causes of errors that have come from a process that was not shaken.
    genuine: Vec<Option<Value>>,
    probes: Bitmap,
    load_probes: Bitmap,
    lingering: Bitmap,
    itemises: bool,
}

impl<S: Starter> Persistent<S> {
    pub(crate) fn start(mut starter: S, deterministic: bool) -> Result<Self, Halt> {
        let session = starter.start(false)?;
        Ok(Self {
            starter,
            load_probes: session.load_probes(),
            session: Some(session),
            deterministic,
            shaken: false,
            genuine: Vec::new(),
            probes: Bitmap::default(),
            lingering: Bitmap::default(),
            itemises: false,
        })
    }

    /// A process that broke down is dropped, and its complaints returned.
    fn exchange(&mut self, inputs: &[Value], alone: bool) -> Result<(Exchange, String), Halt> {
        let mut session = match self.session.take().filter(|_| !alone) {
            Some(session) => session,
            None => {
                self.shaken = false;
                self.starter.start(alone)?
            }
        };
        session.itemise_probes(self.itemises);
        let mut exchange = session.exchange(inputs)?;
        if let Some((position, failure)) = self.first_doubtful(&exchange.replies) {
            exchange.replies.truncate(position);
            exchange.breakdown = Some((Breakdown::Spoiled { failure, at_limit: false }, Some(position)));
        }
        self.probes.merge(&exchange.probes);
        self.lingering.merge(&exchange.lingering);
        if exchange.breakdown.is_some() {
            return Ok((exchange, session.complaints()));
        }
        session.watch().stop_allowing_for_load();
        self.session = (session.watch().family_size() <= MAX_FAMILY).then_some(session);
        Ok((exchange, String::new()))
    }

    /// An error of a new cause after an earlier error may be only its after-effect, and is to be tried alone.
    fn first_doubtful(&mut self, replies: &[Reply]) -> Option<(usize, Failure)> {
        if !self.deterministic || self.genuine.len() >= MAX_CAUSES_CHECKED {
            return None;
        }
        for (position, reply) in replies.iter().enumerate() {
            match &reply.answer {
                Answer::Output(_) => continue,
                Answer::Failed(failure) if !self.genuine.contains(&failure.cause) => {
                    if self.shaken {
                        return Some((position, (**failure).clone()));
                    }
                    self.genuine.push(failure.cause.clone());
                }
                _ => {}
            }
            self.shaken = true;
        }
        None
    }

    /// Returns false if it stopped at a timeout.
    fn answer(&mut self, mut inputs: &[Value], pace: Pace, replies: &mut Vec<Reply>) -> Result<bool, Halt> {
        while !inputs.is_empty() {
            let (Exchange { replies: answered, breakdown, .. }, complaints) = self.exchange(inputs, false)?;
            let done = answered.len();
            if replies.is_empty() {
                *replies = answered
            } else {
                replies.extend(answered)
            }
            let Some((breakdown, culprit)) = breakdown else {
                if pace.stops_after(replies) {
                    return Ok(false);
                }
                inputs = &inputs[done..];
                continue;
            };
            let Some(culprit) =
                culprit.filter(|at| (done..inputs.len()).contains(at)).or((inputs.len() == done + 1).then_some(done))
            else {
                let (first, second) = inputs[done..].split_at((inputs.len() - done) / 2);
                return Ok(self.answer(first, pace, replies)? && self.answer(second, pace, replies)?);
            };
            // The answers before the culprit's were lost with the process.
            if !self.answer(&inputs[done..culprit], pace, replies)? {
                return Ok(false);
            }
            // A target that is not deterministic may well not fail twice, so its first failure stands.
            let reply = if self.deterministic || breakdown.may_be_the_machine() {
                self.answer_alone(&inputs[culprit])?
            } else {
                breakdown.into_reply(&complaints, self.starter.rejects())
            };
            let timed_out = reply.timed_out();
            replies.push(reply);
            if timed_out && pace == Pace::StopAtTimeout {
                return Ok(false);
            }
            inputs = &inputs[culprit + 1..];
        }
        Ok(true)
    }

    fn answer_alone(&mut self, input: &Value) -> Result<Reply, Halt> {
        let (mut exchange, complaints) = self.exchange(std::slice::from_ref(input), true)?;
        match (exchange.replies.pop(), exchange.breakdown) {
            (Some(reply), _) if matches!(reply.answer, Answer::Failed(_)) => Ok(reply),
            (Some(reply), _) => Ok(Reply { trouble: Some(Trouble::Recovered), ..reply }),
            (None, Some((breakdown, _))) => Ok(breakdown.into_reply(&complaints, self.starter.rejects())),
            (None, None) => Err(Halt::Machine("the target's process gave neither an answer nor a failure".into())),
        }
    }
}

impl<S: Starter> Target for Persistent<S> {
    fn call(&mut self, inputs: &[Value], pace: Pace) -> Result<Vec<Reply>, Halt> {
        let mut replies = Vec::new();
        self.answer(inputs, pace, &mut replies)?;
        Ok(replies)
    }

    fn take_probes(&mut self) -> Bitmap {
        self.probes.merge(&self.load_probes);
        std::mem::take(&mut self.probes)
    }

    fn itemise_probes(&mut self, wanted: bool) {
        self.itemises = wanted;
    }

    fn lingering_probes(&self) -> Bitmap {
        self.lingering.clone()
    }
}
