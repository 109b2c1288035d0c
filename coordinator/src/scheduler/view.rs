//! Campaigns and workers as users see them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use morphgrid_engine::tally::Counts;
use morphgrid_proto::v1::{self as api, Groups, Status};
use morphgrid_report::State;

use super::worker::Worker;
use super::{Active, Head, Job, Progress, Scheduler, WorkerId};

impl Scheduler {
    pub(crate) fn status(&self, id: &str) -> Option<Status> {
        let Some(job) = self.jobs.get(id) else { return self.archive.get(id).cloned() };
        let trouble = self.store_trouble().filter(|_| !job.shown_state().has_ended());
        let paused = trouble.map(|why| format!("paused until the store works again: {why}"));
        Some(job.status(id, job.shown_state(), paused.or_else(|| self.hindrance(job, self.active.get(id)?))))
    }

    /// What keeps a running campaign from its full speed.
    fn hindrance(&self, job: &Job, active: &Active) -> Option<String> {
        let need = &job.head.resources;
        if active.slots == 0 {
            let lacks = self.workers.values().map(|worker| (worker.offers.shortfalls(need), &worker.name));
            return Some(match lacks.min_by_key(|(lacks, _)| lacks.len()) {
                None => "waiting for a worker: none is connected".into(),
                Some((lacks, name)) => format!(
                    "waiting for a worker that can take it: it needs {}, which {name} lacks, and no other comes closer",
                    lacks.join(" and ")
                ),
            });
        }
        if let Some((_, why)) = &active.setbacks.last {
            return Some(format!("trying again after a failure: {why}"));
        }
        if job.has_suspects() {
            return Some("some of its work has ended two workers, and is being narrowed down".into());
        }
        let is_ahead = |id: &String| self.jobs[id].head.priority > job.head.priority && self.jobs[id].running() > 0;
        let ahead = (job.running() == 0).then(|| self.active.keys().find(|id| is_ahead(id))).flatten();
        ahead.map(|id| format!("waiting behind campaign {id}, which has a higher priority"))
    }

    /// Oldest first.
    pub(crate) fn statuses(&self) -> Vec<Status> {
        let mut all: Vec<_> = self.jobs.keys().chain(self.archive.keys()).filter_map(|id| self.status(id)).collect();
        all.sort_by_key(|status| status.submitted_at);
        all
    }

    /// The name and id of each, those that have not ended first, and then the newest.
    fn by_recency(&self) -> impl Iterator<Item = (&str, &str)> {
        let live = self
            .jobs
            .iter()
            .map(|(id, job)| (job.shown_state().has_ended(), job.head.submitted_at, &job.head.name, id));
        let ended = self.archive.iter().map(|(id, status)| (true, status.submitted_at, &status.name, id));
        let mut all: Vec<_> = live.chain(ended).collect();
        all.sort_by_key(|&(has_ended, submitted_at, ..)| (has_ended, Reverse(submitted_at)));
        all.into_iter().map(|(.., name, id)| (name.as_str(), id.as_str()))
    }

    pub(crate) fn latest(&self, most: usize) -> Vec<Status> {
        self.by_recency().take(most).filter_map(|(_, id)| self.status(id)).collect()
    }

    pub(crate) fn latest_of_each_name(&self, most: usize) -> Vec<Status> {
        let mut names = BTreeSet::new();
        self.by_recency()
            .filter(|(name, _)| names.insert(*name))
            .take(most)
            .filter_map(|(_, id)| self.status(id))
            .collect()
    }

    /// A state that none is in counts 0.
    pub(crate) fn campaigns_by_state(&self) -> BTreeMap<String, u64> {
        use State::{Cancelled, Failed, Finished, Invalid, Paused, Running};
        let mut counts =
            BTreeMap::from([Running, Paused, Finished, Cancelled, Invalid, Failed].map(|it| (it.name(), 0)));
        let live = self.jobs.values().map(|job| job.shown_state().name());
        live.chain(self.archive.values().map(|it| it.state.as_str()))
            .for_each(|it| *counts.entry(it).or_default() += 1);
        counts.into_iter().map(|(state, count)| (state.into(), count)).collect()
    }

