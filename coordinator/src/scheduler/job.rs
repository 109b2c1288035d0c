//! One campaign on its way: prepare, search, the original, mutants, shrink.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use morphgrid_engine::area::{Area, length};
use morphgrid_engine::finding::Example;
use morphgrid_engine::study::{Opaque, Round};
use morphgrid_engine::tally::Tally;
use morphgrid_engine::task::{self, Done, Plan, Shard, Shrink, Task};
use morphgrid_report::{Culprit, State};
use serde::{Deserialize, Serialize};

use super::backlog::{Backlog, Setback, Strikes, is_one_culprit};
use super::carving::Carver;
use super::ledger::areas_of;
use super::progress::{Change, Head, Progress};
use super::search::Step;
use super::sizing::{Scale, Sizing};
use super::{Counted, Lease};

/// A shard is run a second time once it has taken this many times as long as expected, plus the grace.
const SLOWNESS: f64 = 3.0;
const SLOW_GRACE_SECONDS: f64 = 2.0;

/// What a lease is for.
#[derive(Clone, Debug, Serialize, Deserialize)]
enum Work {
    Prepare,
    Search(Step),
    Shard(Area),
    /// For the round that begins at this index.
    Advance(u64),
    Shrink {
        finding: String,
        index: u64,
    },
    /// Begun under an earlier leader, and of no use to this one. It takes up room until it ends.
    Stale,
}

/// What a worker shows a later leader, to have its task taken over.
#[derive(Serialize, Deserialize)]
struct Ticket {
    work: Work,
    /// A plan that was lost with its leader may differ from the next, in the versions that it resolved.
    plan_hash: u64,
}

struct Running {
    work: Work,
    since: Duration,
    strikes: Strikes,
    /// Whether its worker runs nothing else, so that a death can be laid to it.
    alone: bool,
    /// Kept until a second copy has been handed out. Unknown for one that was taken over.
    shard: Option<Shard>,
    /// The positions of its mutants.
    trials: Option<Vec<u64>>,
}

pub(super) struct Offer {
    pub task: Task,
    pub ticket: Vec<u8>,
    pub alone: bool,
}

pub(crate) struct Job {
    pub head: Arc<Head>,
    pub plan: Option<Arc<Plan>>,
    pub progress: Progress,
    /// The state that the store has. A campaign's end is shown only once it can no longer be lost.
    pub(super) stored_state: State,
    /// Likewise, a cursor is given out only once any later leader will know it.
    pub(super) stored_cursor: u64,
    /// The changes that the store lacks, one JSON document a line.
    pub(super) unstored: Vec<u8>,
    plan_hash: u64,
    running: BTreeMap<Lease, Running>,
    backlog: Backlog,
    /// Filled once the ledger is complete.
    unshrunk: Option<BTreeMap<String, Shrink>>,
    /// The tasks other than shards that no worker holds. The empty name stands for preparing.
    chores: BTreeMap<String, Strikes>,
    /// The round whose state a worker is making.
    advancing: Option<u64>,
    /// What has gone wrong with that so far, or with the steps of a search.
    step_strikes: Strikes,
    overdue: Vec<Lease>,
    suspect_originals_running: usize,
    pub(super) sizing: Sizing,
}

fn hash_of(plan: Option<&Plan>) -> u64 {
    let hash = blake3::hash(&task::encode(&plan));
    u64::from_le_bytes(*hash.as_bytes().first_chunk().expect("a hash has 32 bytes"))
}

impl Running {
    fn is_a_suspect_original(&self) -> bool {
        self.strikes.is_suspect() && matches!(&self.work, Work::Shard(area) if area.is_original())
    }
}

