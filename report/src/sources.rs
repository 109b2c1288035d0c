//! What a result says of the sources that were chosen for it, and of those that are to be kept.

use std::collections::BTreeMap;

use morphgrid_engine::corpus::{self, Corpus, MAX_CASE_BYTES};
use morphgrid_engine::finding::Example;
use morphgrid_engine::tally::Tally;

use crate::Facts;
use crate::text::{counted, thousands};

/// The cases that added coverage, killed a mutant or failed, and another tool's new inputs.
pub fn worth_saving(tally: &Tally, shrunk: &BTreeMap<String, Option<Example>>) -> Corpus {
    let witnesses = tally.findings().map(|found| found.finding.witness()).chain(shrunk.values().flatten());
    let failing = witnesses.flat_map(|Example { sources, followups, .. }| {
        let is_fit = move |followup: &&_| sources.first().is_some_and(|source| corpus::is_like(followup, source));
        sources.iter().chain(followups.iter().filter(is_fit))
    });
    let cases = failing.chain(tally.keepsakes.iter().flat_map(|kept| kept.cases()));
    let mut corpus: Corpus = cases.filter(|case| case.size() <= MAX_CASE_BYTES).cloned().collect();
    tally.external.iter().for_each(|reported| corpus.add(reported.inputs.clone()));
    corpus
}

pub(crate) fn warnings(facts: &Facts<'_>) -> Vec<String> {
    let mut warnings = facts.chosen.map(|chosen| chosen.warnings.clone()).unwrap_or_default();
    match facts.chosen.map(|chosen| chosen.first + chosen.picks.len() as u64) {
        Some(chosen) if chosen > facts.plan.count => warnings.push(format!(
            "{} were chosen, and `count` leaves out all but {}",
            counted(chosen, "source"),
            thousands(facts.plan.count)
        )),
        None if facts.plan.search.is_some() && facts.ended_by.is_some() => {
            warnings.push("the time ran out during the search, before any group; lower `runs`".into());
        }
        _ => {}
    }
    if let Some(large @ 1..) = facts.tally.keepsakes.as_ref().map(|kept| kept.too_large() as u64) {
        let most = MAX_CASE_BYTES >> 20;
        warnings.push(format!("{} passed the limit of {most} MiB, and could not be saved", counted(large, "case")));
    }
    warnings
}
