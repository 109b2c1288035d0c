//! The worker's end of the stream: takes tasks, and sends back outcomes. Tasks go on while no coordinator leads.

mod line;
mod tasks;
mod vitals;

use std::sync::Arc;
use std::time::Duration;

use morphgrid_engine::message;
use morphgrid_proto::finder::{Finder, Miss};
use morphgrid_proto::holdings::Holdings;
use morphgrid_proto::link::{Link, Pings, explain};
use morphgrid_proto::worker::v1::{Hello, Leaving, WorkResponse, work_request, work_response};
use morphgrid_proto::{MAX_MESSAGE_BYTES, VERSION, WORKER_PROTOCOL};
use tokio::sync::{mpsc, watch};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Code, Status, Streaming};

pub use vitals::Vitals;

use crate::Workshop;
use line::{Client, Line};
use tasks::{Finished, Tasks};

/// How long a worker that leaves waits to know that the coordinator has heard so.
const FAREWELL: Duration = Duration::from_secs(2);
/// How often a worker without a leader says so.
const COMPLAINT_INTERVAL: Duration = Duration::from_secs(60);
const REJOIN_PAUSE: Duration = Duration::from_millis(100);

pub struct Agent {
    hello: Hello,
    holdings: Holdings,
    tasks: Tasks,
    line: Arc<Line>,
    wish: watch::Receiver<Wish>,
    vitals: Vitals,
}

/// What the worker's owner wants of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wish {
    Stay,
    /// Take no more tasks, and leave once the outcomes of the rest are stored.
    Drain,
    /// Hand the tasks back now.
    Quit,
}

/// Why a stream ended against our wish.
pub enum Parting {
    /// Connecting again may help.
    Lost(String),
    Refused(String),
}

impl From<Status> for Parting {
    fn from(status: Status) -> Self {
        match status.code() {
            Code::FailedPrecondition | Code::Unimplemented | Code::Unauthenticated | Code::PermissionDenied => {
                Self::Refused(explain(&status))
            }
            _ => Self::Lost(explain(&status)),
        }
    }
}

impl Agent {
    /// With the way to tell it to leave. Dropping that says [`Wish::Quit`].
    pub fn new(name: String, pool: &str, workshop: Workshop) -> (Self, watch::Sender<Wish>) {
        let (resources, vitals) = (message::encode(&workshop.resources()), Vitals::new(&workshop.resources(), pool));
        let (protocol, version, pool) = (WORKER_PROTOCOL, VERSION.into(), pool.into());
        let hello = Hello { protocol, version, name, pool, resources, ..Hello::default() };
        let (line, (wisher, wish)) = (Arc::<Line>::default(), watch::channel(Wish::Stay));
        let tasks = Tasks::new(workshop, line.clone(), vitals.clone());
        (Self { hello, holdings: Holdings::default(), tasks, line, wish, vitals }, wisher)
    }

    pub fn vitals(&self) -> Vitals {
        self.vitals.clone()
    }

    /// Works for one leader after another until it is wished away, and waits for each as long as it takes.
    /// An error says why it was refused. Call [`Agent::stop`] afterwards.
    pub async fn follow(&mut self, finder: &mut Finder) -> Result<(), String> {
        tokio::select! {
            biased;
            never = self.tasks.keep_a_spare() => match never {},
            followed = self.work_for_each_leader(finder) => followed,
        }
    }

