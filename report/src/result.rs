//! The result document. Its fields are public for good: add to them, and never change one.

use std::collections::BTreeMap;

use morphgrid_engine::campaign::MutationMode;
use morphgrid_engine::external::TestStatus;
use morphgrid_engine::mutant::LeftOut;
use morphgrid_engine::noise::Noise;
use morphgrid_engine::schedule::Schedule;
use morphgrid_engine::strategy::{Discovered, Summary};
use morphgrid_engine::tally::{Counts, Executions};
use morphgrid_engine::task::Packages;
use morphgrid_engine::value::Value;
use serde::{Deserialize, Serialize};

use crate::Selection;

pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub format: u32,
    pub id: String,
    pub name: String,
    pub seed: u64,
    pub state: State,
    /// Why the campaign is invalid, or failed.
    pub error: Option<String>,
    pub digest: String,
    /// The number of source indices; after a budget has ended it, the number that were kept.
    pub count: u64,
    /// `time` or `findings`, if that budget ended it.
    pub ended_by: Option<String>,
    pub groups: Counts,
    pub unchanged: u64,
    pub unfinished: u64,
    /// What was given up because it kept ending the workers that ran it.
    #[serde(default)]
    pub set_aside: Vec<SetAside>,
    /// In place of `groups`, for a campaign without relations.
    pub sources_alone: Option<Counts>,
    #[serde(default)]
    pub source_skip_reasons: BTreeMap<String, u64>,
    pub relations: Vec<Relation>,
    pub findings: Vec<Finding>,
    pub coverage: Option<Coverage>,
    pub mutation: Option<Mutation>,
    /// Under `matrix` or `paths`, once every group has run.
    pub analysis: Option<Analysis>,
    /// For a network, and for any campaign that is fuzzed or searched.
    pub neural: Option<Neural>,
    /// Under `[sources] strategy`, once that has run.
    pub search: Option<Summary>,
    /// In place of all else, for `discover`.
    pub discovered: Option<Discovered>,
    pub selection: Option<Selection>,
    /// If any relation has `samples`.
    pub noise: Option<Noise>,
    /// Under `[external]`, where `sources_alone` counts the shards.
    pub external: Option<External>,
    /// Under `[sources] save`, once it has finished.
    pub saved: Option<Saved>,
    pub executions: Executions,
    pub warnings: Vec<String>,
    pub overrides: Vec<String>,
    pub packages: Packages,
    pub python: Option<String>,
    pub seconds: f64,
    /// With `--baseline`.
    pub baseline: Option<Comparison>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct External {
    /// With any that `count` leaves out.
    pub shards: u64,
    /// Those that died, met a limit, exited with another code than `ok_exit`, or left no report that can be read.
    pub broken_shards: u64,
    /// With `junit`.
    pub tests: Option<Tests>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tests {
    pub passed: u64,
    pub failed: u64,
    pub skipped: u64,
    pub cases: Vec<TestCase>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestCase {
    pub class: String,
    pub name: String,
    pub status: TestStatus,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Saved {
    pub corpus: String,
    /// With any that it had already.
    pub cases: u64,
}

/// How the findings stand to those of an earlier result.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    /// That result's.
    pub id: String,
    pub new: u64,
    pub more_frequent: u64,
    pub known: u64,
    /// The ids of the findings that only it has.
    pub gone: Vec<String>,
    /// The relations that have more groups than it had in findings past the limit.
    pub more_unlisted: Vec<Option<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    New,
    MoreFrequent,
    Known,
}

/// A group, by its relation and index; or a mutant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SetAside {
    pub relation: Option<String>,
    pub index: Option<u64>,
    pub mutant: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Running,
    Paused,
    Interrupted,
    Finished,
    Cancelled,
    /// The campaign is wrong, or its target cannot start.
    Invalid,
    /// The machines kept failing.
    Failed,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Paused => "paused",
            Self::Interrupted => "interrupted",
            Self::Finished => "finished",
            Self::Cancelled => "cancelled",
            Self::Invalid => "invalid",
            Self::Failed => "failed",
        }
    }

    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Running | Self::Paused)
    }

    pub fn can_go_on(self) -> bool {
        !matches!(self, Self::Finished | Self::Cancelled | Self::Invalid)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Relation {
    pub name: String,
    pub about: Option<String>,
    pub expect: Option<String>,
    pub allow: f64,
    pub held: u64,
    pub violated: u64,
    pub failed: u64,
    pub skipped: u64,
    pub unchanged: u64,
    pub unfinished: u64,
    pub skip_reasons: BTreeMap<String, u64>,
    pub killed: Option<u64>,
    pub mutation_score: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub id: String,
    pub relation: Option<String>,
    pub kind: String,
    /// What its tool calls this sort of finding.
    pub class: Option<String>,
    /// Under `[schedule]`.
    pub schedule: Option<Schedule>,
    pub cause: Option<Value>,
    pub count: u64,
    /// Whether the witness has been through shrinking.
    pub shrunk: bool,
    // The witness. These repeat `Example`, since serde cannot flatten a type that holds floats here.
    pub index: u64,
    /// The index of its source, if `[fuzz]` chose that.
    pub source: Option<u64>,
    pub label: Option<Value>,
    pub sources: Vec<Value>,
    pub followups: Vec<Value>,
    pub source_outputs: Vec<Value>,
    pub followup_outputs: Vec<Value>,
    #[serde(rename = "let")]
    pub lets: Value,
    pub message: Option<String>,
    /// The relation's draws for this witness, if they are not those of its stream at `index`.
    pub draws: Option<Vec<Value>>,
    pub examples: Vec<Example>,
    /// Texts that show the witness without morphgrid, by the names that `--out` gives them.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    /// With `--baseline`.
    pub baseline: Option<Standing>,
}

/// One group. Its lists are empty if its values were too large to keep.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Example {
    pub index: u64,
    /// The index of its source, if `[fuzz]` chose that.
    pub source: Option<u64>,
    pub label: Option<Value>,
    pub sources: Vec<Value>,
    pub followups: Vec<Value>,
    pub source_outputs: Vec<Value>,
    pub followup_outputs: Vec<Value>,
    /// A dict.
    #[serde(rename = "let")]
    pub lets: Value,
    pub message: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Coverage {
    pub lines: Covered,
    pub branches: Covered,
    pub files: Vec<FileCoverage>,
    /// A network's, each under its name in `criteria`, and in that order.
    #[serde(flatten, with = "crate::in_order")]
    pub criteria: Vec<(String, Criterion)>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Criterion {
    pub covered: u64,
    /// None where it counts patterns, which have no end.
    pub total: Option<u64>,
}

/// A share is null where it would be of nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Neural {
    /// The distinct ones that were tried, and those of them with a group that was violated or failed.
    pub sources: u64,
    pub failing_sources: u64,
    pub success_rate: Option<f64>,
    pub invalid_mutation_rate: Option<f64>,
    pub mean_distortion: Option<f64>,
    pub queries: u64,
    pub queries_per_failure: Option<f64>,
    pub accuracy: Option<f64>,
    pub robust_accuracy: Option<f64>,
    pub guided: bool,
    pub engine: Option<String>,
    pub device: Option<String>,
    pub batch: Option<u64>,
    pub layers: Vec<Layer>,
    /// The first of each failing source.
    pub failures: Vec<FailingGroup>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layer {
    pub name: String,
    pub neurons: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FailingGroup {
    pub source: u64,
    pub relation: Option<String>,
    pub index: u64,
    pub draws: Option<Vec<Value>>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Covered {
    pub covered: u64,
    pub total: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileCoverage {
    pub path: String,
    pub lines: Covered,
    pub branches: Covered,
    pub missing_lines: Vec<u32>,
    /// From a line to a line, or to a negative number for leaving the function.
    pub missing_branches: Vec<(u32, i32)>,
    #[serde(default)]
    pub covered_lines: Vec<u32>,
    #[serde(default)]
    pub covered_branches: Vec<(u32, i32)>,
    /// Whether a branch is its line and its number there, from 0, as in compiled files.
    #[serde(default)]
    pub numbered_branches: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mutation {
    pub total: u64,
    pub killed: u64,
    pub survived: u64,
    pub equivalent: u64,
    pub invalid: u64,
    pub score: Option<f64>,
    pub min_score: Option<f64>,
    pub mode: MutationMode,
    pub mutants: Vec<Mutant>,
    #[serde(default)]
    pub left_out: Vec<LeftOut>,
    pub since: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Analysis {
    /// By relation, and then by valid mutant. Null where no group was judged.
    #[serde(with = "crate::in_order")]
    pub fdr: Vec<(String, BTreeMap<String, Option<f64>>)>,
    pub pairs: Vec<Pair>,
    pub clusters: Vec<Vec<String>>,
    pub cheapest: Option<Cheapest>,
    pub order: Vec<Turn>,
    /// These two are by relation. The seconds that a group takes, with its source's call.
    #[serde(with = "crate::in_order")]
    pub cost: Vec<(String, Option<f64>)>,
    #[serde(with = "crate::in_order")]
    pub path_difference: Vec<(String, Option<f64>)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pair {
    pub a: String,
    pub b: String,
    pub jdmr: f64,
    pub dsmr: Option<f64>,
}

/// The relations of least cost that kill what all of them kill.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cheapest {
    pub relations: Vec<String>,
    /// For one index, in seconds and as a share of all relations' cost.
    pub cost: f64,
    pub share: f64,
    /// False if the search was cut short.
    pub is_exact: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Turn {
    pub relation: String,
    /// By it and those before it.
    pub killed: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mutant {
    pub id: String,
    pub status: MutantStatus,
    pub killed_by: Vec<String>,
    /// Why it survived, or is invalid.
    pub why: Option<String>,
    /// For a survivor whose outputs changed, the first such change.
    pub change: Option<ChangedOutput>,
    /// Under `matrix`, the number of killing groups by relation.
    pub kills: Option<BTreeMap<String, u64>>,
    /// An earlier mutant that is known to compile to the same code.
    pub duplicate_of: Option<String>,
    /// Why a mutant of a compiled file could not share a build with the others.
    pub own_build: Option<String>,
    pub operator: String,
    /// These six say what is replaced, and by what. For an overlay, that is its first changed hunk.
    pub file: Option<String>,
    pub line: Option<u32>,
    pub column: Option<u32>,
    pub end_line: Option<u32>,
    pub end_column: Option<u32>,
    pub replacement: Option<String>,
    pub diff: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MutantStatus {
    Killed,
    Survived,
    Equivalent,
    Invalid,
    /// The campaign stopped before its fate was known.
    Unfinished,
}

/// The values are written out for reading, and cut if long.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangedOutput {
    pub input: String,
    pub original: String,
    pub mutant: String,
}
