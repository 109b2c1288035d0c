//! Sources with their outputs, kept so that the target runs each once and not once for every group.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use morphgrid_engine::group::Verdict;
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::lab::Lab;
use morphgrid_engine::tally::Executions;
use morphgrid_engine::target::{Answer, Pace, Reply, Target};
use morphgrid_engine::value::{Tensor, Value};

const MOST_BYTES: usize = 1 << 30;

#[derive(Clone)]
pub(crate) struct Case {
    pub index: u64,
    /// Absent if making it went wrong, and then there is a verdict.
    pub value: Option<Value>,
    pub verdict: Option<Verdict>,
    pub label: Option<Value>,
    /// Absent if the target gave none, or NaN. Its groups then find that out for themselves.
    pub output: Option<Value>,
    pub inner: Option<Arc<Tensor>>,
}

impl Case {
    pub(crate) fn usable(reply: &Reply) -> Option<Value> {
        if let Answer::Output(output) = &reply.answer {
            Some(output.clone()).filter(|it| !it.holds_nan())
        } else {
            None
        }
    }
}

/// Whatever it holds can be made again, so it is simply emptied when it is full.
pub(super) struct Memo<T>(Mutex<(HashMap<u64, T>, usize)>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Memo<T> {
    pub(super) fn get(&self, keys: impl Iterator<Item = u64>) -> Vec<Option<T>> {
        let known = self.0.lock().expect("a panic aborts");
        keys.map(|key| known.0.get(&key).cloned()).collect()
    }

    pub(super) fn keep(&self, key: u64, thing: T, bytes: usize) {
        let mut known = self.0.lock().expect("a panic aborts");
        if known.1 + bytes > MOST_BYTES {
            *known = Default::default();
        }
        known.1 += bytes + size_of::<T>();
        known.0.insert(key, thing);
    }
}

#[derive(Default)]
pub(crate) struct Cases(Memo<Case>);

impl Cases {
    /// `target` must be the original.
    pub(crate) fn get(
        &self,
        indices: impl Iterator<Item = u64>,
        lab: &Lab,
        target: &mut dyn Target,
        host: &mut dyn Host,
        calls: &mut Executions,
    ) -> Result<Vec<Case>, Halt> {
        let indices: Vec<_> = indices.collect();
        let known = self.0.get(indices.iter().copied());
        let mut missing: Vec<_> =
            indices.iter().zip(&known).filter(|(_, known)| known.is_none()).map(|(at, _)| *at).collect();
        if missing.is_empty() {
            return Ok(known.into_iter().flatten().collect());
        }
        missing.sort_unstable();
        missing.dedup();
        let made = lab.make_sources(missing.iter().copied(), host)?;
        let inputs: Vec<_> = made.iter().flat_map(|case| case.sources.first().cloned()).collect();
        calls.run += inputs.len() as u64;
        let mut replies =
            if inputs.is_empty() { Vec::new() } else { target.call(&inputs, Pace::Everything)? }.into_iter();
        let fresh = made.into_iter().map(|made| {
            let (value, label) = (made.sources.into_iter().next(), lab.opened().label_of(made.index).cloned());
            let reply = value.as_ref().and_then(|_| replies.next());
            let (output, inner) = (reply.as_ref().and_then(Case::usable), reply.and_then(|reply| reply.inner));
            let bytes =
                value.iter().chain(&output).map(Value::size).chain(inner.iter().map(|it| it.data().len())).sum();
            let case = Case { index: made.index, value, verdict: made.verdict, label, output, inner };
            self.0.keep(case.index, case.clone(), bytes);
            case
        });
        let fresh: Vec<_> = fresh.collect();
        let made_now = |index: u64| fresh[missing.partition_point(|&other| other < index)].clone();
        Ok(indices.into_iter().zip(known).map(|(index, known)| known.unwrap_or_else(|| made_now(index))).collect())
    }
}