impl Job {
    pub(crate) fn new(head: Head, plan: Option<Plan>, progress: Progress) -> Self {
        let mut backlog = Backlog::default();
        progress.ledger.undone().for_each(|area| backlog.add(area, Strikes::default()));
        let mut job = Self {
            head: Arc::new(head),
            plan_hash: hash_of(plan.as_ref()),
            chores: plan.is_none().then(Default::default).into_iter().collect(),
            plan: plan.map(Arc::new),
            stored_state: progress.state,
            stored_cursor: progress.history.cursor(),
            progress,
            unstored: Vec::new(),
            running: BTreeMap::new(),
            backlog,
            unshrunk: None,
            advancing: None,
            step_strikes: Strikes::default(),
            overdue: Vec::new(),
            suspect_originals_running: 0,
            sizing: Sizing::default(),
        };
        job.list_findings_once_complete();
        job
    }

    /// The only way in which progress changes.
    pub(super) fn record(&mut self, change: Change) {
        self.unstored.extend(task::encode(&change));
        self.unstored.push(b'\n');
        self.progress.apply(change, self.plan.as_deref());
        self.list_findings_once_complete();
    }

    fn list_findings_once_complete(&mut self) {
        let Progress { ledger, shrunk, is_planned, .. } = &self.progress;
        if self.unshrunk.is_some() || !is_planned || !ledger.is_complete() {
            return;
        }
        // Another tool's findings come from no draws of ours.
        let can_shrink = self.plan.as_ref().is_none_or(|plan| plan.external.is_none());
        let found = ledger.settled().findings().filter(|found| can_shrink && !shrunk.contains_key(found.id));
        let unshrunk: BTreeMap<_, _> = found.map(|found| (found.id.to_owned(), Shrink::of(found))).collect();
        self.chores = unshrunk.keys().map(|finding| (finding.clone(), Strikes::default())).collect();
        (self.unshrunk, self.backlog) = (Some(unshrunk), Backlog::default());
    }

    pub(super) fn running(&self) -> usize {
        self.running.len()
    }

    pub(super) fn chores(&self) -> usize {
        self.chores.len()
    }

    /// Its kind, as [`Task::kind`] names it, and a shard's area.
    pub(super) fn task_of(&self, lease: Lease) -> Option<(&'static str, Option<Area>)> {
        match &self.running.get(&lease)?.work {
            Work::Prepare => Some(("prepare", None)),
            Work::Search(_) => Some(("search", None)),
            Work::Shard(area) => Some(("shard", Some(area.clone()))),
            Work::Advance(_) => Some(("advance", None)),
            Work::Shrink { .. } => Some(("shrink", None)),
            Work::Stale => None,
        }
    }

    pub(super) fn leases(&self) -> Vec<Lease> {
        self.running.keys().copied().collect()
    }

    /// False if [`Job::next`] and [`Job::second_copy`] would both give nothing.
    pub(super) fn may_have_work(&self) -> bool {
        !(self.chores.is_empty() && self.backlog.is_empty() && self.overdue.is_empty())
            || self.next_stripe().is_some()
            || self.next_step().is_some()
            || self.round_due().is_some_and(|start| self.advancing != Some(start))
    }

    pub(super) fn brief(&self) -> Option<&Opaque> {
        Some(&self.plan.as_ref()?.study.as_ref()?.brief)
    }

    /// Where it starts, if it can be opened now.
    fn next_stripe(&self) -> Option<u64> {
        let start = Some(self.progress.ledger.unopened()).filter(|indices| !indices.is_empty())?.start;
        let has_state = self.plan.as_ref()?.rounds().is_none() || self.progress.course.has_state_for(start);
        (has_state && self.progress.search.progress().is_none()).then_some(start)
    }

    /// Of the search, one that is due and that no worker holds.
    fn next_step(&self) -> Option<Step> {
        let is_held = |step| self.running.values().any(|it| matches!(it.work, Work::Search(held) if held == step));
        self.progress.search.due().into_iter().find(|&step| self.unshrunk.is_none() && !is_held(step))
    }

    fn is_due(&self, step: Step) -> bool {
        self.unshrunk.is_none() && self.progress.search.due().contains(&step)
    }

    fn round_due(&self) -> Option<u64> {
        self.progress.course.due(self.plan.as_ref()?.rounds()?, self.progress.ledger.count)
    }

