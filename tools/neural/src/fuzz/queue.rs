//! The state of a round: the seeds, and the chains that are worth taking further.

use std::collections::{BTreeMap, BTreeSet};

use morphgrid_engine::draws::Number;
use morphgrid_engine::measures::Measures;
use morphgrid_engine::study::Opaque;
use serde::{Deserialize, Serialize};

use super::options::{Guidance, MAX_SEEDS, Options, Selection};

use crate::coverage::Gauge;
use morphgrid_engine::host::Halt;

/// Past this the oldest chains go. Every worker gets the whole queue for every round.
const MOST_CHAINS: usize = 2 * MAX_SEEDS as usize;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Drawn {
    Int(i128),
    Float(f64),
}

impl From<Number> for Drawn {
    fn from(number: Number) -> Self {
        match number {
            Number::Int(int) => Self::Int(int),
            Number::Float(float) => Self::Float(float),
        }
    }
}

/// A seed, or a chain from one. It is kept as its tape, which is far smaller than a picture.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    pub source: u64,
    /// For a chain, 1 more than the index that made it. 0 for a seed.
    pub birth: u64,
    pub chain: Vec<u16>,
    pub tape: Vec<Drawn>,
    /// A source keeps one chain in each, unless coverage guides.
    pub slot: u8,
    pub margin: f32,
    /// Its highest two classes.
    pub cluster: u32,
    /// How often it has been taken further, as expected from its weights.
    pub picks: f32,
}

impl Entry {
    pub(super) fn numbers(&self) -> impl Iterator<Item = Number> {
        self.tape.iter().map(|&drawn| match drawn {
            Drawn::Int(int) => Number::Int(int),
            Drawn::Float(float) => Number::Float(float),
        })
    }
}

/// An entry that a round offers, with some of the cells that it was the first to cover there.
pub(super) type Candidate = (Entry, Vec<u32>);

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Queue {
    /// The seeds in the order of their sources, and then the chains by birth.
    pub entries: Vec<Entry>,
    pub failed: BTreeSet<u64>,
    /// The bitmap of the criterion that guides, as bytes, which are quicker to pack than words.
    covered: Vec<u8>,
}

impl Queue {
    pub(super) fn new(seeds: Vec<Entry>, options: &Options, gauge: Option<&Gauge>, measured: &Measures) -> Self {
        let words = options.criterion().zip(gauge).map_or(0, |(criterion, gauge)| gauge.words(criterion.value.kind));
        let mut queue = Self { entries: seeds, failed: BTreeSet::new(), covered: vec![0; 8 * words] };
        queue.take_in_coverage(options, measured);
        queue
    }

    pub(super) fn covered_word(&self, position: usize) -> u64 {
        u64::from_le_bytes(self.covered.as_chunks().0[position])
    }

    /// Whether the cell is new.
    fn cover(&mut self, cell: u64) -> bool {
        let (byte, bit) = (&mut self.covered[cell as usize / 8], 1 << (cell % 8));
        std::mem::replace(byte, *byte | bit) & bit == 0
    }

    fn take_in_coverage(&mut self, options: &Options, measured: &Measures) {
        let Some(name) = options.criterion().map(|criterion| &criterion.value.name) else { return };
        let patterns = measured.patterns.get(name).into_iter().flat_map(|it| it.iter().map(Gauge::cell_of_pattern));
        for cell in measured.cells.get(name).into_iter().flat_map(|it| it.iter()).chain(patterns) {
            self.cover(cell);
        }
    }

    /// Takes in what a round has found. Under coverage, the offer with the lower key wins a cell.
    pub(super) fn learn(&mut self, options: &Options, harvest: &Measures) -> Result<(), Halt> {
        self.failed.extend(harvest.robustness.failing.iter());
        let mut chains = self.entries.split_off(self.entries.partition_point(|entry| entry.birth == 0));
        let offered = harvest.offers.values().map(|offer| Opaque::unpack::<Candidate>(&offer.content));
        if let Guidance::Coverage(_) = options.guidance {
            for (entry, cells) in offered.collect::<Result<Vec<_>, _>>()? {
                if cells.iter().filter(|&&cell| self.cover(cell.into())).count() > 0 {
                    chains.push(entry);
                }
            }
            self.take_in_coverage(options, harvest);
        } else {
            chains.extend(offered.map(|offer| Ok(offer?.0)).collect::<Result<Vec<_>, Halt>>()?);
        }
        let is_by_margin = matches!(options.guidance, Guidance::Margin) || options.selection == Selection::Frontier;
        if is_by_margin || matches!(options.guidance, Guidance::None) {
            let mut slots = BTreeMap::<_, Entry>::new();
            for entry in chains {
                if slots
                    .get(&(entry.source, entry.slot))
                    .is_none_or(|known| !is_by_margin || entry.margin < known.margin)
                {
                    slots.insert((entry.source, entry.slot), entry);
                }
            }
            chains = slots.into_values().collect();
        }
        chains.retain(|entry| options.selection != Selection::Frontier || !self.failed.contains(&entry.source));
        chains.sort_by_key(|entry| entry.birth);
        self.entries.extend(chains.drain(chains.len().saturating_sub(MOST_CHAINS)..));
        Ok(())
    }
}
