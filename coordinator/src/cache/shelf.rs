//! The executions of one target, in memory.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::time::Duration;

use bytes::Bytes;

use super::Key;

/// A key, a table slot at its usual load, and an allocation.
const BYTES_OF_AN_ENTRY: u64 = 128;
/// Merging rewrites the whole shelf, so a large one is allowed more segments.
const FEW_SEGMENTS: usize = 32;
const BYTES_FOR_EACH_FURTHER_SEGMENT: u64 = 256 << 10;

#[derive(Default)]
pub(super) struct Shelf {
    /// An empty value stands for a forgotten key, and hides what older segments have for it.
    entries: HashMap<Key, Bytes>,
    pub bytes: u64,
    pub unsaved: Vec<(Key, Bytes)>,
    /// The stored segments whose entries are all here.
    pub segments: Vec<String>,
    pub is_loaded: bool,
    /// Since 1970, to be compared with the times of blobs.
    pub last_used: Duration,
}

pub(super) fn bytes_of(value: &[u8]) -> u64 {
    BYTES_OF_AN_ENTRY + value.len() as u64
}

impl Shelf {
    pub(super) fn get(&self, key: &[u8]) -> Option<&Bytes> {
        self.entries.get(key)
    }

    pub(super) fn keep(&mut self, key: Key, value: Bytes) {
        let old = self.entries.insert(key, value.clone());
        self.bytes = self.bytes + bytes_of(&value) - old.as_deref().map_or(0, bytes_of);
        if old.as_ref() != Some(&value) {
            self.unsaved.push((key, value));
        }
    }

    /// Segments must come newest first.
    pub(super) fn add_older(&mut self, segment: String, entries: Vec<(Key, Bytes)>) {
        for (key, value) in entries.into_iter().rev() {
            if let Entry::Vacant(slot) = self.entries.entry(key) {
                self.bytes += bytes_of(slot.insert(value));
            }
        }
        if !self.segments.contains(&segment) {
            self.segments.push(segment);
        }
    }

    /// What to write, and the segments which that makes needless.
    pub(super) fn take_unsaved(&mut self) -> (Vec<(Key, Bytes)>, Vec<String>) {
        let unsaved = std::mem::take(&mut self.unsaved);
        if !self.is_loaded
            || self.segments.len() < FEW_SEGMENTS + (self.bytes / BYTES_FOR_EACH_FURTHER_SEGMENT) as usize
        {
            return (unsaved, Vec::new());
        }
        (self.entries.iter().map(|(key, value)| (*key, value.clone())).collect(), self.segments.clone())
    }
}
