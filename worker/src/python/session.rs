//! Our end of one forked Python process. The other is the harness's `calls.py`.

use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use memmap2::MmapRaw;
use morphgrid_engine::bitmap::Bitmap;
use morphgrid_engine::finding::Failure;
use morphgrid_engine::host::Halt;
use morphgrid_engine::target::{Answer, Reply};
use morphgrid_engine::value::{MAX_BYTES, Value};
use rustix::fs::MemfdFlags;

use super::handover::Handover;
use super::{Interpreter, marshal};
use crate::target::{Breakdown, Child, Exchange, Limits, Session, Watch, out_of_steps};

/// The position in shared memory while no call is running.
const NO_CALL: u64 = 1 << 63;

/// The harness ends a reply once it is past `MAX_BYTES`, so one output more is the most that it can hold.
const MAX_FRAME_BYTES: u64 = 3 * MAX_BYTES as u64;

/// The position of the running call, and a count that moves when one input runs again.
struct Progress(MmapRaw);

impl Progress {
    fn words(&self) -> &[AtomicU64; 2] {
        // SAFETY: the mapping is page-aligned, long enough, lives as long as `self`, and is only ever
        // accessed a whole word at a time.
        unsafe { &*self.0.as_ptr().cast() }
    }

    fn read(&self) -> [u64; 2] {
        self.words().each_ref().map(|word| word.load(Ordering::Relaxed))
    }
}

pub(crate) struct Calling {
    child: Child,
    progress: Progress,
    watch: Watch,
    limits: Limits,
    load_probes: Bitmap,
    itemises: bool,
    takes_turns: bool,
}

impl Calling {
    pub(super) fn fork(interpreter: &Interpreter, job: Value, limits: Limits, alone: bool) -> Result<Self, Halt> {
        Self::start(|progress| interpreter.fork(job, progress), limits, alone)
    }

    /// For a process that speaks as the harness does, but shows no progress within a batch.
    pub(crate) fn with(child: Child, limits: Limits, alone: bool) -> Result<Self, Halt> {
        Ok(Self::start(|_| Ok(child), limits, alone)?.for_large_requests())
    }

    /// Its caller has other threads at work meanwhile, so the two are not kept on one core.
    pub(super) fn for_large_requests(self) -> Self {
        self.child.widen_pipes();
        Self { takes_turns: false, ..self }
    }

