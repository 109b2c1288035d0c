//! The executions that workers share. It sees only hashes and bytes, and may forget anything.
//!
//! A shelf is read whole at its first use, answered from memory, and added to in segments. Any number of
//! processes may write one shelf, so nothing here needs the fence.

mod segment;
mod shelf;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use morphgrid_proto::MAX_CACHED_BYTES;

use crate::store::{AT_ONCE, Blobs, Fault, locked, wall_clock};
use shelf::{Shelf, bytes_of};

type Key = [u8; 32];

/// Past this, the rest of a look-up is answered with misses.
const MOST_ANSWER_BYTES: usize = 64 << 20;
const SEGMENT_BYTES: u64 = 16 << 20;
/// What a segment counts for at least, which bounds their number.
const LEAST_SEGMENT_BYTES: u64 = 64 << 10;

pub(crate) struct Cache {
    blobs: Blobs,
    /// In bytes, in memory and in the store alike.
    capacity: u64,
    shelves: Mutex<BTreeMap<Key, Shelf>>,
    /// Keeps many workers from loading one shelf at once.
    loading: tokio::sync::Mutex<()>,
    /// Held while saving. Counts the bytes that may be written before the store is trimmed again.
    saving: tokio::sync::Mutex<u64>,
}

fn hex(shelf: &Key) -> String {
    blake3::Hash::from_bytes(*shelf).to_hex().to_string()
}

impl Cache {
    pub(crate) fn new(blobs: Blobs, capacity: u64) -> Self {
        Self { blobs, capacity, shelves: Mutex::default(), loading: Default::default(), saving: Default::default() }
    }

    fn with<T>(&self, shelf: Key, work: impl FnOnce(&mut Shelf) -> T) -> T {
        let shelves = &mut *locked(&self.shelves);
        let used = shelves.entry(shelf).or_default();
        used.last_used = wall_clock();
        let done = work(used);
        let mut bytes: u64 = shelves.values().map(|shelf| shelf.bytes.max(LEAST_SEGMENT_BYTES)).sum();
        while bytes > self.capacity
            && let Some((&oldest, _)) =
                shelves.iter().filter(|(key, _)| **key != shelf).min_by_key(|(_, it)| it.last_used)
        {
            bytes -= shelves.remove(&oldest).map_or(0, |shelf| shelf.bytes.max(LEAST_SEGMENT_BYTES));
        }
        done
    }

    pub(crate) fn bytes_in_memory(&self) -> u64 {
        locked(&self.shelves).values().map(|shelf| shelf.bytes).sum()
    }

    /// One value for each key, empty for a miss.
    pub(crate) async fn look_up(&self, shelf: &[u8], keys: &[Vec<u8>]) -> Vec<Vec<u8>> {
        let Ok(shelf) = Key::try_from(shelf) else { return vec![Vec::new(); keys.len()] };
        if !self.with(shelf, |shelf| shelf.is_loaded)
            && let Err(fault) = self.load(shelf).await
        {
            tracing::warn!("the cache cannot be read, and so calls are made again: {fault}");
        }
        let mut room = MOST_ANSWER_BYTES;
        self.with(shelf, |shelf| {
            let answer = |key: &Vec<u8>| {
                let value =
                    shelf.get(key).filter(|value| value.len() <= room).map_or_else(Vec::new, |value| value.to_vec());
                room -= value.len();
                value
            };
            keys.iter().map(answer).collect()
        })
    }

    async fn load(&self, key: Key) -> Result<(), Fault> {
        let _turn = self.loading.lock().await;
        if self.with(key, |shelf| shelf.is_loaded) {
            return Ok(());
        }
        let blobs = &self.blobs.below(&hex(&key));
        let mut names: Vec<_> = blobs.list().await?.into_iter().map(|blob| blob.location.to_string()).collect();
        names.sort_by(|a, b| b.cmp(a));
        let read = |name: String| async move { Ok::<_, Fault>((blobs.get(&name).await?, name)) };
        let mut segments = stream::iter(names).map(read).buffered(AT_ONCE);
        while let Some((blob, name)) = segments.try_next().await? {
            let entries = blob.map_or(Some(Vec::new()), |blob| segment::decode(&name, &blob)).unwrap_or_else(|| {
                tracing::warn!("{}/{name} is damaged, and the calls in it are made again", blobs.url());
                Vec::new()
            });
            self.with(key, |shelf| shelf.add_older(name, entries));
        }
        self.with(key, |shelf| shelf.is_loaded = true);
        Ok(())
    }