    /// The next task, to be held under `lease`.
    pub(super) fn next(&mut self, lease: Lease, scale: Scale, now: Duration) -> Option<Offer> {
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
        let ticket = task::encode(&Ticket { work: work.clone(), plan_hash: self.plan_hash });
        let trials = shard.as_ref().map(|shard| shard.trials.iter().map(|trial| trial.position).collect());
        self.begin(lease, Running { work, since: now, strikes, alone, shard, trials });
        Offer { task, ticket, alone }
    }

    fn begin(&mut self, lease: Lease, running: Running) {
        self.suspect_originals_running += usize::from(running.is_a_suspect_original());
        if let Work::Advance(start) = running.work {
            self.advancing = Some(start);
        }
        self.running.insert(lease, running);
    }

    fn end(&mut self, lease: Lease) -> Option<Running> {
        let running = self.running.remove(&lease)?;
        self.suspect_originals_running -= usize::from(running.is_a_suspect_original());
        self.advancing.take_if(|&mut start| matches!(running.work, Work::Advance(ended) if ended == start));
        Some(running)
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
    pub(super) fn find_overdue(&mut self, now: Duration) {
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
    pub(super) fn second_copy(&mut self, lease: Lease, now: Duration) -> Option<Offer> {
        let slow = self.overdue.remove(self.overdue.iter().position(|slow| slow.worker != lease.worker)?);
        let shard = self.running.get_mut(&slow)?.shard.take()?;
        let work = Work::Shard(shard.area.clone());
        let offer = self.hand_out(lease, Task::Shard(shard), work, Strikes::default(), now);
        self.running.get_mut(&lease)?.shard = None;
        Some(offer)
    }

    /// Takes over a task that a worker began under an earlier stream.
    pub(super) fn adopt(&mut self, lease: Lease, ticket: &[u8], now: Duration) {
        let ticket = task::decode::<Ticket>(ticket).ok().filter(|ticket| ticket.plan_hash == self.plan_hash);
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

    /// Takes in what came of a lease, unless it is known already. An error says that it is not what the
    /// lease was for.
    pub(super) fn accept(&mut self, lease: Lease, done: Done) -> Result<Counted, ()> {
        let (running, mut counted) = (self.running.get(&lease).ok_or(())?, Counted::default());
        match (&running.work, done) {
            (Work::Prepare, Done::Planned(plan)) if self.plan.is_none() => {
                (self.plan_hash, self.plan) = (hash_of(Some(&plan)), Some(Arc::from(plan)));
                self.chores.clear();
                self.record(Change::Planned);
            }
            (Work::Shard(leased), Done::Tallied { area, tally, took })
                if area.volume() > 0 && leased.contains(&area) =>
            {
                if let Some(trials) = &running.trials {
                    let tried = trials.iter().filter(|&position| area.mutants().contains(position)).count();
                    self.sizing.observe(&area, tried, took);
                }
                if self.progress.ledger.awaits(&area) {
                    self.backlog.remove(&area);
                    counted = Counted { groups: tally.groups(), executions: tally.executions };
                    self.record(Change::Tallied { area, tally });
                }
            }
            (&Work::Search(step), done) => {
                let (change, executions) = match (step.foray(), done) {
                    (Some(foray), Done::Hauled(haul, calls)) => (Change::Hauled(foray, haul, calls), calls),
                    (None, Done::Regrouped(stage, calls)) => (Change::Regrouped(stage, calls), calls),
                    _ => return Err(()),
                };
                if self.is_due(step) {
                    (self.step_strikes, counted.executions) = (Strikes::default(), executions);
                    self.record(change);
                }
            }
            (&Work::Advance(start), Done::Advanced(state)) => {
                if self.round_due() == Some(start) {
                    self.step_strikes = Strikes::default();
                    self.record(Change::Advanced(Round { start, state }));
                }
            }
            (Work::Shrink { finding, index }, Done::Shrunk(example)) => {
                self.finish_shrinking(finding.clone(), *index, example.map(Box::new));
            }
            (Work::Prepare, Done::Planned(_)) | (Work::Stale, _) => {}
            _ => return Err(()),
        }
        self.release(lease, Setback::Blameless);
        Ok(counted)
    }

    fn awaits_shrinking(&self, finding: &str, index: u64) -> bool {
        self.unshrunk.as_ref().and_then(|unshrunk| unshrunk.get(finding)).is_some_and(|found| found.index == index)
    }

    fn finish_shrinking(&mut self, finding: String, index: u64, example: Option<Box<Example>>) {
        if self.awaits_shrinking(&finding, index) {
            self.unshrunk.as_mut().map(|unshrunk| unshrunk.remove(&finding));
            self.chores.remove(&finding);
            self.record(Change::Shrunk { finding, example });
        }
    }

    /// Frees whatever of a lease's work is still undone. Returns false if the campaign cannot go on
    /// without work that keeps ending workers.
    pub(super) fn release(&mut self, lease: Lease, setback: Setback) -> bool {
        let Some(Running { work, strikes, alone, .. }) = self.end(lease) else { return true };
        let strikes = strikes.after(setback, alone);
        match work {
            Work::Prepare if self.plan.is_none() => {
                // With a clean slate, for if it is resumed.
                self.chores.insert(String::new(), if strikes.is_convicted() { Strikes::default() } else { strikes });
                return !strikes.is_convicted();
            }
            Work::Advance(start) if self.round_due() == Some(start) => return self.strike_step(strikes),
            Work::Search(step) if self.is_due(step) => return self.strike_step(strikes),
            Work::Shrink { finding, index } if strikes.is_convicted() => self.finish_shrinking(finding, index, None),
            Work::Shrink { finding, index } if self.awaits_shrinking(&finding, index) => {
                self.chores.insert(finding, strikes);
            }
            // Taken over before this leader had found the same finding, and so perhaps not its witness.
            Work::Shrink { finding, .. } if self.unshrunk.as_ref().is_some_and(|all| all.contains_key(&finding)) => {
                self.chores.entry(finding).or_default();
            }
            Work::Shard(area) if strikes.is_convicted() && self.progress.ledger.awaits(&area) => {
                self.record(Change::SetAside(match area.mutants().next() {
                    Some(position) => Culprit::Mutant(position),
                    None => Culprit::Group { relation: area.relations.start, index: area.sources.start },
                }));
            }
            Work::Shard(area) => {
                for part in self.progress.ledger.undone_within(&area) {
                    self.backlog.add_in_parts(part, strikes, setback);
                }
            }
            Work::Prepare | Work::Search(_) | Work::Advance(_) | Work::Shrink { .. } | Work::Stale => {}
        }
        true
    }

    fn strike_step(&mut self, strikes: Strikes) -> bool {
        self.step_strikes = if strikes.is_convicted() { Strikes::default() } else { strikes };
        !strikes.is_convicted()
    }

    pub(super) fn began(&self, lease: Lease) -> Option<Duration> {
        Some(self.running.get(&lease)?.since)
    }

    pub(super) fn spend(&mut self, time: Duration) {
        let Some(plan) = self.plan.as_ref().filter(|_| !self.running.is_empty()) else { return };
        self.progress.busy += time;
        if self.unshrunk.is_none() && plan.budget.time.is_some_and(|most| self.progress.busy >= most) {
            self.record(Change::OutOfTime);
        }
    }

    /// Whether shards are still running that a budget has dropped, or another copy has done.
    pub(super) fn has_useless_leases(&self) -> bool {
        self.unshrunk.is_some()
            && self
                .running
                .values()
                .any(|running| matches!(running.work, Work::Search(_) | Work::Shard(_) | Work::Advance(_)))
    }

    pub(super) fn has_suspects(&self) -> bool {
        self.backlog.has_suspects() || self.running.values().any(|running| running.strikes.is_suspect())
    }

    pub(super) fn is_done(&self) -> bool {
        self.unshrunk.as_ref().is_some_and(BTreeMap::is_empty)
    }
}
