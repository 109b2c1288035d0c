//! What a result amounts to: its exit status, and what to beware of in reading it.

use morphgrid_engine::tally::{Counts, MAX_FINDINGS};

use crate::text::{counted, percent, skip_reason};
use crate::{Relation, Report, SetAside, State};

/// From this share on, "nearly always".
const NEARLY_ALWAYS: f64 = 0.9;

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
        self.violated > 0 && self.violated as f64 / (self.held + self.violated) as f64 > self.allow
    }
}

impl Report {
    /// The groups; or the sources, where they ran alone.
    pub fn checks(&self) -> Counts {
        self.sources_alone.unwrap_or(self.groups)
    }

    pub fn misses_min_score(&self) -> bool {
        self.mutation
            .as_ref()
            .is_some_and(|mutation| mutation.min_score.is_some_and(|least| mutation.score.unwrap_or(0.0) < least))
    }

    pub fn exit(&self) -> Exit {
        let checks = self.checks();
        match self.state {
            State::Interrupted => Exit::Interrupted,
            State::Invalid => Exit::Wrong,
            State::Running | State::Paused | State::Cancelled | State::Failed => Exit::Broken,
            State::Finished if !self.set_aside.is_empty() => Exit::Broken,
            State::Finished if checks.total() == checks.skipped => Exit::Wrong,
            State::Finished
                if checks.failed > 0
                    || self.relations.iter().any(Relation::is_over_its_allowance)
                    || self.misses_min_score() =>
            {
                Exit::Found
            }
            State::Finished => Exit::Passed,
        }
    }

    /// `vanished` is the number of findings that did not come back to be shrunk.
    pub(crate) fn find_warnings(&self, vanished: usize) -> Vec<String> {
        let mut warnings = Vec::new();
        for SetAside { relation, index, mutant } in &self.set_aside {
            let what = match (mutant, relation, index.unwrap_or(0)) {
                (Some(mutant), ..) => format!("mutant {mutant}"),
                (_, Some(relation), index) => format!("the group of {relation} at index {index}"),
                (_, None, index) => format!("the source at index {index}"),
            };
            warnings.push(format!("{what} kept ending the workers that ran it, and was set aside unfinished"));
        }
        for relation in &self.relations {
            let (name, checked) = (&relation.name, relation.held + relation.violated + relation.failed);
            let nearly_all =
                |part: u64, whole: u64| Some(part as f64 / whole as f64).filter(|&share| share >= NEARLY_ALWAYS);
            if let Some(share) = nearly_all(relation.skipped, checked + relation.skipped) {
                let reason =
                    relation.skip_reasons.iter().max_by_key(|(_, count)| **count).map_or("", |(reason, _)| reason);
                let reason = skip_reason(reason);
                warnings.push(format!(
                    "{name} skipped {} of its groups ({reason}); generate sources that suit it",
                    percent(share)
                ));
            }
            if let Some(share) = nearly_all(relation.unchanged, checked) {
                warnings.push(format!(
                    "{name} left the source unchanged in {} of its groups, so it checks little",
                    percent(share)
                ));
            }
        }
        let (checks, executions) = (self.checks(), self.executions);
        let unlisted = checks.violated + checks.failed - self.findings.iter().map(|finding| finding.count).sum::<u64>();
        if unlisted > 0 {
            warnings.push(format!(
                "findings for {} are left out: at most {MAX_FINDINGS} are kept for each relation and kind",
                counted(unlisted, "group")
            ));
        }
        if vanished > 0 {
            warnings.push(format!(
                "{} did not come back when run again, and could not be shrunk",
                counted(vanished as u64, "finding")
            ));
        }
        if executions.recovered > 0 {
            let calls = counted(executions.recovered, "call");
            warnings.push(format!("{calls} hung or failed at first, but answered when tried alone; the target may keep state between calls, or be close to its limits"));
        }
        if self.mutation.is_some() && self.state == State::Finished && checks.violated + checks.failed > 0 {
            warnings.push(
                "groups that do not hold on the original cannot kill a mutant, so the mutation score leaves them out"
                    .into(),
            );
        }
        warnings
    }
}