    /// The campaigns that have not ended, and all of them.
    pub(crate) fn campaign_counts(&self) -> (usize, usize) {
        let queued = self.jobs.values().filter(|job| !job.progress.state.has_ended()).count();
        (queued, self.jobs.len() + self.archive.len())
    }

    /// Of the campaigns that can go on.
    pub(crate) fn heads(&self) -> BTreeMap<String, Arc<Head>> {
        self.jobs.iter().map(|(id, job)| (id.clone(), job.head.clone())).collect()
    }

    pub(crate) fn workers(&self) -> Vec<api::Worker> {
        let status = |(id, worker): (&WorkerId, &Worker)| api::Worker {
            id: id.0,
            name: worker.name.clone(),
            jobs: worker.offers.cpus,
            running: worker.leases.len() as u32,
            tasks_done: worker.tasks_done,
            memory: worker.offers.memory,
            gpus: worker.offers.gpus,
            labels: worker.offers.labels.clone(),
            draining: worker.is_leaving,
            pool: worker.pool.to_string(),
        };
        self.workers.iter().map(status).collect()
    }
}

pub(super) fn groups(Counts { held, violated, failed, skipped }: Counts) -> Groups {
    Groups { held, violated, failed, skipped }
}

impl Job {
    /// An end that the store lacks could yet be undone by a failover.
    pub(super) fn shown_state(&self) -> State {
        match self.progress.state {
            State::Running | State::Paused => self.progress.state,
            ended if ended == self.stored_state => ended,
            _ => State::Running,
        }
    }

    /// `waiting` says why nothing is running, if anything should be.
    pub(super) fn status(&self, id: &str, state: State, waiting: Option<String>) -> Status {
        let Progress { error, busy, ledger, set_aside, history, .. } = &self.progress;
        // Counting these anew would cost every watcher a pass over all mutants and lines.
        let (killed, lines, branches) =
            history.moments.last().map(|it| (it.killed, it.lines, it.branches)).unwrap_or_default();
        let (phase, progress) = self.phase(state);
        let reported_mutants = ledger.reported().map(|it| it.mutants.len() as u64).sum();
        Status {
            id: id.into(),
            name: self.head.name.clone(),
            state: state.name().into(),
            phase: phase.into(),
            progress,
            message: error.clone().filter(|_| state.has_ended()).or(waiting).unwrap_or_default(),
            groups: Some(groups(ledger.groups())),
            groups_total: self.plan.as_ref().map_or(0, |plan| ledger.count * plan.relation_slots()),
            findings: ledger.finding_count() as u64,
            mutants_total: self.plan.as_ref().map_or(0, |plan| plan.mutants().len() as u64).max(reported_mutants),
            mutants_killed: killed,
            submitted_at: self.head.submitted_at,
            seconds: busy.as_millis() as f64 / 1000.0,
            ended: state.has_ended(),
            submitter: self.head.submitter.clone(),
            priority: self.head.priority,
            weight: self.head.weight,
            running: self.running() as u64,
            set_aside: set_aside.len() as u64,
            cursor: self.stored_cursor,
            lines_covered: lines.covered,
            lines_total: lines.total,
            branches_covered: branches.covered,
            branches_total: branches.total,
        }
    }

    pub(super) fn phase(&self, state: State) -> (&'static str, f64) {
        let Progress { busy, ledger, shrunk, .. } = &self.progress;
        let Some(plan) = &self.plan else { return ("preparing", 0.0) };
        if state == State::Finished {
            return ("", 1.0);
        }
        if ledger.is_complete() && plan.external.is_none() {
            return ("shrinking", shrunk.len() as f64 / ledger.finding_count().max(1) as f64);
        }
        if let Some(progress) = self.progress.search.progress() {
            return ("searching", progress);
        }
        let groups = ledger.count * plan.relation_slots();
        if plan.mutants().is_empty() || ledger.groups().total() + (self.progress.set_aside.len() as u64) < groups {
            let of_time = plan.budget.time.map_or(0.0, |time| busy.div_duration_f64(time));
            return ("groups", (ledger.groups().total() as f64 / groups as f64).max(of_time).min(1.0));
        }
        let undone: u128 = ledger.undone().map(|area| area.volume()).sum();
        ("mutants", 1.0 - undone as f64 / (groups as f64 * plan.mutants().len().max(1) as f64))
    }
}
