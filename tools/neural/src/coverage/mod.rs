//! Coverage criteria for neurons. Each marks cells of a fixed set, or gives patterns of which the distinct are counted.

mod algebra;
mod criterion;
mod profile;
mod states;
mod surprise;

use std::ops::Range;

use morphgrid_engine::hash;
use morphgrid_engine::measures::{Marks, Measures};
use morphgrid_engine::vectors::widened;

pub(crate) use criterion::{Criterion, Kind, Options};
pub(crate) use profile::{Profile, Profiler};

use crate::network::Calibration;
use surprise::Surprise;

/// Its bitmap is part of every tally, and of every round's state if it guides.
const MOST_CELLS: usize = 1 << 28;
/// As a guide, a criterion of patterns marks them in this many cells, by their hashes.
const CELLS_FOR_PATTERNS: u64 = 1 << 20;
const NOVELTY_PROJECTIONS: u64 = 8;
const SECTION_BLOCK: usize = 128;

/// What went on in a network for one input.
#[derive(Clone, Copy)]
pub(crate) struct Sample<'a> {
    /// The one that it predicted.
    pub class: usize,
    pub neurons: &'a [f32],
    /// Time by units.
    pub states: &'a [f32],
}

/// Where each layer's neurons lie in a sample.
#[derive(Clone)]
pub(crate) struct Layers(Vec<Range<usize>>);

impl Layers {
    pub(crate) fn of(calibration: &Calibration) -> Self {
        let ranges =
            calibration.layers.iter().scan(0, |end, (_, width)| Some(std::mem::replace(end, *end + width)..*end));
        Self(ranges.collect())
    }

    pub(crate) fn neurons(&self) -> usize {
        self.0.last().map_or(0, |last| last.end)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Range<usize>> {
        self.0.iter().cloned()
    }

    /// The last before the output, where surprise is measured.
    fn last_hidden(&self) -> Range<usize> {
        self.0[self.0.len().saturating_sub(2)].clone()
    }

    /// Nothing for an input on which the network took a shorter way.
    pub(crate) fn sample<'a>(&self, inner: &'a [f32]) -> Option<Sample<'a>> {
        let (class, (neurons, states)) = (*inner.first()?, inner[1..].split_at_checked(self.neurons())?);
        Some(Sample { class: class as usize, neurons, states })
    }
}

/// A campaign's criteria, made ready for one network.
pub(crate) struct Gauge {
    pub layers: Layers,
    pub criteria: Vec<Criterion>,
    profile: Profile,
    surprise: Option<Surprise>,
}

impl Gauge {
    pub(crate) fn new(criteria: &[Criterion], layers: Layers, profile: Profile) -> Result<Self, String> {
        let surprise = profile.traces.as_ref().map(Surprise::new);
        let gauge = Self { layers, criteria: criteria.into(), profile, surprise };
        match criteria.iter().find(|criterion| gauge.words(criterion.kind) > MOST_CELLS / 64) {
            Some(Criterion { name, .. }) => {
                Err(format!("`{name}` has more than the limit of {MOST_CELLS} things to cover"))
            }
            None => Ok(gauge),
        }
    }

    /// Nothing for a criterion of patterns.
    pub(crate) fn total(&self, kind: Kind) -> Option<u64> {
        let neurons = self.layers.neurons();
        Some(match kind {
            Kind::Nc(_) | Kind::Snac | Kind::Tknc(_) => neurons,
            Kind::Nbc => 2 * neurons,
            Kind::Kmnc(sections) => sections * neurons,
            Kind::Pairs(_) => self.layers.iter().map(|layer| 2 * layer.len() * layer.len().saturating_sub(1)).sum(),
            Kind::Lsa(buckets) | Kind::Dsa(buckets) => buckets,
            Kind::States(parts) => self.profile.machine(parts).states.len(),
            Kind::Transitions(parts) => self.profile.machine(parts).transitions.len(),
            Kind::Tknp(_) | Kind::Novelty(_) => return None,
        } as u64)
    }

