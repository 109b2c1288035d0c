//! Joins the scheduler to the clock, the store and the workers' streams.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Context;
use morphgrid_engine::files::Upload;
use morphgrid_engine::task;
use morphgrid_proto::v1::coordinator_service_server::CoordinatorServiceServer;
use morphgrid_proto::worker::v1::dispatch_service_server::DispatchServiceServer;
use morphgrid_proto::worker::v1::{Assignment, Recall, WorkResponse, work_response};
use morphgrid_proto::{KEEP_ALIVE_INTERVAL, KEEP_ALIVE_TIMEOUT, MAX_MESSAGE_BYTES};
use morphgrid_report::State;
use tokio::sync::{mpsc, watch};
use tonic::transport::server::{Router, Server};

use crate::scheduler::{Command, Head, Job, Progress, Scheduler, WorkerId};
use crate::store::Store;

/// The grain of budgets and back-offs.
const TICK: Duration = Duration::from_millis(50);
/// The most work that a crash of the coordinator makes it do again.
const SAVE_INTERVAL: Duration = Duration::from_secs(1);

pub(crate) type Outbox = mpsc::UnboundedSender<Result<WorkResponse, tonic::Status>>;

/// A handle that is cheap to clone.
#[derive(Clone)]
pub struct Coordinator(Arc<Hub>);

struct Hub {
    store: Store,
    /// The id for the one campaign that an embedded coordinator will be given.
    reserved_id: Mutex<Option<String>>,
    started: Instant,
    scheduler: Mutex<Scheduler>,
    outboxes: Mutex<BTreeMap<WorkerId, Outbox>>,
    /// Follows the scheduler's epoch.
    state_changes: watch::Sender<u64>,
    /// Held while saving, so that snapshots land in order. Lists the campaigns whose plans are saved.
    saved_plans: tokio::sync::Mutex<BTreeSet<String>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics under this lock")
}

impl Coordinator {
    /// It starts with no campaign. The caller must hold the claim on each that it comes to run.
    pub fn new(store: Store) -> Self {
        Self(Arc::new(Hub {
            store,
            reserved_id: Mutex::default(),
            started: Instant::now(),
            scheduler: Mutex::default(),
            outboxes: Mutex::default(),
            state_changes: watch::Sender::new(0),
            saved_plans: tokio::sync::Mutex::default(),
        }))
    }

    /// Takes up a stored campaign as it was left.
    pub fn load(&self, id: &str) -> anyhow::Result<()> {
        let job = self.store().load(id).with_context(|| format!("cannot open campaign {id}"))?;
        self.act(|scheduler| scheduler.add(id.into(), job));
        Ok(())
    }

    pub fn reserve_id(&self, id: String) {
        *locked(&self.0.reserved_id) = Some(id);
    }

    /// Stops a campaign whose own process is ending, or has ended.
    pub fn interrupt(&self, id: &str) {
        // One that has just ended by itself stays as it is.
        self.act(|scheduler| {
            if scheduler.status(id).is_some_and(|status| !status.ended) {
                let _ = scheduler.handle_steer(id, State::Interrupted);
            }
        });
    }

    /// Both gRPC services, ready to be served on any connections.
    ///
    /// Pings find a peer that has silently gone. Within one process they would only mistake a
    /// suspension, as by Ctrl-Z, for that.
    pub fn grpc(&self, with_pings: bool) -> Router {
        Server::builder()
            .http2_keepalive_interval(with_pings.then_some(KEEP_ALIVE_INTERVAL))
            .http2_keepalive_timeout(Some(KEEP_ALIVE_TIMEOUT))
            .add_service(CoordinatorServiceServer::new(self.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES))
            .add_service(DispatchServiceServer::new(self.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES))
    }

    /// Keeps time and saves progress, for as long as it is polled.
    pub async fn keep_running(&self) -> std::convert::Infallible {
        let ticking = async {
            loop {
                tokio::time::sleep(TICK).await;
                self.act(|_| ());
            }
        };
        let saving = async {
            let (mut state_changes, mut was_failing) = (self.state_changes(), false);
            loop {
                let _ = tokio::time::timeout(SAVE_INTERVAL, state_changes.changed()).await;
                let failure = self.save().await.err();
                if let Some(error) = failure.as_ref().filter(|_| !was_failing) {
                    tracing::error!("cannot save progress, and will keep trying: {error}");
                }
                was_failing = failure.is_some();
            }
        };
        tokio::select! {
            never = ticking => never,
            never = saving => never,
        }
    }

