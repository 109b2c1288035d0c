//! Tells the webhook of first findings and of ends, at least once.
//!
//! A mark goes into the store before the commit that makes a notice due, and is removed once the notice is delivered.
//! So a new leader finds what its predecessor still owed.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;
use morphgrid_report::text::{counted, thousands};
use serde_json::{Value as Json, json};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};
use tonic::{Code, Status};

use super::results::aside;
use super::{Leader, Scope};
use crate::scheduler::Batch;
use crate::store::{Blobs, Fault};
use crate::telemetry::webhook::{self, Undelivered};

const FIRST_FINDING: &str = "first_finding";
const FINISH: &str = "finish";
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const LIST_PAUSE: Duration = Duration::from_secs(10);
const GIVE_UP: Duration = Duration::from_secs(3_600);

pub(super) struct Notices {
    marks: Blobs,
    /// By name, which is `ID.EVENT`, with when each became due.
    owed: watch::Sender<VecDeque<(String, Instant)>>,
}

impl Notices {
    pub(super) fn new(marks: Blobs) -> Self {
        Self { marks, owed: watch::Sender::default() }
    }

    pub(super) fn owe(&self, names: Vec<String>) {
        self.owed.send_modify(|owed| owed.extend(names.into_iter().map(|name| (name, Instant::now()))));
    }
}

impl Leader {
    pub(super) fn notices_of(&self, batch: &Batch) -> Vec<String> {
        let updates = batch.updates.iter().filter(|_| self.telemetry.webhook.is_some());
        let names = updates.flat_map(|update| {
            let has_ended = update.state.has_ended() && update.state != update.state_before;
            let events = [(update.has_first_finding, FIRST_FINDING), (has_ended, FINISH)];
            events.into_iter().filter(|(is_due, _)| *is_due).map(|(_, event)| format!("{}.{event}", update.id))
        });
        names.collect()
    }

    /// A `run` has no successor to leave marks for.
    pub(super) async fn mark(&self, names: &[String]) -> Result<(), Fault> {
        for name in names.iter().filter(|_| self.scope == Scope::Cluster) {
            self.notices.marks.put(name, Bytes::new()).await?;
        }
        Ok(())
    }

    pub(crate) async fn all_notified(&self) {
        let _ = self.notices.owed.subscribe().wait_for(VecDeque::is_empty).await;
    }

    async fn take_over_notices(&self) {
        let mut left = loop {
            match self.notices.marks.list().await {
                Ok(left) => break left,
                Err(fault) => tracing::warn!("cannot yet look for notices that the webhook is still owed: {fault}"),
            }
            sleep(LIST_PAUSE).await;
        };
        left.sort_by_key(|mark| (mark.last_modified, mark.location.extension() == Some(FINISH)));
        let left = left.into_iter().map(|mark| (mark.location.to_string(), Instant::now()));
        // Those that have come due meanwhile have marks too.
        self.notices.owed.send_modify(|owed| {
            let older: Vec<_> = left.filter(|(name, _)| owed.iter().all(|(known, _)| known != name)).collect();
            *owed = older.into_iter().chain(owed.drain(..)).collect();
        });
    }

    pub(super) async fn keep_notifying(&self) {
        let Some(webhook) = &self.telemetry.webhook else { return std::future::pending().await };
        let (Notices { marks, owed }, mut pause) = (&self.notices, FIRST_PAUSE);
        if self.scope == Scope::Cluster {
            self.take_over_notices().await;
        }
        loop {
            let first = owed.subscribe().wait_for(|owed| !owed.is_empty()).await.map(|owed| owed[0].clone());
            let (name, due) = first.expect("we hold the sender");
            let (id, event) = name.split_once('.').unwrap_or_default();
            let outcome = match self.notice(id, event).await {
                Ok(Some(notice)) => webhook.send(&notice).await.map(|()| "delivered"),
                Err(deleted) if deleted.code() == Code::NotFound => Ok("needless"),
                // Its commit was lost with the last leader. It is marked again when it does come true.
                Ok(None) => {
                    owed.send_modify(|owed| drop(owed.pop_front()));
                    continue;
                }
                Err(status) => {
                    Err(Undelivered { why: status.message().into(), may_pass: status.code() == Code::Unavailable })
                }
            };
            match outcome {
                Ok(outcome) => self.telemetry.counters.count_notice(outcome),
                Err(Undelivered { why, may_pass: true }) if due.elapsed() < GIVE_UP => {
                    tracing::warn!(campaign = id, "cannot tell the webhook of `{event}` yet: {why}");
                    self.telemetry.counters.count_notice("retried");
                    sleep(pause).await;
                    pause = (2 * pause).min(LONGEST_PAUSE);
                    continue;
                }
                Err(Undelivered { why, .. }) => {
                    tracing::error!(campaign = id, "the webhook was not told of `{event}`: {why}");
                    self.telemetry.counters.count_notice("dropped");
                }
            }
            // A mark that stays costs only a repeat.
            let _ = marks.delete(vec![name.clone()]).await;
            owed.send_modify(|owed| drop(owed.pop_front()));
            pause = FIRST_PAUSE;
        }
    }

    /// Its fields are public for good. It is nothing if the event has not happened.
    async fn notice(&self, id: &str, event: &str) -> Result<Option<Json>, Status> {
        let status = self.status(id)?;
        let mut notice = json!({"event": event, "campaign": status});
        let says = if event == FIRST_FINDING {
            let Some(first) = self.with_job(id, |job| job.first_finding()).await? else { return Ok(None) };
            notice["id"] = format!("{id}.{event}").into();
            notice["finding"] = json!(first);
            let place = if first.relation.is_empty() { "a source" } else { &first.relation };
            format!("first finding · {} in {place}", first.kind)
        } else if status.ended {
            let snapshot = self.snapshot(id).await?;
            let report = aside(move || snapshot.report()).await?;
            // A campaign that has failed may be resumed, and end again.
            notice["id"] = format!("{id}.{event}.{}", status.cursor).into();
            notice["exit_status"] = (report.exit() as u8).into();
            notice["digest"] = report.digest.as_str().into();
            let killed = report
                .mutation
                .as_ref()
                .map(|it| format!("{} of {} killed", thousands(it.killed), counted(it.total, "mutant")));
            let parts = [report.conclusion().1.to_owned()].into_iter().chain(report.headline()).chain(killed);
            parts.collect::<Vec<_>>().join(" · ")
        } else {
            return Ok(None);
        };
        notice["text"] = webhook::for_chat(&format!("{} ({id}): {says}", status.name)).into();
        Ok(Some(notice))
    }
}
