//! Which task a campaign gives out next, and which it takes over from an earlier leader.

use std::time::Duration;

use morphgrid_engine::area::{Area, length};
use morphgrid_engine::message;
use morphgrid_engine::tally::Tally;
use morphgrid_engine::task::{Plan, Shard, Task};
use serde::{Deserialize, Serialize};

use super::{Job, Running, Work};
use crate::scheduler::Lease;
use crate::scheduler::backlog::{Strikes, is_one_culprit};
use crate::scheduler::carving::Carver;
use crate::scheduler::ledger::areas_of;
use crate::scheduler::progress::Change;
use crate::scheduler::sizing::Scale;

/// A shard is run a second time once it has taken this many times as long as expected, plus the grace.
const SLOWNESS: f64 = 3.0;
const SLOW_GRACE_SECONDS: f64 = 2.0;

/// What a worker shows a later leader, to have its task taken over.
#[derive(Serialize, Deserialize)]
struct Ticket {
    work: Work,
    /// A plan that was lost with its leader may differ from the next, in the versions that it resolved.
    plan_hash: u64,
}

pub(in crate::scheduler) struct Offer {
    pub task: Task,
    pub ticket: Vec<u8>,
    pub alone: bool,
}

impl Job {
    /// The next task, to be held under `lease`.
    pub(in crate::scheduler) fn next(&mut self, lease: Lease, scale: Scale, now: Duration) -> Option<Offer> {
        if let Some((name, strikes)) = self.chores.pop_first() {
            let (task, work) = match self.unshrunk.as_ref().and_then(|unshrunk| unshrunk.get(&name)) {
                Some(task) => (Task::Shrink(task.clone()), Work::Shrink { finding: name, index: task.index }),
                None => (Task::Prepare, Work::Prepare),
            };
            return Some(self.hand_out(lease, task, work, strikes, now));
        }
        let plan = self.plan.clone()?;
        if let Some(step) = self.next_step() {
            let task = self.progress.search.task(step, &plan)?;
            return Some(self.hand_out(lease, task, Work::Search(step), self.step_strikes, now));
        }
        // A stripe that needs no running may make a round due, so this is asked again when no shard is left.
        let advance = |job: &mut Self| {
            let start = job.round_due().filter(|&start| job.advancing != Some(start))?;
            let task = Task::Advance(Box::new(job.progress.course.task(plan.rounds()?, start)?));
            Some(job.hand_out(lease, task, Work::Advance(start), job.step_strikes, now))
        };
        if let Some(offer) = advance(self) {
            return Some(offer);
        }
        let Some((shard, strikes)) = self.next_shard(&plan, scale) else { return advance(self) };
        let work = Work::Shard(shard.area.clone());
        Some(self.hand_out(lease, Task::Shard(shard), work, strikes, now))
    }

    fn hand_out(&mut self, lease: Lease, task: Task, work: Work, strikes: Strikes, now: Duration) -> Offer {
        let shard = if let Task::Shard(shard) = &task { Some(shard.clone()) } else { None };
        let alone = strikes.is_suspect() && shard.as_ref().is_none_or(|shard| is_one_culprit(&shard.area));
        let ticket = message::encode(&Ticket { work: work.clone(), plan_hash: self.plan_hash });
        let trials = shard.as_ref().map(|shard| shard.trials.iter().map(|trial| trial.position).collect());
        self.begin(lease, Running { work, since: now, strikes, alone, shard, trials });
        Offer { task, ticket, alone }
    }

