//! What a shard returns. Tallies merge exactly, in any order and grouping.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::bitmap::Bitmap;
use crate::contrast::Contrast;
use crate::corpus::Keepsakes;
use crate::external::Reported;
use crate::finding::{self, Example, Finding};
use crate::group::{Group, Verdict};
use crate::hash;
use crate::measures::Measures;
use crate::mutant::MutantTally;

/// The findings kept for one relation and kind.
///
/// Past it, those with the smallest ids stay. Unlike "the first found", that choice is the same in
/// every part of a campaign, so the counts of the findings that stay are exact.
pub const MAX_FINDINGS: usize = 1_000;

/// The bytes of values that an example in a tally may hold.
const EXAMPLE_ROOM: usize = 64 << 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// The original's groups, by the relation's position in the campaign.
    pub relations: BTreeMap<u64, RelationTally>,
    /// The wrapping sum of hash(relation, index, verdict) over those groups.
    pub verdict_sum: u64,
    /// The coverage probes that were hit.
    pub probes: Bitmap,
    /// By position in the plan.
    pub mutants: BTreeMap<u64, MutantTally>,
    pub executions: Executions,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measures: Option<Box<Measures>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contrast: Option<Box<Contrast>>,
    /// Under `[sources] save`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keepsakes: Option<Box<Keepsakes>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub external: Option<Box<Reported>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RelationTally {
    pub groups: Counts,
    pub unchanged: u64,
    pub skip_reasons: BTreeMap<String, u64>,
    /// By kind, then by id.
    pub findings: BTreeMap<String, BTreeMap<String, Finding>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub held: u64,
    pub violated: u64,
    pub failed: u64,
    pub skipped: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Executions {
    /// Calls of the target.
    pub run: u64,
    /// Calls answered from a cache.
    pub reused: u64,
    /// Calls that ran out of time or memory.
    pub at_limit: u64,
    /// Calls that hung or died in a shared process, but answered when tried alone.
    pub recovered: u64,
}

/// A finding, with where it stands in a tally.
#[derive(Clone, Copy)]
pub struct Found<'a> {
    pub relation: u64,
    pub kind: &'a str,
    pub id: &'a str,
    pub finding: &'a Finding,
}

impl Tally {
    pub fn merge(&mut self, other: Self) {
        for (relation, tally) in other.relations {
            self.relations.entry(relation).or_default().merge(tally);
        }
        self.verdict_sum = self.verdict_sum.wrapping_add(other.verdict_sum);
        self.probes.merge(&other.probes);
        for (mutant, tally) in other.mutants {
            self.mutants.entry(mutant).or_default().merge(tally);
        }
        self.executions.merge(other.executions);
        other.measures.into_iter().for_each(|more| self.measures.get_or_insert_default().merge(*more));
        other.contrast.into_iter().for_each(|more| self.contrast.get_or_insert_default().merge(*more));
        other.keepsakes.into_iter().for_each(|more| self.keepsakes.get_or_insert_default().merge(*more));
        other.external.into_iter().for_each(|more| self.external.get_or_insert_default().merge(*more));
    }

    /// Of one shard of another tool. It counts as one group, which may have many findings: one for each of `troubles`.
    pub fn of_a_shard(index: u64, troubles: &[Group], reported: Reported) -> Self {
        let failed = troubles.iter().find(|group| matches!(group.verdict, Some(Verdict::Failed(_))));
        let verdict = failed.or(troubles.first()).map_or(Some(Verdict::Held), |group| group.verdict.clone());
        let mut tally = Self { executions: Executions { run: 1, ..Executions::default() }, ..Self::default() };
        tally.record(0, None, &[Group { index, verdict, ..Group::default() }]);
        let own = tally.relations.entry(0).or_default();
        own.findings.clear();
        troubles.iter().for_each(|group| own.note_finding(None, group, usize::MAX));
        tally.external.get_or_insert_default().merge(Reported { troubles: troubles.len() as u64, ..reported });
        tally
    }

