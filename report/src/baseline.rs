//! Tells the findings that an earlier result already had from those that are new, or clearly more frequent.

use std::collections::BTreeMap;

use morphgrid_engine::tally::Counts;
use morphgrid_engine::{task, text};
use serde::Deserialize;

use crate::{Comparison, Finding, Report, Standing, State};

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
        task::decode(text::decode(saved).as_bytes()).map_err(|error| error.to_string())
    }

    fn frequency(&self, finding: &OldFinding) -> Frequency {
        let relation = self.relations.iter().find(|relation| Some(&relation.name) == finding.relation.as_ref());
        let checked = relation.map(|it| it.held.saturating_add(it.violated).saturating_add(it.failed));
        Frequency::new(finding.count, checked, self.sources_alone)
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
                Some(known) if self.frequency(finding).is_clearly_above(old.frequency(known), threshold) => {
                    Standing::MoreFrequent
                }
                Some(_) => Standing::Known,
            };
            self.findings[position].baseline = Some(standing);
        }
        let count = |standing| self.findings.iter().filter(|it| it.baseline == Some(standing)).count() as u64;
        self.baseline = Some(Comparison {
            id: old.id.clone(),
            new: count(Standing::New),
            more_frequent: count(Standing::MoreFrequent),
            known: count(Standing::Known),
            gone: unseen.into_keys().cloned().collect(),
        });
        if old.name != self.name {
            self.warnings.push(format!("the baseline is a result of another campaign, {}", old.name));
        }
        if old.state != State::Finished.name() {
            self.warnings.push(format!("the baseline's campaign is {}, so it may lack findings", old.state));
        }
    }

    fn frequency(&self, finding: &Finding) -> Frequency {
        let checked = self.relation_of(finding).map(|it| it.held + it.violated + it.failed);
        Frequency::new(finding.count, checked, self.sources_alone)
    }
}

impl Frequency {
    fn new(found: u64, of_its_relation: Option<u64>, sources_alone: Option<Counts>) -> Self {
        let checked = of_its_relation.or(sources_alone.map(|it| it.held.saturating_add(it.failed))).unwrap_or(0);
        Self { found: found as f64, checked: checked.max(found) as f64 }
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
        Frequency::new(found, Some(checked), None)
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
