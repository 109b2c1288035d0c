//! One campaign on its way: prepare, the original, mutants, shrink.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use morphgrid_engine::area::{Area, length};
use morphgrid_engine::campaign::Budget;
use morphgrid_engine::files::Upload;
use morphgrid_engine::finding::Example;
use morphgrid_engine::task::{Done, Plan, Shard, Task, Trial};
use morphgrid_report::State;
use serde::{Deserialize, Serialize};

use super::LeaseId;
use super::ledger::{Ledger, Piece};
use super::sizing::{PATIENCE, Sizing};

/// What never changes after `submit`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Head {
    pub name: String,
    pub submitted_at: u64,
    pub upload: Upload,
}

/// What changes, and is saved as one snapshot.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Progress {
    pub state: State,
    pub error: Option<String>,
    pub ended_by: Option<String>,
    /// The time for which work has been running since it was prepared.
    pub busy: Duration,
    pub ledger: Ledger,
    pub shrunk: BTreeMap<String, Option<Example>>,
}

impl Default for Progress {
    fn default() -> Self {
        Self {
            state: State::Running,
            error: None,
            ended_by: None,
            busy: Duration::ZERO,
            ledger: Ledger::default(),
            shrunk: BTreeMap::new(),
        }
    }
}

impl Progress {
    pub(crate) fn is_planned(&self) -> bool {
        self.ledger.count > 0 || self.ended_by.is_some()
    }
}

/// What a lease is for.
enum Work {
    Prepare,
    Shard { trials: Vec<u64> },
    Shrink(String),
}

pub(crate) struct Job {
    pub head: Arc<Head>,
    pub plan: Option<Arc<Plan>>,
    pub progress: Progress,
    leases: BTreeMap<LeaseId, Work>,
    sizing: Sizing,
}

impl Job {
    pub(crate) fn new(head: Head, plan: Option<Plan>, progress: Progress) -> Self {
        Self {
            head: Arc::new(head),
            plan: plan.map(Arc::new),
            progress,
            leases: BTreeMap::new(),
            sizing: Sizing::default(),
        }
    }

    pub(super) fn running(&self) -> usize {
        self.leases.len()
    }

    /// The next task, to be held under `lease`, in a cluster of `slots` cores.
    pub(super) fn next_task(&mut self, lease: LeaseId, slots: u64) -> Option<Task> {
        let (task, work) = match self.plan.clone() {
            None if self.leases.is_empty() => (Task::Prepare, Work::Prepare),
            None => return None,
            Some(plan) => match self.next_shard(&plan, lease, slots) {
                Some(shard) => {
                    let trials = shard.trials.iter().map(|trial| trial.position).collect();
                    (Task::Shard(shard), Work::Shard { trials })
                }
                None => self.next_shrink()?,
            },
        };
        self.leases.insert(lease, work);
        Some(task)
    }

    fn next_shrink(&self) -> Option<(Task, Work)> {
        let Progress { ledger, shrunk, .. } = &self.progress;
        let under_way: BTreeSet<_> = self
            .leases
            .values()
            .filter_map(|work| if let Work::Shrink(id) = work { Some(id.as_str()) } else { None })
            .collect();
        let found = ledger.is_complete().then(|| {
            ledger.settled().findings().find(|found| !shrunk.contains_key(found.id) && !under_way.contains(found.id))
        })??;
        Some((
            Task::Shrink { relation: found.relation, index: found.finding.witness().index, finding: found.id.into() },
            Work::Shrink(found.id.into()),
        ))
    }

    fn next_shard(&mut self, plan: &Plan, lease: LeaseId, slots: u64) -> Option<Shard> {
        loop {
            let Some((spot, piece)) = self.progress.ledger.next_free() else {
                let unopened = Some(self.progress.ledger.unopened()).filter(|indices| !indices.is_empty())?;
                let length = match self.sizing.indices(plan.relation_slots(), length(&unopened), slots) {
                    _ if plan.budget == Budget::default() => u64::MAX,
                    shard if plan.mutants().is_empty() => shard,
                    // A stripe costs a run on every mutant, so it grows only with what is already safe.
                    shard => shard.min(unopened.start / 4 + 1),
                };
                self.progress.ledger.open_stripe(length, plan);
                continue;
            };
            let shard = self.carve(piece, plan, slots);
            if shard.area.is_original() || !shard.trials.is_empty() {
                self.progress.ledger.lease(spot, shard.area.clone(), lease);
                return Some(shard);
            }
            self.progress.ledger.waive(spot);
            self.settle(plan);
        }
    }

