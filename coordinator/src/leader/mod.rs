//! One term of leadership: joins the scheduler to the clock, the store and the workers' streams.

mod campaigns;
mod commits;
mod corpora;
mod housekeeping;
mod notices;
mod results;
#[cfg(test)]
mod tests;
mod watching;
mod workers;

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use morphgrid_proto::gates::Gatekeeper;
use morphgrid_proto::worker::v1::WorkResponse;
use tokio::sync::{Notify, mpsc, watch};
use tokio::time::Instant;
use tonic::Status;

pub(crate) use results::aside;

use crate::cache::Cache;
use crate::scheduler::{Job, Scheduler, Settings, WorkerId};
use crate::store::{Blobs, Corpora, Fault, Files, Journal, Loaded, Register, identity, locked};
use crate::{Options, Telemetry};

/// The grain of budgets and back-offs.
const TICK: Duration = Duration::from_millis(50);
/// After a takeover, workers have this long to say what they hold before it is handed to others.
const GRACE: Duration = Duration::from_secs(1);
const MOST_NAME_BYTES: usize = 200;

pub(crate) type Outbox = mpsc::UnboundedSender<WorkResponse>;

/// Where a leader keeps things.
#[derive(Clone)]
pub(crate) struct Stores {
    pub register: Arc<dyn Register>,
    pub blobs: Blobs,
    pub files: Blobs,
}

/// Which of the store's campaigns are a leader's.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Scope {
    /// All, and with them the care of the store.
    Cluster,
    /// The one with this id, whether it exists yet or not.
    Run(String),
    /// All, only to show them.
    View,
}

pub(crate) struct Leader {
    scope: Scope,
    keep: Option<Duration>,
    journal: Journal,
    pub files: Files,
    corpora: Corpora,
    cache: Arc<Cache>,
    gates: Arc<Gatekeeper>,
    pub telemetry: Arc<Telemetry>,
    notices: notices::Notices,
    /// The campaigns that lately ended or were read, the latest first.
    at_hand: Mutex<VecDeque<(String, Arc<Job>)>>,
    started: Instant,
    desk: Mutex<Desk>,
    /// Follows the scheduler's epoch.
    changes: watch::Sender<u64>,
    commit_now: Notify,
    collect_now: Notify,
}

/// All that one event changes together.
struct Desk {
    scheduler: Scheduler,
    outboxes: BTreeMap<WorkerId, Outbox>,
    /// Those who wait for the next batch to be stored.
    waiting: Vec<commits::Waiter>,
    /// Until then, a batch holds only what someone may be waiting for.
    progress_is_due: Instant,
    is_retired: bool,
}

impl Leader {
    /// Takes up the campaigns as the store has them.
    pub(crate) async fn take_over(stores: Stores, scope: Scope, options: &Options) -> Result<Arc<Self>, Fault> {
        let Stores { register, blobs, files } = stores;
        if scope == Scope::Cluster {
            identity::bind(&*register, &blobs).await?;
        }
        let only = if let Scope::Run(id) = &scope { Some(id.as_str()) } else { None };
        let (journal, campaigns) = Journal::open(register, blobs.below("campaigns"), only).await?;
        let is_under_way =
            |(_, loaded): &(_, Loaded)| matches!(loaded, Loaded::Live(job) if !job.progress.state.has_ended());
        let mut scheduler = Scheduler::new(Settings {
            submitter_weights: options.submitter_weights.clone(),
            shard_time: options.shard_time,
            has_cache: options.cache_bytes > 0,
            pools: options.pools.clone(),
            opens_at: if scope == Scope::Cluster && campaigns.iter().any(is_under_way) {
                GRACE
            } else {
                Duration::ZERO
            },
        });
        let gates = Gatekeeper::new(scope == Scope::Cluster && !campaigns.is_empty());
        for (id, loaded) in campaigns {
            match loaded {
                Loaded::Live(job) => scheduler.add(&id, *job),
                Loaded::Ended(status) => scheduler.add_to_archive(*status),
            }
        }
        Ok(Arc::new(Self {
            scope,
            keep: options.keep,
            journal,
            files: Files::new(files),
            corpora: Corpora(blobs.below("corpora")),
            cache: Arc::new(Cache::new(blobs.below("cache"), options.cache_bytes)),
            gates,
            telemetry: options.telemetry.clone(),
            notices: notices::Notices::new(blobs.below("notices")),
            at_hand: Mutex::default(),
            started: Instant::now(),
            desk: Mutex::new(Desk {
                scheduler,
                outboxes: BTreeMap::new(),
                waiting: Vec::new(),
                progress_is_due: Instant::now(),
                is_retired: false,
            }),
            changes: watch::Sender::new(0),
            commit_now: Notify::new(),
            collect_now: Notify::new(),
        }))
    }

    /// Keeps time, stores progress and tidies up, until it finds that another leads.
    pub(crate) async fn lead(&self) {
        let ticking = async {
            loop {
                tokio::time::sleep(TICK).await;
                self.act(Scheduler::handle_tick);
            }
        };
        // In a fixed order, so that a simulation can be repeated.
        tokio::select! {
            biased;
            () = self.keep_committing() => {}
            () = ticking => {}
            () = self.keep_house() => {}
            () = self.keep_notifying() => {}
        }
    }

    /// Lets go of its workers and watchers, so that they look for its successor.
    pub(crate) fn retire(&self) {
        let desk = &mut *locked(&self.desk);
        desk.is_retired = true;
        desk.outboxes.clear();
        desk.waiting.clear();
        self.changes.send_modify(|_| ());
    }

    fn is_retired(&self) -> bool {
        locked(&self.desk).is_retired
    }

    /// Marks each change of a campaign's state, and the leader's retirement.
    fn changes(&self) -> watch::Receiver<u64> {
        self.changes.subscribe()
    }

    pub(crate) fn cache_bytes(&self) -> u64 {
        self.cache.bytes_in_memory()
    }

    pub(crate) fn look<T>(&self, read: impl FnOnce(&Scheduler) -> T) -> T {
        read(&locked(&self.desk).scheduler)
    }

    /// Gives the scheduler an event, and sends out what it decides.
    pub(crate) fn act<T>(&self, event: impl FnOnce(&mut Scheduler) -> T) -> T {
        self.at_desk(|desk| event(&mut desk.scheduler))
    }

    fn at_desk<T>(&self, event: impl FnOnce(&mut Desk) -> T) -> T {
        let desk = &mut *locked(&self.desk);
        desk.scheduler.handle_time(self.started.elapsed());
        let result = event(desk);
        for (worker, command) in desk.scheduler.poll_commands() {
            // If its stream has closed, the task that reads from it is about to report the loss.
            let _ = desk.outboxes.get(&worker).map(|outbox| outbox.send(workers::message_of(command).into()));
        }
        desk.scheduler.poll_events().for_each(|event| self.telemetry.observe(&event));
        if desk.scheduler.has_urgent_changes() || !desk.waiting.is_empty() {
            self.commit_now.notify_one();
        }
        self.changes.send_if_modified(|seen| std::mem::replace(seen, desk.scheduler.epoch()) != *seen);
        result
    }
}

impl From<Fault> for Status {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Deposed => Self::unavailable(fault.to_string()),
            Fault::Damaged(why) => Self::data_loss(why),
            Fault::Unavailable(why) | Fault::Refused(why) => {
                Self::unavailable(format!("its store does not work: {why}"))
            }
        }
    }
}
