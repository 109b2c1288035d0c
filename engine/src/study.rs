//! What a tool adds to a campaign as a whole: its own kind of target, measures, and guidance in rounds.
//!
//! Preparing runs the tool's **survey**. What that finds out reaches every worker as the **brief**, so that all of
//! them measure alike. A guided campaign then runs in **rounds** of indices. Each round reads a frozen state, and
//! **advance** makes the state of the round after the next from what a round has measured.

use std::ops::{Deref, Range};
use std::path::PathBuf;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::batch::Part;
use crate::campaign::{Campaign, Media, TargetSpec};
use crate::group::Group;
use crate::host::{Halt, Host};
use crate::lab::Lab;
use crate::measures::Measures;
use crate::mutant::Mutant;
use crate::relation::Relation;
use crate::tally::Tally;
use crate::target::Target;
use crate::value::Value;

pub trait Study: Send + Sync {
    /// The shape of one input, as far as the target declares it.
    fn wanted_shape(&self) -> Option<Vec<Option<usize>>>;

    /// Starts a target whose kind is this tool's.
    fn start(&self, subject: Subject<'_>, launch: &dyn Launch) -> Result<Box<dyn Target>, Halt>;

    /// Leaves the study briefed. Unless `in_full`, it finds out only what running a single group takes.
    fn survey(&self, lab: &Lab, target: &mut dyn Target, host: &mut dyn Host, in_full: bool) -> Result<Survey, Halt>;

    /// Takes over what a survey has found out, perhaps on another worker.
    fn brief(&self, lab: &Lab, brief: &Opaque) -> Result<(), Halt>;

    /// Adds to a group that went wrong whatever helps a person to see how.
    fn explain(&self, group: &mut Group);

    /// Measures the judged groups of one batch on the original.
    fn measure(&self, lab: &Lab, parts: &[Part<'_>], measures: &mut Measures);

    /// Says, as [`Halt::Unusable`], why one of this tool's mutants is invalid.
    fn vet(
        &self,
        lab: &Lab,
        original: &mut dyn Target,
        mutant: &mut dyn Target,
        host: &mut dyn Host,
    ) -> Result<(), Halt>;

    /// If the campaign is guided. `relations` are the campaign's, in order.
    fn guide(self: Arc<Self>, campaign: &Campaign, relations: &[Arc<dyn Relation>]) -> Option<Box<dyn Guide>>;
}

/// In a guided campaign each index is one group, whose source and relation the guide chooses.
pub trait Guide: Send + Sync {
    fn count(&self) -> u64;

    /// How it begins, and what the result is to call it, unless a survey says so.
    fn opening(&self) -> Option<(String, Rounds)> {
        None
    }

    /// Stands in for the campaign's relation. Given a guided group's source and draws, it makes that group again.
    fn relation(&self, position: u64) -> &dyn Relation;

    /// Makes and judges the groups of some indices of a round. `tally` takes its calls and offers.
    fn run<'l>(
        &self,
        lab: &'l Lab,
        round: &Round,
        indices: Range<u64>,
        target: &mut dyn Target,
        host: &mut dyn Host,
        tally: &mut Tally,
    ) -> Result<Vec<Part<'l>>, Halt>;

    /// The state for the round of `indices`, from the one before it and from the harvest of the one before that.
    fn advance(&self, latest: &Opaque, harvest: &Measures, indices: Range<u64>) -> Result<Opaque, Halt>;
}

/// Which of a campaign's targets is to start.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub spec: &'a TargetSpec,
    /// Its position in `against`, if it is not the target itself.
    pub rival: Option<usize>,
    /// From [`crate::mutant::Change::Recipe`].
    pub recipe: Option<&'a str>,
}

/// How a tool starts processes. Each answers one request with one value, under the campaign's limits, in the folder
/// of its variant and with the task's GPUs.
pub trait Launch {
    /// A process whose function is what `function(job)` returns. A request has the time of `calls` calls.
    fn python(&self, function: &str, job: Value, calls: u32) -> Result<Box<dyn Target>, Halt>;

    /// A process that runs [`crate::tool::Tool::serve`], with `libraries` to load from before the system's.
    fn native(&self, job: Value, calls: u32, libraries: &[PathBuf]) -> Result<Box<dyn Target>, Halt>;

    /// The folders that the campaign's Python imports from; none if there is no Python.
    fn python_path(&self) -> Vec<PathBuf>;

    /// Where a path of the upload lies in this variant.
    fn place_of(&self, path: &str) -> PathBuf;
}

#[derive(Default)]
pub struct Survey {
    pub plan: StudyPlan,
    pub mutants: Vec<Mutant>,
}

/// All that the coordinator knows of a study.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StudyPlan {
    pub brief: Opaque,
    /// Each with the number of things that it can cover, if there is such a number.
    pub criteria: Vec<(String, Option<u64>)>,
    pub rounds: Option<Rounds>,
    /// Shards of a multiple of this many indices waste nothing.
    pub grain: u64,
    /// What the survey itself has called and measured.
    pub opening: Tally,
    pub network: Option<NetworkPlan>,
    /// What the sources turned out to be.
    pub media: Media,
    pub warnings: Vec<String>,
}

/// What a network's outputs depend on, beside the network.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NetworkPlan {
    pub engine: String,
    pub device: String,
    pub batch: u64,
    /// Those whose neurons count for coverage, each with their number.
    pub layers: Vec<(String, u64)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rounds {
    /// For the first two.
    pub first_state: Opaque,
    pub shortest: u64,
}

impl Rounds {
    /// A round is an eighth of all before it. So guidance is quick at first, a large cluster is full later, and no
    /// round depends on where the campaign ends.
    pub fn end_of(&self, start: u64) -> u64 {
        const LONGEST: u64 = 1 << 24;
        start + (start / 8).clamp(1, LONGEST).next_multiple_of(self.shortest)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Round {
    /// Its first index.
    pub start: u64,
    pub state: Opaque,
}

/// Bytes that only a tool can read.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Opaque(Arc<[u8]>);

impl Opaque {
    pub fn pack<T: Serialize>(content: &T) -> Self {
        postcard::to_stdvec(content).expect("its lengths are all known").into()
    }

    pub fn unpack<T: DeserializeOwned>(&self) -> Result<T, Halt> {
        postcard::from_bytes(self).map_err(|error| Halt::Machine(format!("cannot read the campaign's state: {error}")))
    }
}

impl From<Vec<u8>> for Opaque {
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes.into())
    }
}

impl Deref for Opaque {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl Serialize for Opaque {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&BASE64.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Opaque {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        BASE64.decode(String::deserialize(input)?).map(Self::from).map_err(serde::de::Error::custom)
    }
}
