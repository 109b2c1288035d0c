//! Tells the findings that an earlier result already had from those that are new, or clearly more frequent.

use std::collections::BTreeMap;

use morphgrid_engine::external::SHARD;
use morphgrid_engine::finding::VIOLATION;
use morphgrid_engine::tally::{Counts, MAX_FINDINGS};
use morphgrid_engine::{message, text};
use serde::Deserialize;

use crate::{Comparison, Exit, Finding, Report, Standing, State};

/// The chance that a run with another seed, and no change, has any finding called more frequent.
const FALSE_ALARMS: f64 = 0.001;
/// With enough groups any rise is significant, so the odds must also have grown by this factor.
const LEAST_RISE: f64 = 1.2;

/// Only what a comparison needs, so that a result of any release will do.
#[derive(Deserialize)]
pub struct Baseline {
    id: String,
    name: String,
    state: String,
    relations: Vec<OldRelation>,
    findings: Vec<OldFinding>,
    #[serde(default)]
    sources_alone: Option<Counts>,
}

#[derive(Deserialize)]
struct OldRelation {
    name: String,
    held: u64,
    violated: u64,
    failed: u64,
}

#[derive(Deserialize)]
struct OldFinding {
    id: String,
    relation: Option<String>,
    count: u64,
}

/// A finding's groups, among those of its relation that were not skipped.
#[derive(Clone, Copy)]
struct Frequency {
    found: f64,
    checked: f64,
}

impl Baseline {
    pub fn read(saved: &[u8]) -> Result<Self, String> {
        message::decode(text::decode(saved).as_bytes()).map_err(|error| error.to_string())
    }

    pub fn finding_count(&self) -> u64 {
        self.findings.len() as u64
    }

    fn counts_of(&self, relation: Option<&String>) -> Counts {
        let known = self.relations.iter().find(|it| Some(&it.name) == relation);
        let counts = known.map(|it| Counts { held: it.held, violated: it.violated, failed: it.failed, skipped: 0 });
        counts.or(self.sources_alone.filter(|_| relation.is_none())).unwrap_or_default()
    }

    fn unlisted(&self, relation: Option<&String>) -> Frequency {
        let listed = self.findings.iter().filter(|it| it.relation.as_ref() == relation);
        Frequency::beyond(listed.map(|it| it.count), self.counts_of(relation))
    }
}

impl Report {
    /// From here on, only findings that are new or more frequent fail it.
    pub fn compare_with(&mut self, old: &Baseline) {
        let mut unseen: BTreeMap<_, _> = old.findings.iter().map(|finding| (&finding.id, finding)).collect();
        let threshold = FALSE_ALARMS / self.findings.len().max(1) as f64;
        for position in 0..self.findings.len() {
            let finding = &self.findings[position];
            let standing = match unseen.remove(&finding.id) {
                None => Standing::New,
                Some(known) if self.has_risen(finding, known, old, threshold) => Standing::MoreFrequent,
                Some(_) => Standing::Known,
            };
            self.findings[position].baseline = Some(standing);
        }
        let count = |standing| self.findings.iter().filter(|it| it.baseline == Some(standing)).count() as u64;
        let relations = self.relations.iter().map(|it| Some(&it.name)).chain(self.sources_alone.map(|_| None));
        let more_unlisted = relations.filter(|&relation| self.has_more_unlisted(relation, old, threshold));
        self.baseline = Some(Comparison {
            more_unlisted: more_unlisted.map(Option::<&String>::cloned).collect(),
            id: old.id.clone(),
            new: count(Standing::New),
            more_frequent: count(Standing::MoreFrequent),
            known: count(Standing::Known),
            gone: unseen.into_keys().cloned().collect(),
        });
        if old.name != self.name {
            self.warnings.push(format!("the baseline is a result of another campaign, {}", old.name));
        }
        if self.ended_by.as_deref() == Some("findings") && self.exit() == Exit::Passed {
            self.warnings
                .push("known findings used up the findings budget, so the later sources were not checked".into());
        }
        if old.state != State::Finished.name() {
            self.warnings.push(format!("the baseline's campaign is {}, so it may lack findings", old.state));
        }
    }

    fn counts_of(&self, relation: Option<&String>) -> Counts {
        let known = self.relations.iter().find(|it| Some(&it.name) == relation);
        let counts = known.map(|it| Counts { held: it.held, violated: it.violated, failed: it.failed, skipped: 0 });
        counts.or(self.sources_alone).unwrap_or_default()
    }

