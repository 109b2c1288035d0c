//! The search for simpler tapes. It knows nothing of what the draws are used for.

use std::collections::HashMap;

use crate::draws::{Choice, Number};
use crate::hash;
use crate::host::Halt;

type Tapes = Vec<Vec<Choice>>;
type Scripts = Vec<Vec<Number>>;

/// A tape, and a position on it.
type Spot = (usize, usize);

pub(super) struct Attempt<W> {
    /// What was really drawn.
    pub tapes: Tapes,
    /// Present if the finding came back.
    pub witness: Option<W>,
    pub steps: u64,
}

enum Stop {
    OutOfSteps,
    Halted(Halt),
}

pub(super) struct Search<W, F> {
    best: Tapes,
    witness: W,
    steps_left: u64,
    attempt: F,
    /// For each script tried, by its hash, how many choices it drew.
    tried: HashMap<u64, usize>,
    improvements: u64,
}

impl<W, F: FnMut(Scripts) -> Result<Attempt<W>, Halt>> Search<W, F> {
    pub(super) fn run(best: Tapes, witness: W, steps: u64, attempt: F) -> Result<W, Halt> {
        let mut search = Self { best, witness, steps_left: steps, attempt, tried: HashMap::new(), improvements: 0 };
        match search.until_stuck() {
            Ok(()) | Err(Stop::OutOfSteps) => Ok(search.witness),
            Err(Stop::Halted(halt)) => Err(halt),
        }
    }

    /// Passes in order of cost. A dearer one runs only when the cheaper ones are stuck.
    fn until_stuck(&mut self) -> Result<(), Stop> {
        let passes = [
            Self::simplify_one,
            Self::lower_equals_together,
            Self::shift_to_later,
            Self::try_small_numbers,
            Self::delete_uneven_spans,
        ];
        let mut pass = 0;
        while pass < passes.len() {
            let before = self.improvements;
            for tape in 0..self.best.len() {
                let mut position = 0;
                while position < self.best[tape].len() {
                    passes[pass](self, (tape, position))?;
                    position += 1;
                }
            }
            pass = if self.improvements > before { 0 } else { pass + 1 };
        }
        Ok(())
    }

    fn at(&self, (tape, position): Spot) -> Option<Choice> {
        self.best[tape].get(position).copied()
    }

    /// Tries the best tapes with `edit` made. Returns whether that is the new best, and how many
    /// fewer choices it drew.
    fn probe(&mut self, edit: impl FnOnce(&mut Scripts)) -> Result<(bool, usize), Stop> {
        let mut scripts: Scripts =
            self.best.iter().map(|tape| tape.iter().map(|choice| choice.number()).collect()).collect();
        edit(&mut scripts);
        let (key, before) = (fingerprint(&scripts), self.best.iter().map(Vec::len).sum::<usize>());
        if let Some(&drawn) = self.tried.get(&key) {
            return Ok((false, before.saturating_sub(drawn)));
        }
        if self.steps_left == 0 {
            return Err(Stop::OutOfSteps);
        }
        let Attempt { tapes, witness, steps } = (self.attempt)(scripts).map_err(Stop::Halted)?;
        self.steps_left = self.steps_left.saturating_sub(steps);
        let drawn = tapes.iter().map(Vec::len).sum();
        self.tried.insert(key, drawn);
        let simpler = witness.filter(|_| complexity(&tapes) < complexity(&self.best));
        let improved = simpler.is_some();
        if let Some(witness) = simpler {
            (self.best, self.witness) = (tapes, witness);
            self.improvements += 1;
        }
        Ok((improved, before.saturating_sub(drawn)))
    }

    fn set(&mut self, spots: &[Spot], number: Number) -> Result<bool, Stop> {
        let edit = |scripts: &mut Scripts| {
            for &(tape, position) in spots {
                if let Some(slot) = scripts[tape].get_mut(position) {
                    *slot = number;
                }
            }
        };
        Ok(self.probe(edit)?.0)
    }

    fn simplify_one(&mut self, spot: Spot) -> Result<(), Stop> {
        let Some(choice) = self.at(spot).filter(|choice| choice.number() != choice.simplest()) else { return Ok(()) };
        if self.set(&[spot], choice.simplest())? {
            return self.zero_onwards(spot);
        }
        if let Some(size) = self.item_size(spot)? {
            self.delete_items(spot, size)?;
        }
        self.lower(&[spot])
    }

    /// Where one choice did not matter, its neighbours often do not either.
    fn zero_onwards(&mut self, (tape, position): Spot) -> Result<(), Stop> {
        let (mut start, mut length) = (position + 1, 2);
        while start + length <= self.best[tape].len() {
            let simplest: Vec<_> =
                self.best[tape][start..start + length].iter().map(|choice| choice.simplest()).collect();
            if !self.probe(|scripts| scripts[tape][start..start + length].copy_from_slice(&simplest))?.0 {
                break;
            }
            start += length;
            length *= 2;
        }
        Ok(())
    }

