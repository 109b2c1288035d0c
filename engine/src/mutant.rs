//! Changed copies of the target, and what is known of each.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::campaign::MutationMode;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mutant {
    pub id: String,
    pub operator: String,
    pub change: Change,
    /// A unified diff against the original.
    pub diff: String,
    pub spot: Spot,
    /// The probe that a call must hit to be affected. Without one, every group counts as reaching it.
    pub probe: Option<u32>,
    /// What is proven about it without running a group.
    pub proof: Option<Proof>,
    /// Why it cannot share a build with the other mutants of its compiled file.
    #[serde(default)]
    pub own_build: Option<String>,
    /// Whether it is compared with the original's code even if no group reaches it.
    #[serde(default)]
    pub may_be_compiled_out: bool,
    /// How many others have it as their [`Proof::Duplicate`].
    #[serde(default)]
    pub twins: u64,
}

impl Mutant {
    pub fn new(id: String, operator: &str, change: Change, diff: String, spot: Spot) -> Self {
        let (probe, proof, own_build, may_be_compiled_out, twins) = Default::default();
        Self { id, operator: operator.into(), change, diff, spot, probe, proof, own_build, may_be_compiled_out, twins }
    }
}

/// Places in one file where no mutants are made, for one reason.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeftOut {
    /// As the campaign would write it.
    pub file: String,
    pub reason: String,
    pub count: u64,
    /// Where they begin.
    pub lines: Vec<u32>,
}

/// What a tool lists.
#[derive(Default)]
pub struct Listing {
    pub mutants: Vec<Mutant>,
    pub left_out: Vec<LeftOut>,
}

/// Where a mutant is shown in the original. For an overlay, that is its first changed hunk. A model's
/// mutant lies in no text, and has a blank one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spot {
    /// In the upload, which lacks it if an overlay adds it.
    pub path: String,
    /// A line and a column in UTF-16 units, both from 1.
    pub start: (u32, u32),
    /// Just past what is replaced.
    pub end: (u32, u32),
    pub replacement: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    /// A folder of the upload, laid over the campaign's.
    Overlay {
        folder: String,
    },
    Edit(Edit),
    /// At most one edit for each file, which may be a new one.
    Patch(Vec<Edit>),
    /// Made as the target loads, by the tool that the target belongs to.
    Recipe(String),
}

impl Change {
    pub fn edits(&self) -> &[Edit] {
        match self {
            Self::Edit(edit) => std::slice::from_ref(edit),
            Self::Patch(edits) => edits,
            Self::Overlay { .. } | Self::Recipe(_) => &[],
        }
    }
}

/// Replaces the bytes `start..end` of a file of the upload.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub path: String,
    pub line: u32,
    pub start: usize,
    pub end: usize,
    pub replacement: String,
}

impl Edit {
    pub fn apply(&self, original: &[u8]) -> Vec<u8> {
        [&original[..self.start], self.replacement.as_bytes(), &original[self.end..]].concat()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Proof {
    Equivalent,
    Invalid(String),
    /// It compiles to the code of the mutant at this position, and shares its fate.
    Duplicate(u64),
}

/// What a mutant's own build has made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Code {
    Original,
    /// With its hash.
    Other(u64),
    /// Nothing that can be compared.
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MutantTally {
    /// Why it does not build or load.
    pub invalid: Option<String>,
    /// Whether any group ran on it.
    pub reached: bool,
    /// The earliest group in which it behaved unlike the original, and was not killed.
    pub unnoticed: Option<Unnoticed>,
    /// By the relation's position.
    pub kills: BTreeMap<u64, Kill>,
    /// Under `matrix`, the groups that held on the original and are skipped on it, by relation.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub skipped: BTreeMap<u64, u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<Code>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Unnoticed {
    pub index: u64,
    pub relation: u64,
    pub input: String,
    pub original: String,
    pub mutant: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kill {
    /// The lowest index that kills.
    pub index: u64,
    /// The kind of finding at that index.
    pub kind: String,
    /// Means something only where every group is run.
    pub groups: u64,
}

impl MutantTally {
    pub fn merge(&mut self, other: Self) {
        self.invalid = self.invalid.take().into_iter().chain(other.invalid).min();
        self.reached |= other.reached;
        self.unnoticed = self.unnoticed.take().into_iter().chain(other.unnoticed).min();
        for (relation, kill) in other.kills {
            self.add_kill(relation, kill);
        }
        for (relation, groups) in other.skipped {
            *self.skipped.entry(relation).or_default() += groups;
        }
        self.code = self.code.into_iter().chain(other.code).min();
    }

    /// Whether nothing has told it from the original yet.
    pub fn is_quiet(&self) -> bool {
        self.invalid.is_none() && self.kills.is_empty() && self.unnoticed.is_none()
    }

    pub(crate) fn add_kill(&mut self, relation: u64, kill: Kill) {
        let groups = kill.groups + self.kills.get(&relation).map_or(0, |known| known.groups);
        let first = self.kills.remove(&relation).filter(|known| known.index < kill.index).unwrap_or(kill);
        self.kills.insert(relation, Kill { groups, ..first });
    }

    /// Whether the group of `relation` at `index` can still change the result.
    ///
    /// Only a kill by an *earlier* group rules it out, so that the first kill is the same whatever
    /// order the shards end in.
    pub fn needs(&self, mode: MutationMode, relation: u64, index: u64) -> bool {
        self.invalid.is_none()
            && match mode {
                MutationMode::Matrix => true,
                MutationMode::Pairs => self.kills.get(&relation).is_none_or(|kill| index < kill.index),
                MutationMode::Quick => {
                    self.kills.iter().all(|(&killer, kill)| (index, relation) < (kill.index, killer))
                }
            }
    }
}
