//! What the report files show beside the result. Clients read it, so it changes only by additions.

use std::collections::BTreeMap;

use morphgrid_engine::tally::Counts;
use serde::{Deserialize, Serialize};

use crate::{Covered, State};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Annex {
    /// The covered and mutated files, by their paths in the result. Binary and very large ones are left out.
    pub sources: BTreeMap<String, String>,
    pub history: Vec<Moment>,
}

/// How far a campaign had come at one commit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Moment {
    pub cursor: u64,
    /// The time at work.
    pub seconds: f64,
    pub state: State,
    pub phase: String,
    pub progress: f64,
    pub groups: Counts,
    /// Made or reused.
    pub calls: u64,
    pub findings: u64,
    pub killed: u64,
    pub lines: Covered,
    pub branches: Covered,
}
