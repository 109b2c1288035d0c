//! The loop that stores what the scheduler has decided. Only then do workers get receipts, and clients replies.

use std::pin::pin;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::Leader;
use crate::scheduler::Batch;
use crate::store::{Commit, Fault, locked};

/// Workers keep their outcomes until they are stored, so a long wait here loses nothing.
const INTERVAL: Duration = Duration::from_millis(500);
const LONGEST_INTERVAL: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_millis(500);
/// A store that takes longer is treated as failing, so that unstored work cannot pile up behind it.
const SLOW: Duration = Duration::from_secs(5);

pub(super) type Waiter = oneshot::Sender<Result<(), Fault>>;

impl Leader {
    /// Returns once all that has happened so far is stored, or a try at that has failed.
    pub(crate) async fn flush(&self) -> Result<(), Fault> {
        locked(&self.desk).progress_is_due = Instant::now();
        self.flush_states().await
    }

    /// The same, but only for the campaigns that are new, deleted or in another state.
    pub(crate) async fn flush_states(&self) -> Result<(), Fault> {
        let (sender, stored) = oneshot::channel();
        self.at_desk(|desk| desk.waiting.extend((!desk.is_retired).then_some(sender)));
        stored.await.unwrap_or(Err(Fault::Deposed))
    }

    /// Returns when the fence has refused it.
    pub(super) async fn keep_committing(&self) {
        loop {
            let due = locked(&self.desk).progress_is_due;
            let _ = timeout_at(due, self.commit_now.notified()).await;
            let began = Instant::now();
            let (batch, mut waiting, with_progress) = self.at_desk(|desk| {
                let with_progress = desk.progress_is_due <= began;
                if with_progress {
                    desk.progress_is_due = began + INTERVAL;
                }
                let batch = desk.scheduler.take_batch(with_progress, |id| self.journal.wants_checkpoint(id));
                (batch, std::mem::take(&mut desk.waiting), with_progress)
            });
            // Even with nothing to write, a reply must come from the true leader.
            let is_needed = !(batch.updates.is_empty() && batch.deletions.is_empty() && waiting.is_empty());
            let notices = self.notices_of(&batch);
            let stored = if is_needed { self.store(&batch, &notices, &mut waiting).await } else { Some(Vec::new()) };
            let Some(superseded) = stored else { return };
            if self.look(|scheduler| scheduler.store_trouble().is_some()) {
                tracing::info!("the store works again");
            }
            let has_deletions = !batch.deletions.is_empty();
            self.telemetry.observe_stored(&batch);
            for (id, job) in self.act(|scheduler| scheduler.handle_stored(batch)) {
                self.keep_at_hand(id, job.into());
            }
            self.notices.owe(notices);
            self.journal.discard(superseded).await;
            waiting.into_iter().for_each(|waiter| drop(waiter.send(Ok(()))));
            if has_deletions {
                self.collect_now.notify_one();
            }
            // Each running campaign costs a blob, so with many of them progress is stored less often.
            let due = &mut locked(&self.desk).progress_is_due;
            if with_progress && *due == began + INTERVAL {
                *due = began + (began.elapsed() * 4).clamp(INTERVAL, LONGEST_INTERVAL);
            }
        }
    }

    /// Tries until it succeeds, and returns the blobs that are then needless; or until it is deposed.
    async fn store(&self, batch: &Batch, notices: &[String], waiting: &mut Vec<Waiter>) -> Option<Vec<String>> {
        let (mut commit, began) = (self.journal.prepare(batch), Instant::now());
        loop {
            match self.try_to_store(batch, &mut commit, notices).await {
                Ok(superseded) => {
                    self.telemetry.counters.observe_commit(began.elapsed());
                    return Some(superseded);
                }
                Err(Fault::Deposed) => return None,
                Err(fault) => {
                    self.note_trouble(fault.to_string());
                    waiting.append(&mut locked(&self.desk).waiting);
                    waiting.drain(..).for_each(|waiter| drop(waiter.send(Err(fault.clone()))));
                    sleep(RETRY).await;
                }
            }
        }
    }

    async fn try_to_store(&self, batch: &Batch, commit: &mut Commit, notices: &[String]) -> Result<Vec<String>, Fault> {
        let mut storing = pin!(async {
            self.mark(notices).await?;
            for (name, cases) in batch.updates.iter().filter_map(|update| update.saved.as_ref()) {
                self.corpora.add(name, cases, Vec::new()).await?;
            }
            self.journal.commit(commit).await
        });
        if let Ok(outcome) = timeout(SLOW, &mut storing).await {
            return outcome;
        }
        if self.look(|scheduler| scheduler.store_trouble().is_none()) {
            self.note_trouble(format!("it has not answered for {} s", SLOW.as_secs()));
        }
        storing.await
    }

    fn note_trouble(&self, why: String) {
        self.act(|scheduler| {
            if scheduler.store_trouble().is_none() {
                tracing::error!("campaigns are paused until the store works again: {why}");
            }
            scheduler.handle_store_trouble(why);
        });
    }
}
