//! The kill table, and source files with their coverage and survivors.

use std::collections::{BTreeMap, HashMap};

use morphgrid_engine::message;
use morphgrid_engine::text::printable;
use serde_json::{Value as Json, json};

use crate::mutation::{NEVER_REACHED, TESTS_PASS, UNNOTICED};
use crate::{Annex, FileCoverage, Mutant, MutantStatus, Report};

/// The mutants whose diffs come in one part.
pub(super) const CHUNK: usize = 200;

/// A status, with survivors told apart by why.
fn fate(mutant: &Mutant) -> &'static str {
    match (mutant.status, mutant.why.as_deref()) {
        (MutantStatus::Killed, _) => "killed",
        (MutantStatus::Survived, Some(UNNOTICED)) => "unnoticed",
        (MutantStatus::Survived, Some(NEVER_REACHED)) => "unreached",
        (MutantStatus::Survived, Some(TESTS_PASS)) => "missed",
        (MutantStatus::Survived, _) => "unchanged",
        (MutantStatus::Equivalent, _) => "equivalent",
        (MutantStatus::Invalid, _) => "invalid",
        (MutantStatus::Unfinished, _) => "unfinished",
    }
}

/// A row for each mutant: its id, fate, file and line, and the killing groups by relation.
pub(super) fn kill_table(report: &Report) -> Vec<u8> {
    let relations: HashMap<_, _> = report.relations.iter().map(|relation| &relation.name).zip(0u32..).collect();
    let files: HashMap<_, _> = files(report).iter().map(|file| file.path).zip(0u32..).collect();
    let rows = report.mutants().iter().map(|mutant| {
        let groups = |name| mutant.kills.as_ref().and_then(|kills| kills.get(name)).map_or(1, |&groups| groups);
        let kills: Vec<_> = mutant.killed_by.iter().map(|name| (relations.get(name), groups(name))).collect();
        (&mutant.id, fate(mutant), mutant.file.as_deref().and_then(|path| files.get(path)), mutant.line, kills)
    });
    message::encode(&(CHUNK, rows.collect::<Vec<_>>()))
}

pub(super) fn mutant_details(report: &Report, chunk: usize) -> Option<Json> {
    let details = |it: &Mutant| {
        let fdr = report.analysis.iter().flat_map(|analysis| &analysis.fdr);
        json!({
            "diff": printable(&it.diff), "why": it.why.as_deref().map(printable), "change": it.change,
            "duplicate_of": it.duplicate_of, "fdr": Json::from_iter(fdr.map(|(_, rates)| rates.get(&it.id).copied().flatten())),
        })
    };
    Some(report.mutants().chunks(CHUNK).nth(chunk)?.iter().map(details).collect())
}

#[derive(Default)]
pub(super) struct File<'a> {
    path: &'a str,
    coverage: Option<&'a FileCoverage>,
    /// Each with its position among all mutants.
    mutants: Vec<(usize, &'a Mutant)>,
}

/// Those that are covered or mutated, by path.
pub(super) fn files(report: &Report) -> Vec<File<'_>> {
    let mut files = BTreeMap::<&str, File<'_>>::new();
    for coverage in report.coverage.iter().flat_map(|coverage| &coverage.files) {
        files.entry(&coverage.path).or_default().coverage = Some(coverage);
    }
    for (position, mutant) in report.mutants().iter().enumerate() {
        if let Some(path) = &mutant.file {
            files.entry(path).or_default().mutants.push((position, mutant));
        }
    }
    files.into_iter().map(|(path, file)| File { path, ..file }).collect()
}

impl File<'_> {
    fn with(&self, status: MutantStatus) -> impl Iterator<Item = &(usize, &Mutant)> {
        self.mutants.iter().filter(move |(_, mutant)| mutant.status == status)
    }

    pub(super) fn listed(&self) -> Json {
        json!({
            "path": self.path,
            "lines": self.coverage.map(|it| it.lines),
            "branches": self.coverage.map(|it| it.branches),
            "killed": self.with(MutantStatus::Killed).count(),
            "survived": self.with(MutantStatus::Survived).count(),
        })
    }

    pub(super) fn shown(&self, annex: &Annex) -> Json {
        let mut killed = BTreeMap::<u32, u32>::new();
        self.with(MutantStatus::Killed)
            .filter_map(|(_, it)| it.line)
            .for_each(|line| *killed.entry(line).or_default() += 1);
        let survivors = self.with(MutantStatus::Survived).map(|(position, it)| {
            json!([position, fate(it), it.line, it.column, it.end_line, it.end_column, it.replacement])
        });
        json!({
            "text": annex.sources.get(self.path),
            "coverage": self.coverage,
            "killed": killed,
            "survivors": Json::from_iter(survivors),
        })
    }
}