    /// How far the integer at `spot` can be lowered, and its value.
    fn excess(&self, spot: Spot) -> Option<(i128, i128)> {
        let choice = self.at(spot)?;
        match (choice.number(), choice.simplest()) {
            (Number::Int(value), Number::Int(simplest)) if value > simplest => Some((value - simplest, value)),
            _ => None,
        }
    }

    /// If the choice at `spot` is the length of something, the draws that one item of it takes.
    fn item_size(&mut self, spot @ (tape, position): Spot) -> Result<Option<usize>, Stop> {
        let Some((_, value)) = self.excess(spot) else { return Ok(None) };
        let (_, saved) = self.probe(|scripts| scripts[tape][position] = Number::Int(value - 1))?;
        Ok((saved > 0).then_some(saved))
    }

    /// Lowers the length at `spot` by `items`, and takes out the `draws` choices from `start` on.
    fn delete(&mut self, spot @ (tape, position): Spot, items: i128, start: usize, draws: usize) -> Result<bool, Stop> {
        let Some((_, value)) =
            self.excess(spot).filter(|&(excess, _)| excess >= items && start + draws <= self.best[tape].len())
        else {
            return Ok(false);
        };
        let edit = |scripts: &mut Scripts| {
            scripts[tape][position] = Number::Int(value - items);
            scripts[tape].drain(start..start + draws);
        };
        Ok(self.probe(edit)?.0)
    }

    /// Takes runs of items out of the middle of a list, long runs first.
    fn delete_items(&mut self, spot @ (tape, position): Spot, size: usize) -> Result<(), Stop> {
        let most = self.excess(spot).map_or(0, |(excess, _)| excess.min(self.best[tape].len() as i128) as usize);
        // Later draws of the relation, such as a shuffle's, may go with each item too, so the items
        // on this tape can be smaller than what was saved.
        let own_size = (self.best[tape].len() - position - 1)
            / self.excess(spot).map_or(1, |(_, value)| value.min(i32::MAX.into()).max(1) as usize);
        let size = size.min(own_size).max(1);
        for items in std::iter::successors(Some(most), |&items| (items > 1).then(|| items.div_ceil(2)))
            .filter(|&items| items > 0)
        {
            let mut start = position + 1;
            while start + items * size <= self.best[tape].len() {
                if !self.delete(spot, items as i128, start, items * size)? {
                    start += items * size;
                }
            }
        }
        Ok(())
    }

    /// For lists whose items differ in size, or do not follow their length directly.
    fn delete_uneven_spans(&mut self, spot @ (tape, position): Spot) -> Result<(), Stop> {
        const LARGEST_ITEM: usize = 8;
        if self.item_size(spot)?.is_some() {
            for draws in 1..=LARGEST_ITEM {
                for start in position + 1..self.best[tape].len() {
                    self.delete(spot, 1, start, draws)?;
                }
            }
        }
        Ok(())
    }

    /// For findings that need two draws to be equal, such as the ends of a loop in a graph.
    fn lower_equals_together(&mut self, spot: Spot) -> Result<(), Stop> {
        let Some(choice) = self.at(spot).filter(|choice| choice.number() != choice.simplest()) else { return Ok(()) };
        let equals: Vec<_> = self.spots().filter(|&other| self.at(other) == Some(choice)).collect();
        if equals.len() > 1 && equals[0] == spot && !self.set(&equals, choice.simplest())? {
            self.lower(&equals)?;
        }
        Ok(())
    }

    /// For findings that need a sum or a difference: moves an amount between two nearby integers.
    fn shift_to_later(&mut self, spot @ (tape, position): Spot) -> Result<(), Stop> {
        const REACH: usize = 4;
        for later in position + 1..=position + REACH {
            for sign in [1, -1] {
                let (Some((excess, value)), Some(Choice::Int { value: other, low, high })) =
                    (self.excess(spot), self.at((tape, later)))
                else {
                    continue;
                };
                let moved = other.saturating_add(sign * excess).clamp(low, high);
                self.probe(|scripts| {
                    scripts[tape][position] = Number::Int(value.saturating_sub_unsigned(moved.abs_diff(other)));
                    scripts[tape][later] = Number::Int(moved);
                })?;
            }
        }
        Ok(())
    }

