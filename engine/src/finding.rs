//! Groups that went wrong, gathered by cause.

use serde::{Deserialize, Serialize};

use crate::draws::Number;
use crate::group::{Group, Verdict};
use crate::hash;
use crate::schedule::Schedule;
use crate::text;
use crate::value::Value;

pub const VIOLATION: &str = "violation";
pub const CRASH: &str = "crash";
pub const TIMEOUT: &str = "timeout";
pub const NAN: &str = "nan";
pub const ERROR: &str = "error";
pub const FLAKY: &str = "flaky";

/// The witness, and three further examples.
const EXAMPLES_KEPT: usize = 4;
const MAX_MESSAGE_BYTES: usize = 8 << 10;

/// Why a group failed.
#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: &'static str,
    /// What tells this failure's finding from others of its kind.
    pub cause: Option<Value>,
    pub message: String,
    /// Where calls are traced, the last probes that the failing one hit for the first time, the newest first.
    pub trail: Vec<u32>,
}

impl Failure {
    pub fn new(kind: &'static str, cause: Option<&str>, message: impl AsRef<str>) -> Self {
        let message = text::clipped(message.as_ref(), MAX_MESSAGE_BYTES);
        Self { kind, cause: cause.map(Value::from), message, trail: Vec::new() }
    }

    pub fn crash(cause: &str, message: impl AsRef<str>) -> Self {
        Self::new(CRASH, Some(&text::clipped(cause, 200)), message)
    }
}

/// A hash of the relation, the kind and the cause.
pub fn id(relation: Option<&str>, kind: &str, cause: Option<&Value>) -> String {
    let identity = serde_json::to_vec(&(relation, kind, cause)).expect("every value has a JSON form");
    blake3::hash(&identity).to_hex()[..12].to_owned()
}

/// All groups of one relation with the same kind and cause.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub cause: Option<Value>,
    pub count: u64,
    /// The lowest indices with distinct inputs, in order. Never empty: the first is the witness.
    pub examples: Vec<Example>,
}

impl Finding {
    pub fn witness(&self) -> &Example {
        &self.examples[0]
    }

    /// Whether an example at `index` could be among those kept.
    pub(crate) fn has_room_for(&self, index: u64) -> bool {
        self.examples.get(EXAMPLES_KEPT - 1).is_none_or(|last| index < last.index)
    }

    pub(crate) fn add_examples(&mut self, more: impl IntoIterator<Item = Example>) {
        self.examples.extend(more);
        self.examples.sort_by_key(|example| example.index);
        let mut seen = std::collections::HashSet::new();
        self.examples.retain(|example| seen.insert(example.inputs_hash));
        self.examples.truncate(EXAMPLES_KEPT);
    }
}

/// One group with all of its values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Example {
    pub index: u64,
    /// The index of its source, in a guided campaign.
    pub source: Option<u64>,
    pub label: Option<Value>,
    pub sources: Vec<Value>,
    pub followups: Vec<Value>,
    /// Stops short at a call that gave no output.
    pub source_outputs: Vec<Value>,
    pub followup_outputs: Vec<Value>,
    pub lets: Vec<Value>,
    /// What went wrong and how, or why the group was skipped.
    pub message: Option<String>,
    /// The relation's draws, where they are not those of its stream at this index.
    pub draws: Option<Vec<Value>>,
    /// Whether the values were left out for their size. The index still leads back to them.
    pub omitted: bool,
    pub inputs_hash: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub class: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<(String, String)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schedule: Option<Schedule>,
}

impl Example {
    /// Leaves the values out if they come to more than `room` bytes.
    pub fn of(group: &Group, room: usize) -> Self {
        let inputs = serde_json::to_vec(&(&group.sources, &group.followups)).expect("every value has a JSON form");
        let bare = Self {
            index: group.index,
            source: group.notes().source,
            label: group.notes().label.clone(),
            draws: group.draws.numbers().map(|numbers| numbers.map(Number::to_value).collect()),
            message: match &group.verdict {
                Some(Verdict::Failed(failure)) => {
                    Some([std::slice::from_ref(&failure.message), &group.notes().remarks].concat().join("\n"))
                }
                Some(Verdict::Skipped(reason)) => Some(reason.to_string()),
                _ => Some(group.notes().remarks.join("\n")).filter(|remarks| !remarks.is_empty()),
            },
            class: group.notes().class.map(str::to_owned),
            schedule: group.notes().schedule.map(|seed| Schedule { seed, ..Schedule::default() }),
            omitted: true,
            inputs_hash: hash::of_bytes(&inputs),
            ..Self::default()
        };
        let lets: Vec<_> =
            group.lets.iter().map(|local| local.clone().into_sendable().unwrap_or(Value::Null)).collect();
        let parts = [&group.sources, &group.followups, &group.source_outputs, &group.followup_outputs, &lets];
        if parts.into_iter().flatten().map(Value::size).sum::<usize>() > room {
            return bare;
        }
        Self {
            sources: group.sources.clone(),
            followups: group.followups.clone(),
            source_outputs: group.source_outputs.clone(),
            followup_outputs: group.followup_outputs.clone(),
            lets,
            files: group.notes().files.clone(),
            omitted: false,
            ..bare
        }
    }
}
