//! The scheduler, as a state machine without I/O: events and the time go in, and commands come out.

mod job;
mod ledger;
mod sizing;
#[cfg(test)]
mod tests;
mod view;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use morphgrid_engine::host::Halt;
use morphgrid_engine::task::{Done, Order};
use morphgrid_proto::v1::{Status, Worker as WorkerStatus};
use morphgrid_report::{Report, State};

pub(crate) use job::{Head, Job, Progress};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct WorkerId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LeaseId(pub u64);

/// A campaign fails after this many rounds of failure with no success between them.
const MAX_FAILED_ROUNDS: u32 = 6;
const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub(crate) enum Command {
    Assign { lease: LeaseId, campaign: String, order: Order },
    Recall { campaign: String, keep_files: bool },
}

struct Worker {
    name: String,
    jobs: u32,
    running: u32,
    tasks_done: u64,
    /// The campaigns that it has been given work of, and so holds files and processes for.
    holds: BTreeMap<String, Setbacks>,
}

struct Lease {
    worker: WorkerId,
    campaign: String,
    since: Duration,
}

/// Failures in a row. Those of tasks that were running at the same time count as one round.
#[derive(Default)]
struct Setbacks {
    rounds: u32,
    last: Option<(Duration, String)>,
}

impl Setbacks {
    fn note(&mut self, task_began: Duration, now: Duration, why: &Halt) {
        self.rounds += u32::from(self.last.as_ref().is_none_or(|(at, _)| *at <= task_began));
        self.last = Some((now, why.to_string()));
    }

    fn allow_a_try(&self, now: Duration) -> bool {
        self.last
            .as_ref()
            .is_none_or(|(at, _)| now >= *at + (FIRST_BACKOFF * (1 << self.rounds.min(16))).min(LONGEST_BACKOFF))
    }
}

#[derive(Default)]
pub(crate) struct Scheduler {
    now: Duration,
    next_id: u64,
    jobs: BTreeMap<String, Job>,
    /// The campaigns in the state `running`.
    active: BTreeMap<String, Setbacks>,
    workers: BTreeMap<WorkerId, Worker>,
    leases: BTreeMap<LeaseId, Lease>,
    commands: VecDeque<(WorkerId, Command)>,
    unsaved: BTreeSet<String>,
    /// Goes up whenever a campaign changes state.
    epoch: u64,
}

impl Scheduler {
    /// Adds a new campaign, or one from the store.
    pub(crate) fn add(&mut self, id: String, job: Job) {
        if job.progress.state == State::Running {
            self.active.insert(id.clone(), Setbacks::default());
        }
        self.jobs.insert(id, job);
    }

    /// Sets the time, which counts from any fixed moment. It comes before each event.
    pub(crate) fn handle_time(&mut self, now: Duration) {
        let passed = now.saturating_sub(std::mem::replace(&mut self.now, now));
        for (_, job) in self.jobs.iter_mut().filter(|(_, job)| job.running() > 0) {
            job.spend(passed);
        }
    }

    pub(crate) fn handle_join(&mut self, name: String, jobs: u32) -> WorkerId {
        let id = WorkerId(self.fresh_id());
        self.workers.insert(id, Worker { name, jobs, running: 0, tasks_done: 0, holds: BTreeMap::new() });
        id
    }

    /// The one path for every way of losing a worker. It says nothing against the work.
    pub(crate) fn handle_loss(&mut self, worker: WorkerId) {
        self.release_where(|lease| lease.worker == worker);
        self.workers.remove(&worker);
    }

    /// An outcome counts only while its lease is live, which is what makes work count once.
    pub(crate) fn handle_outcome(&mut self, from: WorkerId, id: LeaseId, outcome: Result<Done, Halt>) {
        if self.leases.get(&id).is_none_or(|lease| lease.worker != from) {
            return;
        }
        let Some(Lease { campaign, since, .. }) = self.leases.remove(&id) else { return };
        let (Some(job), Some(worker), Some(setbacks)) =
            (self.jobs.get_mut(&campaign), self.workers.get_mut(&from), self.active.get_mut(&campaign))
        else {
            return;
        };
        worker.running -= 1;
        let own_setbacks = worker.holds.entry(campaign.clone()).or_default();
        match outcome.and_then(|done| {
            job.accept(id, done).map_err(|()| Halt::Machine("a worker answered another task than it was given".into()))
        }) {
            Ok(()) => {
                worker.tasks_done += 1;
                (*setbacks, *own_setbacks) = Default::default();
                self.unsaved.insert(campaign);
            }
            Err(halt) => {
                job.release(id, true);
                own_setbacks.note(since, self.now, &halt);
                setbacks.note(since, self.now, &halt);
                // Some targets show that they cannot start only at their first call. Where just one
                // worker of several says so, that worker is the likelier fault.
                let all_agree = || {
                    self.workers.values().all(|worker| worker.holds.get(&campaign).is_some_and(|own| own.rounds > 0))
                };
                if matches!(halt, Halt::Unusable(_))
                    && (job.plan.is_none() || job.progress.ledger.groups().total() == 0 && all_agree())
                {
                    self.set_state(&campaign, State::Invalid, Some(halt.to_string()));
                } else if setbacks.rounds >= MAX_FAILED_ROUNDS && job.running() == 0 {
                    self.set_state(&campaign, State::Failed, Some(halt.to_string()));
                }
            }
        }
    }

