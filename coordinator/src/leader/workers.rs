//! What workers say to a leader, and what it says to them.

use morphgrid_engine::host::Halt;
use morphgrid_engine::{message, text};
use morphgrid_proto::worker::v1::{self as wire, work_request, work_response};
use morphgrid_proto::{VERSION, WORKER_PROTOCOL};
use tonic::Status;

use super::{Leader, MOST_NAME_BYTES, Outbox};
use crate::scheduler::{Arrival, Command, Lease, WorkerId};
use crate::store::{Fault, locked};

impl Leader {
    /// Also returns what to call the worker.
    pub(crate) fn admit(&self, hello: wire::Hello, outbox: Outbox) -> Result<(WorkerId, String), Status> {
        let shown = |text: &str| text::clipped(&text::printable(text), MOST_NAME_BYTES);
        if hello.protocol != WORKER_PROTOCOL {
            return Err(Status::failed_precondition(format!(
                "the worker is morphgrid {} with protocol {}, and the coordinator is {VERSION} with protocol {WORKER_PROTOCOL}; run one release on both",
                shown(&hello.version),
                hello.protocol
            )));
        }
        let offers = message::decode(&hello.resources)
            .map_err(|error| Status::invalid_argument(format!("cannot read the worker's resources: {error}")))?;
        let wire::Hello { holdings, campaigns, next_lease, leaving, pool, .. } = hello;
        let name = shown(&hello.name);
        let arrival = Arrival { name: name.clone(), pool, offers, holdings, campaigns, next_lease };
        self.at_desk(|desk| {
            if desk.is_retired {
                return Err(Fault::Deposed.into());
            }
            let worker = desk.scheduler.handle_join(arrival);
            desk.outboxes.insert(worker, outbox);
            if leaving {
                desk.scheduler.handle_leaving(worker);
            }
            Ok((worker, name))
        })
    }

    pub(crate) fn hear(&self, worker: WorkerId, message: work_request::Message) {
        match message {
            work_request::Message::Outcome(wire::Outcome { lease, json }) => {
                let outcome = message::decode(&json)
                    .unwrap_or_else(|error| Err(Halt::Machine(format!("cannot read a worker's outcome: {error}"))));
                self.act(|scheduler| scheduler.handle_outcome(Lease { worker, number: lease }, outcome));
            }
            work_request::Message::Leaving(_) => self.act(|scheduler| scheduler.handle_leaving(worker)),
            work_request::Message::Keep(wire::Keep { shelf, keys, values }) => {
                self.cache.keep(&shelf, keys.into_iter().zip(values));
            }
            work_request::Message::LookUp(wire::LookUp { id, shelf, keys }) => {
                let (Some(reply), cache) = (self.later_reply(worker), self.cache.clone()) else { return };
                // Loading a shelf takes time, in which the worker's other messages go on.
                tokio::spawn(async move {
                    let found = wire::Found { id, values: cache.look_up(&shelf, &keys).await };
                    reply(work_response::Message::Found(found));
                });
            }
            work_request::Message::AskTurn(ask) => {
                let Some(reply) = self.later_reply(worker) else { return };
                self.gates.ask(worker.0, ask, Box::new(|turn| reply(work_response::Message::Turn(turn))));
            }
            work_request::Message::EndTurn(end) => self.gates.end(worker.0, end),
            work_request::Message::Hello(_) => {}
        }
    }

    /// It does not keep the worker's stream open, so a leader that has retired sends nothing.
    fn later_reply(&self, worker: WorkerId) -> Option<impl FnOnce(work_response::Message) + use<>> {
        let outbox = locked(&self.desk).outboxes.get(&worker)?.downgrade();
        Some(move |message: work_response::Message| drop(outbox.upgrade().map(|outbox| outbox.send(message.into()))))
    }

    pub(crate) fn part_with(&self, worker: WorkerId) {
        self.gates.part_with(worker.0);
        self.at_desk(|desk| {
            desk.outboxes.remove(&worker);
            desk.scheduler.handle_loss(worker);
        });
    }
}

pub(super) fn message_of(command: Command) -> work_response::Message {
    match command {
        Command::Assign { lease, campaign, order, ticket } => work_response::Message::Assignment(wire::Assignment {
            lease,
            campaign,
            json: message::encode(&order),
            ticket,
        }),
        Command::Recall { campaign, keep_files, before } => {
            work_response::Message::Recall(wire::Recall { campaign, keep_files, before })
        }
        Command::Receipt(leases) => work_response::Message::Receipt(wire::Receipt { leases }),
    }
}