    /// Halving finds a threshold, but misses failures that come and go, as periodic ones do.
    fn try_small_numbers(&mut self, spot: Spot) -> Result<(), Stop> {
        const LARGEST: i32 = 10;
        let Some(current) = self.at(spot) else { return Ok(()) };
        for step in (1..=LARGEST).flat_map(|distance| [distance, -distance]) {
            let candidate = match current {
                Choice::Int { low, high, .. } => {
                    Choice::Int { value: 0.clamp(low, high).saturating_add(step.into()).clamp(low, high), low, high }
                }
                Choice::Float { low, high, .. } => Choice::Float {
                    value: (0f64.clamp(low, high).trunc() + f64::from(step)).clamp(low, high),
                    low,
                    high,
                },
            };
            if rank(candidate) < rank(current) && self.set(&[spot], candidate.number())? {
                break;
            }
        }
        Ok(())
    }

    fn spots(&self) -> impl Iterator<Item = Spot> + use<'_, W, F> {
        self.best
            .iter()
            .enumerate()
            .flat_map(|(tape, choices)| (0..choices.len()).map(move |position| (tape, position)))
    }

    /// Moves equal choices toward their simplest value.
    fn lower(&mut self, spots: &[Spot]) -> Result<(), Stop> {
        match self.at(spots[0]) {
            Some(Choice::Int { value, low, high }) => {
                let origin = 0.clamp(low, high);
                let mirrored = value < 0
                    && value.saturating_neg() <= high
                    && self.set(spots, Number::Int(value.saturating_neg()))?;
                let upward = mirrored || value > origin;
                let toward = |distance| {
                    if upward {
                        origin.saturating_add_unsigned(distance)
                    } else {
                        origin.saturating_sub_unsigned(distance)
                    }
                };
                self.least_distance(spots, value.abs_diff(origin), |distance| Number::Int(toward(distance)))
            }
            Some(Choice::Float { value, low, high }) => self.lower_float(spots, value, 0f64.clamp(low, high)),
            None => Ok(()),
        }
    }

    /// Whole numbers are simplest, then those with few digits.
    fn lower_float(&mut self, spots: &[Spot], value: f64, origin: f64) -> Result<(), Stop> {
        let (start, sign) = (origin.trunc(), (value - origin).signum());
        let whole = value.fract() == 0.0
            || self.set(spots, Number::Float(value.trunc()))?
            || self.set(spots, Number::Float(value.trunc() + sign))?;
        let distance = ((value - start).abs().ceil() as u128).min(1 << 100);
        self.least_distance(spots, distance, |distance| Number::Float(start + sign * distance as f64))?;
        if whole || self.at(spots[0]).map(Choice::number) != Some(Number::Float(value)) {
            return Ok(());
        }
        for digits in 0..16 {
            let rounded = format!("{value:.digits$e}").parse().unwrap_or(value);
            if rounded == value || self.set(spots, Number::Float(rounded))? {
                break;
            }
        }
        Ok(())
    }

    /// Finds the least distance below `known` that keeps the finding, by doubling and then halving.
    fn least_distance(&mut self, spots: &[Spot], mut known: u128, number: impl Fn(u128) -> Number) -> Result<(), Stop> {
        let mut refused = 0u128;
        let mut doubling = true;
        while known.saturating_sub(refused) > 1 {
            let middle = refused + (known - refused) / 2;
            let distance = if doubling { refused.saturating_mul(2).clamp(1, middle) } else { middle };
            if self.set(spots, number(distance))? {
                (known, doubling) = (distance, false);
            } else {
                refused = distance;
            }
        }
        Ok(())
    }
}

/// Fewer draws are simpler. Among as many, the earliest draw that differs decides.
fn complexity(tapes: &Tapes) -> (usize, Vec<impl Ord + use<>>) {
    let ranks: Vec<_> = tapes.iter().flatten().copied().map(rank).collect();
    (ranks.len(), ranks)
}

/// Fewer digits first, then nearer to the simplest value, then positive before negative.
fn rank(choice: Choice) -> (usize, u128, bool) {
    match choice {
        Choice::Int { value, low, high } => (0, value.abs_diff(0.clamp(low, high)), value < 0),
        Choice::Float { value, low, high } => {
            let distance = (value - 0f64.clamp(low, high)).abs();
            let digits = if distance == 0.0 || value.fract() == 0.0 {
                0
            } else {
                format!("{:e}", value.abs()).find('e').unwrap_or(0)
            };
            (digits, distance.to_bits().into(), value < 0.0)
        }
    }
}

fn fingerprint(scripts: &Scripts) -> u64 {
    scripts.iter().fold(0, |state, script| {
        script.iter().fold(hash::fold(state, script.len() as u64), |state, number| match *number {
            Number::Int(int) => hash::fold(hash::fold(state, int as u64), (int >> 64) as u64),
            Number::Float(float) => hash::fold(state, float.to_bits()),
        })
    })
}