    /// The length of a bitmap of its cells.
    pub(crate) fn words(&self, kind: Kind) -> usize {
        match kind {
            Kind::Pairs(_) => self.layers.iter().map(|layer| 4 * layer.len() * layer.len().div_ceil(64)).sum(),
            _ => self.total(kind).unwrap_or(CELLS_FOR_PATTERNS).div_ceil(64) as usize,
        }
    }

    pub(crate) fn cell_of_pattern(pattern: u64) -> u64 {
        pattern % CELLS_FOR_PATTERNS
    }

    /// Gives `mark` the cells that `sample` covers, as words of a bitmap: their positions, and the bits to set.
    pub(crate) fn cover(&self, kind: Kind, sample: Sample<'_>, mut mark: impl FnMut(usize, u64)) {
        if let Kind::Pairs(threshold) = kind {
            return self.cover_pairs(threshold, sample.neurons, mark);
        }
        let mut cell = |cell: usize| mark(cell / 64, 1 << (cell % 64));
        let (neurons, Profile { low, high, .. }) = (sample.neurons, &self.profile);
        let ranges = neurons.iter().zip(low.iter().zip(high)).enumerate();
        match kind {
            Kind::Nc(threshold) => (0..neurons.len()).filter(|&at| neurons[at] > threshold).for_each(cell),
            Kind::Snac => ranges.filter(|(_, (value, (_, high)))| value > high).for_each(|(at, _)| cell(at)),
            Kind::Nbc => {
                let outside = ranges.filter(|(_, (value, (low, high)))| (value > high) | (value < low));
                outside.for_each(|(at, (value, (low, _)))| cell(2 * at + usize::from(value < low)));
            }
            Kind::Kmnc(sections) => {
                for start in (0..neurons.len()).step_by(SECTION_BLOCK) {
                    let found = sections_of(&neurons[start..], &low[start..], &high[start..], sections);
                    for (at, section) in (start..neurons.len()).zip(found) {
                        // A mark of no bits costs less than a branch that cannot be foreseen.
                        let cell = at * sections + section.max(0) as usize;
                        mark(cell / 64, u64::from(section >= 0) << (cell % 64));
                    }
                }
            }
            Kind::Tknc(count) => self.layers.iter().flat_map(|layer| top(neurons, layer, count)).for_each(cell),
            Kind::Lsa(buckets) | Kind::Dsa(buckets) => {
                let (trace, by_likelihood) = (&neurons[self.layers.last_hidden()], matches!(kind, Kind::Lsa(_)));
                let share = self.surprise.as_ref().and_then(|it| it.share(sample.class, trace, by_likelihood));
                share.into_iter().for_each(|share| cell(((share * buckets as f64) as usize).min(buckets - 1)));
            }
            Kind::States(parts) | Kind::Transitions(parts) => {
                let Some(space) = &self.profile.space else { return };
                let (path, machine) = (space.path(&space.project(sample.states), parts), self.profile.machine(parts));
                match kind {
                    Kind::States(_) => {
                        path.iter().filter_map(|it| machine.states.binary_search(it).ok()).for_each(cell)
                    }
                    _ => {
                        states::steps(&path).filter_map(|it| machine.transitions.binary_search(&it).ok()).for_each(cell)
                    }
                }
            }
            _ => self.pattern(kind, sample).into_iter().for_each(|it| cell(Self::cell_of_pattern(it) as usize)),
        }
    }

