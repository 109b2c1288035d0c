//! What a worker is asked to do, and what it answers.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::area::Area;
use crate::campaign::{Budget, MutationMode, Resources};
use crate::coverage::FileMap;
use crate::explain::{Explain, Explanation};
use crate::external::ExternalPlan;
use crate::finding::Example;
use crate::measures::Measures;
use crate::mutant::{LeftOut, Mutant};
use crate::noise::Noise;
use crate::strategy::{Foray, Pick, Regroup, Stage};
use crate::study::{Opaque, Round, Rounds, StudyPlan};
use crate::tally::{Executions, Found, Tally};
use crate::value::Value;

/// The versions of installed packages, by name.
pub type Packages = BTreeMap<String, String>;

/// What preparing a campaign finds out: all that the coordinator needs to schedule and report it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub name: String,
    pub seed: u64,
    pub count: u64,
    pub relations: Vec<RelationPlan>,
    pub budget: Budget,
    pub mutation: Option<MutationPlan>,
    pub coverage: Option<Vec<FileMap>>,
    pub packages: Packages,
    pub python: Option<String>,
    pub study: Option<StudyPlan>,
    /// Whether its tallies have a [`crate::contrast::Contrast`].
    #[serde(default)]
    pub compares_relations: bool,
    /// If any relation has `samples`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub noise: Option<Noise>,
    #[serde(default)]
    pub warnings: Vec<String>,
    /// How its strategy begins.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub search: Option<Stage>,
    /// Under `[select]`, its strategy and its rounds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub select: Option<(String, Rounds)>,
    /// The corpus that takes its cases.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub save: Option<String>,
    /// If each index is a shard of another tool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub external: Option<ExternalPlan>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RelationPlan {
    pub name: String,
    pub about: Option<String>,
    pub allow: f64,
    pub expect: Option<String>,
    pub lets: Vec<String>,
    #[serde(default)]
    pub sources: u64,
    /// Under `[select]`, what its first draws are called, as far as that is known.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub draws: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MutationPlan {
    pub mode: MutationMode,
    pub min_score: Option<f64>,
    /// Sorted by file and position, with overlays and patches first by name.
    pub mutants: Vec<Mutant>,
    #[serde(default)]
    pub left_out: Vec<LeftOut>,
    #[serde(default)]
    pub since: Option<String>,
    /// Whether survivors are built on their own, to compare their code with the original's.
    #[serde(default)]
    pub compares_code: bool,
}

impl Plan {
    /// The length of the relation axis. Sources run alone take the place of a relation, and so does a guide's choice.
    pub fn relation_slots(&self) -> u64 {
        if self.rounds().is_some() { 1 } else { self.relations.len().max(1) as u64 }
    }

    pub fn rounds(&self) -> Option<&Rounds> {
        self.select.as_ref().map(|(_, rounds)| rounds).or_else(|| self.study.as_ref()?.rounds.as_ref())
    }

    pub fn mutants(&self) -> &[Mutant] {
        self.mutation.as_ref().map_or(&[], |mutation| &mutation.mutants)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub task: Task,
    /// The versions that preparing resolved, which every worker must then install.
    pub packages: Option<Packages>,
    /// What the survey has found out, if there was one.
    pub brief: Option<Opaque>,
    /// The chosen sources that the task may need, by index.
    pub picks: BTreeMap<u64, Pick>,
    /// What is set aside for it on the worker.
    pub resources: Resources,
    /// Calls that take this long are worth a trip to the cache. None turns the cache off.
    pub cache_from: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Task {
    Prepare,
    Foray(Foray),
    Regroup(Regroup),
    Shard(Shard),
    Advance(Box<Advance>),
    Shrink(Shrink),
    /// Runs the first few groups of each relation, to be shown.
    Sample,
    Replay(Replay),
    Explain(Explain),
}

impl Task {
    /// For metrics and traces.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Prepare => "prepare",
            Self::Foray(_) | Self::Regroup(_) => "search",
            Self::Shard(_) => "shard",
            Self::Advance(_) => "advance",
            Self::Shrink(_) => "shrink",
            Self::Sample => "sample",
            Self::Replay(_) => "replay",
            Self::Explain(_) => "explain",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    pub area: Area,
    /// The mutants of the area that still have something to prove.
    pub trials: Vec<Trial>,
    /// After this long, the worker returns what it has done and leaves the rest.
    pub patience: Duration,
    /// In a guided campaign, the one that the area lies in.
    pub round: Option<Round>,
}

/// Asks for the state of the round of `indices`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Advance {
    pub indices: Range<u64>,
    pub latest: Opaque,
    pub harvest: Measures,
}

/// A finding, by its witness.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shrink {
    pub finding: String,
    pub relation: u64,
    pub index: u64,
    /// These two are for a guided group, which its index alone does not lead back to.
    pub source: Option<u64>,
    pub draws: Option<Vec<Value>>,
    /// The seed of the schedule under which it went wrong.
    pub schedule: Option<u64>,
}

impl Shrink {
    pub fn of(found: Found<'_>) -> Self {
        let Example { index, source, draws, schedule, .. } = found.finding.witness();
        Self {
            finding: found.id.into(),
            relation: found.relation,
            index: *index,
            source: *source,
            draws: draws.clone(),
            schedule: schedule.map(|schedule| schedule.seed),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    pub position: u64,
    pub mutant: Mutant,
    pub relations: Vec<u64>,
    pub compare: Compare,
}

/// Whether to compare a mutant's code with the original's, should it stay quiet in this shard. That takes a build, so
/// it is left until the mutant's last groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Compare {
    No,
    IfReached,
    Yes,
}

/// One group to run again. Whatever is absent is drawn anew from the seed and the index.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Replay {
    pub relation: u64,
    pub index: u64,
    /// The index of its source, if a guide chose that.
    pub source: Option<u64>,
    pub sources: Option<Vec<Value>>,
    /// Only a relation that reduces its own findings takes these as they are.
    pub followups: Vec<Value>,
    pub draws: Option<Vec<Value>>,
    /// The seed of the schedule to try first.
    pub schedule: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Done {
    Planned(Box<Plan>),
    Hauled(Opaque, Executions),
    Regrouped(Stage, Executions),
    /// `area` is the part of the shard that was done.
    Tallied {
        area: Area,
        tally: Tally,
        /// For sizing later shards, so it includes a part of the time that the cache saved.
        took: Duration,
    },
    Advanced(Opaque),
    /// Nothing, if the finding did not come back.
    Shrunk(Option<Example>),
    Shown(Vec<Shown>),
    Explained(Box<Explanation>),
}

/// A group with its verdict, for a person to look at.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shown {
    pub relation: u64,
    pub verdict: String,
    pub kind: Option<String>,
    pub finding: Option<String>,
    #[serde(default)]
    pub fails_on_a_source: bool,
    pub example: Example,
}
