//! How a tool chooses the first sources of a campaign, before any group runs.
//!
//! A search goes in rounds. A worker **regroups**: from the state and from what the last round brought, it makes the
//! next state and some **forays**. Any workers then run those, each from that frozen state. So what a search
//! chooses does not depend on who ran what.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::host::{Halt, Host};
use crate::lab::Lab;
use crate::mutant::Mutant;
use crate::study::Opaque;
use crate::tally::Executions;
use crate::target::Target;
use crate::value::Value;

/// The most sources that a search can choose.
pub const MAX_PICKS: usize = 100_000;

pub trait Strategy: Send + Sync {
    fn regroup(&self, task: &Regroup, field: &mut Field<'_>) -> Result<Stage, Halt>;

    fn run(&self, task: &Foray, field: &mut Field<'_>) -> Result<Opaque, Halt>;
}

/// What a strategy works with.
pub struct Field<'a> {
    pub lab: &'a Lab,
    pub rig: &'a dyn Rig,
    pub host: &'a mut dyn Host,
    /// Takes the calls that it makes.
    pub executions: Executions,
}

/// Starts fresh processes, so that nothing that they remember can make one worker's foray differ from another's.
pub trait Rig {
    fn original(&self) -> Result<Box<dyn Target>, Halt>;

    /// Gives [`Halt::Unusable`] for one that does not build or load.
    fn with_mutant(
        &self,
        position: u64,
        mutant: &Mutant,
        work: &mut dyn FnMut(&mut dyn Target) -> Result<(), Halt>,
    ) -> Result<(), Halt>;

    /// A Python process whose function is what `function(setup, resolve)` returns.
    fn python(&self, function: &str, setup: Value) -> Result<Box<dyn Target>, Halt>;

    /// The target, built with `texts` in place of the upload's files at their paths; or else what the build said.
    fn rebuilt(
        &self,
        texts: Vec<(String, Vec<u8>)>,
        variable: (String, OsString),
    ) -> Result<Result<Box<dyn Target>, String>, Halt>;

    /// The top of the original's copy of the upload.
    fn root(&self) -> &Path;
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Regroup {
    /// Absent at the start.
    pub state: Option<Opaque>,
    /// Of the last round's forays, in their order.
    pub hauls: Vec<Opaque>,
    pub mutants: Vec<Mutant>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Foray {
    pub state: Opaque,
    pub orders: Opaque,
}

/// Where a search stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    Round { state: Opaque, forays: Vec<Opaque>, runs_made: u64, runs: u64 },
    Over(Arc<Chosen>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Chosen {
    /// The index of the first pick. A corpus's cases stand before it.
    pub first: u64,
    pub picks: Vec<Pick>,
    pub summary: Summary,
    pub warnings: Vec<String>,
    /// With this, the campaign is over.
    pub discovered: Option<Discovered>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pick {
    /// The draws from which the generator makes it.
    Tape(Vec<Value>),
    Case(Value),
}

/// This and all that follow are part of the result, and so public for good.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// In the order in which they ran.
    pub strategies: Vec<Effort>,
    /// Whether a kept case reaches `goal`, if there is one.
    pub goal_reached: Option<bool>,
    pub unreached: Vec<Unreached>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Effort {
    pub name: String,
    pub runs: u64,
    pub kept: u64,
    /// What else it has to say, for a person.
    pub remark: Option<String>,
}

/// One way of one condition that no input took.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Unreached {
    pub file: String,
    pub line: u32,
    pub condition: String,
    /// What the condition never was.
    pub outcome: bool,
    /// Whether it is proven that no source can take it.
    pub infeasible: bool,
    /// The input that came closest, if any came on the way at all.
    pub nearest: Option<Value>,
    /// How many more conditions lay between the one where `nearest` turned off and this one.
    pub level: Option<u32>,
    /// How far `nearest` was from going the other way there.
    pub distance: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Discovered {
    /// The best first.
    pub relations: Vec<Proposal>,
    pub near_misses: Vec<Proposal>,
    /// How many they kill together, and how many are valid.
    pub mutants: Option<(u64, u64)>,
    /// For a person.
    pub remarks: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    pub name: String,
    /// Its whole table.
    pub toml: String,
    pub held: u64,
    pub violated: u64,
    pub kills: Option<u64>,
    pub counterexample: Option<String>,
}