    fn has_risen(&self, finding: &Finding, known: &OldFinding, old: &Baseline, threshold: f64) -> bool {
        // Shards are no sample, and each further one that breaks down hides more tests.
        if self.external.is_some() {
            return finding.class.as_deref() == Some(SHARD) && finding.count > known.count;
        }
        let (now, before) = (self.counts_of(finding.relation.as_ref()), old.counts_of(known.relation.as_ref()));
        // A baseline that passed must not turn a failing run green.
        let has_passed_its_allowance = finding.kind == VIOLATION
            && self.relation_of(finding).is_some_and(|it| it.is_over_its_allowance() && !it.would_fail_on(before));
        has_passed_its_allowance
            || Frequency::new(finding.count, now).is_clearly_above(Frequency::new(known.count, before), threshold)
    }

    /// Findings past the limit have no ids, so their groups are compared as one.
    fn has_more_unlisted(&self, relation: Option<&String>, old: &Baseline, threshold: f64) -> bool {
        // A shard has any number of findings, so nothing tells how many are past the limit.
        if self.external.is_some() {
            let mut counts = BTreeMap::<_, usize>::new();
            self.findings.iter().for_each(|finding| *counts.entry(&finding.kind).or_default() += 1);
            return counts.into_values().any(|count| count == MAX_FINDINGS);
        }
        let own = || self.findings.iter().filter(|it| it.relation.as_ref() == relation);
        let (now, before) =
            (Frequency::beyond(own().map(|it| it.count), self.counts_of(relation)), old.unlisted(relation));
        now.found > 0.0
            && (before.found == 0.0 || now.is_clearly_above(before, threshold))
            && !own().all(|finding| self.allows(finding))
    }
}

impl Frequency {
    fn new(found: u64, of: Counts) -> Self {
        let checked = of.held as f64 + of.violated as f64 + of.failed as f64;
        Self { found: found as f64, checked: checked.max(found as f64) }
    }

    /// Of the groups that went wrong, and that no `listed` finding stands for.
    fn beyond(listed: impl Iterator<Item = u64>, of: Counts) -> Self {
        Self::new(listed.fold(of.violated.saturating_add(of.failed), u64::saturating_sub), of)
    }

    fn others(self) -> f64 {
        self.checked - self.found
    }

    fn is_clearly_above(self, old: Self, threshold: f64) -> bool {
        self.found * old.others() > LEAST_RISE * old.found * self.others() && self.chance_beside(old) < threshold
    }

    /// Fisher's exact test, one-sided: the chance of this many or more, if both had one rate.
    fn chance_beside(self, old: Self) -> f64 {
        let log_factorial = |n: f64| libm::lgamma(n + 1.0);
        let log_choose = |n: f64, k: f64| log_factorial(n) - log_factorial(k) - log_factorial(n - k);
        let first = log_choose(self.checked, self.found) + log_choose(old.checked, old.found)
            - log_choose(self.checked + old.checked, self.found + old.found);
        let (mut term, mut sum) = (first.exp(), 0.0);
        for moved in (0u32..).map(f64::from) {
            sum += term;
            term *= (self.others() - moved) * (old.found - moved);
            term /= (self.found + moved + 1.0) * (old.others() + moved + 1.0);
            if term <= sum * 1e-9 {
                break;
            }
        }
        sum
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(found: u64, checked: u64) -> Frequency {
        Frequency::new(found, Counts { held: checked - found, violated: found, ..Counts::default() })
    }

    #[test]
    fn the_chance_is_that_of_fishers_test() {
        // By counting: 17 of the 70 ways to draw four of eight have three or more of a given four.
        assert!((of(3, 4).chance_beside(of(1, 4)) - 17.0 / 70.0).abs() < 1e-12);
        assert!((of(10, 10).chance_beside(of(0, 10)) - 1.0 / 184_756.0).abs() < 1e-15);
    }

    #[test]
    fn only_a_rise_that_is_both_sure_and_sizeable_counts() {
        let billion = 1_000_000_000;
        for (new, old, is_above) in [
            (of(200, 10_000), of(100, 10_000), true),
            (of(125, 10_000), of(100, 10_000), false),
            (of(1_000, 100_000), of(100, 10_000), false),
            (of(1, 100), of(1, 10_000), false),
            (of(1_000, 1_000), of(900, 1_000), true),
            (of(1_000, 1_000), of(10, 10), false),
            (of(10_100_000, billion), of(10_000_000, billion), false),
            (of(13_000_000, billion), of(10_000_000, billion), true),
        ] {
            assert_eq!(new.is_clearly_above(old, FALSE_ALARMS), is_above, "{} of {}", new.found, new.checked);
        }
    }
}
