//! What the shards of another tool have reported. It merges exactly, in any order and grouping.
//!
//! A test, a line or a mutant that several shards report counts once, so that the totals are those of one whole run.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::corpus::{self, Corpus};
use crate::finding;
use crate::mutant::Spot;
use crate::value::Value;

/// Past these, those that sort first stay. One more is kept, which tells that a limit was passed.
pub const MAX_TESTS: usize = 500_000;
pub const MAX_MUTANTS: usize = 200_000;
/// Of new inputs, as JSON. Past it, the shortest stay.
pub const MAX_INPUT_BYTES: usize = 64 << 20;

/// The `class` of a finding: a failed test, a failing input, or a shard that broke down.
pub const TEST: &str = "test";
pub const INPUT: &str = "input";
pub const SHARD: &str = "shard";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ExternalPlan {
    /// The plan's count may be lower.
    pub shards: u64,
    pub has_tests: bool,
    pub has_coverage: bool,
    pub has_mutants: bool,
    pub min_score: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reported {
    #[serde(with = "as_pairs")]
    pub tests: BTreeMap<TestName, TestStatus>,
    /// How often any test passed or failed.
    pub test_runs: u64,
    /// By path, as the campaign would write it.
    pub coverage: BTreeMap<String, Hits>,
    /// By id.
    pub mutants: BTreeMap<String, TriedMutant>,
    pub inputs: Corpus,
    pub lacks_some_inputs: bool,
    /// The sum of the counts of its findings, with those that a tally has no room for.
    pub troubles: u64,
    pub broken_shards: u64,
    pub warnings: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TestName {
    pub class: String,
    pub name: String,
    pub suite: String,
    /// How many tests before it in its shard have the same three.
    pub namesakes: u64,
}

/// Where shards differ, the later one here prevails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestStatus {
    Skipped,
    Passed,
    Failed,
}

/// Whether each line of a file ran, and each branch of a line, by the tool's name for that.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hits {
    pub lines: BTreeMap<u32, bool>,
    pub branches: BTreeMap<u32, BTreeMap<String, bool>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TriedMutant {
    pub fate: Fate,
    pub operator: String,
    /// Its path is as the campaign would write it.
    pub spot: Spot,
    pub diff: String,
}

/// Where shards differ, as they may if each has some of the tests, the later one here prevails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Fate {
    Ignored,
    Untested,
    Invalid,
    Unreached,
    Survived,
    TimedOut,
    Killed,
}

/// The cause of a failed test's finding.
pub fn title(class: &str, name: &str) -> String {
    if class.is_empty() { name.into() } else { format!("{class}::{name}") }
}

pub fn finding_of_test(class: &str, name: &str) -> String {
    finding::id(None, finding::VIOLATION, Some(&Value::from(title(class, name).as_str())))
}

impl Reported {
    pub fn merge(&mut self, other: Self) {
        for (name, status) in other.tests {
            self.tests.entry(name).and_modify(|known| *known = status.max(*known)).or_insert(status);
        }
        trim(&mut self.tests, MAX_TESTS + 1);
        for (path, hits) in other.coverage {
            self.coverage.entry(path).or_default().merge(hits);
        }
        for (id, mutant) in other.mutants {
            if self.mutants.get(&id).is_none_or(|known| known.rank() < mutant.rank()) {
                self.mutants.insert(id, mutant);
            }
        }
        trim(&mut self.mutants, MAX_MUTANTS + 1);
        self.inputs.add(other.inputs);
        self.lacks_some_inputs |=
            other.lacks_some_inputs | self.inputs.keep_shortest(corpus::MAX_CASES, MAX_INPUT_BYTES);
        self.test_runs += other.test_runs;
        self.troubles += other.troubles;
        self.broken_shards += other.broken_shards;
        self.warnings.extend(other.warnings);
    }
}

impl Hits {
    pub fn merge(&mut self, other: Self) {
        other.lines.into_iter().for_each(|(line, ran)| *self.lines.entry(line).or_default() |= ran);
        for (line, branches) in other.branches {
            let known = self.branches.entry(line).or_default();
            branches.into_iter().for_each(|(name, is_taken)| *known.entry(name).or_default() |= is_taken);
        }
    }
}

impl TriedMutant {
    /// A total order, so that which of two accounts stays does not depend on which came first.
    fn rank(&self) -> impl Ord {
        let Spot { path, start, end, replacement } = &self.spot;
        (self.fate, &self.diff, &self.operator, path, start, end, replacement)
    }
}

impl Fate {
    pub fn is_a_kill(self) -> bool {
        self >= Self::TimedOut
    }
}

fn trim<K: Ord, V>(map: &mut BTreeMap<K, V>, most: usize) {
    while map.len() > most {
        map.pop_last();
    }
}

/// JSON's keys are only strings.
mod as_pairs {
    use serde::{Deserializer, Serializer};

    use super::*;

    type Tests = BTreeMap<TestName, TestStatus>;

    pub(super) fn serialize<S: Serializer>(tests: &Tests, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(tests)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Tests, D::Error> {
        Ok(Vec::<(TestName, TestStatus)>::deserialize(deserializer)?.into_iter().collect())
    }
}
