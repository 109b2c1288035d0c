//! What tells relations apart: the kills that they share, what they cost, and the paths that they take.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::group::Group;

/// Past this, the pairs are too many to count or to read.
pub const MAX_RELATIONS: usize = 200;
/// Each relation runs alone on the indices below this, to be timed and traced.
pub const PROFILED_INDICES: u64 = 256;
/// Distances are summed as whole parts of this, so that the sum is exact in any order.
const WHOLE: f64 = 1e9;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Contrast {
    /// For relations *a* ≤ *b*, at how many (mutant, index) pairs both kill.
    pub together: BTreeMap<u64, BTreeMap<u64, u64>>,
    /// The kills of shards that had only some of the relations, as (mutant, index, relation).
    pub loose: BTreeSet<(u64, u64, u64)>,
    pub profiles: BTreeMap<u64, Profile>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub groups: u64,
    pub nanoseconds: u64,
    /// The groups whose paths are known, and the sum of their distances.
    paths: u64,
    distance: u64,
}

impl Contrast {
    pub fn merge(&mut self, other: Self) {
        for (a, row) in other.together {
            row.into_iter().for_each(|(b, count)| *self.together.entry(a).or_default().entry(b).or_default() += count);
        }
        self.loose.extend(other.loose);
        for (relation, Profile { groups, nanoseconds, paths, distance }) in other.profiles {
            let own = self.profiles.entry(relation).or_default();
            (own.groups, own.nanoseconds) = (own.groups + groups, own.nanoseconds + nanoseconds);
            (own.paths, own.distance) = (own.paths + paths, own.distance + distance);
        }
    }

    /// `kills` are sorted (index, relation) pairs, with all that there are at their indices. They stand for `mutants`.
    pub fn count(&mut self, kills: &[(u64, u64)], mutants: u64) {
        for killers in kills.chunk_by(|a, b| a.0 == b.0) {
            for (at, (_, a)) in killers.iter().enumerate() {
                let row = self.together.entry(*a).or_default();
                killers[at..].iter().for_each(|(_, b)| *row.entry(*b).or_default() += mutants);
            }
        }
    }

    /// Counts the loose kills, once all of them are in. `twins` is by a mutant's position.
    pub fn settled(mut self, twins: impl Fn(u64) -> u64) -> Self {
        for of_a_mutant in Vec::from_iter(std::mem::take(&mut self.loose)).chunk_by(|a, b| a.0 == b.0) {
            let kills: Vec<_> = of_a_mutant.iter().map(|&(_, index, relation)| (index, relation)).collect();
            self.count(&kills, 1 + twins(of_a_mutant[0].0));
        }
        self
    }

    /// The Jaccard distance of two relations' kills, where `a` ≤ `b`. Two that kill nothing are alike.
    pub fn distance(&self, a: u64, b: u64) -> f64 {
        let both = |a, b| self.together.get(&a).and_then(|row| row.get(&b)).copied().unwrap_or(0);
        jaccard_distance(both(a, b), both(a, a) + both(b, b) - both(a, b))
    }
}

impl Profile {
    pub fn note_paths(&mut self, group: &Group) {
        if let Some(distance) = path_difference(group) {
            (self.paths, self.distance) = (self.paths + 1, self.distance + (distance * WHOLE).round() as u64);
        }
    }

    pub fn path_difference(&self) -> Option<f64> {
        (self.paths > 0).then(|| self.distance as f64 / WHOLE / self.paths as f64)
    }

    pub fn seconds_a_group(&self) -> Option<f64> {
        (self.groups > 0).then(|| self.nanoseconds as f64 / 1e9 / self.groups as f64)
    }
}

fn jaccard_distance(both: u64, either: u64) -> f64 {
    if either == 0 { 0.0 } else { (either - both) as f64 / either as f64 }
}

/// The Jaccard distance between the probes that its sources hit and those that its follow-ups do.
pub(crate) fn path_difference(group: &Group) -> Option<f64> {
    let (sources, followups) = group.reach.split_at_checked(group.sources.len()).filter(|it| !it.1.is_empty())?;
    let [before, after] = [sources, followups].map(|calls| BTreeSet::from_iter(calls.iter().flat_map(|it| &**it)));
    let both = before.intersection(&after).count();
    Some(jaccard_distance(both as u64, (before.len() + after.len() - both) as u64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kills_count_alike_whether_or_not_a_shard_had_every_relation() {
        let kills = [(0, 0), (0, 1), (1, 0), (2, 1), (2, 2), (3, 0), (3, 1)];
        let mut whole = Contrast::default();
        whole.count(&kills, 3);
        let loose =
            Contrast { loose: kills.map(|(index, relation)| (7, index, relation)).into(), ..Default::default() };
        assert_eq!(loose.settled(|_| 2), whole);
        assert_eq!([whole.distance(0, 1), whole.distance(0, 2), whole.distance(3, 4)], [0.5, 1.0, 0.0]);
    }
}
