//! The result of another tool's shards.

use std::collections::BTreeMap;

use morphgrid_engine::campaign::MutationMode;
use morphgrid_engine::corpus::{MAX_CASE_BYTES, MAX_CASES};
use morphgrid_engine::external::{
    ExternalPlan, Fate, INPUT, MAX_INPUT_BYTES, MAX_MUTANTS, MAX_TESTS, Reported, TEST, TestStatus, TriedMutant,
};
use morphgrid_engine::finding::{CRASH, ERROR};
use morphgrid_engine::mutant::{LeftOut, Spot};
use morphgrid_engine::tally::MAX_FINDINGS;
use morphgrid_engine::value::Value;

use crate::mutation::{NEVER_REACHED, TESTS_PASS};
use crate::text::{counted, thousands};
use crate::{External, Facts, Finding, Mutant, MutantStatus, Mutation, Report, TestCase, Tests};

impl External {
    pub(crate) fn new(plan: &ExternalPlan, reported: &Reported) -> Self {
        let cases = reported.tests.iter().take(MAX_TESTS);
        let cases: Vec<_> =
            cases.map(|(it, &status)| TestCase { class: it.class.clone(), name: it.name.clone(), status }).collect();
        let [passed, failed, skipped] = [TestStatus::Passed, TestStatus::Failed, TestStatus::Skipped]
            .map(|status| cases.iter().filter(|case| case.status == status).count() as u64);
        let tests = plan.has_tests.then_some(Tests { passed, failed, skipped, cases });
        Self { shards: plan.shards, broken_shards: reported.broken_shards, tests }
    }
}

impl Tests {
    pub fn line(&self) -> String {
        let [passed, failed, skipped] = [self.passed, self.failed, self.skipped].map(thousands);
        format!("{passed} passed · {failed} failed · {skipped} skipped")
    }
}

/// It has a score only if every shard ran and found nothing wrong, and every mutant was tested.
pub(crate) fn mutation(plan: &ExternalPlan, reported: &Reported, facts: &Facts<'_>) -> Mutation {
    let (ignored, tried): (Vec<_>, Vec<_>) =
        reported.mutants.iter().take(MAX_MUTANTS).partition(|(_, mutant)| mutant.fate == Fate::Ignored);
    let mut mutants: Vec<_> = tried.into_iter().map(|(id, tried)| mutant(id, tried)).collect();
    mutants.sort_by(|a, b| (&a.file, a.line, a.column).cmp(&(&b.file, b.line, b.column)));
    let mut lines = BTreeMap::<_, Vec<_>>::new();
    ignored.iter().for_each(|(_, it)| lines.entry(&it.spot.path).or_default().push(it.spot.start.0));
    let left_out = lines.into_iter().map(|(file, mut lines)| {
        lines.sort_unstable();
        LeftOut { file: file.clone(), reason: "the tool ignores it".into(), count: lines.len() as u64, lines }
    });
    let mut mutation =
        Mutation { left_out: left_out.collect(), ..Mutation::unscored(mutants, MutationMode::Quick, plan.min_score) };
    let is_whole = facts.tally.groups().held == plan.shards
        && reported.mutants.len() <= MAX_MUTANTS
        && mutation.killed + mutation.survived == mutation.valid();
    mutation.score = mutation.share(mutation.killed).filter(|_| is_whole);
    mutation
}

fn mutant(id: &str, TriedMutant { fate, operator, spot, diff }: &TriedMutant) -> Mutant {
    let (status, why) = match fate {
        Fate::Killed => (MutantStatus::Killed, None),
        Fate::TimedOut => (MutantStatus::Killed, Some("its tests ran out of time")),
        Fate::Survived => (MutantStatus::Survived, Some(TESTS_PASS)),
        Fate::Unreached => (MutantStatus::Survived, Some(NEVER_REACHED)),
        Fate::Invalid => (MutantStatus::Invalid, Some("it does not build or load")),
        Fate::Untested | Fate::Ignored => (MutantStatus::Unfinished, None),
    };
    let Spot { path, start, end, replacement } = spot;
    Mutant {
        id: id.into(),
        status,
        killed_by: Vec::new(),
        why: why.map(str::to_owned),
        change: None,
        kills: None,
        duplicate_of: None,
        own_build: None,
        operator: operator.clone(),
        file: Some(path.clone()),
        line: Some(start.0),
        column: Some(start.1),
        end_line: Some(end.0),
        end_column: Some(end.1),
        replacement: Some(replacement.clone()),
        diff: diff.clone(),
    }
}

