//! The one source of randomness: seeded streams, and the tape that records their draws.
//!
//! The generator is SplitMix64. Its state is one word, so a stream costs nothing to start and can be
//! handed to a Python hook and back. The harness's `draws.py` must agree with this file.

use serde::{Deserialize, Serialize};

use crate::hash::{self, GOLDEN_GAMMA};
use crate::value::Value;

/// A number as it stands on a tape.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i128),
    Float(f64),
}

impl Number {
    pub fn to_value(self) -> Value {
        match self {
            Self::Int(int) => int.into(),
            Self::Float(float) => Value::Float(float),
        }
    }

    pub fn from_value(value: &Value) -> Option<Self> {
        match value {
            Value::Float(float) => Some(Self::Float(*float)),
            _ => value.to_bigint()?.try_into().ok().map(Self::Int),
        }
    }
}

/// One recorded draw, with the inclusive bounds that it was drawn within.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Choice {
    Int { value: i128, low: i128, high: i128 },
    Float { value: f64, low: f64, high: f64 },
}

impl Choice {
    pub fn number(self) -> Number {
        match self {
            Self::Int { value, .. } => Number::Int(value),
            Self::Float { value, .. } => Number::Float(value),
        }
    }

    /// Distinct, within its bounds, and the most telling first.
    pub fn special_values(self) -> Vec<Number> {
        // Where integer types end.
        const WIDTHS: [u32; 7] = [7, 8, 15, 16, 31, 32, 63];
        let all: Vec<_> = match self {
            Self::Int { low, high, .. } => {
                let edges = WIDTHS.iter().map(|width| 1i128 << width).flat_map(|it| [it - 1, it, -it, -it - 1]);
                let near = [low, high, 0, 1, -1, low.saturating_add(1), high.saturating_sub(1), 2, low.midpoint(high)];
                near.into_iter().chain(edges).filter(|it| (low..=high).contains(it)).map(Number::Int).collect()
            }
            Self::Float { low, high, .. } => {
                let near = [low, high, 0.0, 1.0, -1.0, low.next_up(), high.next_down(), 0.5, low.midpoint(high), -0.0];
                let small = [f64::MIN_POSITIVE, f64::EPSILON, 0f64.next_up()].into_iter().flat_map(|it| [it, -it]);
                near.into_iter().chain(small).filter(|it| (low..=high).contains(it)).map(Number::Float).collect()
            }
        };
        let is_first =
            |&(at, number): &(usize, &Number)| !all[..at].iter().any(|it| it.to_value() == number.to_value());
        all.iter().enumerate().filter(is_first).map(|(_, number)| *number).collect()
    }

    /// The value nearest to zero that the bounds allow.
    pub fn simplest(self) -> Number {
        match self {
            Self::Int { low, high, .. } => Number::Int(0.clamp(low, high)),
            Self::Float { low, high, .. } => Number::Float(0f64.clamp(low, high)),
        }
    }
}

/// Names a family of streams, one for each source index.
#[derive(Clone, Copy, Debug)]
pub struct Streams(u64);

impl Streams {
    pub fn of_sources(seed: u64) -> Self {
        Self(hash::fold(0, seed))
    }

    /// Keyed by name, so that adding or moving a relation changes no other's draws.
    pub fn of_relation(seed: u64, name: &str) -> Self {
        Self(hash::fold(hash::of_bytes(name.as_bytes()), seed))
    }

    pub fn at(self, index: u64) -> Draws {
        Draws { state: hash::fold(self.0, index), tape: None }
    }
}

/// Where an expression's random numbers come from.
#[derive(Clone, Debug, Default)]
pub struct Draws {
    state: u64,
    /// Absent on the hot path: a stream can be recorded later by starting it again.
    tape: Option<Box<Tape>>,
}

#[derive(Clone, Debug, Default)]
struct Tape {
    /// Numbers that stand in for the generator's.
    script: Option<Vec<Number>>,
    /// Whether the generator fills the script's gaps.
    improvises: bool,
    /// For each of the next draws, the last first, the part of its range that it is to lie in, and the number of parts.
    bins: Vec<(usize, usize)>,
    choices: Vec<Choice>,
}

impl Draws {
    pub fn recorded(self) -> Self {
        Self { tape: self.tape.or_else(|| Some(Box::default())), ..self }
    }

