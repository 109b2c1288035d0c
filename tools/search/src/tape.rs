//! Tapes of draws, the scripts that are edited from them, and the cases that the generator makes of those.

use std::ops::{Deref, Range};
use std::sync::Arc;

use morphgrid_engine::draws::{Choice, Draws, Number};
use morphgrid_engine::group::Group;
use morphgrid_engine::hash;
use morphgrid_engine::host::Halt;
use morphgrid_engine::strategy::Field;
use morphgrid_engine::value::Value;
use serde::{Deserialize, Serialize};

const MAX_DRAWS: usize = 10_000;
const WIDEST_ITEM: usize = 6;
/// In a script, it asks for a fresh draw.
pub(crate) const FRESH: Number = Number::Float(f64::NAN);

pub(crate) type Script = Vec<Number>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tape(Arc<[Choice]>);

#[derive(Clone)]
pub(crate) struct Case {
    pub tape: Tape,
    pub value: Value,
}

/// Draws that look like a length, and then that many items.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Span {
    pub at: usize,
    pub items: usize,
    /// Draws in an item.
    pub width: usize,
    pub shortest: usize,
    pub longest: usize,
}

impl Span {
    pub(crate) fn item(self, position: usize) -> Range<usize> {
        let start = self.at + 1 + position * self.width;
        start..start + self.width
    }
}

impl Deref for Tape {
    type Target = [Choice];

    fn deref(&self) -> &[Choice] {
        &self.0
    }
}

impl Tape {
    pub(crate) fn id(&self) -> u64 {
        let word = |choice: &Choice| match *choice {
            Choice::Int { value, .. } => hash::fold((value >> 64) as u64, value as u64),
            Choice::Float { value, .. } => value.to_bits(),
        };
        self.iter().map(word).fold(0, hash::fold)
    }

    pub(crate) fn script(&self) -> Script {
        self.iter().map(|choice| choice.number()).collect()
    }

    /// The positions of the draws that could be otherwise.
    pub(crate) fn variables(&self) -> Vec<usize> {
        (0..self.len()).filter(|&at| extent(self[at]) > 0.0).collect()
    }

    /// Nothing but the bounds tells a length from a number, so this is a guess. A wrong one costs only runs.
    pub(crate) fn span_at(&self, at: usize) -> Option<Span> {
        let Choice::Int { value, low: low @ 0.., high: high @ ..=100_000 } = self[at] else { return None };
        let (items, rest) = (value as usize, &self[at + 1..]);
        if low == high || at > 0 && same_bounds(self[at - 1], self[at]) && items > 0 {
            return None;
        }
        let fits = |&width: &usize| {
            let Some(draws) = rest.get(..items * width) else { return false };
            let goes_on = rest.get(items * width).is_some_and(|&next| items > 0 && same_bounds(next, rest[0]));
            !goes_on && draws.iter().zip(draws.iter().skip(width)).all(|(&a, &b)| same_bounds(a, b))
        };
        let width = (1..=WIDEST_ITEM).find(fits)?;
        Some(Span { at, items, width, shortest: low as usize, longest: high as usize })
    }

    /// Those that lie in no other.
    pub(crate) fn spans(&self) -> Vec<Span> {
        let from = |start: usize| (start..self.len()).find_map(|at| self.span_at(at));
        std::iter::successors(from(0), |span| from(span.item(span.items).start)).collect()
    }

    /// With one draw changed. If that is a length, the draws after its items keep their meaning.
    pub(crate) fn with(&self, at: usize, number: Number) -> Script {
        let mut script = self.script();
        script[at] = number;
        if let (Some(span), Number::Int(wanted)) = (self.span_at(at), number) {
            let wanted = wanted.clamp(span.shortest as i128, span.longest as i128) as usize;
            let added = std::iter::repeat_n(FRESH, wanted.saturating_sub(span.items) * span.width);
            script.splice(span.item(wanted.min(span.items)).start..span.item(span.items).start, added);
        }
        script
    }
}

fn same_bounds(a: Choice, b: Choice) -> bool {
    is_whole(a) == is_whole(b) && bounds(a) == bounds(b)
}

pub(crate) fn is_whole(choice: Choice) -> bool {
    matches!(choice, Choice::Int { .. })
}

pub(crate) fn value_of(choice: Choice) -> f64 {
    match choice {
        Choice::Int { value, .. } => value as f64,
        Choice::Float { value, .. } => value,
    }
}

pub(crate) fn bounds(choice: Choice) -> (f64, f64) {
    match choice {
        Choice::Int { low, high, .. } => (low as f64, high as f64),
        Choice::Float { low, high, .. } => (low, high),
    }
}

pub(crate) fn extent(choice: Choice) -> f64 {
    match choice {
        Choice::Int { low, high, .. } => high.abs_diff(low) as f64,
        Choice::Float { low, high, .. } => (high - low).min(f64::MAX),
    }
}

/// Stays within its bounds.
pub(crate) fn moved(choice: Choice, by: f64) -> Number {
    match choice {
        Choice::Int { value, low, high } => Number::Int(value.saturating_add(by.round() as i128).clamp(low, high)),
        Choice::Float { value, .. } => placed(choice, value + by),
    }
}

pub(crate) fn placed(choice: Choice, at: f64) -> Number {
    match choice {
        Choice::Int { low, high, .. } => Number::Int((at.round() as i128).clamp(low, high)),
        Choice::Float { value, .. } if at.is_nan() => Number::Float(value),
        Choice::Float { low, high, .. } => Number::Float(at.clamp(low, high)),
    }
}

/// Runs the generator on each script. None stands for one on which it fails.
pub(crate) fn generate(
    scripts: impl IntoIterator<Item = Script>,
    random: &mut Draws,
    field: &mut Field<'_>,
) -> Result<Vec<Option<Case>>, Halt> {
    let blank = |script| {
        let seed = random.word();
        Group::new(0, seed, Draws::steered(script, seed))
    };
    let mut groups: Vec<_> = scripts.into_iter().map(blank).collect();
    field.lab.opened().sources.make(&mut groups, field.host)?;
    let case = |mut group: Group| match group.draws.choices().unwrap_or_default() {
        choices if choices.len() > MAX_DRAWS => Err(Halt::Unusable(format!(
            "a `strategy` takes sources of at most {MAX_DRAWS} draws, and `generate` made one of {}",
            choices.len()
        ))),
        choices => Ok(group.sources.pop().map(|value| Case { tape: Tape(choices.into()), value })),
    };
    groups.into_iter().map(case).collect()
}

/// Likewise, without those that fail.
pub(crate) fn cases(
    scripts: impl IntoIterator<Item = Script>,
    random: &mut Draws,
    field: &mut Field<'_>,
) -> Result<Vec<Case>, Halt> {
    Ok(generate(scripts, random, field)?.into_iter().flatten().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changing_a_length_keeps_the_draws_after_its_items_in_place() {
        let int = |value, high| Choice::Int { value, low: 0, high };
        let tape = Tape([int(2, 9), int(7, 25), int(8, 25), int(1, 5), int(40, 99)].into());
        assert_eq!(tape.with(0, Number::Int(1)), [1, 7, 1, 40].map(Number::Int));
        let longer = tape.with(0, Number::Int(3));
        assert_eq!((longer.len(), &longer[4..]), (6, &[1, 40].map(Number::Int)[..]));
        assert_eq!(tape.with(2, Number::Int(3)), [2, 7, 3, 1, 40].map(Number::Int));
    }
}
