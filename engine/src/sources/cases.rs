//! Cases read from files.

use super::Sources;
use crate::draws::Draws;
use crate::group::Group;
use crate::host::{Halt, Host};
use crate::value::Value;

pub(super) struct Cases {
    /// Empty only for a corpus that is not at hand, as when a finding from elsewhere is replayed.
    cases: Vec<Value>,
    shrink: bool,
}

impl Cases {
    pub(super) fn new(cases: Vec<Value>, shrink: bool) -> Self {
        Self { cases, shrink }
    }
}

impl Sources for Cases {
    fn case_count(&self) -> Option<u64> {
        Some(self.cases.len().max(1) as u64)
    }

    fn make(&self, cases: &mut [Group], _host: &mut dyn Host) -> Result<(), Halt> {
        for case in cases {
            match case.index.checked_rem(self.cases.len() as u64) {
                Some(position) => give(&self.cases[position as usize], self.shrink, case),
                None => case.skip("the corpus is not here"),
            }
        }
        Ok(())
    }
}

pub(super) fn give(value: &Value, may_shrink: bool, case: &mut Group) {
    let on_tape = may_shrink && case.draws.choices().is_some();
    case.sources = vec![if on_tape { redraw(value, &mut case.draws) } else { value.clone() }];
}

/// Puts a case on the tape as if it had been drawn, so that the one shrinker serves files too.
///
/// Unscripted, it gives `value` back. A script can drop items and characters and move numbers toward
/// zero. Dropped items still take their draws, so that the later ones keep their places.
fn redraw(value: &Value, draws: &mut Draws) -> Value {
    fn keep(draws: &mut Draws) -> bool {
        draws.int_or(0, 1, |_| 1) == 1
    }
    match value {
        &Value::Int(int) => draws.int_or(int.min(0).into(), int.max(0).into(), |_| int.into()).into(),
        &Value::Float(float) if float.is_finite() && float != 0.0 => {
            Value::Float(draws.float_or(float.min(0.0), float.max(0.0), |_| float))
        }
        Value::Str(text) => {
            let mut kept = String::new();
            for line in text.split_inclusive('\n') {
                let keep_line = keep(draws);
                kept.extend(line.chars().filter(|_| keep(draws) && keep_line));
            }
            kept.as_str().into()
        }
        Value::Bytes(bytes) => Value::Bytes(bytes.iter().copied().filter(|_| keep(draws)).collect()),
        Value::List(items) => {
            let kept: Vec<_> = items.iter().map(|_| keep(draws)).collect();
            items
                .iter()
                .map(|item| redraw(item, draws))
                .zip(kept)
                .filter_map(|(item, kept)| kept.then_some(item))
                .collect()
        }
        Value::Dict(entries) => {
            Value::Dict(entries.iter().map(|(key, item)| (key.clone(), redraw(item, draws))).collect())
        }
        _ => value.clone(),
    }
}
