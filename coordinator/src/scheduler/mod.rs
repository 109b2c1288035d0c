//! The scheduler, as a state machine without I/O: events and the time go in, and commands come out.

mod backlog;
mod carving;
mod commit;
mod course;
mod events;
mod failures;
mod history;
mod job;
mod ledger;
mod news;
mod placement;
mod pools;
mod progress;
mod region;
mod search;
mod shares;
mod sizing;
mod snapshot;
#[cfg(test)]
mod tests;
mod view;
mod worker;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use morphgrid_engine::campaign::Resources;
use morphgrid_engine::host::Halt;
use morphgrid_engine::task::{Done, Order};
use morphgrid_proto::v1::Status;
use morphgrid_proto::worker::v1::Holding;
use morphgrid_report::State;

pub(crate) use commit::{Batch, Update, Written};
pub(crate) use events::{Counted, Ending, Event, TaskEnd};
pub(crate) use job::Job;
pub(crate) use pools::{Loads, PoolLoad};
pub(crate) use progress::{Change, Head, Progress};
pub(crate) use snapshot::Snapshot;

use backlog::Setback;
use shares::Shares;
use worker::{Room, Setbacks, Worker};

/// One stream of one worker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct WorkerId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Lease {
    pub worker: WorkerId,
    pub number: u64,
}

#[derive(Debug)]
pub(crate) enum Command {
    Assign { lease: u64, campaign: String, order: Box<Order>, ticket: Vec<u8> },
    Recall { campaign: String, keep_files: bool, before: u64 },
    Receipt(Vec<u64>),
}

/// What a worker says as it joins.
#[derive(Default)]
pub(crate) struct Arrival {
    pub name: String,
    pub pool: String,
    pub offers: Resources,
    pub holdings: Vec<Holding>,
    pub campaigns: Vec<String>,
    pub next_lease: u64,
}

#[derive(Default)]
pub(crate) struct Settings {
    pub submitter_weights: BTreeMap<String, u32>,
    pub shard_time: Option<Duration>,
    pub has_cache: bool,
    pub pools: Vec<(String, Resources)>,
    /// Nothing is handed out before this, so that workers can first say what they hold.
    pub opens_at: Duration,
}

/// A campaign in the state `running`.
struct Active {
    setbacks: Setbacks,
    /// How many of its tasks the workers could run at once.
    slots: u64,
    set_aside_at_start: usize,
}

#[derive(Default)]
pub(crate) struct Scheduler {
    settings: Settings,
    now: Duration,
    jobs: BTreeMap<String, Job>,
    /// The campaigns that can never go on, and whose results are left in the store.
    archive: BTreeMap<String, Status>,
    active: BTreeMap<String, Active>,
    shares: Shares,
    workers: BTreeMap<WorkerId, Worker>,
    /// The workers that take work.
    idle: BTreeSet<WorkerId>,
    cores: u64,
    busy_cores: u64,
    last_worker: u64,
    commands: VecDeque<(WorkerId, Command)>,
    events: Vec<Event>,
    pools_seen: BTreeSet<Arc<str>>,
    pending: commit::Pending,
    /// Goes up whenever a campaign's state changes, or is stored.
    epoch: u64,
}

impl Scheduler {
    pub(crate) fn new(settings: Settings) -> Self {
        Self { shares: Shares::new(settings.submitter_weights.clone()), settings, ..Self::default() }
    }

    /// Adds a campaign as the store has it.
    pub(crate) fn add(&mut self, id: &str, job: Job) {
        let is_running = job.progress.state == State::Running;
        self.jobs.insert(id.into(), job);
        if is_running {
            self.activate(id);
        }
    }

    pub(crate) fn add_to_archive(&mut self, status: Status) {
        self.archive.insert(status.id.clone(), status);
    }

    pub(crate) fn handle_submit(&mut self, id: &str, head: Head) {
        self.add(id, Job::new(head, None, Progress::default()));
        self.pending.note(id);
    }

