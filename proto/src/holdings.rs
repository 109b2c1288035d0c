//! What a worker holds, and so what it tells a new leader. It does no I/O, and the simulator runs it too.
//!
//! An outcome is kept until its receipt comes, which is after it has been stored. A leader that dies
//! therefore takes no finished work with it.

use std::collections::BTreeMap;

use crate::worker::v1::work_request::Message;
use crate::worker::v1::{Assignment, Hello, Holding, Outcome, Recall, Receipt, WorkRequest};

#[derive(Default)]
pub struct Holdings {
    next_lease: u64,
    tasks: BTreeMap<u64, Held>,
}

struct Held {
    holding: Holding,
    outcome: Option<Outcome>,
}

impl Holdings {
    /// False if it is held already.
    pub fn take(&mut self, assignment: &Assignment) -> bool {
        let Assignment { lease, campaign, ticket, .. } = assignment;
        if self.tasks.contains_key(lease) {
            return false;
        }
        self.next_lease = self.next_lease.max(lease + 1);
        let holding = Holding { lease: *lease, campaign: campaign.clone(), ticket: ticket.clone() };
        self.tasks.insert(*lease, Held { holding, outcome: None });
        true
    }

    /// The message to send, unless the task has been recalled.
    pub fn finish(&mut self, lease: u64, json: Vec<u8>) -> Option<WorkRequest> {
        let outcome = self.tasks.get_mut(&lease)?.outcome.insert(Outcome { lease, json });
        Some(Message::Outcome(outcome.clone()).into())
    }

    /// The leases of the tasks to stop.
    pub fn recall(&mut self, recall: &Recall) -> Vec<u64> {
        let is_void = |held: &Held| held.outcome.is_none() && held.holding.campaign == recall.campaign;
        self.tasks.extract_if(..recall.before, |_, held| is_void(held)).map(|(lease, _)| lease).collect()
    }

    pub fn settle(&mut self, receipt: &Receipt) {
        receipt.leases.iter().for_each(|lease| drop(self.tasks.remove(lease)));
    }

    /// The messages that a stream begins with.
    pub fn greeting(&self, hello: Hello) -> Vec<WorkRequest> {
        let holdings = self.tasks.values().map(|held| held.holding.clone()).collect();
        let outcomes = self.tasks.values().filter_map(|held| held.outcome.clone()).map(Message::Outcome);
        let hello = Message::Hello(Hello { holdings, next_lease: self.next_lease, ..hello });
        [hello].into_iter().chain(outcomes).map(Into::into).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }
}