    fn next_shard(&mut self, plan: &Plan, scale: Scale) -> Option<(Shard, Strikes)> {
        loop {
            let ledger = &self.progress.ledger;
            let carver = Carver { plan, ledger, course: &self.progress.course, sizing: &self.sizing, scale };
            let Some((listed, strikes)) = self.backlog.first() else {
                let start = self.next_stripe()?;
                let end = start + carver.stripe_length();
                self.record(Change::Opened(end));
                areas_of(start..end, plan).into_iter().for_each(|area| self.backlog.add(area, Strikes::default()));
                continue;
            };
            // A mutant's shard runs the original too, and would take the blame for it.
            if !listed.is_original() && self.suspect_originals_running > 0 {
                return None;
            }
            let end = ledger.stripe_end(listed.sources.start).min(listed.sources.end);
            let whole = Area { sources: listed.sources.start..end, ..listed.clone() };
            if !ledger.awaits(&whole) {
                // Some of it was done by another copy, or set aside.
                self.backlog.take(&listed, strikes, &whole);
                ledger.undone_within(&whole).into_iter().for_each(|part| self.backlog.add(part, strikes));
                continue;
            }
            // A round is to be shared out as if nothing came after it.
            let later = if plan.rounds().is_some() { 0 } else { length(&ledger.unopened()) };
            let cells_left = self.backlog.cells(whole.is_original()) + later;
            let shard = carver.carve(&whole, cells_left.max(length(&whole.sources)) + self.running.len() as u64);
            if shard.area.is_original() || !shard.trials.is_empty() {
                self.backlog.take(&listed, strikes, &shard.area);
                return Some((shard, strikes));
            }
            self.backlog.take(&listed, strikes, &whole);
            self.record(Change::Tallied { area: whole, tally: Tally::default() });
        }
    }

    /// Notes the shards that are worth a second copy, now that nothing else is left to hand out.
    pub(in crate::scheduler) fn find_overdue(&mut self, now: Duration) {
        self.overdue.clear();
        if self.may_have_work() {
            return;
        }
        let is_overdue = |running: &Running| {
            let shard = running.shard.as_ref().filter(|_| running.strikes == Strikes::default())?;
            let expected = self.sizing.expected_seconds(&shard.area, shard.trials.len())?;
            let taken = now.saturating_sub(running.since).as_secs_f64();
            Some(taken > SLOWNESS * expected + SLOW_GRACE_SECONDS && self.progress.ledger.awaits(&shard.area))
        };
        let overdue = self.running.iter().filter(|(_, running)| is_overdue(running) == Some(true));
        self.overdue = overdue.map(|(&lease, _)| lease).collect();
    }

    /// A copy of a slow shard that runs on another worker than `lease`'s. Whichever ends first counts.
    pub(in crate::scheduler) fn second_copy(&mut self, lease: Lease, now: Duration) -> Option<Offer> {
        let slow = self.overdue.remove(self.overdue.iter().position(|slow| slow.worker != lease.worker)?);
        let shard = self.running.get_mut(&slow)?.shard.take()?;
        let work = Work::Shard(shard.area.clone());
        let offer = self.hand_out(lease, Task::Shard(shard), work, Strikes::default(), now);
        self.running.get_mut(&lease)?.shard = None;
        Some(offer)
    }

    /// Takes over a task that a worker began under an earlier stream.
    pub(in crate::scheduler) fn adopt(&mut self, lease: Lease, ticket: &[u8], now: Duration) {
        let ticket = message::decode::<Ticket>(ticket).ok().filter(|ticket| ticket.plan_hash == self.plan_hash);
        let work = match ticket.map(|ticket| ticket.work) {
            Some(Work::Shard(_)) if self.unshrunk.is_some() => Work::Stale,
            Some(Work::Advance(start)) if self.round_due() != Some(start) => Work::Stale,
            Some(Work::Search(step)) if !self.is_due(step) => Work::Stale,
            work => work.unwrap_or(Work::Stale),
        };
        // Its strikes are dropped: the worker that was taken for dead is alive.
        match &work {
            Work::Prepare => drop(self.chores.remove("")),
            Work::Shard(area) => drop(self.backlog.remove(area)),
            Work::Shrink { finding, .. } => drop(self.chores.remove(finding)),
            Work::Search(_) | Work::Advance(_) | Work::Stale => {}
        }
        self.begin(
            lease,
            Running { work, since: now, strikes: Strikes::default(), alone: false, shard: None, trials: None },
        );
    }
}