    /// Sets the time, which counts from any fixed moment. It comes before each event.
    pub(crate) fn handle_time(&mut self, now: Duration) {
        let passed = now.saturating_sub(std::mem::replace(&mut self.now, now));
        self.shares.spend(passed.as_secs_f64());
        for id in self.active.keys() {
            self.jobs.get_mut(id).into_iter().for_each(|job| job.spend(passed));
        }
    }

    /// For what need not be looked at after every event.
    pub(crate) fn handle_tick(&mut self) {
        for id in self.active.keys().filter(|_| !self.idle.is_empty()) {
            self.jobs.get_mut(id).into_iter().for_each(|job| job.find_overdue(self.now));
        }
    }

    pub(crate) fn handle_join(&mut self, arrival: Arrival) -> WorkerId {
        let Arrival { name, pool, offers, holdings, campaigns, next_lease } = arrival;
        self.last_worker += 1;
        let (id, mut worker) =
            (WorkerId(self.last_worker), Worker::new(name, self.pool_named(&pool), offers, next_lease));
        let mut known: BTreeSet<_> = campaigns.into_iter().collect();
        known.extend(holdings.iter().map(|holding| holding.campaign.clone()));
        for campaign in known {
            let state = self.jobs.get(&campaign).map(|job| job.progress.state);
            if matches!(state, Some(State::Running | State::Paused)) {
                worker.holds.insert(campaign.clone(), Setbacks::default());
            }
            if state != Some(State::Running) {
                let keep_files = state == Some(State::Paused);
                self.commands.push_back((id, Command::Recall { campaign, keep_files, before: next_lease }));
            }
        }
        self.count_capacity(&worker, 1);
        self.workers.insert(id, worker);
        for Holding { lease, campaign, ticket } in holdings {
            let lease = Lease { worker: id, number: lease };
            if let Some(job) = self.jobs.get_mut(&campaign).filter(|_| self.active.contains_key(&campaign)) {
                job.adopt(lease, &ticket, self.now);
                self.occupy(lease, &campaign);
            }
        }
        self.look_at(id);
        id
    }

    pub(crate) fn handle_leaving(&mut self, id: WorkerId) {
        let Some(worker) = self.workers.get_mut(&id) else { return };
        worker.is_leaving = true;
        if let Some(number) = worker.isolation.as_ref().filter(|it| it.unsent.is_some()).map(|it| it.lease) {
            self.release(Lease { worker: id, number }, Setback::Blameless);
        }
        self.look_at(id);
    }

    /// The one path for every way of losing a worker.
    pub(crate) fn handle_loss(&mut self, id: WorkerId) {
        let Some(worker) = self.workers.get_mut(&id) else { return };
        let unsent = worker.isolation.take().filter(|it| it.unsent.is_some()).map(|it| it.lease);
        let has_left = std::mem::replace(&mut worker.is_leaving, true);
        for number in worker.leases.keys().copied().collect::<Vec<_>>() {
            let setback = if has_left || unsent == Some(number) { Setback::Blameless } else { Setback::Death };
            self.release(Lease { worker: id, number }, setback);
        }
        self.idle.remove(&id);
        self.workers.remove(&id).inspect(|worker| self.count_capacity(worker, -1));
    }

