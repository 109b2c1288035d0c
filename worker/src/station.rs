//! One campaign on one worker: starts its runner, and starts another when an expression kills it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use morphgrid_engine::files::Upload;
use morphgrid_engine::host::{Evaluation, Halt};
use morphgrid_engine::message;
use morphgrid_engine::task::{Done, Order, Task};
use morphgrid_proto::gates::Gatekeeper;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use crate::cache::SharedCache;
use crate::containment::variables;
use crate::gate::{Gate, Turns};
use crate::keeper;
use crate::machine::{CorePool, GpuLease, GpuPool};
use crate::runner::Culprit;
use crate::runner::messages::{Bytes, FromRunner, Request, Setup, ToRunner, line};
use crate::workshop::{Spare, Workshop};

pub struct Station {
    setup: Mutex<Setup>,
    cache: Option<Arc<dyn SharedCache>>,
    gate: Arc<dyn Gate>,
    cores: CorePool,
    gpus: Arc<GpuPool>,
    /// Dropping it closes the runner's standard input, at which the runner exits.
    runner: Mutex<Option<mpsc::UnboundedSender<(Request, Waiter)>>>,
    /// Each ends when its keeper has, and so every process below that.
    supervisors: tokio::sync::Mutex<JoinSet<()>>,
    /// Already started, for the first runner.
    spare: Mutex<Option<Child>>,
    next_request: AtomicU64,
    _folders: [TempDir; 2],
}

struct Waiter {
    replies: mpsc::UnboundedSender<Reply>,
    /// A task that its caller has given up keeps its devices for as long as it runs.
    _devices: Arc<GpuLease>,
}

enum Reply {
    /// The runner goes on once `_waits` is dropped.
    WantsCores {
        count: u32,
        _waits: Reservation,
    },
    NeedsNoCores,
    Ended(End),
}

enum End {
    Finished(Box<Result<Done, Halt>>),
    Died { culprit: Option<Culprit>, last_words: String },
}

/// Answers the runner when dropped, so that a task which its caller has given up is not left waiting.
struct Reservation {
    trip: u64,
    runner: mpsc::UnboundedSender<ToRunner>,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let _ = self.runner.send(ToRunner::Reserved { trip: self.trip });
    }
}

impl Station {
    /// The upload's blobs must be in the workshop.
    pub fn new(workshop: &Workshop, upload: Upload, cache: Option<Arc<dyn SharedCache>>) -> Result<Self, Halt> {
        upload.validate().map_err(Halt::Unusable)?;
        let (spare, scratch) = match workshop.take_spare() {
            Some(Spare { keeper, scratch }) => (Some(keeper), scratch),
            None => (None, workshop.new_scratch_folder()?),
        };
        let sealed = workshop.new_scratch_folder()?;
        let setup = Setup {
            upload,
            blobs: workshop.blobs.folder().into(),
            environments: workshop.environments.clone(),
            scratch: scratch.path().into(),
            sealed: sealed.path().into(),
            capacity: workshop.resources(),
            containment: workshop.containment.clone(),
            python: crate::python::chosen()?,
            pip_variables: variables::for_pip(),
            secrets: variables::secrets(),
            banned: Vec::new(),
        };
        Ok(Self {
            setup: Mutex::new(setup),
            cache,
            gate: Arc::new(Gatekeeper::new(false)),
            cores: workshop.cores.clone(),
            gpus: workshop.gpus.clone(),
            runner: Mutex::new(None),
            supervisors: tokio::sync::Mutex::default(),
            spare: Mutex::new(spare),
            next_request: AtomicU64::new(0),
            _folders: [scratch, sealed],
        })
    }

    /// With the cluster's gate to web services, in place of one of its own.
    pub(crate) fn behind(self, gate: Arc<dyn Gate>) -> Self {
        Self { gate, ..self }
    }

    pub async fn run(&self, mut order: Order) -> Result<Done, Halt> {
        order.cache_from = order.cache_from.filter(|_| self.cache.is_some());
        let devices = Arc::new(self.gpus.lease(order.resources.gpus).await?);
        loop {
            let id = self.next_request.fetch_add(1, Ordering::Relaxed);
            let request = Request { id, order: order.clone(), devices: devices.names() };
            match self.try_once(request, devices.clone()).await? {
                End::Finished(outcome) => return *outcome,
                End::Died { culprit: None, last_words } => {
                    return Err(Halt::Machine(format!("the runner stopped unexpectedly: {last_words}")));
                }
                End::Died { culprit: Some(culprit), .. } => {
                    self.ban(culprit.evaluation);
                    // Stopping just past the culprit keeps a shard full of them from starting over for each.
                    if let Task::Shard(shard) = &mut order.task
                        && culprit.request == id
                        && shard.area.is_original()
                        && shard.area.sources.contains(&culprit.evaluation.index)
                    {
                        shard.area.sources.end = culprit.evaluation.index + 1;
                    }
                }
            }
        }
    }

    /// Cores are taken after devices, since a task that grows keeps its devices while it waits.
    async fn try_once(&self, request: Request, devices: Arc<GpuLease>) -> Result<End, Halt> {
        let mut cores = self.cores.lease(request.order.resources.cpus).await;
        let (replies, mut heard) = mpsc::unbounded_channel();
        self.send(request, Waiter { replies, _devices: devices }).await?;
        loop {
            match heard.recv().await.ok_or_else(|| Halt::Machine("the runner was stopped".into()))? {
                Reply::WantsCores { count, _waits } => cores.grow_to(count).await,
                Reply::NeedsNoCores => cores.give_back(),
                Reply::Ended(end) => return Ok(end),
            }
        }
    }

