//! What has been done of a campaign and what has not, kept so that each group counts exactly once.
//!
//! An area leaves the ledger in the same step as its tally enters it, so any snapshot is consistent.
//!
//! The index axis is cut into stripes. A stripe is settled once it and all before it are done on every
//! variant, and a budget keeps only what is settled. Without a budget there is just one stripe.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;

use morphgrid_engine::area::Area;
use morphgrid_engine::tally::{Counts, Tally};
use morphgrid_engine::task::Plan;
use serde::{Deserialize, Serialize};

use super::LeaseId;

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
    undone: Vec<Piece>,
    tally: Tally,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Piece {
    pub area: Area,
    /// How often work on it has failed.
    #[serde(skip)]
    pub strikes: u32,
    /// Leases die with the process, so after a restart every piece is free.
    #[serde(skip)]
    lease: Option<LeaseId>,
}

/// Where a free piece is. It holds only until the ledger changes.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    stripe: usize,
    piece: usize,
}

impl Ledger {
    pub(super) fn new(count: u64) -> Self {
        Self { count, ..Self::default() }
    }

    /// The indices that no stripe has yet.
    pub(super) fn unopened(&self) -> Range<u64> {
        self.stripes.back().map_or(self.settled_to, |last| last.end)..self.count
    }

    pub(super) fn open_stripe(&mut self, length: u64, plan: &Plan) {
        let unopened = self.unopened();
        let sources = unopened.start..unopened.end.min(unopened.start.saturating_add(length));
        let areas = [0..1, 1..1 + plan.mutants().len() as u64].map(|variants| Area {
            relations: 0..plan.relation_slots(),
            sources: sources.clone(),
            variants,
        });
        let undone = areas
            .into_iter()
            .filter(|area| area.volume() > 0)
            .map(|area| Piece { area, strikes: 0, lease: None })
            .collect();
        self.stripes.push_back(Stripe { end: sources.end, undone, tally: Tally::default() });
    }

    /// The free piece to do next: the original before mutants, low indices first, and last of all what
    /// has failed before, so that it cannot hold up the rest.
    pub(super) fn next_free(&self) -> Option<(Spot, &Piece)> {
        self.stripes.iter().enumerate().find_map(|(stripe, Stripe { undone, .. })| {
            let free = undone.iter().enumerate().filter(|(_, piece)| piece.lease.is_none());
            let (piece, found) = free.min_by_key(|(_, Piece { area, strikes, .. })| {
                (*strikes, !area.is_original(), area.sources.start, area.variants.start)
            })?;
            Some((Spot { stripe, piece }, found))
        })
    }

    /// Leases `part` of the piece at `spot`, and leaves the rest of it free.
    pub(super) fn lease(&mut self, spot: Spot, part: Area, lease: LeaseId) {
        let undone = &mut self.stripes[spot.stripe].undone;
        let Piece { area, strikes, .. } = undone.swap_remove(spot.piece);
        undone.extend(area.without(&part).into_iter().map(|area| Piece { area, strikes, lease: None }));
        undone.push(Piece { area: part, strikes, lease: Some(lease) });
    }

    /// Drops a piece in which nothing is left to find out.
    pub(super) fn waive(&mut self, spot: Spot) {
        self.stripes[spot.stripe].undone.swap_remove(spot.piece);
    }

    fn leased(&mut self, lease: LeaseId) -> Option<(&mut Stripe, usize)> {
        self.stripes.iter_mut().find_map(|stripe| {
            stripe.undone.iter().position(|piece| piece.lease == Some(lease)).map(|piece| (stripe, piece))
        })
    }

    pub(super) fn release(&mut self, lease: LeaseId, strike: bool) {
        if let Some((stripe, piece)) = self.leased(lease) {
            stripe.undone[piece].lease = None;
            stripe.undone[piece].strikes += u32::from(strike);
        }
    }

    /// Counts `done`, and frees the rest of its lease. False, and no change, if it is no part of that.
    pub(super) fn complete(&mut self, lease: LeaseId, done: &Area, mut tally: Tally) -> bool {
        let Some((stripe, piece)) =
            self.leased(lease).filter(|(stripe, piece)| done.volume() > 0 && stripe.undone[*piece].area.contains(done))
        else {
            return false;
        };
        let Piece { area, strikes, .. } = stripe.undone.swap_remove(piece);
        stripe.undone.extend(area.without(done).into_iter().map(|area| Piece { area, strikes, lease: None }));
        // Calls were made even if a budget later drops their groups.
        let executions = std::mem::take(&mut tally.executions);
        stripe.tally.merge(tally);
        self.settled.executions.merge(executions);
        true
    }

    /// Settles the first stripe, if it is done.
    pub(super) fn settle_one(&mut self) -> bool {
        let Some(stripe) = self.stripes.pop_front_if(|stripe| stripe.undone.is_empty()) else { return false };
        self.settled_to = stripe.end;
        self.settled.merge(stripe.tally);
        true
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
        self.tallies().flat_map(Tally::findings).map(|found| found.id).collect::<BTreeSet<_>>().len()
    }

    pub(super) fn killed_count(&self) -> usize {
        let killed = self.tallies().flat_map(|tally| &tally.mutants).filter(|(_, mutant)| !mutant.kills.is_empty());
        killed.map(|(position, _)| position).collect::<BTreeSet<_>>().len()
    }

    pub(super) fn undone(&self) -> impl Iterator<Item = &Area> {
        self.stripes.iter().flat_map(|stripe| &stripe.undone).map(|piece| &piece.area)
    }
}
