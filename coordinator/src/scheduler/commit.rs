//! What the scheduler hands to the store, and what follows once the store has it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use morphgrid_engine::corpus::Corpus;
use morphgrid_engine::message;
use morphgrid_engine::task::Plan;
use morphgrid_proto::v1::Status;
use morphgrid_report::{State, worth_saving};

use super::{Change, Command, Head, Job, Lease, Scheduler, WorkerId};

/// What has happened since the last batch.
pub(crate) struct Batch {
    pub updates: Vec<Update>,
    pub deletions: BTreeSet<String>,
    receipts: BTreeMap<WorkerId, Vec<u64>>,
}

pub(crate) struct Update {
    pub id: String,
    pub head: Arc<Head>,
    pub plan: Option<Arc<Plan>>,
    pub progress: Written,
    pub state: State,
    pub state_before: State,
    pub cursor: u64,
    pub has_first_finding: bool,
    /// For a campaign that can never go on.
    pub last_status: Option<Status>,
    /// What it adds to a corpus by finishing, which is stored before its end is.
    pub saved: Option<(String, Corpus)>,
}

pub(crate) enum Written {
    /// Lines of [`Change`].
    Changes(Vec<u8>),
    /// The whole `Progress`, which replaces all that was stored of it.
    Checkpoint(Vec<u8>),
}

#[derive(Default)]
pub(super) struct Pending {
    /// Those that have changed state. Others are found by their unstored changes.
    campaigns: BTreeSet<String>,
    deletions: BTreeSet<String>,
    receipts: BTreeMap<WorkerId, Vec<u64>>,
    trouble: Option<String>,
}

impl Pending {
    pub(super) fn note(&mut self, id: &str) {
        self.campaigns.insert(id.into());
    }

    pub(super) fn note_deletion(&mut self, id: &str) {
        self.campaigns.remove(id);
        self.deletions.insert(id.into());
    }

    pub(super) fn owe_receipt(&mut self, lease: Lease) {
        self.receipts.entry(lease.worker).or_default().push(lease.number);
    }

    pub(super) fn trouble(&self) -> Option<&str> {
        self.trouble.as_deref()
    }
}

impl Scheduler {
    /// Whether someone is waiting for the next batch to be stored.
    pub(crate) fn has_urgent_changes(&self) -> bool {
        !self.pending.campaigns.is_empty() || !self.pending.deletions.is_empty()
    }

    /// Without `with_progress` it has only the urgent changes, and so no receipts. `wants_checkpoint` is asked
    /// for each campaign in it.
    pub(crate) fn take_batch(&mut self, with_progress: bool, wants_checkpoint: impl Fn(&str) -> bool) -> Batch {
        let mut ids = std::mem::take(&mut self.pending.campaigns);
        ids.extend(self.active.keys().filter(|&id| with_progress && !self.jobs[id].unstored.is_empty()).cloned());
        let mut updates = Vec::new();
        for id in ids {
            let Some(job) = self.jobs.get_mut(&id) else { continue };
            let had_findings = !job.progress.history.sightings.is_empty();
            job.record(Change::Busy(job.progress.busy));
            job.record(job.noted());
            let history = &job.progress.history;
            let (cursor, has_first_finding) = (history.cursor(), !had_findings && !history.sightings.is_empty());
            let (changes, state) = (std::mem::take(&mut job.unstored), job.progress.state);
            let progress = if !state.can_go_on() || wants_checkpoint(&id) {
                Written::Checkpoint(message::encode(&job.progress))
            } else {
                Written::Changes(changes)
            };
            let last_status = (!state.can_go_on()).then(|| Status { cursor, ..job.status(&id, state, None) });
            let (head, plan, state_before) = (job.head.clone(), job.plan.clone(), job.stored_state);
            let name = plan.as_ref().and_then(|plan| plan.save.clone()).filter(|_| state == State::Finished);
            let saved = name.map(|name| (name, worth_saving(job.progress.ledger.settled(), &job.progress.shrunk)));
            updates.push(Update {
                saved,
                id,
                head,
                plan,
                progress,
                state,
                state_before,
                cursor,
                has_first_finding,
                last_status,
            });
        }
        let Pending { deletions, receipts, .. } = &mut self.pending;
        Batch {
            updates,
            deletions: std::mem::take(deletions),
            receipts: if with_progress { std::mem::take(receipts) } else { BTreeMap::new() },
        }
    }

    /// Returns the campaigns that have now ended for good, of which only the status is kept.
    pub(crate) fn handle_stored(&mut self, Batch { updates, receipts, .. }: Batch) -> Vec<(String, Job)> {
        let mut ended = Vec::new();
        self.pending.trouble = None;
        self.commands.extend(receipts.into_iter().map(|(worker, leases)| (worker, Command::Receipt(leases))));
        for Update { id, head, state, cursor, last_status, .. } in updates {
            // It may have been deleted since, and even submitted again.
            let Some(job) = self.jobs.get_mut(&id).filter(|job| Arc::ptr_eq(&job.head, &head)) else { continue };
            job.stored_cursor = cursor;
            self.epoch += u64::from(std::mem::replace(&mut job.stored_state, state) != state);
            if let Some(status) = last_status {
                self.recall(&id, false);
                ended.extend(self.jobs.remove_entry(&id));
                self.archive.insert(id, status);
            }
        }
        ended
    }

    /// Nothing more is handed out until a batch has been stored, so that unstored work cannot pile up.
    pub(crate) fn handle_store_trouble(&mut self, why: String) {
        self.epoch += u64::from(self.pending.trouble.replace(why).is_none());
    }

    pub(crate) fn store_trouble(&self) -> Option<&str> {
        self.pending.trouble()
    }
}