    /// Each neuron has four rows, for its own state and the other's, with a bit for each later neuron of its layer.
    fn cover_pairs(&self, threshold: f32, neurons: &[f32], mut mark: impl FnMut(usize, u64)) {
        let mut start = 0;
        for layer in self.layers.iter().map(|layer| &neurons[layer]) {
            let word = |part: &[f32], is_on| {
                (0..).zip(part).map(|(bit, &it)| u64::from((it > threshold) == is_on) << bit).sum()
            };
            let states: [Vec<u64>; 2] =
                [false, true].map(|is_on| layer.chunks(64).map(|part| word(part, is_on)).collect());
            let words = states[0].len();
            for (own, &value) in layer.iter().enumerate() {
                for (other, bits) in states.iter().enumerate() {
                    let row = start + (4 * own + 2 * usize::from(value > threshold) + other) * words;
                    mark(row + own / 64, bits[own / 64] & (!1 << (own % 64)));
                    (own / 64 + 1..words).for_each(|at| mark(row + at, bits[at]));
                }
            }
            start += 4 * layer.len() * words;
        }
    }

    fn pattern(&self, kind: Kind, Sample { neurons, .. }: Sample<'_>) -> Option<u64> {
        match kind {
            Kind::Tknp(count) => Some(
                self.layers
                    .iter()
                    .flat_map(|layer| top(neurons, layer, count))
                    .fold(0, |all, at| hash::fold(all, at as u64)),
            ),
            // Near points fall in one cell of a grid along a few fixed directions, and far ones rarely do.
            Kind::Novelty(distance) => {
                let last = &neurons[self.layers.iter().last()?];
                let sign = |direction: u64, at: u64| if hash::fold(1, at) >> direction & 1 == 1 { 1.0 } else { -1.0 };
                let along = |direction| (0..).zip(last).map(|(at, value)| sign(direction, at) * value).sum::<f32>();
                let side = distance * (last.len() as f32).sqrt();
                let cells = (0..NOVELTY_PROJECTIONS).map(|direction| libm::floorf(along(direction) / side) as i64);
                Some(cells.fold(0, |all, cell| hash::fold(all, cell as u64)))
            }
            _ => None,
        }
    }

    pub(crate) fn measure(&self, samples: &[Sample<'_>], measures: &mut Measures) {
        for Criterion { name, kind } in &self.criteria {
            if self.total(*kind).is_none() {
                let sketch = measures.patterns.entry(name.clone()).or_default();
                samples.iter().filter_map(|&sample| self.pattern(*kind, sample)).for_each(|it| sketch.insert(it));
            } else {
                let mut words = vec![0; self.words(*kind)];
                samples.iter().for_each(|&sample| self.cover(*kind, sample, |word, bits| words[word] |= bits));
                measures.cells.entry(name.clone()).or_default().merge(&Marks::from_words(&words));
            }
        }
    }
}

/// For the first neurons, which of the equal sections of its range each lies in, or -1 for none.
fn sections_of(values: &[f32], lows: &[f32], highs: &[f32], sections: usize) -> [i32; SECTION_BLOCK] {
    let (mut found, count) = ([-1; SECTION_BLOCK], sections as f64);
    widened(|| {
        for (((found, &value), &low), &high) in found.iter_mut().zip(values).zip(lows).zip(highs) {
            let place = (f64::from(value) - f64::from(low)) / (f64::from(high) - f64::from(low)) * count;
            let place = if place > 0.0 { if place < count - 1.0 { place } else { count - 1.0 } } else { 0.0 };
            // SAFETY: it is from 0 to `MOST_CELLS`, and not NaN. Unlike `as`, this compiles to vector code.
            let section = unsafe { place.to_int_unchecked() };
            *found = if (low <= value) & (value <= high) & (low < high) { section } else { -1 };
        }
    });
    found
}

/// The `count` highest of a layer, in the order of their positions. A tie goes to the earlier.
fn top(neurons: &[f32], layer: Range<usize>, count: usize) -> Vec<usize> {
    let mut order: Vec<_> = layer.collect();
    if count < order.len() {
        // Adding zero makes -0 tie with 0.
        order.select_nth_unstable_by(count, |&a, &b| (neurons[b] + 0.0).total_cmp(&(neurons[a] + 0.0)).then(a.cmp(&b)));
        order.truncate(count);
        order.sort_unstable();
    }
    order
}

#[cfg(test)]
mod tests;
