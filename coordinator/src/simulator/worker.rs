//! A worker that keeps its books as the real one does, and whose tasks take virtual time.

use std::sync::Arc;
use std::time::Duration;

use morphgrid_engine::campaign::Resources;
use morphgrid_engine::host::Halt;
use morphgrid_engine::message;
use morphgrid_engine::task::{Done, Order};
use morphgrid_proto::WORKER_PROTOCOL;
use morphgrid_proto::holdings::Holdings;
use morphgrid_proto::worker::v1::{Assignment, Hello, Leaving, work_request, work_response};
use tokio::sync::mpsc;
use tokio::time::sleep;

use super::network;
use super::world::{Part, World};
use crate::make_believe::answer;
use crate::store::locked;

pub(super) const FAULTS: [&str; 5] =
    ["worker: killed", "worker: drained", "task: failed", "task: cut short", "task: very slow"];

/// One process after another.
pub(super) async fn live(world: Arc<World>, number: usize) {
    loop {
        run_until_it_ends(&world, number).await;
        locked(&world.state).is_holding.insert(number, false);
        sleep(world.up_to(3.0)).await;
    }
}

async fn run_until_it_ends(world: &Arc<World>, number: usize) {
    let resources = message::encode(&Resources { cpus: 1 + world.index(3) as u32, ..Resources::default() });
    let mut hello = Hello { protocol: WORKER_PROTOCOL, resources, ..Hello::default() };
    let (mut holdings, (finisher, mut finished)) = (Holdings::default(), mpsc::unbounded_channel());
    loop {
        let leader = world.find_leader().await;
        let Some((outbox, mut incoming)) = network::connect(world, leader, holdings.greeting(hello.clone())) else {
            continue;
        };
        loop {
            locked(&world.state).is_holding.insert(number, !holdings.is_empty());
            match world.fault(Part::Workers, &FAULTS[..2]) {
                Some("worker: killed") => return,
                Some(_) => {
                    hello.leaving = true;
                    drop(outbox.send(work_request::Message::Leaving(Leaving {}).into()));
                }
                None => {}
            }
            if hello.leaving && holdings.is_empty() {
                return;
            }
            tokio::select! {
                biased;
                Some((lease, json)) = finished.recv() => {
                    holdings.finish(lease, json).into_iter().for_each(|outcome| drop(outbox.send(outcome)));
                }
                response = incoming.recv() => match response.and_then(|response| response.message) {
                    Some(work_response::Message::Assignment(assignment)) if holdings.take(&assignment) => {
                        let ((took, outcome), finisher) = (work(world, &assignment), finisher.clone());
                        tokio::spawn(async move {
                            sleep(took).await;
                            finisher.send((assignment.lease, message::encode(&outcome)))
                        });
                    }
                    Some(work_response::Message::Recall(recall)) => drop(holdings.recall(&recall)),
                    Some(work_response::Message::Receipt(receipt)) => holdings.settle(&receipt),
                    Some(_) => {}
                    None => break,
                },
            }
        }
    }
}

fn work(world: &World, assignment: &Assignment) -> (Duration, Result<Done, Halt>) {
    let Order { task, .. } = message::decode(&assignment.json).unwrap();
    let fault = world.fault(Part::Workers, &FAULTS[2..]);
    let share = if fault == Some("task: cut short") { world.up_to(1.0).as_secs_f64() } else { 1.0 };
    let done = answer(&task, &world.plans[&assignment.campaign], share, world.seconds_per_group);
    let took = if let Done::Tallied { took, .. } = done { took } else { world.up_to(1.0) };
    match fault {
        Some("task: failed") => (took, Err(Halt::Machine("disk full".into()))),
        Some("task: very slow") => (took + world.up_to(20.0), Ok(done)),
        _ => (took, Ok(done)),
    }
}
