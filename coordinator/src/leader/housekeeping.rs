//! What a leader does on the side: saves the cache, deletes old campaigns, and collects what none needs.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use super::{Leader, Scope};
use crate::scheduler::{Head, Scheduler};
use crate::store::{Fault, wall_clock};

const CACHE_INTERVAL: Duration = Duration::from_secs(5);
const RETENTION_INTERVAL: Duration = Duration::from_secs(60);
/// Long enough for a client that was uploading to the last leader to ask for its files again.
const FIRST_COLLECTION: Duration = Duration::from_secs(600);
const COLLECTION_INTERVAL: Duration = Duration::from_secs(6 * 3_600);

impl Leader {
    pub(super) async fn keep_house(&self) {
        let saving = async {
            loop {
                sleep(CACHE_INTERVAL).await;
                self.save_cache().await;
            }
        };
        if self.scope != Scope::Cluster {
            return saving.await;
        }
        tokio::select! {
            biased;
            () = saving => {}
            () = self.keep_expiring() => {}
            () = self.keep_collecting() => {}
        }
    }

    pub(crate) async fn save_cache(&self) {
        if let Err(fault) = self.cache.save().await {
            tracing::warn!("cannot save the cache: {fault}");
        }
    }

    async fn keep_expiring(&self) {
        let Some(keep) = self.keep else { return std::future::pending().await };
        loop {
            for id in self.journal.ended_before(wall_clock().saturating_sub(keep).as_secs()) {
                if self.act(|scheduler| scheduler.handle_delete(&id)).is_ok() {
                    tracing::info!("deleting campaign {id}, which ended over {} ago", humantime::format_duration(keep));
                }
            }
            sleep((keep / 4).clamp(Duration::from_secs(1), RETENTION_INTERVAL)).await;
        }
    }

    async fn keep_collecting(&self) {
        let warn = |fault: Fault| tracing::warn!("cannot collect the blobs that no campaign needs: {fault}");
        self.journal.sweep().await.unwrap_or_else(warn);
        let mut interval = FIRST_COLLECTION;
        loop {
            let _ = timeout(std::mem::replace(&mut interval, COLLECTION_INTERVAL), self.collect_now.notified()).await;
            let began = Instant::now();
            self.journal.sweep().await.unwrap_or_else(warn);
            self.collect_files().await.unwrap_or_else(warn);
            // It may read every campaign's head, so it gets no more than a tenth of the time.
            sleep(began.elapsed() * 9).await;
        }
    }

    /// A head that cannot be read stops it, since any file might be that campaign's.
    async fn collect_files(&self) -> Result<(), Fault> {
        let mut unneeded = self.files.unpinned().await?;
        let mut spare = |head: &Head| {
            for file in &head.upload.files {
                unneeded.remove(&file.digest);
            }
            unneeded.is_empty()
        };
        let live = self.look(Scheduler::heads);
        if live.values().any(|head| spare(head)) {
            return Ok(());
        }
        for id in self.journal.ids().iter().filter(|&id| !live.contains_key(id)) {
            if self.journal.head(id).await?.is_some_and(|head| spare(&head)) {
                return Ok(());
            }
        }
        self.files.collect(unneeded.into_iter().collect(), &self.journal).await
    }
}