    /// Returns once all that has happened so far is on disk.
    pub async fn save(&self) -> io::Result<()> {
        // In a task of its own, so that a caller who gives up cannot let a later save overtake this one.
        let this = self.clone();
        tokio::spawn(async move { this.save_now().await }).await?
    }

    async fn save_now(&self) -> io::Result<()> {
        let mut saved_plans = self.0.saved_plans.lock().await;
        let mut outcome = Ok(());
        for id in self.act(Scheduler::take_unsaved) {
            let Some((plan, progress)) =
                self.look(|scheduler| scheduler.job(&id).map(|job| (job.plan.clone(), job.progress.clone())))
            else {
                continue;
            };
            let new_plan = plan.filter(|_| !saved_plans.contains(&id));
            let (store, key, has_plan) = (self.store().clone(), id.clone(), new_plan.is_some());
            match tokio::task::spawn_blocking(move || store.save(&key, new_plan.as_deref(), &progress)).await? {
                Ok(()) => saved_plans.extend(has_plan.then_some(id)),
                Err(error) => {
                    self.act(|scheduler| scheduler.mark_unsaved(id));
                    outcome = Err(error);
                }
            }
        }
        outcome
    }

    pub(crate) async fn submit(&self, name: String, upload: Upload) -> io::Result<String> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let unique = || {
            blake3::hash(&task::encode(&(now, self.0.started.elapsed(), std::process::id()))).to_hex()[..12].to_owned()
        };
        let id = locked(&self.0.reserved_id).take().unwrap_or_else(unique);
        let (store, key, head) = (self.store().clone(), id.clone(), Head { name, submitted_at: now.as_secs(), upload });
        let head = tokio::task::spawn_blocking(move || store.create(&key, &head).map(|()| head)).await??;
        self.act(|scheduler| scheduler.add(id.clone(), Job::new(head, None, Progress::default())));
        Ok(id)
    }

    pub(crate) fn store(&self) -> &Store {
        &self.0.store
    }

    pub(crate) fn state_changes(&self) -> watch::Receiver<u64> {
        self.0.state_changes.subscribe()
    }

    pub(crate) fn join(&self, name: String, jobs: u32, outbox: Outbox) -> WorkerId {
        self.act(|scheduler| {
            let id = scheduler.handle_join(name, jobs);
            locked(&self.0.outboxes).insert(id, outbox);
            id
        })
    }

    pub(crate) fn part_with(&self, worker: WorkerId) {
        self.act(|scheduler| scheduler.handle_loss(worker));
        locked(&self.0.outboxes).remove(&worker);
    }

    pub(crate) fn look<T>(&self, read: impl FnOnce(&Scheduler) -> T) -> T {
        read(&locked(&self.0.scheduler))
    }

    /// Gives the scheduler an event, and sends out what it decides.
    pub(crate) fn act<T>(&self, event: impl FnOnce(&mut Scheduler) -> T) -> T {
        let mut scheduler = locked(&self.0.scheduler);
        scheduler.handle_time(self.0.started.elapsed());
        let result = event(&mut scheduler);
        for (worker, command) in scheduler.poll_commands() {
            let message = match command {
                Command::Assign { lease, campaign, order } => work_response::Message::Assignment(Assignment {
                    lease: lease.0,
                    campaign,
                    json: task::encode(&order),
                }),
                Command::Recall { campaign, keep_files } => {
                    work_response::Message::Recall(Recall { campaign, keep_files })
                }
            };
            // If its stream has closed, the task that reads from it is about to report the loss.
            let _ = locked(&self.0.outboxes)
                .get(&worker)
                .map(|outbox| outbox.send(Ok(WorkResponse { message: Some(message) })));
        }
        self.0.state_changes.send_if_modified(|seen| std::mem::replace(seen, scheduler.epoch()) != *seen);
        result
    }
}
