//! Results and their annexes. They are built on another thread, so that nobody's reading slows a campaign.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use morphgrid_engine::files::UploadedFile;
use morphgrid_engine::text;
use tonic::Status;

use super::Leader;
use super::campaigns::unknown;
use crate::scheduler::{Job, Snapshot};
use crate::store::{AT_ONCE, Fault, locked};

const MOST_AT_HAND: usize = 4;
const LARGEST_SOURCE: u64 = 8 << 20;
const MOST_SOURCE_BYTES: u64 = 128 << 20;

pub(crate) async fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Status> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Status::internal(error.to_string()))
}

impl Leader {
    /// From memory, or from the store for one that has ended.
    pub(super) async fn with_job<T>(&self, id: &str, read: impl Fn(&Job) -> T) -> Result<T, Status> {
        if let Some(found) = self.look(|scheduler| scheduler.job(id).map(&read)) {
            return Ok(found);
        }
        let submitted_at = self.status(id)?.submitted_at;
        let is_it = |(known, job): &&(String, Arc<Job>)| known == id && job.head.submitted_at == submitted_at;
        if let Some((_, job)) = locked(&self.at_hand).iter().find(is_it) {
            return Ok(read(job));
        }
        let stored = self.journal.job(id).await;
        // If it was deleted meanwhile, its blobs are not missing but gone.
        self.status(id)?;
        let job = Arc::new(stored?.ok_or_else(|| unknown(id))?);
        self.keep_at_hand(id.into(), job.clone());
        Ok(read(&job))
    }

    /// An end is followed by several reads: the last news, the result, its annex and the webhook's notice.
    pub(super) fn keep_at_hand(&self, id: String, job: Arc<Job>) {
        let mut at_hand = locked(&self.at_hand);
        at_hand.retain(|(known, _)| *known != id);
        at_hand.push_front((id, job));
        at_hand.truncate(MOST_AT_HAND);
    }

    pub(crate) async fn snapshot(&self, id: &str) -> Result<Snapshot, Status> {
        self.with_job(id, |job| job.snapshot(id)).await
    }

    /// A file that is binary, too large, or no longer in the store is left out.
    pub(crate) async fn sources(&self, snapshot: &Snapshot) -> Result<BTreeMap<String, String>, Status> {
        let files: Vec<UploadedFile> = snapshot.sources().cloned().collect();
        let reads: Vec<_> = files.iter().map(|file| self.files.read_up_to(&file.digest, LARGEST_SOURCE)).collect();
        let (mut reads, mut sources, mut room) =
            (stream::iter(reads).buffered(AT_ONCE), BTreeMap::new(), MOST_SOURCE_BYTES);
        for file in &files {
            let contents = match reads.next().await {
                Some(Ok(Some(contents))) => contents,
                Some(Err(fault @ (Fault::Unavailable(_) | Fault::Refused(_)))) => return Err(fault.into()),
                _ => continue,
            };
            let Some(left) = room.checked_sub(contents.len() as u64) else { break };
            let source = Some(text::decode(&contents)).filter(|source| !source.contains('\0'));
            sources.extend(source.map(|source| (snapshot.head.upload.as_written(&file.path), source)));
            room = left;
        }
        Ok(sources)
    }
}