    /// Counts judged groups of the original. A campaign without relations has no `name`.
    pub fn record(&mut self, relation: u64, name: Option<&str>, groups: &[Group]) {
        let name_hash = hash::of_bytes(name.unwrap_or_default().as_bytes());
        let tally = self.relations.entry(relation).or_default();
        for group in groups {
            let Some(verdict) = &group.verdict else { continue };
            let (counter, code) = match verdict {
                Verdict::Held => (&mut tally.groups.held, 0),
                Verdict::Violated { .. } => (&mut tally.groups.violated, 1),
                Verdict::Failed(_) => (&mut tally.groups.failed, 2),
                Verdict::Skipped(_) => (&mut tally.groups.skipped, 3),
            };
            *counter += 1;
            self.verdict_sum = self.verdict_sum.wrapping_add(hash::fold(hash::fold(name_hash, group.index), code));
            match verdict {
                Verdict::Skipped(reason) => *tally.skip_reasons.entry(reason.to_string()).or_default() += 1,
                _ => tally.unchanged += u64::from(group.is_unchanged()),
            }
            tally.note_finding(name, group, EXAMPLE_ROOM);
        }
    }

    pub fn groups(&self) -> Counts {
        self.relations.values().map(|relation| relation.groups).sum()
    }

    pub fn findings(&self) -> impl Iterator<Item = Found<'_>> {
        self.relations.iter().flat_map(|(&relation, tally)| {
            tally.findings.iter().flat_map(move |(kind, of_kind)| {
                of_kind.iter().map(move |(id, finding)| Found { relation, kind, id, finding })
            })
        })
    }
}

impl RelationTally {
    #[inline]
    fn note_finding(&mut self, name: Option<&str>, group: &Group, example_room: usize) {
        let Some((kind, cause)) = group.verdict.as_ref().and_then(Verdict::finding) else { return };
        let of_kind = self.findings.entry(kind.to_owned()).or_default();
        let blank = || Finding { cause: cause.cloned(), count: 0, examples: Vec::new() };
        let found = of_kind.entry(finding::id(name, kind, cause)).or_insert_with(blank);
        found.count += 1;
        if found.has_room_for(group.index) {
            found.add_examples([Example::of(group, example_room)]);
        }
        trim(of_kind);
    }

    fn merge(&mut self, other: Self) {
        self.groups = [self.groups, other.groups].into_iter().sum();
        self.unchanged += other.unchanged;
        for (reason, count) in other.skip_reasons {
            *self.skip_reasons.entry(reason).or_default() += count;
        }
        for (kind, more) in other.findings {
            let of_kind = self.findings.entry(kind).or_default();
            for (id, finding) in more {
                if let Some(known) = of_kind.get_mut(&id) {
                    known.count += finding.count;
                    known.add_examples(finding.examples);
                } else {
                    of_kind.insert(id, finding);
                }
            }
            trim(of_kind);
        }
    }
}

fn trim(findings: &mut BTreeMap<String, Finding>) {
    while findings.len() > MAX_FINDINGS {
        findings.pop_last();
    }
}

impl Counts {
    pub fn by_verdict(self) -> [(&'static str, u64); 4] {
        [("held", self.held), ("violated", self.violated), ("failed", self.failed), ("skipped", self.skipped)]
    }

    pub fn total(self) -> u64 {
        self.held + self.violated + self.failed + self.skipped
    }
}

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |a, b| Self {
            held: a.held + b.held,
            violated: a.violated + b.violated,
            failed: a.failed + b.failed,
            skipped: a.skipped + b.skipped,
        })
    }
}

impl Executions {
    pub fn by_source(self) -> [(&'static str, u64); 2] {
        [("target", self.run), ("cache", self.reused)]
    }

    pub fn merge(&mut self, other: Self) {
        self.run += other.run;
        self.reused += other.reused;
        self.at_limit += other.at_limit;
        self.recovered += other.recovered;
    }
}