    async fn work_for_each_leader(&mut self, finder: &mut Finder) -> Result<(), String> {
        // A refusal is final for a newcomer. After a failover, it may come from just the one coordinator that is up.
        let (mut patience, mut with_refusals) = (Duration::ZERO, Duration::ZERO);
        while !self.is_done() {
            let limit = |miss: &Miss| if matches!(miss, Miss::Refused(_)) { with_refusals } else { patience };
            let found = tokio::select! {
                found = finder.find(Pings::EAGER, limit) => found,
                _ = self.wish.changed() => continue,
            };
            patience = COMPLAINT_INTERVAL;
            match found {
                Err(Miss::Refused(why)) => return Err(why),
                Err(miss) => tracing::warn!("{miss}; trying again"),
                Ok(link) => match self.work(link).await {
                    Ok(()) => break,
                    Err(Parting::Refused(why)) => return Err(why),
                    Err(Parting::Lost(why)) => {
                        tracing::warn!("lost the coordinator: {why}");
                        with_refusals = COMPLAINT_INTERVAL;
                        tokio::time::sleep(REJOIN_PAUSE).await;
                    }
                },
            }
        }
        Ok(())
    }

    /// Works for the coordinator at `link` until it is wished away, or the stream ends.
    pub async fn work(&mut self, link: Link) -> Result<(), Parting> {
        let mut client = Client::new(link).max_decoding_message_size(MAX_MESSAGE_BYTES);
        let (outbox, outgoing) = mpsc::unbounded_channel();
        let leaving = self.wish() != Wish::Stay;
        if leaving {
            self.vitals.set_leaving();
        }
        let hello = Hello { campaigns: self.tasks.campaigns(), leaving, ..self.hello.clone() };
        self.holdings.greeting(hello).into_iter().for_each(|request| drop(outbox.send(request)));
        let mut incoming = client.work(UnboundedReceiverStream::new(outgoing)).await?.into_inner();
        tracing::info!("joined the coordinator");

        self.line.open(client, outbox);
        self.vitals.set_joined(true);
        let ended = self.converse(&mut incoming).await;
        self.vitals.set_joined(false);
        if ended.is_ok() {
            self.line.send(work_request::Message::Leaving(Leaving {}));
        }
        self.line.close();
        if ended.is_ok() {
            // It ends its side once it has read all of ours, and so holds nothing against our tasks.
            let _ = tokio::time::timeout(FAREWELL, async { while let Ok(Some(_)) = incoming.message().await {} }).await;
        }
        ended
    }

    async fn converse(&mut self, incoming: &mut Streaming<WorkResponse>) -> Result<(), Parting> {
        while !self.is_done() {
            tokio::select! {
                // The signal that ends us may have ended our tasks too, and it must be told of first.
                biased;
                _ = self.wish.changed() => {
                    self.vitals.set_leaving();
                    self.line.send(work_request::Message::Leaving(Leaving {}));
                }
                Finished { lease, json, .. } = self.tasks.next_finished() => {
                    self.holdings.finish(lease, json).into_iter().for_each(|outcome| self.line.send(outcome));
                }
                response = incoming.message() => {
                    self.obey(response?.ok_or_else(|| Parting::Lost("it closed the stream".into()))?).await;
                }
            }
        }
        Ok(())
    }

    async fn obey(&mut self, response: WorkResponse) {
        match response.message {
            Some(work_response::Message::Assignment(assignment)) if self.holdings.take(&assignment) => {
                self.tasks.start(assignment).await;
            }
            Some(work_response::Message::Recall(recall)) => {
                self.tasks.stop(&recall.campaign, &self.holdings.recall(&recall), recall.keep_files).await;
            }
            Some(work_response::Message::Receipt(receipt)) => self.holdings.settle(&receipt),
            Some(work_response::Message::Found(found)) => self.line.deliver(found),
            Some(work_response::Message::Turn(turn)) => self.line.start_turn(turn),
            Some(work_response::Message::Assignment(_)) | None => {}
        }
    }

    fn wish(&self) -> Wish {
        if self.wish.has_changed().is_ok() { *self.wish.borrow() } else { Wish::Quit }
    }

    fn is_done(&self) -> bool {
        self.wish() == Wish::Quit || self.wish() == Wish::Drain && self.holdings.is_empty()
    }

    /// Drops every task, and returns once no process of theirs is left.
    pub async fn stop(&mut self) {
        self.tasks.stop_all().await;
    }
}