    /// Plays `script` back. A number that is missing or of the wrong type gives the simplest value,
    /// and one out of bounds the nearest, so any script yields something that the generator could.
    pub fn scripted(script: Vec<Number>) -> Self {
        Self { state: 0, tape: Some(Box::new(Tape { script: Some(script), ..Tape::default() })) }
    }

    /// Likewise, but what is missing, NaN or of the wrong type is drawn from `seed`. A Python hook still takes the
    /// simplest value.
    pub fn steered(script: Vec<Number>, seed: u64) -> Self {
        let tape = Tape { script: Some(script).filter(|it| !it.is_empty()), improvises: true, ..Tape::default() };
        Self { state: seed, tape: Some(Box::new(tape)) }
    }

    /// Records, and has each of its first draws lie in one of `parts` equal parts of its range.
    pub fn confined(self, bins: &[usize], parts: usize) -> Self {
        let bins = bins.iter().rev().map(|&bin| (bin, parts)).collect();
        Self { tape: Some(Box::new(Tape { bins, ..Tape::default() })), ..self }
    }

    /// How far along its range the next draw is to lie, if it is confined.
    fn confined_share(&mut self) -> Option<f64> {
        let (bin, parts) = self.tape.as_mut()?.bins.pop()?;
        Some((bin as f64 + self.unit()) / parts as f64)
    }

    fn improvises(&self) -> bool {
        self.tape.as_ref().is_some_and(|tape| tape.improvises)
    }

    /// Plays back the draws that a finding holds.
    pub fn replaying(numbers: &[Value]) -> Self {
        Self::scripted(numbers.iter().filter_map(Number::from_value).collect())
    }

    /// As if `numbers` had been drawn.
    pub fn having_drawn(numbers: impl Iterator<Item = Number>) -> Self {
        let choices = numbers.map(|number| match number {
            Number::Int(value) => Choice::Int { value, low: value, high: value },
            Number::Float(value) => Choice::Float { value, low: value, high: value },
        });
        Self { state: 0, tape: Some(Box::new(Tape { choices: choices.collect(), ..Tape::default() })) }
    }

    /// A stream of its own, for what takes too many numbers to shrink one by one. Only its seed is on the tape.
    pub fn fork(&mut self) -> Self {
        Self { state: hash::fold(0, self.int(0, u32::MAX.into()) as u64), tape: None }
    }

    /// The numbers of [`Draws::choices`].
    pub fn numbers(&self) -> Option<impl Iterator<Item = Number>> {
        Some(self.choices()?.iter().map(|choice| choice.number()))
    }

    /// What has been drawn so far, if it was recorded.
    pub fn choices(&self) -> Option<&[Choice]> {
        self.tape.as_ref().map(|tape| &*tape.choices)
    }

    pub fn state(&self) -> u64 {
        self.state
    }

    pub fn unplayed(&self) -> Option<&[Number]> {
        let tape = self.tape.as_ref()?;
        Some(tape.script.as_ref()?.get(tape.choices.len()..).unwrap_or_default())
    }

    /// Takes back a stream that was advanced elsewhere.
    pub fn advance(&mut self, state: u64, choices: impl IntoIterator<Item = Choice>) {
        self.state = state;
        if let Some(tape) = &mut self.tape {
            tape.choices.extend(choices);
        }
    }

    /// Uniform in `low..=high`, which must be in order.
    pub fn int(&mut self, low: i128, high: i128) -> i128 {
        self.int_or(low, high, |draws| {
            let most = high.abs_diff(low);
            low.wrapping_add_unsigned(match draws.confined_share() {
                Some(share) => ((share * (most as f64 + 1.0)) as u128).min(most),
                None => draws.up_to(most),
            })
        })
    }

    /// Uniform between `low` and `high`, which must be finite and in order.
    pub fn float(&mut self, low: f64, high: f64) -> f64 {
        self.float_or(low, high, |draws| {
            let share = draws.confined_share().unwrap_or_else(|| draws.unit());
            // Weighted, because `high - low` may overflow.
            (low * (1.0 - share) + high * share).clamp(low, high)
        })
    }

