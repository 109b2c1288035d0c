//! What the scheduler tells of its work, for metrics and traces.

use std::sync::Arc;
use std::time::Duration;

use morphgrid_engine::area::Area;
use morphgrid_engine::tally::{Counts, Executions};

use super::{Head, Lease, Scheduler};

pub(crate) enum Event {
    TaskEnded(Box<TaskEnd>),
    /// A slow shard was given to another worker as well.
    SecondCopy,
}

pub(crate) struct TaskEnd {
    pub campaign: String,
    pub head: Arc<Head>,
    pub kind: &'static str,
    pub area: Option<Area>,
    pub worker: String,
    pub pool: Arc<str>,
    /// From being handed out.
    pub took: Duration,
    pub ending: Ending,
}

pub(crate) enum Ending {
    Done(Counted),
    Failed(String),
    WorkerLost,
    /// It was recalled, or its worker left in good order.
    HandedBack,
}

/// What an outcome added to its campaign, which for a repeat is nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Counted {
    pub groups: Counts,
    pub executions: Executions,
}

impl Scheduler {
    /// For a lease that is about to end. Its `ending` is yet to be filled in.
    pub(super) fn task_end(&self, lease: Lease) -> Option<Box<TaskEnd>> {
        let worker = self.workers.get(&lease.worker)?;
        let campaign = worker.leases.get(&lease.number)?;
        let job = self.jobs.get(campaign)?;
        let (kind, area) = job.task_of(lease)?;
        Some(Box::new(TaskEnd {
            campaign: campaign.clone(),
            head: job.head.clone(),
            kind,
            area,
            worker: worker.name.clone(),
            pool: worker.pool.clone(),
            took: self.now.saturating_sub(job.began(lease)?),
            ending: Ending::HandedBack,
        }))
    }

    pub(super) fn tell(&mut self, task: Option<Box<TaskEnd>>, ending: Ending) {
        self.events.extend(task.map(|mut task| {
            task.ending = ending;
            Event::TaskEnded(task)
        }));
    }

    pub(crate) fn poll_events(&mut self) -> impl Iterator<Item = Event> {
        self.events.drain(..)
    }
}
