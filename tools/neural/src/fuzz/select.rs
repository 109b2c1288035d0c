//! Chooses the entries of a queue that a round takes further.

use std::collections::{BTreeMap, HashMap};

use morphgrid_engine::hash;

use super::chain::Steps;
use super::options::Selection;
use super::queue::Queue;

/// Of the sources that have not failed, about this share of the nearest to it weigh much the same.
const HEAD: f64 = 0.1;
/// The picks without progress that halve a source's weight.
const PATIENCE: f64 = 20.0;

/// A queue made ready for one round.
pub(super) struct Choices {
    pub queue: Queue,
    /// For each relation, the entries that it can follow, each with the sum of the weights up to it.
    sums: Vec<Vec<(f64, usize)>>,
    /// By source and slot, the margin that a chain must go below in order to be kept.
    to_beat: HashMap<(u64, u8), f32>,
}

impl Choices {
    pub(super) fn new(queue: Queue, selection: Selection, steps: &Steps) -> Self {
        let weights = weights(&queue, selection);
        let sums = (0..steps.all.len()).map(|relation| {
            let open = queue.entries.iter().enumerate().filter(|(_, entry)| steps.can_follow(&entry.chain, relation));
            let weighted = open.filter(|(at, _)| weights[*at] > 0.0).scan(0.0, |sum, (at, _)| {
                *sum += weights[at];
                Some((*sum, at))
            });
            weighted.collect()
        });
        let chains = queue.entries.iter().filter(|entry| entry.birth > 0);
        let to_beat = chains.map(|entry| ((entry.source, entry.slot), entry.margin)).collect();
        Self { sums: sums.collect(), to_beat, queue }
    }

    /// The entry for the `turn`th group of a relation. Steps of the golden ratio from `offset` spread the turns over the
    /// entries more evenly than chance would.
    pub(super) fn pick(&self, relation: usize, turn: u64, offset: u64) -> usize {
        let (sums, point) = (&self.sums[relation], offset.wrapping_add(turn.wrapping_mul(hash::GOLDEN_GAMMA)));
        let reached = (point >> 11) as f64 / (1u64 << 53) as f64 * sums[sums.len() - 1].0;
        sums[sums.partition_point(|(sum, _)| *sum <= reached).min(sums.len() - 1)].1
    }

    pub(super) fn seed_of(&self, source: u64) -> usize {
        self.queue.entries.partition_point(|entry| entry.birth == 0 && entry.source < source)
    }

    pub(super) fn is_nearer_to_failing(&self, source: u64, slot: u8, margin: f32) -> bool {
        margin
            < self
                .to_beat
                .get(&(source, slot))
                .copied()
                .unwrap_or_else(|| self.queue.entries[self.seed_of(source)].margin)
    }

    /// The queue, with the picks of a round of `groups` counted.
    pub(super) fn after(self, groups: u64) -> Queue {
        let Self { mut queue, sums, .. } = self;
        for of_relation in &sums {
            let each = groups as f64 / sums.len() as f64 / of_relation[of_relation.len() - 1].0;
            let mut before = 0.0;
            for &(sum, at) in of_relation {
                queue.entries[at].picks += ((sum - std::mem::replace(&mut before, sum)) * each) as f32;
            }
        }
        queue
    }
}

/// Some seed always has a weight above zero, and so every relation has an entry to follow.
fn weights(queue: &Queue, selection: Selection) -> Vec<f64> {
    let entries = queue.entries.iter();
    match selection {
        Selection::Uniform => vec![1.0; entries.len()],
        // TensorFuzz: as much for the newest as for all the others.
        Selection::Recent => {
            let (count, chains) = (entries.len(), entries.filter(|entry| entry.birth > 0).count());
            let newest = chains.div_ceil(10);
            (0..count).map(|at| if at + newest >= count { 1.0 + count as f64 / newest as f64 } else { 1.0 }).collect()
        }
        // DeepHunter: less with each pick, down to a floor.
        Selection::Rare => entries.map(|entry| (1.0 - f64::from(entry.picks) / 20.0).max(0.05)).collect(),
        Selection::Cluster => {
            let mut sizes = HashMap::<_, f64>::new();
            entries.clone().for_each(|entry| *sizes.entry(entry.cluster).or_default() += 1.0);
            entries.map(|entry| 1.0 / sizes[&entry.cluster]).collect()
        }
        Selection::Frontier => frontier(queue),
    }
}

/// Spends nothing on a source that has failed, and most on those that are nearest to it. A source's weight falls as its
/// chains are picked without being bettered, so that one that is stuck does not take the budget.
fn frontier(queue: &Queue) -> Vec<f64> {
    let mut sources = BTreeMap::<u64, Vec<usize>>::new();
    let open = queue.entries.iter().enumerate().filter(|(_, entry)| !queue.failed.contains(&entry.source));
    open.for_each(|(at, entry)| sources.entry(entry.source).or_default().push(at));
    if sources.is_empty() {
        return vec![1.0; queue.entries.len()];
    }
    let nearest = |own: &[usize]| own.iter().map(|&at| &queue.entries[at]).min_by(|a, b| a.margin.total_cmp(&b.margin));
    let mut ranked: Vec<_> = sources.values().filter_map(|own| Some((nearest(own)?, own))).collect();
    ranked.sort_by(|a, b| a.0.margin.total_cmp(&b.0.margin));
    let (mut weights, head) = (vec![0.0; queue.entries.len()], 1.0 + ranked.len() as f64 * HEAD);
    for (rank, (best, own)) in ranked.into_iter().enumerate() {
        let of_source = 1.0 / (rank as f64 + head) / (1.0 + f64::from(best.picks) / PATIENCE);
        own.iter().for_each(|&at| weights[at] = of_source / own.len() as f64);
    }
    weights
}
