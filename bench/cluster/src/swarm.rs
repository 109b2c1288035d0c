//! Workers that speak the real protocol, each on a connection of its own, but run nothing.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use morphgrid_engine::area::length;
use morphgrid_engine::campaign::Resources;
use morphgrid_engine::group::{Group, Verdict};
use morphgrid_engine::host::Halt;
use morphgrid_engine::message;
use morphgrid_engine::tally::Tally;
use morphgrid_engine::task::{Done, Order, Plan, RelationPlan, Shard, Task};
use morphgrid_engine::value::Value;
use morphgrid_proto::WORKER_PROTOCOL;
use morphgrid_proto::finder::Finder;
use morphgrid_proto::holdings::Holdings;
use morphgrid_proto::link::{Credentials, Pings};
use morphgrid_proto::worker::v1::dispatch_service_client::DispatchServiceClient;
use morphgrid_proto::worker::v1::{Hello, work_response::Message};
use tokio::sync::{mpsc, oneshot};
use tokio_stream::wrappers::UnboundedReceiverStream;

/// What every campaign is taken to be.
#[derive(Clone, Copy)]
pub struct Pretence {
    pub count: u64,
    pub relations: usize,
    /// Without any, a shard is answered at once, and finds nothing.
    pub time_per_index: Duration,
}

/// It ends when it is dropped.
pub struct Swarm(Option<(oneshot::Sender<()>, JoinHandle<()>)>);

impl Swarm {
    pub fn start(addresses: &[String], workers: usize, cpus: u32, pretence: Pretence) -> Self {
        let ((stop, stopped), addresses) = (oneshot::channel(), Arc::<[String]>::from(addresses));
        let thread = std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime starts");
            runtime.block_on(async {
                for _ in 0..workers {
                    tokio::spawn(work(addresses.to_vec(), cpus, pretence));
                    tokio::time::sleep(Duration::from_micros(500)).await;
                }
                let _ = stopped.await;
            });
        });
        Self(Some((stop, thread)))
    }
}

impl Drop for Swarm {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

async fn work(addresses: Vec<String>, cpus: u32, pretence: Pretence) {
    let mut finder = Finder::new(addresses, Credentials::default()).expect("our own addresses are good");
    let resources = message::encode(&Resources { cpus, ..Resources::default() });
    let hello = Hello { protocol: WORKER_PROTOCOL, name: "simulated".into(), resources, ..Hello::default() };
    let (mut holdings, (finisher, mut finished)) = (Holdings::default(), mpsc::unbounded_channel());
    while let Ok(link) = finder.find(Pings::EAGER, |_| Duration::MAX).await {
        let (outbox, outgoing) = mpsc::unbounded_channel();
        holdings.greeting(hello.clone()).into_iter().for_each(|request| drop(outbox.send(request)));
        let Ok(opened) = DispatchServiceClient::new(link).work(UnboundedReceiverStream::new(outgoing)).await else {
            continue;
        };
        let mut incoming = opened.into_inner();
        loop {
            let message = tokio::select! {
                Some((lease, json)) = finished.recv() => {
                    holdings.finish(lease, json).into_iter().for_each(|outcome| drop(outbox.send(outcome)));
                    continue;
                }
                response = incoming.message() => response.ok().flatten().and_then(|response| response.message),
            };
            match message {
                Some(Message::Assignment(assignment)) if holdings.take(&assignment) => {
                    let Order { task, .. } =
                        message::decode(&assignment.json).expect("the coordinator is of this release");
                    let (finisher, (took, done)) = (finisher.clone(), pretence.answer(task));
                    tokio::spawn(async move {
                        if !took.is_zero() {
                            tokio::time::sleep(took).await;
                        }
                        finisher.send((assignment.lease, message::encode(&Ok::<_, Halt>(done))))
                    });
                }
                Some(Message::Recall(recall)) => drop(holdings.recall(&recall)),
                Some(Message::Receipt(receipt)) => holdings.settle(&receipt),
                Some(_) => {}
                None => break,
            }
        }
    }
}

impl Pretence {
    fn answer(self, task: Task) -> (Duration, Done) {
        let relation = |number| RelationPlan { name: format!("r{number}"), ..RelationPlan::default() };
        match task {
            Task::Shard(shard) => self.run(shard),
            Task::Prepare => {
                let plan = Plan {
                    count: self.count,
                    relations: (0..self.relations).map(relation).collect(),
                    ..Plan::default()
                };
                (Duration::ZERO, Done::Planned(Box::new(plan)))
            }
            _ => (Duration::ZERO, Done::Shrunk(None)),
        }
    }

    /// One group in a hundred is violated, for one of ten causes, so that there are findings to merge.
    fn run(self, Shard { area, .. }: Shard) -> (Duration, Done) {
        let (mut tally, took) = (Tally::default(), self.time_per_index * length(&area.sources) as u32);
        for relation in area.relations.clone() {
            let verdict = |index: u64| match (index + relation) % 100 {
                0 if !took.is_zero() => Verdict::Violated { cause: Some(Value::Int((index / 100 % 10) as i64)) },
                _ => Verdict::Held,
            };
            let group = |index| Group { index, verdict: Some(verdict(index)), ..Group::default() };
            tally.record(relation, Some(&format!("r{relation}")), &area.sources.clone().map(group).collect::<Vec<_>>());
        }
        (took, Done::Tallied { area, tally, took: took.max(Duration::from_micros(1)) })
    }
}
