//! One campaign on one worker: starts its runner, and starts another when an expression kills it.

use std::collections::HashMap;
use std::process::Stdio;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use morphgrid_engine::files::Upload;
use morphgrid_engine::host::{Evaluation, Halt};
use morphgrid_engine::task::{self, Done, Order, Task};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use crate::runner::{Culprit, Request, Response, Setup};
use crate::workshop::Workshop;

pub struct Station {
    setup: Mutex<Setup>,
    /// Dropping it closes the runner's standard input, at which the runner exits.
    runner: Mutex<Option<Requests>>,
    /// Each ends when its keeper has, and so every process below that.
    supervisors: tokio::sync::Mutex<JoinSet<()>>,
    next_request: AtomicU64,
    _scratch: TempDir,
}

type Requests = mpsc::UnboundedSender<(Request, oneshot::Sender<Reply>)>;

enum Reply {
    Finished(Result<Done, Halt>),
    Died { culprit: Option<Culprit>, last_words: String },
}

impl Station {
    /// The upload's blobs must be in the workshop.
    pub fn new(
        workshop: &Workshop,
        upload: Upload,
        _cache: Option<std::sync::Arc<dyn crate::cache::SharedCache>>,
    ) -> Result<Self, Halt> {
        upload.validate().map_err(Halt::Unusable)?;
        let scratch = workshop.new_scratch_folder()?;
        let setup = Setup {
            upload,
            blobs: workshop.blobs.folder().into(),
            environments: workshop.environments.clone(),
            scratch: scratch.path().into(),
            jobs: workshop.jobs,
            banned: Vec::new(),
        };
        Ok(Self {
            setup: Mutex::new(setup),
            runner: Mutex::new(None),
            supervisors: tokio::sync::Mutex::default(),
            next_request: AtomicU64::new(0),
            _scratch: scratch,
        })
    }

    pub async fn run(&self, mut order: Order) -> Result<Done, Halt> {
        loop {
            let id = self.next_request.fetch_add(1, Ordering::Relaxed);
            let (sender, reply) = oneshot::channel();
            self.send(Request { id, order: order.clone() }, sender).await?;
            match reply.await.map_err(|_| Halt::Machine("the runner was stopped".into()))? {
                Reply::Finished(outcome) => return outcome,
                Reply::Died { culprit: None, last_words } => {
                    return Err(Halt::Machine(format!("the runner stopped unexpectedly: {last_words}")));
                }
                Reply::Died { culprit: Some(culprit), .. } => {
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

    async fn send(&self, request: Request, reply: oneshot::Sender<Reply>) -> Result<(), Halt> {
        let mut supervisors = self.supervisors.lock().await;
        let mut current = self.runner.lock().expect("nothing panics under this lock");
        let runner = match current.take().filter(|runner| !runner.is_closed()) {
            Some(alive) => alive,
            None => {
                let mut command = tokio::process::Command::from(crate::own_binary(crate::KEEPER));
                let keeper = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
                let (requests, queue) = mpsc::unbounded_channel();
                while supervisors.try_join_next().is_some() {}
                supervisors.spawn(supervise(
                    keeper,
                    line(&*self.setup.lock().expect("nothing panics under this lock")),
                    queue,
                ));
                requests
            }
        };
        // If it has only just died, the dropped reply says so.
        let _ = current.insert(runner).send((request, reply));
        Ok(())
    }
}

fn line(message: &impl serde::Serialize) -> Vec<u8> {
    let mut line = task::encode(message);
    line.push(b'\n');
    line
}

async fn supervise(
    mut keeper: Child,
    setup: Vec<u8>,
    mut queue: mpsc::UnboundedReceiver<(Request, oneshot::Sender<Reply>)>,
) {
    let (Some(stdin), Some(stdout), Some(mut stderr)) =
        (keeper.stdin.take(), keeper.stdout.take(), keeper.stderr.take())
    else {
        return;
    };
    let waiting = Mutex::new(HashMap::new());
    let waiters = || waiting.lock().expect("nothing panics under this lock");

    let write = async |mut stdin: ChildStdin| {
        let mut next = setup;
        while stdin.write_all(&next).await.is_ok() {
            let Some((request, reply)) = queue.recv().await else { break };
            waiters().insert(request.id, reply);
            next = line(&request);
        }
        drop(stdin);
        std::future::pending().await
    };
    let mut complaints = Vec::new();
    let responses = async {
        let mut lines = BufReader::new(stdout).split(b'\n');
        while let Ok(Some(line)) = lines.next_segment().await {
            // A line that does not decode was cut short by the runner's death.
            if let Ok(Response { id, outcome }) = task::decode(&line)
                && let Some(waiter) = waiters().remove(&id)
            {
                let _: Result<(), Reply> = oneshot::Sender::send(waiter, Reply::Finished(outcome));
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
        let _ = waiter.send(Reply::Died { culprit: Culprit::find(&last_words), last_words: last_words.clone() });
    }
}
