//! Cuts the next shard off an area.

use morphgrid_engine::area::{Area, length};
use morphgrid_engine::task::{Compare, Plan, Shard, Trial};

use super::course::Course;
use super::ledger::Ledger;
use super::sizing::{Scale, Sizing};

pub(super) struct Carver<'a> {
    pub plan: &'a Plan,
    pub ledger: &'a Ledger,
    pub course: &'a Course,
    pub sizing: &'a Sizing,
    pub scale: Scale,
}

impl Carver<'_> {
    /// The first part of `whole`, where `cells_left` (index, variant) pairs of its sort wait. For mutants,
    /// it has no trials only if all of `whole` has none.
    pub(super) fn carve(&self, whole: &Area, cells_left: u64) -> Shard {
        let Self { sizing, scale, .. } = *self;
        let (mut area, mut trials) = (whole.clone(), Vec::new());
        let relations = sizing.relations(length(&area.relations), cells_left, scale.slots);

        if self.plan.external.is_some() {
            area.sources.end = area.sources.start + 1;
        } else if area.is_original() {
            let grain = self.plan.study.as_ref().map_or(1, |study| study.grain.max(1));
            let indices = sizing.indices(relations, cells_left, scale).min(length(&area.sources));
            area.sources.end = area.sources.end.min(area.sources.start + indices.next_multiple_of(grain));
            area.relations.end = area.relations.start + relations;
        } else {
            let band = sizing.band(&area, scale);
            let mut live = area.mutants().filter_map(|position| self.trial(position, whole));
            trials.extend(live.by_ref().take(sizing.mutants(band, length(&area.variants), scale) as usize));
            area.variants.end = live.next().map_or(area.variants.end, |next| next.position + 1);
            area.sources.end = area.sources.start + band;
        }
        if let ([trial], None) = (trials.as_mut_slice(), self.plan.rounds()) {
            area.relations.end = area.relations.end.min(trial.relations[0] + relations);
            trial.relations.retain(|relation| area.relations.contains(relation));
        }
        trials.iter_mut().for_each(|trial| trial.compare = self.compare(trial, &area));
        Shard { round: self.course.round_of(area.sources.start), area, trials, patience: scale.patience() }
    }

    /// The mutant at `position`, if any relation still needs it from the start of `area` on.
    fn trial(&self, position: u64, area: &Area) -> Option<Trial> {
        let mutation = self.plan.mutation.as_ref()?;
        let mutant = Some(&mutation.mutants[position as usize]).filter(|mutant| mutant.proof.is_none())?;
        let known = || self.ledger.tallies().filter_map(|tally| tally.mutants.get(&position));
        let is_needed = |&relation: &u64| known().all(|tally| tally.needs(mutation.mode, relation, area.sources.start));
        // A guide may choose any relation for an index.
        let all = self.plan.rounds().map_or(area.relations.clone(), |_| 0..self.plan.relations.len() as u64);
        let relations: Vec<_> = all.filter(is_needed).collect();
        (!relations.is_empty()).then(|| Trial { position, mutant: mutant.clone(), relations, compare: Compare::No })
    }

    /// Every stripe's last band asks, since a budget may end the campaign after any of them.
    fn compare(&self, trial: &Trial, area: &Area) -> Compare {
        let known = || self.ledger.tallies().filter_map(|tally| tally.mutants.get(&trial.position));
        let is_due = self.plan.mutation.as_ref().is_some_and(|mutation| mutation.compares_code)
            && area.sources.end == self.ledger.stripe_end(area.sources.start)
            && known().all(|tally| tally.is_quiet() && tally.code.is_none());
        if !is_due {
            return Compare::No;
        }
        let variants = trial.position + 1..trial.position + 2;
        let earlier = Area { relations: 0..self.plan.relation_slots(), sources: 0..area.sources.start, variants };
        let may_be_reached = known().any(|tally| tally.reached) || !self.ledger.undone_within(&earlier).is_empty();
        if may_be_reached || trial.mutant.may_be_compiled_out { Compare::Yes } else { Compare::IfReached }
    }

    /// The length of the next stripe. Without a budget, it is all that is left.
    pub(super) fn stripe_length(&self) -> u64 {
        let unopened = self.ledger.unopened();
        if let Some(rounds) = self.plan.rounds() {
            return rounds.end_of(unopened.start).min(unopened.end) - unopened.start;
        }
        let wanted = match self.sizing.indices(self.plan.relation_slots(), length(&unopened), self.scale) {
            _ if self.plan.budget == Default::default() => u64::MAX,
            shard if self.plan.mutants().is_empty() => shard,
            // A stripe costs a run on every mutant, so it grows only with what is already safe.
            shard => shard.min(unopened.start / 4 + 1),
        };
        wanted.min(length(&unopened))
    }
}