    /// A shelf that fills the cache keeps what it has: a campaign that is run again asks for that first.
    pub(crate) fn keep(&self, shelf: &[u8], entries: impl IntoIterator<Item = (Vec<u8>, Vec<u8>)>) {
        let Ok(shelf) = Key::try_from(shelf) else { return };
        self.with(shelf, |shelf| {
            for (key, value) in entries.into_iter().filter(|(_, value)| value.len() <= MAX_CACHED_BYTES) {
                if let Ok(key) = Key::try_from(key)
                    && (shelf.bytes + bytes_of(&value) <= self.capacity || shelf.get(&key).is_some())
                {
                    shelf.keep(key, value.into());
                }
            }
        });
    }

    /// What cannot be written stays in memory only.
    pub(crate) async fn save(&self) -> Result<(), Fault> {
        let mut allowance = self.saving.lock().await;
        let changed: Vec<_> = locked(&self.shelves)
            .iter_mut()
            .filter(|(_, shelf)| !shelf.unsaved.is_empty())
            .map(|(key, shelf)| (*key, shelf.take_unsaved()))
            .collect();
        let mut written = 0;
        for (key, (entries, needless)) in changed {
            written += self.write(key, entries, needless).await?;
        }
        if written > *allowance {
            self.trim().await?;
            *allowance = self.capacity / 8;
        } else {
            *allowance -= written;
        }
        Ok(())
    }

    async fn write(&self, key: Key, entries: Vec<(Key, Bytes)>, needless: Vec<String>) -> Result<u64, Fault> {
        let (blobs, mut rest, mut written) = (self.blobs.below(&hex(&key)), entries.as_slice(), 0);
        while !rest.is_empty() {
            let mut bytes = 0;
            let fitting = rest.iter().take_while(|(_, value)| {
                bytes += bytes_of(value);
                bytes <= SEGMENT_BYTES
            });
            let (some, others) = rest.split_at(fitting.count());
            let (name, blob) = segment::encode(some);
            (rest, written) = (others, written + (blob.len() as u64).max(LEAST_SEGMENT_BYTES));
            blobs.put(&name, blob).await?;
            locked(&self.shelves).get_mut(&key).into_iter().for_each(|shelf| shelf.segments.push(name.clone()));
        }
        if let Some(shelf) = locked(&self.shelves).get_mut(&key) {
            shelf.segments.retain(|name| !needless.contains(name));
        }
        blobs.delete(needless).await.map(|()| written)
    }

    /// Deletes the shelves that have gone longest without use, until the rest fit.
    async fn trim(&self) -> Result<(), Fault> {
        #[derive(Default)]
        struct Stored {
            last_used: Duration,
            bytes: u64,
            names: Vec<String>,
        }
        let mut stored = BTreeMap::<Key, Stored>::new();
        for blob in self.blobs.list().await? {
            let name = blob.location.to_string();
            let Some(key) = name.split('/').next().and_then(|key| blake3::Hash::from_hex(key).ok()) else { continue };
            let shelf = stored.entry(key.into()).or_default();
            let used = locked(&self.shelves).get(key.as_bytes()).map(|shelf| shelf.last_used).unwrap_or_default();
            let written = Duration::from_micros(blob.last_modified.timestamp_micros().max(0) as u64);
            shelf.last_used = shelf.last_used.max(written).max(used);
            shelf.bytes += blob.size.max(LEAST_SEGMENT_BYTES);
            shelf.names.push(name);
        }
        let (mut stored, mut bytes): (Vec<_>, _) = (stored.into_iter().collect(), 0);
        stored.sort_by_key(|(_, shelf)| Reverse(shelf.last_used));
        for (position, (key, shelf)) in stored.into_iter().enumerate() {
            bytes += shelf.bytes;
            if bytes > self.capacity && position > 0 {
                locked(&self.shelves).remove(&key);
                self.blobs.delete(shelf.names).await?;
            }
        }
        Ok(())
    }
}