    pub(crate) fn handle_outcome(&mut self, lease: Lease, outcome: Result<Done, Halt>) {
        self.pending.owe_receipt(lease);
        let task = self.task_end(lease);
        let Some(campaign) =
            self.workers.get(&lease.worker).and_then(|worker| worker.leases.get(&lease.number)).cloned()
        else {
            return;
        };
        let (Some(job), Some(worker), Some(Active { setbacks, .. })) =
            (self.jobs.get_mut(&campaign), self.workers.get_mut(&lease.worker), self.active.get_mut(&campaign))
        else {
            return;
        };
        let another_task = |()| Halt::Machine("a worker answered another task than it was given".into());
        let halt = match outcome.and_then(|done| job.accept(lease, done).map_err(another_task)) {
            Ok(counted) => {
                worker.tasks_done += 1;
                *setbacks = Setbacks::default();
                worker.holds.insert(campaign, Setbacks::default());
                self.vacate(lease);
                return self.tell(task, Ending::Done(counted));
            }
            // The signal that ends a worker may have reached its targets as well.
            Err(_) if worker.is_leaving => return self.release(lease, Setback::Blameless),
            Err(halt) => worker.sign(halt),
        };
        let began = job.began(lease).unwrap_or_default();
        worker.holds.entry(campaign.clone()).or_default().note(began, self.now, &halt);
        setbacks.note(began, self.now, &halt);
        self.tell(task, Ending::Failed(halt.to_string()));
        self.release(lease, Setback::Failure);
        self.judge_failure(&campaign, &halt);
    }

    /// Moves a campaign to `wanted`, or says why not.
    pub(crate) fn handle_steer(&mut self, id: &str, wanted: State) -> Result<(), String> {
        let ended = |state: &str| match state == wanted.name() {
            true => Ok(()),
            false => Err(format!("campaign {id} has already ended: it is {state}")),
        };
        match (self.jobs.get(id).map(|job| job.progress.state), self.archive.get(id)) {
            (Some(state), _) if state != wanted && state.can_go_on() => {
                self.set_state(id, wanted, None);
                Ok(())
            }
            (Some(state), _) => ended(state.name()),
            (None, Some(status)) if status.state == State::Failed.name() => Err(status.message.clone()),
            (None, Some(status)) => ended(&status.state),
            (None, None) => Err(format!("there is no campaign {id}")),
        }
    }

    /// Ends a campaign whose only coordinator is going. One that has ended by itself is shown so, stored or not.
    pub(crate) fn handle_abandon(&mut self, id: &str, state: State, error: Option<String>) {
        if self.jobs.get(id).is_some_and(|job| !job.progress.state.has_ended()) {
            self.set_state(id, state, error);
        }
        self.jobs.get_mut(id).into_iter().for_each(|job| job.stored_state = job.progress.state);
    }

    pub(crate) fn handle_delete(&mut self, id: &str) -> Result<(), String> {
        if let Some(state) = self.jobs.get(id).map(|job| job.progress.state).filter(|state| !state.has_ended()) {
            return Err(format!("campaign {id} is {}; cancel it first", state.name()));
        }
        if self.jobs.contains_key(id) {
            self.recall(id, false);
        }
        self.jobs.remove(id);
        self.archive.remove(id);
        self.pending.note_deletion(id);
        Ok(())
    }

    /// Brings campaigns up to date and fills free cores. Returns what the workers are to be told.
    pub(crate) fn poll_commands(&mut self) -> VecDeque<(WorkerId, Command)> {
        self.review();
        self.fill();
        // Looking for a task may have shown that none is left.
        if self.review() {
            self.fill();
        }
        std::mem::take(&mut self.commands)
    }

    /// Returns whether that freed anything.
    fn review(&mut self) -> bool {
        let is_due = |id: &&String| self.jobs[*id].is_done() || self.jobs[*id].has_useless_leases();
        let due: Vec<_> = self.active.keys().filter(is_due).cloned().collect();
        for id in &due {
            if self.jobs[id].is_done() { self.set_state(id, State::Finished, None) } else { self.recall(id, true) }
        }
        !due.is_empty()
    }

    fn is_held_back(&self) -> bool {
        self.now < self.settings.opens_at || self.pending.trouble().is_some()
    }

    fn activate(&mut self, id: &str) {
        let Job { head, progress, .. } = &self.jobs[id];
        let slots = self.workers.values().map(|worker| worker.slots_for(&head.resources)).sum();
        self.shares.open(&head.submitter, id, head.weight);
        let active = Active { setbacks: Setbacks::default(), slots, set_aside_at_start: progress.set_aside.len() };
        self.active.insert(id.into(), active);
    }

