//! Calls that were answered before, on any worker.

use tokio::sync::oneshot;

/// A hash of all that a call's answer depends on.
pub type Key = [u8; 32];

/// The cluster's cache, which sees only hashes and bytes. It may forget anything at any time.
///
/// A shelf holds the calls of one target. It is what the coordinator loads, and evicts, as a whole.
pub trait SharedCache: Send + Sync {
    /// One value for each key, empty for a miss. The sender is dropped if no coordinator can answer.
    fn look_up(&self, shelf: Key, keys: Vec<Key>) -> oneshot::Receiver<Vec<Vec<u8>>>;

    /// An empty value forgets its key. Entries arrive before any outcome that is sent later.
    fn keep(&self, shelf: Key, entries: Vec<(Key, Vec<u8>)>);
}