    fn start(
        spawn: impl FnOnce(BorrowedFd<'_>) -> Result<Child, Halt>,
        limits: Limits,
        alone: bool,
    ) -> Result<Self, Halt> {
        let shared =
            File::from(rustix::fs::memfd_create("progress", MemfdFlags::CLOEXEC).map_err(std::io::Error::from)?);
        shared.set_len(size_of::<[AtomicU64; 2]>() as u64)?;
        let (progress, child) = (Progress(MmapRaw::map_raw(&shared)?), spawn(shared.as_fd())?);
        Ok(Self {
            child,
            progress,
            watch: Watch::new(limits, alone),
            limits,
            load_probes: Bitmap::default(),
            itemises: false,
            takes_turns: true,
        })
    }

    /// Sends `request`, waits for the target to be loaded, and returns what it then said.
    pub(crate) fn await_load(&mut self, request: &[u8], limit: Duration, heading: &str) -> Result<Value, Halt> {
        let for_calls = std::mem::replace(&mut self.watch, Watch::new(Limits { time: limit, ..self.limits }, true));
        let greeting = self.converse(request)?.map_err(|breakdown| {
            breakdown.at_start(heading, "while it was being imported", &self.child.complaints())
        })?;
        self.watch = for_calls;
        if let Some(error) = greeting.field("error").and_then(Value::as_str) {
            return Err(Halt::Unusable(format!("{heading}\n{error}")));
        }
        self.load_probes = probes(greeting.field("probes")).collect();
        Ok(greeting)
    }

    /// Sends a frame and waits for one, for as long as the calls keep moving.
    fn converse(&mut self, mut unsent: &[u8]) -> Result<Result<Value, Breakdown>, Halt> {
        let garbled = |why: &str| {
            Breakdown::garbled("garbled reply", &format!("the target wrote to a descriptor that is not its own: {why}"))
        };
        self.progress.words()[0].store(NO_CALL, Ordering::Relaxed);
        let (mut received, mut seen) = (Vec::new(), self.progress.read());
        self.watch.restart_clock();
        self.child.send(&mut unsent)?;
        loop {
            let ended = self.child.pump(&mut unsent, &mut received, self.watch.tick())?;
            if std::mem::replace(&mut seen, self.progress.read()) != seen {
                self.watch.restart_clock();
            }
            if let Some(breakdown) = self.watch.look(&self.child) {
                return Ok(Err(breakdown));
            }
            match marshal::frame_length(&received) {
                Some(length) if length > MAX_FRAME_BYTES => return Ok(Err(garbled("its reply is too long"))),
                Some(length) if received.len() as u64 >= marshal::HEADER as u64 + length => {
                    return Ok(marshal::read(&received[marshal::HEADER..]).map_err(|why| garbled(&why)));
                }
                Some(length) if !ended => received.reserve(marshal::HEADER + length as usize - received.len()),
                _ if ended => return Ok(Err(Breakdown::Ended(self.child.finish()?))),
                _ => {}
            }
        }
    }
}

impl Session for Calling {
    fn exchange(&mut self, inputs: &[Value]) -> Result<Exchange, Halt> {
        let request = marshal::batch_frame(inputs, self.itemises);
        let _handover = self.takes_turns.then(|| Handover::to(self.child.pid()));
        let reply = match self.converse(&request)? {
            Ok(reply) => reply,
            Err(breakdown) => {
                let culprit = Some(self.progress.read()[0])
                    .filter(|&position| position != NO_CALL)
                    .map(|position| position as usize);
                return Ok(Exchange { breakdown: Some((breakdown, culprit)), ..Exchange::default() });
            }
        };
        let Some([Value::List(answers), hits, reach, lingering]) = reply.as_list() else {
            return Err(Halt::Machine("the Python harness gave a malformed reply".into()));
        };
        let mut exchange = Exchange {
            replies: Vec::with_capacity(answers.len()),
            probes: probes(Some(hits)).collect(),
            lingering: probes(Some(lingering)).collect(),
            breakdown: None,
        };
        let reach = reach.as_list();
        for (position, answer) in answers.iter().enumerate().take(inputs.len()) {
            match (answer, reach) {
                // As in `Value::push_onto`.
                (&Value::Float(float), None) => exchange.replies.push(Answer::Output(Value::Float(float)).into()),
                (&Value::Int(int), None) => exchange.replies.push(Answer::Output(Value::Int(int)).into()),
                _ => match read_answer(answer) {
                    Ok(answer) => {
                        let reach = reach.map(|all| probes(all.get(position)).collect());
                        exchange.replies.push(Reply { reach, ..answer.into() });
                    }
                    Err(breakdown) => exchange.breakdown = Some((breakdown, Some(position))),
                },
            }
        }
        Ok(exchange)
    }

    fn load_probes(&self) -> Bitmap {
        self.load_probes.clone()
    }

    fn itemise_probes(&mut self, wanted: bool) {
        self.itemises = wanted;
    }

    fn watch(&mut self) -> &mut Watch {
        &mut self.watch
    }

    fn complaints(&self) -> String {
        self.child.complaints()
    }
}

fn probes(list: Option<&Value>) -> impl Iterator<Item = u32> {
    list.and_then(Value::as_list).unwrap_or_default().iter().filter_map(|probe| probe.as_i64()?.try_into().ok())
}

/// Running out of memory ends a batch, as earlier calls may be the ones that used it up.
fn read_answer(answer: &Value) -> Result<Answer, Breakdown> {
    let unsendable =
        |why: &str| Failure::crash("unreadable output", format!("the target's output cannot be used: {why}")).into();
    Ok(match answer {
        Value::Bytes(encoded) => marshal::read(encoded).map_or_else(|why| unsendable(&why), Answer::Output),
        Value::List(parts) => {
            let part = |position: usize| parts.get(position).and_then(Value::as_str).unwrap_or_default();
            match part(0) {
                "rejected" => Answer::Rejected(format!("rejected: {}", part(1))),
                "steps" => out_of_steps(""),
                "unsendable" => unsendable(part(2)),
                "memory" => {
                    return Err(Breakdown::Spoiled { failure: Failure::crash(part(1), part(2)), at_limit: true });
                }
                _ => Failure { trail: probes(parts.get(3)).collect(), ..Failure::crash(part(1), part(2)) }.into(),
            }
        }
        inline => Answer::Output(inline.clone()),
    })
}
