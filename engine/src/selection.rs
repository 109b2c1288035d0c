//! How often each relation, and each range of its draws, was chosen and violated. It merges exactly and in any order.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The equal parts into which a draw's range is cut.
pub const BINS: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    /// By position.
    pub relations: BTreeMap<u64, Chosen>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Chosen {
    /// The groups that were chosen without regard to anything.
    pub blindly: Rate,
    pub draws: Vec<Draw>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Draw {
    /// The widest that its bounds have been.
    pub low: f64,
    pub high: f64,
    pub bins: [Rate; BINS],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rate {
    /// Those that held or were violated.
    pub groups: u64,
    pub violated: u64,
}

impl Rate {
    pub fn add(&mut self, other: Self) {
        (self.groups, self.violated) = (self.groups + other.groups, self.violated + other.violated);
    }

    pub fn share(self) -> Option<f64> {
        (self.groups > 0).then(|| self.violated as f64 / self.groups as f64)
    }
}

impl Selection {
    pub fn add(&mut self, relation: u64, more: Chosen) {
        let chosen = self.relations.entry(relation).or_default();
        chosen.blindly.add(more.blindly);
        for (position, theirs) in more.draws.into_iter().enumerate() {
            match chosen.draws.get_mut(position) {
                Some(ours) => {
                    (ours.low, ours.high) = (ours.low.min(theirs.low), ours.high.max(theirs.high));
                    ours.bins.iter_mut().zip(theirs.bins).for_each(|(ours, theirs)| ours.add(theirs));
                }
                None => chosen.draws.push(theirs),
            }
        }
    }
}
