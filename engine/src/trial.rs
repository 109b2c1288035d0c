//! Runs the groups that held on the original again on a mutant.

use std::cmp::Reverse;
use std::ops::Range;

use crate::area::length;
use crate::batch::PUT_OFF;
use crate::bitmap::Bitmap;
use crate::campaign::MutationMode;
use crate::contrast::path_difference;
use crate::corpus::Keepsakes;
use crate::draws::Draws;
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

/// A group, after the position of its relation.
pub(crate) type Placed = (u64, Group);

/// The groups of a box that held on the original, with what they reached.
pub struct Baseline {
    relations: Range<u64>,
    indices: Range<u64>,
    /// By index and then relation.
    held: Vec<Placed>,
    /// Probes that any group may depend on without hitting them itself.
    pervasive: Bitmap,
    /// A guide or a search makes calls that no group accounts for, so any group may depend on any code.
    hides_calls: bool,
    /// For each index, the mutants that it has killed, and how far its follow-ups stray from their sources' paths.
    promise: Vec<(u32, u32)>,
}

/// What one band of indices has shown of a mutant.
#[derive(Clone, Default)]
pub struct Tried {
    pub tally: MutantTally,
    /// Under `matrix`, every killing (index, relation), in order.
    pub kills: Vec<(u64, u64)>,
}

impl Baseline {
    pub fn new(
        lab: &Lab,
        slice: Slice<'_>,
        original: &mut dyn Target,
        host: &mut dyn Host,
        executions: &mut Executions,
    ) -> Result<Self, Halt> {
        let Slice { relations, indices, .. } = slice.clone();
        let mut held = judge(lab, slice, original, host, executions)?;
        held.retain(|(_, group)| group.held());
        let mut promise = vec![(0, 0); length(&indices) as usize];
        for (_, group) in &held {
            promise[(group.index - indices.start) as usize].1 += (path_difference(group).unwrap_or(0.0) * 1e3) as u32;
        }
        let (pervasive, hides_calls) = (original.take_probes(), lab.study().is_some());
        Ok(Self { relations, indices, held, pervasive, hides_calls, promise })
    }

    pub fn is_of(&self, relations: &Range<u64>, indices: &Range<u64>) -> bool {
        self.relations == *relations && self.indices == *indices
    }

    fn runs_at_load(&self, trial: &Trial) -> bool {
        self.hides_calls || trial.mutant.probe.is_none_or(|probe| self.pervasive.contains(probe))
    }

    fn reaching<'a>(&'a self, trial: &'a Trial) -> impl Iterator<Item = &'a Placed> {
        let probe = trial.mutant.probe.filter(|_| !self.runs_at_load(trial));
        self.held.iter().filter(move |(relation, group)| {
            trial.relations.contains(relation) && probe.is_none_or(|it| group.hits(it))
        })
    }

    /// Whether the mutant has to be started at all.
    pub fn concerns(&self, trial: &Trial) -> bool {
        self.runs_at_load(trial) || self.reaching(trial).next().is_some()
    }

    /// Lets the indices that have killed one mutant come early for the next.
    pub fn learn_from(&mut self, tally: &MutantTally) {
        tally.kills.values().for_each(|kill| self.promise[(kill.index - self.indices.start) as usize].0 += 1);
    }

    /// Notes the groups that have killed the mutant at `position`.
    pub fn keep_killers(&self, position: u64, tally: &MutantTally, kept: &mut Keepsakes) {
        for (&relation, kill) in &tally.kills {
            let found = self.held.binary_search_by_key(&(kill.index, relation), |(own, group)| (group.index, *own));
            found.into_iter().for_each(|at| kept.note_kill(position, relation, &self.held[at].1));
        }
    }