impl Report {
    pub fn tests(&self) -> Option<&Tests> {
        self.external.as_ref()?.tests.as_ref()
    }

    /// What a finding is in: its relation, or what stands for one.
    pub(crate) fn place_of<'f>(&self, finding: &'f Finding) -> &'f str {
        match (&finding.relation, self.external.as_ref().and(finding.class.as_deref())) {
            (Some(relation), _) => relation,
            (_, Some(TEST)) => "a test",
            (_, Some(INPUT)) => "an input",
            (_, Some(_)) => "a shard",
            (_, None) => "a source",
        }
    }

    /// The name and contents of the file that holds another tool's failing input.
    pub fn input_file_of<'f>(&self, finding: &'f Finding) -> Option<(String, &'f [u8])> {
        let [Value::Bytes(input)] = finding.sources.as_slice() else { return None };
        self.external.as_ref().map(|_| (format!("{}.input", finding.id), &**input))
    }

    /// Whether no shard left reports that can be read, or those hold no test and no mutant that ran.
    pub(crate) fn shards_checked_nothing(&self) -> bool {
        let Some(external) = &self.external else { return false };
        let ran =
            self.tests().map(|it| it.passed).into_iter().chain(self.mutation.iter().map(|it| it.killed + it.survived));
        let none_ran = ran.max() == Some(0);
        // As a tool does that is not installed, or is given a wrong flag.
        let gave_up =
            |it: &Finding| it.cause.as_ref().and_then(Value::as_str).is_some_and(|it| it.starts_with("exit code"));
        let says_nothing = |it: &Finding| it.kind == ERROR || (none_ran && it.kind == CRASH && gave_up(it));
        match self.findings.as_slice() {
            [] => none_ran,
            findings => external.broken_shards == self.count && findings.iter().all(says_nothing),
        }
    }

    pub(crate) fn warnings_of_shards(&self, reported: &Reported) -> Vec<String> {
        let Some(&External { shards, .. }) = self.external.as_ref() else { return Vec::new() };
        let mut warnings = Vec::from_iter(reported.warnings.iter().cloned());
        let mut warn_if = |is_so: bool, warning: String| warnings.extend(is_so.then_some(warning));
        let (count, all) = (thousands(self.count), thousands(shards));
        warn_if(self.count < shards, format!("the totals are of only the first {count} of its {all} shards"));
        let unlisted = reported.troubles.saturating_sub(self.findings.iter().map(|finding| finding.count).sum());
        let unlisted_ones = counted(unlisted, "failure");
        warn_if(
            unlisted > 0,
            format!("findings for {unlisted_ones} are left out: at most {MAX_FINDINGS} are kept of each kind"),
        );
        let is_cut = reported.tests.len() > MAX_TESTS;
        warn_if(is_cut, format!("only the first {} tests by name are counted", thousands(MAX_TESTS as u64)));
        let repeats = self.tests().map_or(0, |it| reported.test_runs.saturating_sub(it.passed + it.failed));
        warn_if(
            repeats > 0 && !is_cut,
            format!(
                "shards repeated {}, and each test counts once; does the command split them by {{shard}}?",
                counted(repeats, "test run")
            ),
        );
        warn_if(
            reported.mutants.len() > MAX_MUTANTS,
            format!("only the first {} mutants are counted, so there is no score", thousands(MAX_MUTANTS as u64)),
        );
        warn_if(
            self.mutation.is_some() && !self.findings.is_empty(),
            "the mutants of a shard with a finding are left out, so there is no mutation score".into(),
        );
        let untested = self.mutants().iter().filter(|it| it.status == MutantStatus::Unfinished).count() as u64;
        warn_if(untested > 0, format!("the tool did not test {}, so there is no score", counted(untested, "mutant")));
        warn_if(
            reported.lacks_some_inputs,
            format!(
                "some new inputs are left out: the shortest are kept, up to {} of {} MiB each and {} MiB in all",
                thousands(MAX_CASES as u64),
                MAX_CASE_BYTES >> 20,
                MAX_INPUT_BYTES >> 20
            ),
        );
        warnings
    }
}