    /// Moves a campaign to `wanted`, or says why not.
    pub(crate) fn handle_steer(&mut self, id: &str, wanted: State) -> Result<(), String> {
        match self.jobs.get(id).map(|job| job.progress.state) {
            Some(state) if state == wanted => Ok(()),
            Some(state) if state.can_go_on() => {
                self.set_state(id, wanted, None);
                Ok(())
            }
            Some(state) => Err(format!("campaign {id} has already ended: it is {}", state.name())),
            None => Err(format!("there is no campaign {id}")),
        }
    }

    /// Brings campaigns up to date and fills free cores. Returns what the workers are to be told.
    pub(crate) fn poll_commands(&mut self) -> VecDeque<(WorkerId, Command)> {
        self.review();
        let slots = self.workers.values().map(|worker| u64::from(worker.jobs)).sum();
        let mut idle: Vec<_> =
            self.workers.iter().filter(|(_, worker)| worker.running < worker.jobs).map(|(id, _)| *id).collect();
        // A task to each in turn, so that a short campaign is spread over machines.
        while !idle.is_empty() {
            idle.retain(|&worker| self.assign(worker, slots));
        }
        // Looking for a task may have shown that none is left.
        self.review();
        std::mem::take(&mut self.commands)
    }

    fn review(&mut self) {
        for id in self.active.keys().cloned().collect::<Vec<_>>() {
            if self.jobs[&id].is_done() {
                self.set_state(&id, State::Finished, None);
            } else if self.jobs[&id].has_useless_leases() {
                self.recall(&id, true);
            }
        }
    }

    /// Gives the worker one task, from the campaign that has the fewest running.
    fn assign(&mut self, id: WorkerId, slots: u64) -> bool {
        let lease = LeaseId(self.fresh_id());
        let Some(worker) = self.workers.get_mut(&id).filter(|worker| worker.running < worker.jobs) else {
            return false;
        };
        let mut candidates: Vec<_> = self
            .active
            .keys()
            .filter(|&campaign| worker.holds.get(campaign).is_none_or(|own| own.allow_a_try(self.now)))
            .collect();
        candidates.sort_by_key(|&campaign| (self.jobs[campaign].running(), self.jobs[campaign].progress.busy));
        for campaign in candidates {
            let Some(job) = self.jobs.get_mut(campaign) else { continue };
            let Some(task) = job.next_task(lease, slots) else { continue };
            worker.running += 1;
            worker.holds.entry(campaign.clone()).or_default();
            self.leases.insert(lease, Lease { worker: id, campaign: campaign.clone(), since: self.now });
            let order = Order {
                task,
                packages: job.plan.as_ref().map(|plan| plan.packages.clone()),
                resources: Default::default(),
                cache_from: None,
            };
            self.commands.push_back((id, Command::Assign { lease, campaign: campaign.clone(), order }));
            return true;
        }
        false
    }

    fn set_state(&mut self, id: &str, state: State, error: Option<String>) {
        if state == State::Running {
            self.active.insert(id.into(), Setbacks::default());
        } else {
            self.active.remove(id);
            self.recall(id, state == State::Paused);
        }
        if let Some(job) = self.jobs.get_mut(id) {
            (job.progress.state, job.progress.error) = (state, error);
        }
        self.unsaved.insert(id.into());
        self.epoch += 1;
    }

    fn recall(&mut self, campaign: &str, keep_files: bool) {
        self.release_where(|lease| lease.campaign == campaign);
        for (&id, worker) in self.workers.iter_mut().filter(|(_, worker)| worker.holds.contains_key(campaign)) {
            self.commands.push_back((id, Command::Recall { campaign: campaign.into(), keep_files }));
            if !keep_files {
                worker.holds.remove(campaign);
            }
        }
    }

    fn release_where(&mut self, is_void: impl Fn(&Lease) -> bool) {
        for (id, lease) in self.leases.extract_if(.., |_, lease| is_void(lease)) {
            self.jobs.entry(lease.campaign).and_modify(|job| job.release(id, false));
            self.workers.entry(lease.worker).and_modify(|worker| worker.running -= 1);
        }
    }

    fn fresh_id(&mut self) -> u64 {
        self.next_id += 1;
        self.next_id
    }

    pub(crate) fn epoch(&self) -> u64 {
        self.epoch
    }

    /// The campaigns that changed since this was last called.
    pub(crate) fn take_unsaved(&mut self) -> BTreeSet<String> {
        std::mem::take(&mut self.unsaved)
    }

    pub(crate) fn mark_unsaved(&mut self, id: String) {
        self.unsaved.insert(id);
    }

    pub(crate) fn job(&self, id: &str) -> Option<&Job> {
        self.jobs.get(id)
    }

    pub(crate) fn status(&self, id: &str) -> Option<Status> {
        let waiting = self.active.get(id).and_then(|setbacks| match &setbacks.last {
            _ if self.workers.is_empty() => Some("waiting for a worker: none is connected".to_owned()),
            Some((_, why)) => Some(format!("trying again after a failure: {why}")),
            None => None,
        });
        Some(self.jobs.get(id)?.status(id, waiting))
    }

    /// Oldest first.
    pub(crate) fn statuses(&self) -> Vec<Status> {
        let mut all: Vec<_> = self.jobs.keys().filter_map(|id| self.status(id)).collect();
        all.sort_by_key(|status| status.submitted_at);
        all
    }

    pub(crate) fn report(&self, id: &str) -> Option<Report> {
        Some(self.jobs.get(id)?.report(id))
    }

    pub(crate) fn workers(&self) -> Vec<WorkerStatus> {
        let status = |(id, worker): (&WorkerId, &Worker)| WorkerStatus {
            id: id.0,
            name: worker.name.clone(),
            jobs: worker.jobs,
            running: worker.running,
            tasks_done: worker.tasks_done,
        };
        self.workers.iter().map(status).collect()
    }
}