    /// Standard normal, by the Box–Muller transform.
    pub fn normal(&mut self) -> f64 {
        // The transform cannot exceed sqrt(2 · 53 · ln 2), about 8.57.
        self.float_or(-9.0, 9.0, |draws| {
            // Its parts are not equally likely, so it keeps its own distribution.
            draws.confined_share();
            let radius = libm::sqrt(-2.0 * libm::log(1.0 - draws.unit()));
            radius * libm::cos(std::f64::consts::TAU * draws.unit())
        })
    }

    pub fn index(&mut self, length: usize) -> usize {
        self.int(0, length as i128 - 1) as usize
    }

    /// There must be at least one.
    pub fn one_of<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.index(items.len())]
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).for_each(|at| items.swap(at, self.index(at + 1)));
    }

    /// The next number of a script, or else what `fresh` gives.
    pub fn int_or(&mut self, low: i128, high: i128, fresh: impl FnOnce(&mut Self) -> i128) -> i128 {
        let value = match self.unplayed() {
            None => fresh(self),
            Some([Number::Int(int), ..]) => (*int).clamp(low, high),
            Some(_) if self.improvises() => fresh(self),
            Some(_) => 0.clamp(low, high),
        };
        self.advance(self.state, [Choice::Int { value, low, high }]);
        value
    }

    pub(crate) fn float_or(&mut self, low: f64, high: f64, fresh: impl FnOnce(&mut Self) -> f64) -> f64 {
        let value = match self.unplayed() {
            None => fresh(self),
            Some([Number::Float(float), ..]) if !float.is_nan() => float.clamp(low, high),
            Some(_) if self.improvises() => fresh(self),
            Some(_) => 0f64.clamp(low, high),
        };
        self.advance(self.state, [Choice::Float { value, low, high }]);
        value
    }

    /// Leaves no mark on a tape, so it is for forked streams.
    pub fn word(&mut self) -> u64 {
        self.state = self.state.wrapping_add(GOLDEN_GAMMA);
        hash::mix(self.state)
    }

    /// Likewise, from 0 up to 1.
    pub fn unit(&mut self) -> f64 {
        (self.word() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Masks and rejects, which has no bias.
    fn up_to(&mut self, most: u128) -> u128 {
        let mask = u128::MAX.checked_shr(most.leading_zeros()).unwrap_or(0);
        loop {
            let mut bits = u128::from(self.word());
            if most > u128::from(u64::MAX) {
                bits |= u128::from(self.word()) << 64;
            }
            if bits & mask <= most {
                return bits & mask;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_generator_gives_the_reference_output_of_splitmix64() {
        let mut draws = Draws { state: 1_234_567, tape: None };
        assert_eq!([draws.word(), draws.word()], [6_457_827_717_110_365_317, 3_203_168_211_198_807_973]);
    }

    #[test]
    fn streams_are_pinned_because_stored_seeds_depend_on_them() {
        let mut source = Streams::of_sources(0).at(0);
        let mut group = Streams::of_relation(7, "scale").at(3);
        let drawn = format!(
            "{} {} {} {}",
            source.int(0, 999),
            source.float(-1.0, 1.0),
            group.int(-(1 << 100), 1 << 100),
            group.normal()
        );
        assert_eq!(drawn, "383 0.04727611694992073 655903857907868884969099466170 0.38180513608542355");
    }

    #[test]
    fn a_script_never_leaves_the_bounds() {
        let mut draws = Draws::scripted(vec![Number::Int(99), Number::Int(1), Number::Float(-5.0)]);
        assert_eq!(draws.int(2, 9), 9);
        assert_eq!(draws.float(0.5, 2.0), 0.5);
        assert_eq!(draws.float(-1.0, 1.0), -1.0);
        assert_eq!(draws.int(-9, -4), -4);
    }

    #[test]
    fn a_recorded_tape_plays_back_the_same_values() {
        let draw = |draws: &mut Draws| (draws.int(-50, 50), draws.normal(), draws.float(0.0, 3.0));
        let mut first = Streams::of_sources(5).at(9).recorded();
        let drawn = draw(&mut first);
        let script = first.choices().unwrap().iter().map(|choice| choice.number()).collect();
        assert_eq!(draw(&mut Draws::scripted(script)), drawn);
        assert_eq!(draw(&mut Streams::of_sources(5).at(9)), drawn);
    }
}