    /// The first part of `piece`. For mutants, it has no trials only if all of the piece has none.
    fn carve(&self, piece: &Piece, plan: &Plan, slots: u64) -> Shard {
        let (mut area, mut trials) = (piece.area.clone(), Vec::new());
        // Halving what failed before narrows a failure down to its cause.
        let at_most =
            |wanted: u64, available: u64| wanted.min(if piece.strikes > 0 { available.div_ceil(2) } else { available });
        let ledger = &self.progress.ledger;
        let of_this_sort = ledger.undone().filter(|undone| undone.is_original() == area.is_original());
        let cells_left = of_this_sort.map(|undone| length(&undone.sources) * length(&undone.variants)).sum::<u64>()
            + length(&ledger.unopened());
        let relations = self.sizing.relations(length(&area.relations), cells_left, slots);

        if area.is_original() {
            area.sources.end =
                area.sources.start + at_most(self.sizing.indices(relations, cells_left, slots), length(&area.sources));
        } else {
            let band = self.sizing.band(&area);
            let wanted = at_most(self.sizing.mutants(band, length(&area.variants), slots), length(&area.variants));
            let mut live = area.mutants().filter_map(|position| self.trial(plan, position, &piece.area));
            trials.extend(live.by_ref().take(wanted as usize));
            area.variants.end = live.next().map_or(area.variants.end, |next| next.position + 1);
            area.sources.end = area.sources.start + band;
        }
        if let [trial] = trials.as_mut_slice() {
            area.relations.end = area.relations.end.min(trial.relations[0] + relations);
            trial.relations.retain(|relation| area.relations.contains(relation));
        } else if area.is_original() {
            area.relations.end = area.relations.start + relations;
        }
        Shard { area, trials, patience: PATIENCE }
    }

    /// The mutant at `position`, if any relation still needs it from the start of `area` on.
    fn trial(&self, plan: &Plan, position: u64, area: &Area) -> Option<Trial> {
        let mutation = plan.mutation.as_ref()?;
        let mutant = Some(&mutation.mutants[position as usize]).filter(|mutant| mutant.proof.is_none())?;
        let known = || self.progress.ledger.tallies().filter_map(|tally| tally.mutants.get(&position));
        let needed = area
            .relations
            .clone()
            .filter(|&relation| known().all(|tally| tally.needs(mutation.mode, relation, area.sources.start)));
        let relations: Vec<_> = needed.collect();
        (!relations.is_empty()).then(|| Trial { position, mutant: mutant.clone(), relations })
    }

    /// Takes in what came of a lease. An error says that it is not what the lease was for.
    pub(super) fn accept(&mut self, lease: LeaseId, done: Done) -> Result<(), ()> {
        match (self.leases.get(&lease).ok_or(())?, done, self.plan.clone()) {
            (Work::Prepare, Done::Planned(plan), _) => {
                self.progress.ledger = Ledger::new(plan.count);
                self.plan = Some(Arc::new(plan));
            }
            (Work::Shard { trials }, Done::Tallied { area, tally, took }, Some(plan)) => {
                self.progress.ledger.complete(lease, &area, tally).then_some(()).ok_or(())?;
                self.sizing.observe(
                    &area,
                    trials.iter().filter(|&position| area.mutants().contains(position)).count(),
                    took,
                );
                self.settle(&plan);
            }
            (Work::Shrink(finding), Done::Shrunk(example), _) => {
                drop(self.progress.shrunk.insert(finding.clone(), example))
            }
            _ => return Err(()),
        }
        self.leases.remove(&lease);
        Ok(())
    }

    /// Makes a lease's work free again. A strike says that the work itself may be at fault.
    pub(super) fn release(&mut self, lease: LeaseId, strike: bool) {
        self.leases.remove(&lease);
        self.progress.ledger.release(lease, strike);
    }

    fn settle(&mut self, plan: &Plan) {
        while self.progress.ledger.settle_one() {
            if plan.budget.findings.is_some_and(|most| self.progress.ledger.settled().findings().count() as u64 >= most)
            {
                self.end_early("findings");
            }
        }
    }

    pub(super) fn spend(&mut self, time: Duration) {
        let Some(plan) = self.plan.as_ref().filter(|_| !self.leases.is_empty()) else { return };
        self.progress.busy += time;
        if plan.budget.time.is_some_and(|most| self.progress.busy >= most) {
            self.end_early("time");
        }
    }

    fn end_early(&mut self, budget: &str) {
        if !self.progress.ledger.is_complete() {
            self.progress.ledger.cut();
            self.progress.ended_by = Some(budget.into());
        }
    }

    /// Whether shards are still running for indices that a budget has dropped.
    pub(super) fn has_useless_leases(&self) -> bool {
        self.progress.ledger.is_complete() && self.leases.values().any(|work| matches!(work, Work::Shard { .. }))
    }

    pub(super) fn is_done(&self) -> bool {
        let Progress { ledger, shrunk, .. } = &self.progress;
        self.plan.is_some()
            && ledger.is_complete()
            && ledger.settled().findings().all(|found| shrunk.contains_key(found.id))
    }
}