    /// Ends the runner and all of its targets. A later task starts another.
    pub async fn stop(&self) {
        self.runner.lock().expect("nothing panics under this lock").take();
        let mut supervisors = self.supervisors.lock().await;
        while supervisors.join_next().await.is_some() {}
    }

    fn ban(&self, evaluation: Evaluation) {
        let banned = &mut self.setup.lock().expect("nothing panics under this lock").banned;
        if !banned.contains(&evaluation) {
            banned.push(evaluation);
        }
    }

    async fn send(&self, request: Request, waiter: Waiter) -> Result<(), Halt> {
        let mut supervisors = self.supervisors.lock().await;
        let mut current = self.runner.lock().expect("nothing panics under this lock");
        let runner = match current.take().filter(|runner| !runner.is_closed()) {
            Some(alive) => alive,
            None => {
                let setup = self.setup.lock().expect("nothing panics under this lock");
                let spare = self.spare.lock().expect("nothing panics under this lock").take();
                let keeper = spare.map_or_else(|| keeper::start(&setup.containment, &setup.scratch), Ok)?;
                let (requests, queue) = mpsc::unbounded_channel();
                while supervisors.try_join_next().is_some() {}
                supervisors.spawn(supervise(keeper, line(&*setup), queue, self.cache.clone(), self.gate.clone()));
                requests
            }
        };
        // If it has only just died, the dropped reply says so.
        let _ = current.insert(runner).send((request, waiter));
        Ok(())
    }
}

async fn supervise(
    mut keeper: Child,
    setup: Vec<u8>,
    mut queue: mpsc::UnboundedReceiver<(Request, Waiter)>,
    cache: Option<Arc<dyn SharedCache>>,
    gate: Arc<dyn Gate>,
) {
    let (Some(stdin), Some(stdout), Some(mut stderr)) =
        (keeper.stdin.take(), keeper.stdout.take(), keeper.stderr.take())
    else {
        return;
    };
    let waiting = Mutex::new(HashMap::<u64, Waiter>::new());
    let (answers, mut to_pass_on) = mpsc::unbounded_channel();
    let waiters = || waiting.lock().expect("nothing panics under this lock");
    let tell = |request: u64, reply| drop(waiters().get(&request).map(|waiter| waiter.replies.send(reply)));

    let write = async |mut stdin: ChildStdin| {
        let mut next = setup;
        while stdin.write_all(&next).await.is_ok() {
            next = line(&tokio::select! {
                Some(answer) = to_pass_on.recv() => answer,
                queued = queue.recv() => {
                    let Some((request, waiter)) = queued else { break };
                    waiters().insert(request.id, waiter);
                    ToRunner::Run(Box::new(request))
                }
            });
        }
        drop(stdin);
        std::future::pending().await
    };
    let mut complaints = Vec::new();
    let responses = async {
        let mut lines = BufReader::new(stdout).split(b'\n');
        let (mut trips, mut turns) = (JoinSet::new(), Turns::new(gate, answers.clone()));
        while let Ok(Some(line)) = lines.next_segment().await {
            match (message::decode(&line), &cache) {
                (Ok(FromRunner::Finished { id, outcome }), _) => {
                    if let Some(waiter) = waiters().remove(&id) {
                        let _ = waiter.replies.send(Reply::Ended(End::Finished(outcome)));
                    }
                }
                (Ok(FromRunner::Reserve { trip, request, cores }), _) => {
                    let _waits = Reservation { trip, runner: answers.clone() };
                    tell(request, Reply::WantsCores { count: cores, _waits });
                }
                (Ok(FromRunner::GiveBack { request }), _) => tell(request, Reply::NeedsNoCores),
                (Ok(FromRunner::AskTurn { trip, origin, rate }), _) => turns.ask(trip, origin, rate),
                (Ok(FromRunner::EndTurn { trip, pause }), _) => turns.end(trip, pause),
                (Ok(FromRunner::LookUp { trip, shelf, keys }), Some(cache)) => {
                    let (answer, found) = (cache.look_up(shelf, keys), answers.clone());
                    while trips.try_join_next().is_some() {}
                    trips.spawn(async move {
                        let values = answer.await.unwrap_or_default().into_iter().map(Bytes).collect();
                        let _ = found.send(ToRunner::Found { trip, values });
                    });
                }
                (Ok(FromRunner::Keep { shelf, entries }), Some(cache)) => {
                    cache.keep(shelf, entries.into_iter().map(|(key, Bytes(value))| (key, value)).collect());
                }
                // A line that does not decode was cut short by the runner's death.
                _ => {}
            }
        }
    };
    tokio::select! {
        () = write(stdin) => {}
        _ = async { tokio::join!(responses, stderr.read_to_end(&mut complaints), keeper.wait()) } => {}
    }

    queue.close();
    let last_words = String::from_utf8_lossy(&complaints).trim().to_owned();
    let unsent = std::iter::from_fn(|| queue.try_recv().ok()).map(|(_, waiter)| waiter);
    for waiter in waiters().drain().map(|(_, waiter)| waiter).chain(unsent) {
        let died = End::Died { culprit: Culprit::find(&last_words), last_words: last_words.clone() };
        let _ = waiter.replies.send(Reply::Ended(died));
    }
}
