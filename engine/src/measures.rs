//! What a tool measures beside the verdicts. Like the rest of a tally, it merges exactly and in any order.

use std::collections::{BTreeMap, BTreeSet};

use roaring::{RoaringBitmap, RoaringTreemap};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::selection::Selection;
use crate::study::Opaque;
use crate::value::Value;

/// The failing sources whose failure is kept, so that it can be made again.
pub const MAX_FAILURES: usize = 10_000;
/// The offers that one round can make.
const MAX_OFFERS: usize = 16_384;
/// Distinct things are counted exactly up to here, and beyond to within about 0.4%.
const SKETCH_SIZE: usize = 1 << 16;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Measures {
    /// What is covered, for each criterion that has a fixed set of things to cover.
    pub cells: BTreeMap<String, Marks>,
    /// Likewise for those that count distinct patterns.
    pub patterns: BTreeMap<String, Sketch>,
    pub robustness: Robustness,
    #[serde(default)]
    pub selection: Selection,
    /// What a round offers to the later ones. Of those with one key, the least stays.
    pub offers: BTreeMap<u64, Offer>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Offer {
    pub rank: u64,
    pub content: Opaque,
}

/// How sources stand up to their follow-ups. A source is known by its case.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Robustness {
    pub tried: Marks,
    pub failing: Marks,
    /// Those that have a class for a label, and those of them for which the target gives it.
    pub labelled: Marks,
    pub correct: Marks,
    pub failing_groups: u64,
    /// The calls made for follow-ups, and in search of them.
    pub queries: u64,
    pub mutations: u64,
    pub invalid_mutations: u64,
    /// Over the failing groups that have one, in millionths.
    pub distortion_sum: u64,
    pub distortions: u64,
    /// The earliest of each failing source.
    pub failures: BTreeMap<u64, FailingGroup>,
}

/// All that it takes to run a group again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailingGroup {
    pub index: u64,
    pub relation: u64,
    pub draws: Option<Vec<Value>>,
}

impl Measures {
    pub fn merge(&mut self, other: Self) {
        other.cells.into_iter().for_each(|(name, more)| self.cells.entry(name).or_default().merge(&more));
        for (name, more) in other.patterns {
            let sketch = self.patterns.entry(name).or_default();
            more.0.into_iter().for_each(|hash| sketch.insert(hash));
        }
        self.robustness.merge(other.robustness);
        other.selection.relations.into_iter().for_each(|(relation, more)| self.selection.add(relation, more));
        other.offers.into_iter().for_each(|(key, offer)| self.offer(key, offer));
    }

    pub fn offer(&mut self, key: u64, offer: Offer) {
        if self.offers.get(&key).is_none_or(|known| offer < *known) {
            self.offers.insert(key, offer);
            keep_the_lowest(&mut self.offers, MAX_OFFERS);
        }
    }

    pub fn covered(&self, criterion: &str) -> u64 {
        let patterns = || self.patterns.get(criterion).map_or(0, Sketch::count);
        self.cells.get(criterion).map_or_else(patterns, Marks::count)
    }
}

impl Robustness {
    fn merge(&mut self, other: Self) {
        self.tried.merge(&other.tried);
        self.failing.merge(&other.failing);
        self.labelled.merge(&other.labelled);
        self.correct.merge(&other.correct);
        self.failing_groups += other.failing_groups;
        self.queries += other.queries;
        self.mutations += other.mutations;
        self.invalid_mutations += other.invalid_mutations;
        self.distortion_sum = self.distortion_sum.saturating_add(other.distortion_sum);
        self.distortions += other.distortions;
        other.failures.into_iter().for_each(|(source, group)| self.keep_failure(source, group));
    }

    pub fn keep_failure(&mut self, source: u64, group: FailingGroup) {
        if self.failures.get(&source).is_none_or(|known| (group.index, group.relation) < (known.index, known.relation))
        {
            self.failures.insert(source, group);
            keep_the_lowest(&mut self.failures, MAX_FAILURES);
        }
    }
}

/// Unlike keeping the first to come, this makes the same choice in every part of a campaign.
fn keep_the_lowest<T>(map: &mut BTreeMap<u64, T>, most: usize) {
    if map.len() > most {
        map.pop_last();
    }
}

/// A set of integers that is small whether it is sparse or dense.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Marks(RoaringTreemap);

impl Marks {
    /// Bit *b* of word *w* stands for 64 *w* + *b*, which must be below 2³².
    pub fn from_words(words: &[u64]) -> Self {
        let bytes = Vec::from_iter(words.iter().map(|word| word.to_le_bytes())).into_flattened();
        let low = Some(RoaringBitmap::from_lsb0_bytes(0, &bytes)).filter(|low| !low.is_empty());
        Self(RoaringTreemap::from_bitmaps(low.map(|low| (0, low))))
    }

    pub fn insert(&mut self, mark: u64) {
        self.0.insert(mark);
    }

    pub fn contains(&self, mark: u64) -> bool {
        self.0.contains(mark)
    }

    pub fn count(&self) -> u64 {
        self.0.len()
    }

    pub fn count_without(&self, other: &Self) -> u64 {
        self.0.difference_len(&other.0)
    }

    pub fn iter(&self) -> impl Iterator<Item = u64> {
        self.0.iter()
    }

    pub fn merge(&mut self, other: &Self) {
        self.0 |= &other.0;
    }
}

impl Serialize for Marks {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut bytes = Vec::new();
        self.0.serialize_into(&mut bytes).map_err(serde::ser::Error::custom)?;
        Opaque::from(bytes).serialize(out)
    }
}

impl<'de> Deserialize<'de> for Marks {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        RoaringTreemap::deserialize_from(&*Opaque::deserialize(input)?).map(Self).map_err(serde::de::Error::custom)
    }
}

/// Counts distinct things in bounded memory, by the smallest of their hashes, which must be uniform.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sketch(BTreeSet<u64>);

impl Sketch {
    pub fn insert(&mut self, hash: u64) {
        let has_room = self.0.len() < SKETCH_SIZE || self.0.last().is_some_and(|&last| hash < last);
        if has_room && self.0.insert(hash) && self.0.len() > SKETCH_SIZE {
            self.0.pop_last();
        }
    }

    pub fn count(&self) -> u64 {
        match self.0.last() {
            Some(&last) if self.0.len() == SKETCH_SIZE => {
                ((((SKETCH_SIZE - 1) as u128) << 64) / u128::from(last)).max(SKETCH_SIZE as u128) as u64
            }
            _ => self.0.len() as u64,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = u64> {
        self.0.iter().copied()
    }
}
