//! A stream between a worker and a leader, and a worse one than TCP would ever give.

use std::sync::Arc;

use morphgrid_proto::worker::v1::work_request::Message;
use morphgrid_proto::worker::v1::{WorkRequest, WorkResponse};
use tokio::sync::Semaphore;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::time::sleep;

use super::world::{Part, World};
use crate::leader::Leader;

pub(super) const FAULTS: [&str; 4] = ["message: lost", "message: late", "message: doubled", "message: overtaken"];

/// The worker's ends. The greeting's first message is its hello.
pub(super) fn connect(
    world: &Arc<World>,
    leader: Arc<Leader>,
    greeting: Vec<WorkRequest>,
) -> Option<(UnboundedSender<WorkRequest>, UnboundedReceiver<WorkResponse>)> {
    let mut greeting = greeting.into_iter();
    let Some(Message::Hello(hello)) = greeting.next()?.message else { return None };
    // Closing it breaks both directions.
    let cable = Arc::new(Semaphore::new(0));
    let ((to_leader, mut requests), (to_worker, responses)) = (wire(world, &cable), wire(world, &cable));
    let (worker, _) = leader.admit(hello, to_worker).ok()?;
    greeting.for_each(|request| drop(to_leader.send(request)));
    tokio::spawn(async move {
        while let Some(WorkRequest { message }) = requests.recv().await {
            message.into_iter().for_each(|message| leader.hear(worker, message));
        }
        leader.part_with(worker);
    });
    Some((to_leader, responses))
}

/// A stream that loses a message breaks, but only after a while, and each end finds out in its own time.
fn wire<T: Clone + Send + 'static>(
    world: &Arc<World>,
    cable: &Arc<Semaphore>,
) -> (UnboundedSender<T>, UnboundedReceiver<T>) {
    let ((near, mut sent), (arriving, far)) = (mpsc::unbounded_channel::<T>(), mpsc::unbounded_channel());
    let (world, cable) = (world.clone(), cable.clone());
    tokio::spawn(async move {
        while let Some(message) =
            tokio::select! { biased; _ = cable.acquire() => None, message = sent.recv() => message }
        {
            let deliver_later = |message: T| {
                let (arriving, delay) = (arriving.clone(), world.up_to(3.0));
                tokio::spawn(async move {
                    sleep(delay).await;
                    drop(arriving.send(message));
                });
            };
            match world.fault(Part::Network, &FAULTS) {
                Some("message: lost") => {
                    let (cable, delay) = (cable.clone(), world.up_to(3.0));
                    tokio::spawn(async move {
                        sleep(delay).await;
                        cable.close();
                    });
                    continue;
                }
                Some("message: overtaken") => {
                    deliver_later(message);
                    continue;
                }
                Some("message: late") => sleep(world.up_to(4.0)).await,
                Some(_) => deliver_later(message.clone()),
                None => sleep(world.up_to(0.005)).await,
            }
            drop(arriving.send(message));
        }
        sleep(world.up_to(6.0)).await;
    });
    (near, far)
}
