//! Runs the groups that held on the original again on a mutant.

use std::ops::Range;

use crate::batch::PUT_OFF;
use crate::bitmap::Bitmap;
use crate::campaign::MutationMode;
use crate::draws::Draws;
use crate::finding::FLAKY;
use crate::group::{Group, Verdict};
use crate::host::{Halt, Host};
use crate::lab::{Lab, Overlap, Slice};
use crate::mutant::{Kill, MutantTally, Unnoticed};
use crate::tally::{Executions, Tally};
use crate::target::{Pace, Target};
use crate::task::Trial;
use crate::value::Value;

/// Batches grow from one index to this many, since most mutants that die at all die at once.
const LARGEST_BATCH: usize = 512;

/// The groups of a box that held on the original, with what they reached.
pub struct Baseline {
    relations: Range<u64>,
    indices: Range<u64>,
    /// With their relations, by index and then relation.
    held: Vec<(u64, Group)>,
    /// Probes that any group may depend on without hitting them itself.
    pervasive: Bitmap,
    /// A guide or a search makes calls that no group accounts for, so any group may depend on any code.
    hides_calls: bool,
}

impl Baseline {
    pub fn new(
        lab: &Lab,
        slice: Slice<'_>,
        original: &mut dyn Target,
        host: &mut dyn Host,
        executions: &mut Executions,
    ) -> Result<Self, Halt> {
        let (Slice { relations, indices, .. }, mut calls) = (slice.clone(), Tally::default());
        let parts = lab.judged(slice, original, host, &mut Overlap::default(), &mut calls)?;
        executions.merge(calls.executions);
        let groups =
            parts.into_iter().flat_map(|part| part.groups.into_iter().map(move |group| (part.position, group)));
        let mut held: Vec<_> = groups.filter(|(_, group)| matches!(group.verdict, Some(Verdict::Held))).collect();
        held.sort_by_key(|(relation, group)| (group.index, *relation));
        Ok(Self { relations, indices, held, pervasive: original.take_probes(), hides_calls: lab.study().is_some() })
    }

    pub fn is_of(&self, relations: &Range<u64>, indices: &Range<u64>) -> bool {
        self.relations == *relations && self.indices == *indices
    }

    fn runs_at_load(&self, trial: &Trial) -> bool {
        self.hides_calls || trial.mutant.probe.is_none_or(|probe| self.pervasive.contains(probe))
    }

    fn reaching<'a>(&'a self, trial: &'a Trial) -> impl Iterator<Item = &'a (u64, Group)> {
        let probe = trial.mutant.probe.filter(|_| !self.runs_at_load(trial));
        self.held.iter().filter(move |(relation, group)| {
            trial.relations.contains(relation)
                && probe.is_none_or(|probe| group.reach.iter().any(|hits| hits.binary_search(&probe).is_ok()))
        })
    }

    /// Whether the mutant has to be started at all.
    pub fn concerns(&self, trial: &Trial) -> bool {
        self.runs_at_load(trial) || self.reaching(trial).next().is_some()
    }

    pub fn try_mutant(
        &self,
        lab: &Lab,
        trial: &Trial,
        mutant: &mut dyn Target,
        host: &mut dyn Host,
        executions: &mut Executions,
    ) -> Result<MutantTally, Halt> {
        let mode = lab.campaign().mutants.as_ref().map(|mutants| mutants.mode).unwrap_or_default();
        let pace = if mode == MutationMode::Matrix { Pace::Everything } else { Pace::StopAtTimeout };
        let mut waiting: Vec<_> = self.reaching(trial).collect();
        let mut tally = MutantTally { reached: !waiting.is_empty(), ..MutantTally::default() };
        let mut batch_indices = mutant.fixed_batch().unwrap_or(1);
        while !waiting.is_empty() {
            let taken: usize =
                waiting.chunk_by(|a, b| a.1.index == b.1.index).take(batch_indices).map(<[_]>::len).sum();
            let mut batch: Vec<_> = waiting.drain(..taken).collect();
            batch.sort_by_key(|(relation, _)| *relation);
            let of_relation = batch.chunk_by(|a, b| a.0 == b.0);
            let mut parts: Vec<_> = of_relation
                .map(|held| lab.part(held[0].0, held.iter().map(|held| start_again(lab, trial, held)).collect()))
                .collect();
            executions.merge(lab.run(&mut parts, mutant, pace, host)?);

            for (held, again) in batch.into_iter().zip(parts.iter().flat_map(|part| &part.groups)) {
                match &again.verdict {
                    Some(Verdict::Skipped(reason)) if reason == PUT_OFF => waiting.push(held),
                    _ => note(&mut tally, held, again),
                }
            }
            waiting.retain(|(relation, group)| tally.needs(mode, *relation, group.index));
            waiting.sort_by_key(|(relation, group)| (group.index, *relation));
            batch_indices = (batch_indices * 4).min(LARGEST_BATCH.max(batch_indices));
        }
        Ok(tally)
    }
}

/// The same sources and the same seed. Everything else follows from the mutant's outputs.
fn start_again(lab: &Lab, trial: &Trial, (relation, held): &(u64, Group)) -> Group {
    let guided = held.draws.numbers().map(|numbers| Draws::scripted(numbers.collect()));
    let draws = guided.unwrap_or_else(|| lab.group_draws(*relation, held.index));
    let blank = Group::new(held.index, trial.position + 1, draws).of_source(held.notes().source);
    Group { sources: held.sources.clone(), ..blank }
}

fn note(tally: &mut MutantTally, (relation, held): &(u64, Group), again: &Group) {
    match again.verdict.as_ref().and_then(Verdict::finding) {
        Some((kind, _)) if kind != FLAKY => {
            tally.add_kill(*relation, Kill { index: held.index, kind: kind.to_owned(), groups: 1 })
        }
        _ if tally.unnoticed.as_ref().is_some_and(|known| (known.index, known.relation) < (held.index, *relation)) => {}
        _ => tally.unnoticed = difference(*relation, held, again).or(tally.unnoticed.take()),
    }
}

fn difference(relation: u64, held: &Group, again: &Group) -> Option<Unnoticed> {
    fn outputs(group: &Group) -> impl Iterator<Item = &Value> {
        group.source_outputs.iter().chain(&group.followup_outputs)
    }
    let mut calls = held.sources.iter().chain(&held.followups).zip(outputs(held)).zip(outputs(again));
    let ((input, original), mutant) = calls.find(|((_, original), mutant)| original != mutant)?;
    let mutant = match &again.verdict {
        Some(Verdict::Skipped(reason)) if *mutant == Value::Null => reason.to_string(),
        _ => mutant.preview(120),
    };
    Some(Unnoticed { index: held.index, relation, input: input.preview(120), original: original.preview(120), mutant })
}
