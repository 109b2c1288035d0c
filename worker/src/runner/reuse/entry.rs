//! One call as the cache keeps it.

use std::collections::BTreeSet;
use std::time::Duration;

use morphgrid_engine::bitmap::Bitmap;
use morphgrid_engine::finding::{CRASH, Failure};
use morphgrid_engine::target::{Answer, Reply, Trouble};
use morphgrid_engine::value::Value;

use crate::cache::Key;
use crate::python::marshal;

/// A crash with one of these in its message, in lower case, may well not happen on another machine or day.
const SIGNS_OF_THE_MACHINE: [&str; 19] = [
    "sigkill",
    "sigterm",
    "sigint",
    "sighup",
    "sigbus",
    "sigxcpu",
    "sigxfsz",
    "[errno ",
    "out of memory",
    "cannot allocate memory",
    "bad_alloc",
    "too many open files",
    "temporarily unavailable",
    "permission denied",
    "input/output error",
    "connection",
    "timed out",
    "timeout",
    "cuda",
];

const SEAL_BYTES: usize = 16;

pub(super) struct Entry {
    answer: Answer,
    failed_alone: bool,
    /// Whether a second call gave the same answer.
    pub confirmed: bool,
    pub took: Duration,
    /// The probes that it hit, if any were counted.
    pub reach: Option<BTreeSet<u32>>,
    /// Those that it might have hit as well in a fresh process.
    pub lingering: BTreeSet<u32>,
}

impl Entry {
    /// None for a reply that time, memory or the machine had a part in.
    pub(super) fn of(reply: &Reply, lingering: &Bitmap, took: Duration) -> Option<Self> {
        if let Answer::Failed(failure) = &reply.answer {
            let message = failure.message.to_lowercase();
            if failure.kind != CRASH || SIGNS_OF_THE_MACHINE.iter().any(|sign| message.contains(sign)) {
                return None;
            }
        }
        let failed_alone = match reply.trouble {
            Some(Trouble::AtLimit | Trouble::Recovered) => return None,
            trouble => trouble == Some(Trouble::FailedAlone),
        };
        let reach = reply.reach.as_ref().map(|reach| reach.iter().copied().collect());
        let lingering = lingering.iter().collect();
        Some(Self { answer: reply.answer.clone(), failed_alone, confirmed: failed_alone, took, reach, lingering })
    }

    pub(super) fn agrees_with(&self, reply: &Reply) -> bool {
        self.answer.agrees_with(&reply.answer)
    }

    /// From now on it stands for both calls.
    pub(super) fn confirm(&mut self, second: Self) {
        self.confirmed = true;
        self.reach = self.reach.take().map(|reach| &reach | &second.reach.unwrap_or_default());
        self.lingering.extend(second.lingering);
    }

    pub(super) fn reply(&self) -> Reply {
        Reply {
            inner: None,
            answer: self.answer.clone(),
            reach: self.reach.as_ref().map(|reach| reach.iter().copied().collect()),
            trouble: self.failed_alone.then_some(Trouble::FailedAlone),
            reused: true,
        }
    }

    /// It begins with a hash of its key and the rest, so that damage on the way makes it a miss.
    pub(super) fn encode(&self, key: &Key) -> Vec<u8> {
        let answer = match &self.answer {
            // Packed apart, since it may already nest as deeply as a value can.
            Answer::Output(output) => Value::Bytes(marshal::write(output).into()),
            Answer::Rejected(reason) => reason.as_str().into(),
            Answer::Failed(failure) => {
                [failure.cause.clone().unwrap_or(Value::Null), failure.message.as_str().into()].into_iter().collect()
            }
        };
        let probes = |probes: &BTreeSet<u32>| probes.iter().map(|&probe| Value::Int(probe.into())).collect();
        let fields = [
            answer,
            Value::Bool(self.failed_alone),
            Value::Bool(self.confirmed),
            Value::Float(self.took.as_secs_f64()),
            self.reach.as_ref().map_or(Value::Null, probes),
            probes(&self.lingering),
        ];
        let body = marshal::write(&fields.into_iter().collect());
        [&blake3::keyed_hash(key, &body).as_bytes()[..SEAL_BYTES], &body].concat()
    }

