//! What has been done of a campaign and what has not, kept so that each group counts exactly once.
//!
//! A tally enters only if all of its area is still undone, and the area leaves in the same step. That
//! one rule covers repeated messages, second copies of slow shards, and work from before a failover.
//!
//! The index axis is cut into stripes. A stripe is settled once it and all before it are done on every
//! variant, and a budget keeps only what is settled. Without a budget there is just one stripe.
//! In a guided campaign each is a round, and no more than two are open.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

use morphgrid_engine::area::Area;
use morphgrid_engine::external::Reported;
use morphgrid_engine::tally::{Counts, Executions, Tally};
use morphgrid_engine::task::Plan;
use serde::{Deserialize, Serialize};

use super::region::Region;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Ledger {
    /// The plan's count, until a budget cuts it.
    pub count: u64,
    /// Everything below this index is in `settled`.
    settled_to: u64,
    settled: Tally,
    /// Consecutive, from `settled_to` on.
    stripes: VecDeque<Stripe>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Stripe {
    end: u64,
    undone: Region,
    tally: Tally,
}

/// All the work on some indices: on the original, and on the mutants.
pub(super) fn areas_of(sources: Range<u64>, plan: &Plan) -> [Area; 2] {
    [0..1, 1..1 + plan.mutants().len() as u64].map(|variants| Area {
        relations: 0..plan.relation_slots(),
        sources: sources.clone(),
        variants,
    })
}

impl Ledger {
    /// `opening` is what preparing has measured.
    pub(super) fn new(count: u64, opening: Tally) -> Self {
        Self { count, settled: opening, ..Self::default() }
    }

    pub(super) fn settled_to(&self) -> u64 {
        self.settled_to
    }

    /// The indices that no stripe has yet.
    pub(super) fn unopened(&self) -> Range<u64> {
        self.stripes.back().map_or(self.settled_to, |last| last.end)..self.count
    }

    pub(super) fn open_stripe(&mut self, end: u64, undone: Region) {
        self.stripes.push_back(Stripe { end, undone, tally: Tally::default() });
    }

    fn position(&self, index: u64) -> usize {
        self.stripes.partition_point(|stripe| stripe.end <= index)
    }

    /// Where the stripe that holds `index` ends.
    pub(super) fn stripe_end(&self, index: u64) -> u64 {
        self.stripes.get(self.position(index)).map_or(self.count, |stripe| stripe.end)
    }

    /// Whether a tally of `area` can be counted.
    pub(crate) fn awaits(&self, area: &Area) -> bool {
        self.stripes.get(self.position(area.sources.start)).is_some_and(|stripe| {
            #[cfg(test)]
            if crate::simulator::Sabotage::NoDuplicateCheck.is_on() {
                return true;
            }
            stripe.undone.covers(area)
        })
    }

    pub(crate) fn undone_within(&self, area: &Area) -> Vec<Area> {
        let last = (self.position(area.sources.end) + 1).min(self.stripes.len());
        let stripes = self.stripes.range(self.position(area.sources.start).min(last)..last);
        stripes.flat_map(|stripe| stripe.undone.within(area)).collect()
    }

    /// Takes an awaited area out, and its tally in.
    pub(super) fn complete(&mut self, area: &Area, mut tally: Tally) {
        let position = self.position(area.sources.start);
        let Some(stripe) = self.stripes.get_mut(position) else { return };
        stripe.undone.remove(area);
        // Calls were made even if a budget later drops their groups.
        self.settled.executions.merge(std::mem::take(&mut tally.executions));
        stripe.tally.merge(tally);
        // Or else one slow shard would leave a growing queue of done stripes behind it.
        for later in [position + 1, position].into_iter().filter(|&later| later > 1) {
            let is_done = |position| self.stripes.get(position).is_some_and(|at: &Stripe| at.undone.is_empty());
            if is_done(later - 1)
                && is_done(later)
                && let Some(Stripe { end, tally, .. }) = self.stripes.remove(later)
            {
                self.stripes[later - 1].end = end;
                self.stripes[later - 1].tally.merge(tally);
            }
        }
    }

    /// For those that belong to no group.
    pub(super) fn count_calls(&mut self, executions: Executions) {
        self.settled.executions.merge(executions);
    }

    /// The first stripe's end and tally.
    pub(super) fn first_if_done(&mut self) -> Option<(u64, &mut Tally)> {
        self.stripes.front_mut().filter(|stripe| stripe.undone.is_empty()).map(|stripe| (stripe.end, &mut stripe.tally))
    }

    pub(super) fn settle_first(&mut self) {
        let Some(stripe) = self.stripes.pop_front() else { return };
        self.settled_to = stripe.end;
        self.settled.merge(stripe.tally);
    }

    /// Keeps the longest complete run of indices, and forgets the rest.
    pub(super) fn cut(&mut self) {
        self.stripes.clear();
        self.count = self.settled_to;
    }

    pub(super) fn is_complete(&self) -> bool {
        self.settled_to == self.count
    }

    pub(super) fn settled(&self) -> &Tally {
        &self.settled
    }

    pub(super) fn tallies(&self) -> impl Iterator<Item = &Tally> {
        [&self.settled].into_iter().chain(self.stripes.iter().map(|stripe| &stripe.tally))
    }

    /// What another tool's shards have reported, in parts that may overlap.
    pub(super) fn reported(&self) -> impl Iterator<Item = &Reported> {
        self.tallies().filter_map(|tally| tally.external.as_deref())
    }

    pub(super) fn merged(&self) -> Tally {
        self.tallies().cloned().fold(Tally::default(), |mut merged, tally| {
            merged.merge(tally);
            merged
        })
    }

    pub(super) fn groups(&self) -> Counts {
        self.tallies().map(Tally::groups).sum()
    }

    pub(super) fn finding_count(&self) -> usize {
        // Every status asks for this, and without a budget no two tallies have findings to compare.
        let of = |tally: &Tally| tally.relations.values().flat_map(|it| it.findings.values()).map(BTreeMap::len).sum();
        match self.tallies().map(of).filter(|&count: &usize| count > 0).collect::<Vec<_>>()[..] {
            [only] => only,
            _ => self.tallies().flat_map(Tally::findings).map(|found| found.id).collect::<BTreeSet<_>>().len(),
        }
    }

    pub(super) fn killed_count(&self, plan: Option<&Plan>) -> u64 {
        if plan.is_some_and(|plan| plan.external.is_some()) {
            let killed = self.reported().flat_map(|it| &it.mutants).filter(|(_, mutant)| mutant.fate.is_a_kill());
            return BTreeSet::from_iter(killed.map(|(id, _)| id)).len() as u64;
        }
        let killed = self.tallies().flat_map(|tally| &tally.mutants).filter(|(_, mutant)| !mutant.kills.is_empty());
        let twins = |position: u64| Some(plan?.mutants().get(position as usize)?.twins);
        BTreeSet::from_iter(killed.map(|(&position, _)| position))
            .into_iter()
            .map(|it| 1 + twins(it).unwrap_or(0))
            .sum()
    }

    pub(super) fn undone(&self) -> impl Iterator<Item = Area> {
        self.stripes.iter().flat_map(|stripe| stripe.undone.areas())
    }
}