    pub fn try_mutant(
        &self,
        lab: &Lab,
        trial: &Trial,
        mutant: &mut dyn Target,
        host: &mut dyn Host,
        executions: &mut Executions,
    ) -> Result<Tried, Halt> {
        let mode = lab.campaign().mutants.as_ref().map(|mutants| mutants.mode).unwrap_or_default();
        let pace = if mode == MutationMode::Matrix { Pace::Everything } else { Pace::StopAtTimeout };
        let (mut waiting, mut tried) = (Vec::from_iter(self.reaching(trial)), Tried::default());
        tried.tally.reached = !waiting.is_empty();
        // Under `quick` the result names the relation that kills first, which must not depend on what ran before.
        // Nor must the cases that are saved.
        let any_kill_will_do = mode == MutationMode::Pairs && lab.campaign().sources.save.is_none();
        let promise = |index| any_kill_will_do.then(|| self.promise[(index - self.indices.start) as usize]);
        let mut batch_indices = mutant.fixed_batch().unwrap_or(1);
        while !waiting.is_empty() {
            waiting.sort_by_key(|(relation, group)| (Reverse(promise(group.index)), group.index, *relation));
            let taken: usize =
                waiting.chunk_by(|a, b| a.1.index == b.1.index).take(batch_indices).map(<[_]>::len).sum();
            let batch = waiting.drain(..taken).collect();
            for (held, again) in run_again(lab, batch, trial.position + 1, mutant, pace, host, executions)? {
                match &again.verdict {
                    Some(Verdict::Skipped(reason)) if reason == PUT_OFF => waiting.push(held),
                    _ => tried.note(held, &again, mode),
                }
            }
            waiting.retain(|(relation, group)| match mode {
                MutationMode::Pairs => !tried.tally.kills.contains_key(relation),
                _ => tried.tally.needs(mode, *relation, group.index),
            });
            batch_indices = (batch_indices * 4).min(LARGEST_BATCH.max(batch_indices));
        }
        tried.kills.sort_unstable();
        Ok(tried)
    }
}

/// The groups of `slice` with their verdicts, by index and then relation.
pub(crate) fn judge(
    lab: &Lab,
    slice: Slice<'_>,
    original: &mut dyn Target,
    host: &mut dyn Host,
    executions: &mut Executions,
) -> Result<Vec<Placed>, Halt> {
    let mut calls = Tally::default();
    let parts = lab.judged(slice, original, host, &mut Overlap::default(), &mut calls)?;
    executions.merge(calls.executions);
    let groups = parts.into_iter().flat_map(|part| part.groups.into_iter().map(move |group| (part.position, group)));
    let mut groups: Vec<_> = groups.collect();
    groups.sort_by_key(|(relation, group)| (group.index, *relation));
    Ok(groups)
}

/// Gives each of `groups` with its run on `mutant`, from the same sources and the same seed. Everything else follows
/// from the mutant's outputs. Groups of one index must have the same sources.
pub(crate) fn run_again<'g>(
    lab: &Lab,
    mut groups: Vec<&'g Placed>,
    occasion: u64,
    mutant: &mut dyn Target,
    pace: Pace,
    host: &mut dyn Host,
    executions: &mut Executions,
) -> Result<Vec<(&'g Placed, Group)>, Halt> {
    let start_again = |(relation, before): &&Placed| {
        let guided = before.draws.numbers().map(|numbers| Draws::scripted(numbers.collect()));
        let draws = guided.unwrap_or_else(|| lab.group_draws(*relation, before.index));
        let blank = Group::new(before.index, occasion, draws).of_source(before.notes().source);
        Group { sources: before.sources.clone(), is_on_a_mutant: true, ..blank }
    };
    groups.sort_by_key(|(relation, group)| (*relation, group.index));
    let of_relations = groups.chunk_by(|a, b| a.0 == b.0);
    let mut parts: Vec<_> = of_relations.map(|own| lab.part(own[0].0, own.iter().map(start_again).collect())).collect();
    executions.merge(lab.run(&mut parts, mutant, pace, host)?);
    Ok(groups.into_iter().zip(parts.into_iter().flat_map(|part| part.groups)).collect())
}

impl Tried {
    fn note(&mut self, (relation, held): &Placed, again: &Group, mode: MutationMode) {
        let (Self { tally, kills }, is_a_matrix) = (self, mode == MutationMode::Matrix);
        if is_a_matrix && matches!(again.verdict, Some(Verdict::Skipped(_))) {
            *tally.skipped.entry(*relation).or_default() += 1;
        }
        let is_later = |known: &Unnoticed| (known.index, known.relation) < (held.index, *relation);
        match again.kill() {
            Some(kind) => {
                tally.add_kill(*relation, Kill { index: held.index, kind: kind.to_owned(), groups: 1 });
                kills.extend(is_a_matrix.then_some((held.index, *relation)));
            }
            _ if tally.unnoticed.as_ref().is_some_and(is_later) => {}
            _ => tally.unnoticed = difference(*relation, held, again).or(tally.unnoticed.take()),
        }
    }
}

fn difference(relation: u64, held: &Group, again: &Group) -> Option<Unnoticed> {
    let mut calls = held.sources.iter().chain(&held.followups).zip(held.outputs()).zip(again.outputs());
    let ((input, original), mutant) = calls.find(|((_, original), mutant)| original != mutant)?;
    let mutant = match &again.verdict {
        Some(Verdict::Skipped(reason)) if *mutant == Value::Null => reason.to_string(),
        _ => mutant.preview(120),
    };
    Some(Unnoticed { index: held.index, relation, input: input.preview(120), original: original.preview(120), mutant })
}
