//! What to beware of in reading a result.

use morphgrid_engine::tally::MAX_FINDINGS;

use crate::mutation::NEVER_REACHED;
use crate::text::{counted, percent, skip_reason};
use crate::{Report, SetAside, State};

/// From this share on, "nearly always".
const NEARLY_ALWAYS: f64 = 0.9;

impl Report {
    /// `vanished` is the number of findings that did not come back to be shrunk.
    pub(crate) fn find_warnings(&self, vanished: usize) -> Vec<String> {
        let mut warnings = Vec::new();
        for SetAside { relation, index, mutant } in &self.set_aside {
            let what = match (mutant, relation, index.unwrap_or(0)) {
                (Some(mutant), ..) => format!("mutant {mutant}"),
                (_, Some(relation), index) => format!("the group of {relation} at index {index}"),
                (_, None, index) => format!("the {} at index {index}", self.unit()),
            };
            warnings.push(format!("{what} kept ending the workers that ran it, and was set aside unfinished"));
        }
        if self.external.is_some() {
            return warnings;
        }
        for relation in &self.relations {
            let (name, checked) = (&relation.name, relation.held + relation.violated + relation.failed);
            let nearly_all =
                |part: u64, whole: u64| Some(part as f64 / whole as f64).filter(|&share| share >= NEARLY_ALWAYS);
            if let Some(share) = nearly_all(relation.skipped, checked + relation.skipped) {
                let reason =
                    relation.skip_reasons.iter().max_by_key(|(_, count)| **count).map_or("", |(reason, _)| reason);
                let advice = match reason {
                    "invalid mutation" => "widen `l0` or `linf` in [fuzz], or name it in `affine`",
                    _ => "generate sources that suit it",
                };
                let reason = skip_reason(reason);
                warnings.push(format!("{name} skipped {} of its groups ({reason}); {advice}", percent(share)));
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

    /// The Python files that a campaign watches may not be the ones that its target imports. It warns only if that goes
    /// for all of them, since a glob may well name a few that are not used.
    pub(crate) fn warning_of_unused_files(&self) -> Option<String> {
        let covered =
            self.coverage.iter().flat_map(|it| &it.files).map(|file| (Some(&file.path), file.lines.covered == 0));
        let mutants = self.mutation.iter().flat_map(|it| it.survivors());
        let mutated = mutants.map(|mutant| (mutant.file.as_ref(), mutant.why.as_deref() == Some(NEVER_REACHED)));
        let mut files = covered.chain(mutated).peekable();
        let first = files.peek()?.0?;
        let has_killed = self.mutation.as_ref().is_some_and(|it| it.killed > 0);
        let is_unused = !has_killed && files.all(|(_, is_unused)| is_unused);
        (is_unused && first.ends_with(".py") && self.state == State::Finished && self.external.is_none()).then(|| {
            format!(
                "nothing in {first} ever ran, so the target may import another copy; \
                 for an installed library, `pip install --no-deps --target . NAME` brings one into the campaign's folder"
            )
        })
    }
}