    fn set_state(&mut self, id: &str, state: State, error: Option<String>) {
        if state == State::Running {
            self.activate(id);
        } else {
            // Workers let go of a campaign that has finished once that is stored, as a failover could yet undo it.
            if state != State::Finished || self.jobs[id].running() > 0 {
                self.recall(id, state == State::Paused);
            }
            self.active.remove(id);
            self.shares.close(&self.jobs[id].head.submitter, id);
        }
        if let Some(job) = self.jobs.get_mut(id) {
            job.record(Change::Became { state, error });
        }
        self.pending.note(id);
        self.epoch += 1;
    }

    fn recall(&mut self, campaign: &str, keep_files: bool) {
        // A suspect goes first, or freeing a worker for it would send it out only to call it back.
        let mut leases = self.jobs[campaign].leases();
        leases.sort_by_key(|lease| {
            self.workers[&lease.worker].isolation.as_ref().is_none_or(|it| it.lease != lease.number)
        });
        leases.into_iter().for_each(|lease| self.release(lease, Setback::Blameless));
        for (&id, worker) in self.workers.iter_mut().filter(|(_, worker)| worker.holds.contains_key(campaign)) {
            let recall = Command::Recall { campaign: campaign.into(), keep_files, before: worker.next_lease };
            self.commands.push_back((id, recall));
            if !keep_files {
                worker.holds.remove(campaign);
            }
        }
    }

    fn occupy(&mut self, lease: Lease, campaign: &str) {
        let (head, Some(worker)) = (&self.jobs[campaign].head, self.workers.get_mut(&lease.worker)) else { return };
        worker.leases.insert(lease.number, campaign.into());
        worker.next_lease = worker.next_lease.max(lease.number + 1);
        worker.free = worker.free.plus(-1, Room::of(&head.resources));
        if !worker.holds.contains_key(campaign) {
            worker.holds.insert(campaign.into(), Setbacks::default());
        }
        self.busy_cores += u64::from(head.resources.cpus);
        self.shares.shift(&head.submitter, campaign, head.resources.cpus.into());
        self.look_at(lease.worker);
    }

    /// Gives a lease's room back to its worker, and returns its campaign.
    fn vacate(&mut self, lease: Lease) -> Option<String> {
        let worker = self.workers.get_mut(&lease.worker)?;
        let campaign = worker.leases.remove(&lease.number)?;
        let head = &self.jobs[&campaign].head;
        worker.free = worker.free.plus(1, Room::of(&head.resources));
        worker.isolation.take_if(|isolation| isolation.lease == lease.number);
        self.busy_cores -= u64::from(head.resources.cpus);
        self.shares.shift(&head.submitter, &campaign, -f64::from(head.resources.cpus));
        self.look_at(lease.worker);
        Some(campaign)
    }

    /// Follows any change in what a worker holds.
    fn look_at(&mut self, id: WorkerId) {
        let Some(worker) = self.workers.get_mut(&id) else { return };
        if let Some(isolation) = worker.isolation.as_mut().filter(|_| worker.leases.len() == 1) {
            self.commands.extend(isolation.unsent.take().map(|command| (id, command)));
        }
        if worker.takes_work() {
            self.idle.insert(id)
        } else {
            self.idle.remove(&id)
        };
    }

    fn count_capacity(&mut self, worker: &Worker, sign: i64) {
        self.cores = self.cores.saturating_add_signed(sign * i64::from(worker.offers.cpus));
        for (id, Active { slots, .. }) in &mut self.active {
            *slots = slots.saturating_add_signed(sign * worker.slots_for(&self.jobs[id].head.resources) as i64);
        }
    }

    pub(crate) fn epoch(&self) -> u64 {
        self.epoch
    }

    pub(crate) fn job(&self, id: &str) -> Option<&Job> {
        self.jobs.get(id)
    }
}
