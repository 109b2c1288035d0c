//! What outlives a leader: small records in a [`Register`], which point to blobs in an object store.
//!
//! ```text
//! register   cluster        which blob store is ours
//!            ID             a campaign's record: its state, and pointers
//! blobs      cluster.json   which register is ours
//!            campaigns/     heads, plans, checkpoints and logs, each written once
//!            files/         uploaded files, by digest
//!            corpora/       the parts of each named corpus
//!            cache/         executions
//!            notices/       empty marks for what the webhook is owed
//! ```

mod blobs;
mod corpora;
#[cfg(feature = "etcd")]
pub(crate) mod etcd;
mod files;
mod folder;
pub(crate) mod identity;
mod journal;
mod record;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

pub(crate) use blobs::AT_ONCE;
pub use blobs::Blobs;
pub(crate) use corpora::{Corpora, Parts};
pub(crate) use files::Files;
pub use folder::Claim;
pub(crate) use folder::Folder;
pub(crate) use journal::{Commit, Journal, Loaded};

/// Of everything that is stored. A release reads its own and all earlier ones.
pub(crate) const FORMAT: u32 = 1;

/// A key with its new value, or with none to remove it.
pub(crate) type Entry = (String, Option<Vec<u8>>);

/// One leader's hold on the records.
#[tonic::async_trait]
pub(crate) trait Register: Send + Sync {
    /// No two leaders have the same.
    fn term(&self) -> u64;

    async fn read(&self, key: &str) -> Result<Option<Vec<u8>>, Fault>;

    async fn read_all(&self) -> Result<BTreeMap<String, Vec<u8>>, Fault>;

    /// Each entry is written whole or not at all, and never once another leader has been elected. After
    /// an error it may yet be written, but not after a later write. With no entries, it checks the fence.
    async fn write(&self, entries: &[Entry]) -> Result<(), Fault>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    Deposed,
    /// Trying again may help. The reason begins with "cannot".
    Unavailable(String),
    /// What was stored is gone, or has changed.
    Damaged(String),
    /// The settings are wrong.
    Refused(String),
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Deposed => out.write_str("this coordinator no longer leads"),
            Self::Unavailable(why) | Self::Damaged(why) | Self::Refused(why) => out.write_str(why),
        }
    }
}

/// Reads a JSON document that has a `format`. `what` names it in errors.
fn decode<T: serde::de::DeserializeOwned>(json: &[u8], what: &str) -> Result<T, Fault> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        format: u32,
    }
    let damaged = |error| Fault::Damaged(format!("{what} is damaged: {error}"));
    match serde_json::from_slice(json).map_err(damaged)? {
        Versioned { format: ..=FORMAT } => serde_json::from_slice(json).map_err(damaged),
        Versioned { format } => Err(Fault::Refused(format!(
            "{what} has format {format}, and this morphgrid reads up to format {FORMAT}; use a newer one"
        ))),
    }
}

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics under this lock")
}

pub(crate) fn wall_clock() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