    pub(super) fn decode(key: &Key, bytes: &[u8]) -> Option<Self> {
        let (seal, body) = bytes.split_at_checked(SEAL_BYTES)?;
        let fields = blake3::keyed_hash(key, body).as_bytes().starts_with(seal).then(|| marshal::read(body))?.ok()?;
        let [answer, Value::Bool(failed_alone), Value::Bool(confirmed), took, reach, lingering] = fields.as_list()?
        else {
            return None;
        };
        let answer = match answer {
            Value::Bytes(output) => Answer::Output(marshal::read(output).ok()?),
            Value::Str(reason) => Answer::Rejected(reason.to_string()),
            failure => {
                let [cause, message] = failure.as_list()? else { return None };
                let cause = Some(cause.clone()).filter(|cause| *cause != Value::Null);
                Failure { cause, ..Failure::new(CRASH, None, message.as_str()?) }.into()
            }
        };
        let probes = |list: &Value| list.as_list()?.iter().map(|probe| probe.as_i64()?.try_into().ok()).collect();
        Some(Self {
            answer,
            failed_alone: *failed_alone,
            confirmed: *confirmed,
            took: Duration::try_from_secs_f64(took.as_f64()?).ok()?,
            reach: probes(reach),
            lingering: probes(lingering)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use morphgrid_engine::finding::TIMEOUT;
    use morphgrid_engine::value::MAX_DEPTH;

    use super::*;

    fn entry(answer: impl Into<Answer>, trouble: Option<Trouble>) -> Option<Entry> {
        let reply = Reply { trouble, reach: Some([3, 70].into()), ..answer.into().into() };
        Entry::of(&reply, &[5].into_iter().collect(), Duration::from_secs(1))
    }

    #[test]
    fn the_deepest_value_and_every_bit_of_a_nan_come_back() {
        let odd_nan = Value::Float(f64::from_bits(0xfff8_0000_0000_0123));
        let output = (0..MAX_DEPTH).fold(odd_nan, |inner, _| [inner].into_iter().collect());
        let bytes = entry(Answer::Output(output.clone()), None).unwrap().encode(&[1; 32]);
        let back = Entry::decode(&[1; 32], &bytes).unwrap();
        assert!(back.agrees_with(&Answer::Output(output).into()) && !back.confirmed);
        assert_eq!((back.reach, back.lingering), (Some([3, 70].into()), [5].into()));
    }

    #[test]
    fn an_entry_that_is_damaged_or_under_another_key_is_a_miss() {
        let bytes = entry(Failure::crash("SIGSEGV", "it died"), Some(Trouble::FailedAlone)).unwrap().encode(&[1; 32]);
        assert_eq!(Entry::decode(&[1; 32], &bytes).unwrap().reply().trouble, Some(Trouble::FailedAlone));
        assert!(Entry::decode(&[2; 32], &bytes).is_none());
        for at in 0..bytes.len() {
            let mut damaged = bytes.clone();
            damaged[at] ^= 1;
            assert!(Entry::decode(&[1; 32], &damaged).is_none() && Entry::decode(&[1; 32], &bytes[..at]).is_none());
        }
    }

    #[test]
    fn what_the_machine_had_a_part_in_is_not_kept() {
        assert!(entry(Failure::new(TIMEOUT, None, "late"), None).is_none());
        assert!(entry(Failure::crash("SIGKILL", "the target died of SIGKILL"), Some(Trouble::FailedAlone)).is_none());
        assert!(entry(Failure::crash("MemoryError in f", "MemoryError"), Some(Trouble::AtLimit)).is_none());
        assert!(entry(Answer::Output(Value::Null), Some(Trouble::Recovered)).is_none());
    }
}
