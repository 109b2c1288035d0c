//! A campaign's record, and the reading of what it points to.

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use morphgrid_engine::message;
use morphgrid_engine::task::Plan;
use morphgrid_proto::v1::Status;
use morphgrid_report::State;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::blobs::AT_ONCE;
use super::{Blobs, FORMAT, Fault};
use crate::scheduler::{Change, Head, Job, Progress};

/// With this, a record stays under 4 kB however long its campaign runs.
const MOST_LOG_ENTRIES: usize = 32;
/// A request to the store takes about as long as this many more bytes do, and a new leader makes one for each entry.
const BYTES_OF_A_REQUEST: u64 = 64 << 10;
/// A log that costs this much is quickly replayed, however small its checkpoint.
const SHORT_LOG_BYTES: u64 = 4 * BYTES_OF_A_REQUEST;

/// Which leader wrote a blob, and as its how-manieth. No name is ever written with two contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Stamp(pub u64, pub u64);

impl Stamp {
    pub(super) fn blob_name(self, campaign: &str) -> String {
        format!("{campaign}.{}.{}", self.0, self.1)
    }

    /// The inverse of [`Stamp::blob_name`].
    pub(super) fn of_blob(name: &str) -> Option<(&str, Self)> {
        let [campaign, term, serial] = name.split('.').collect::<Vec<_>>()[..] else { return None };
        Some((campaign, Self(term.parse().ok()?, serial.parse().ok()?)))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Pointer {
    pub stamp: Stamp,
    digest: String,
    bytes: u64,
}

pub(super) fn digest_of(blob: &[u8]) -> String {
    blake3::hash(blob).to_hex()[..32].to_owned()
}

impl Pointer {
    /// With the blob to store: a line that gives the format, and then `json`.
    pub(super) fn to(json: &[u8], stamp: Stamp) -> (Self, Bytes) {
        let blob = [format!("{{\"format\":{FORMAT}}}\n").as_bytes(), json].concat();
        (Self { stamp, digest: digest_of(&blob), bytes: blob.len() as u64 }, blob.into())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    pub format: u32,
    pub state: State,
    pub head: Pointer,
    pub plan: Option<Pointer>,
    pub checkpoint: Option<Pointer>,
    /// The changes since the checkpoint.
    pub log: Vec<Pointer>,
    /// Seconds since 1970.
    pub ended_at: Option<u64>,
    /// For a campaign that can never go on, and whose blobs are therefore read only on request.
    pub last_status: Option<Status>,
}

impl Record {
    pub(super) fn stamps(&self) -> impl Iterator<Item = Stamp> {
        [&self.head].into_iter().chain(&self.plan).chain(&self.checkpoint).chain(&self.log).map(|blob| blob.stamp)
    }

    pub(super) fn is_due_for_a_checkpoint(&self) -> bool {
        let worth_it = self.checkpoint.as_ref().map_or(0, |checkpoint| checkpoint.bytes).max(SHORT_LOG_BYTES);
        // No digest guards a record, so its numbers may be any.
        let costs = self.log.iter().map(|entry| entry.bytes.saturating_add(BYTES_OF_A_REQUEST));
        let to_replay = costs.fold(0, u64::saturating_add);
        self.log.len() >= MOST_LOG_ENTRIES || to_replay >= worth_it
    }
}

/// The blobs of one campaign.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub blobs: &'a Blobs,
    pub campaign: &'a str,
}

impl Reader<'_> {
    fn damaged(self, pointer: &Pointer, how: &str) -> Fault {
        Fault::Damaged(format!("{}/{} {how}", self.blobs.url(), pointer.stamp.blob_name(self.campaign)))
    }

    async fn json(self, pointer: &Pointer) -> Result<Bytes, Fault> {
        let blob = self.blobs.get(&pointer.stamp.blob_name(self.campaign)).await?;
        let blob = blob.ok_or_else(|| self.damaged(pointer, "is missing"))?;
        let start = blob.iter().position(|&byte| byte == b'\n').filter(|_| digest_of(&blob) == pointer.digest);
        Ok(blob.slice(start.ok_or_else(|| self.damaged(pointer, "is damaged"))? + 1..))
    }

    /// A large one is decoded on another thread, or workers would take the leader for lost meanwhile.
    async fn decode<T: DeserializeOwned + Send + 'static>(self, pointer: &Pointer, json: Bytes) -> Result<T, Fault> {
        let is_large = json.len() as u64 > SHORT_LOG_BYTES;
        let decode = move || message::decode(&json).map_err(|error| error.to_string());
        let decoded = match is_large {
            true => tokio::task::spawn_blocking(decode)
                .await
                .map_err(|why| Fault::Unavailable(format!("cannot decode: {why}")))?,
            false => decode(),
        };
        decoded.map_err(|error| self.damaged(pointer, &format!("cannot be read: {error}")))
    }

    async fn document<T: DeserializeOwned + Send + 'static>(self, pointer: &Pointer) -> Result<T, Fault> {
        self.decode(pointer, self.json(pointer).await?).await
    }

    pub(super) async fn head(self, record: &Record) -> Result<Head, Fault> {
        self.document(&record.head).await
    }

    /// If its progress is damaged, the campaign comes back failed, with what was sound, and with the reason.
    pub(super) async fn job(self, record: &Record) -> Result<(Job, Option<String>), Fault> {
        let head = self.head(record).await?;
        let (mut plan, mut progress) = (None, Progress::default());
        let damage = match self.replay(record, &mut plan, &mut progress).await {
            Ok(()) => None,
            Err(Fault::Damaged(why)) => Some(why),
            Err(fault) => return Err(fault),
        };
        if let Some(why) = &damage {
            let error = format!("some of its stored progress is lost, as {why}; resuming it does that part again");
            progress.apply(Change::Became { state: State::Failed, error: Some(error) }, None);
        }
        Ok((Job::new(head, plan.filter(|_| progress.is_planned), progress), damage))
    }

    async fn replay(self, record: &Record, plan: &mut Option<Plan>, progress: &mut Progress) -> Result<(), Fault> {
        if let Some(pointer) = &record.plan {
            *plan = Some(self.document(pointer).await?);
        }
        if let Some(pointer) = &record.checkpoint {
            *progress = self.document(pointer).await?;
        }
        let reads: Vec<_> = record.log.iter().map(async |pointer| (pointer, self.json(pointer).await)).collect();
        let mut entries = stream::iter(reads).buffered(AT_ONCE);
        while let Some((pointer, json)) = entries.next().await {
            let json = json?;
            let lines = json.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
            for line in lines.map(|line| json.slice_ref(line)).collect::<Vec<_>>() {
                progress.apply(self.decode(pointer, line).await?, plan.as_ref());
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_of_any_stated_size_is_due_for_a_checkpoint() {
        let (head, _) = Pointer::to(b"{}", Stamp(1, 0));
        let log = vec![Pointer { bytes: u64::MAX, ..head.clone() }; 2];
        let (plan, checkpoint, ended_at, last_status) = Default::default();
        let record =
            Record { format: FORMAT, state: State::Running, head, plan, checkpoint, log, ended_at, last_status };
        assert!(record.is_due_for_a_checkpoint());
    }
}
