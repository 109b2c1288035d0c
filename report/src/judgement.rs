//! What a result amounts to: its exit status, and the words for that.

use morphgrid_engine::finding::VIOLATION;
use morphgrid_engine::tally::Counts;

use crate::text::{Tone, counted, duration, percent, thousands};
use crate::{Finding, Mutant, Relation, Report, Standing, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Passed = 0,
    Found = 1,
    /// The command or the campaign is wrong, or nothing was checked.
    Wrong = 2,
    /// The machines failed, or work is left undone.
    Broken = 3,
    Interrupted = 130,
}

impl Relation {
    pub fn is_over_its_allowance(&self) -> bool {
        self.would_fail_on(Counts { held: self.held, violated: self.violated, ..Counts::default() })
    }

    pub(crate) fn would_fail_on(&self, Counts { held, violated, .. }: Counts) -> bool {
        violated > 0 && violated as f64 / (held as f64 + violated as f64) > self.allow
    }
}

impl Report {
    /// The groups; or the sources, where they ran alone.
    pub fn checks(&self) -> Counts {
        self.sources_alone.unwrap_or(self.groups)
    }

    /// What [`Report::checks`] counts.
    pub(crate) fn unit(&self) -> &'static str {
        match (&self.external, self.sources_alone) {
            (Some(_), _) => "shard",
            (_, Some(_)) => "source",
            _ => "group",
        }
    }

    pub fn misses_min_score(&self) -> bool {
        // A change that touches no code has nothing to prove.
        let gated = self.mutation.as_ref().filter(|mutation| mutation.since.is_none() || mutation.valid() > 0);
        gated.is_some_and(|mutation| mutation.min_score.is_some_and(|least| mutation.score.unwrap_or(0.0) < least))
    }

    pub fn exit(&self) -> Exit {
        let checks = self.checks();
        match self.state {
            State::Interrupted => Exit::Interrupted,
            State::Invalid => Exit::Wrong,
            State::Running | State::Paused | State::Cancelled | State::Failed => Exit::Broken,
            State::Finished if !self.set_aside.is_empty() => Exit::Broken,
            State::Finished if self.discovered.is_some() => Exit::Passed,
            State::Finished if checks.total() == checks.skipped || self.shards_checked_nothing() => Exit::Wrong,
            State::Finished if self.has_failing_groups() || self.misses_min_score() => Exit::Found,
            State::Finished => Exit::Passed,
        }
    }

    fn has_failing_groups(&self) -> bool {
        match &self.baseline {
            Some(baseline) => {
                !baseline.more_unlisted.is_empty() || self.findings.iter().any(|finding| self.fails_on(finding))
            }
            None => {
                self.checks().failed > 0
                    || self.sources_alone.is_some_and(|alone| alone.violated > 0)
                    || self.relations.iter().any(Relation::is_over_its_allowance)
            }
        }
    }

    pub(crate) fn mutants(&self) -> &[Mutant] {
        self.mutation.as_ref().map_or(&[], |mutation| &mutation.mutants)
    }

    pub(crate) fn relation_of(&self, finding: &Finding) -> Option<&Relation> {
        self.relations.iter().find(|relation| Some(&relation.name) == finding.relation.as_ref())
    }

    pub(crate) fn allows(&self, finding: &Finding) -> bool {
        finding.kind == VIOLATION && self.relation_of(finding).is_some_and(|it| !it.is_over_its_allowance())
    }

    pub(crate) fn fails_on(&self, finding: &Finding) -> bool {
        !self.allows(finding) && finding.baseline != Some(Standing::Known)
    }

    /// Why a finding does or does not fail the run, where that needs saying.
    pub(crate) fn remark_on(&self, finding: &Finding) -> Option<&'static str> {
        match finding.baseline {
            _ if self.allows(finding) => Some("within its allowance"),
            Some(Standing::New) => Some("new"),
            Some(Standing::MoreFrequent) => Some("more frequent than in the baseline"),
            Some(Standing::Known) => Some("known from the baseline"),
            None => None,
        }
    }

    pub(crate) fn findings_worst_first(&self) -> Vec<&Finding> {
        let mut findings: Vec<_> = self.findings.iter().collect();
        findings.sort_by_cached_key(|finding| !self.fails_on(finding));
        findings
    }

    pub fn conclusion(&self) -> (Tone, &'static str) {
        match (self.state, self.exit()) {
            (State::Finished, Exit::Passed) => (Tone::Good, "passed"),
            (State::Finished, Exit::Found) => (Tone::Bad, "FAILED"),
            (State::Finished, Exit::Broken) => (Tone::Bad, "incomplete"),
            (State::Finished, _) => (Tone::Bad, "nothing was checked"),
            (State::Failed, _) => (Tone::Bad, "stopped by an error"),
            (state, _) => (Tone::Wary, state.name()),
        }
    }

    /// The figures that follow the conclusion. They hold none of the user's text.
    pub fn headline(&self) -> Vec<String> {
        let mut parts = vec![format!("{} in {}", counted(self.checks().total(), self.unit()), duration(self.seconds))];
        if self.state != State::Finished {
            parts.push(format!("{} unfinished", thousands(self.unfinished)));
        } else if !self.set_aside.is_empty() {
            parts.push(format!("{} set aside", thousands(self.set_aside.len() as u64)));
        }
        parts.extend((!self.findings.is_empty()).then(|| counted(self.findings.len() as u64, "finding")));
        let least = self.mutation.as_ref().and_then(|mutation| mutation.min_score);
        if let Some(least) = least.filter(|_| self.state == State::Finished && self.misses_min_score()) {
            parts.push(format!("no mutation score reaches the {} required", percent(least)));
        }
        parts
    }
}
