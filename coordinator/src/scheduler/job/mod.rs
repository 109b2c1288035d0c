//! One campaign on its way: prepare, search, the original, mutants, shrink.

mod offers;
mod returns;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use morphgrid_engine::area::Area;
use morphgrid_engine::message;
use morphgrid_engine::study::Opaque;
use morphgrid_engine::task::{Plan, Shard, Shrink};
use morphgrid_report::State;
use serde::{Deserialize, Serialize};

pub(super) use offers::Offer;

use super::Lease;
use super::backlog::{Backlog, Strikes};
use super::progress::{Change, Head, Progress};
use super::search::Step;
use super::sizing::Sizing;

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
    let hash = blake3::hash(&message::encode(&plan));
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
        self.unstored.extend(message::encode(&change));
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

    /// Its kind, as [`task::Task::kind`] names it, and a shard's area.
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
