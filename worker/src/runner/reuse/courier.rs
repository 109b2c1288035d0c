//! Carries look-ups and new entries between the lanes and the station.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use crate::cache::Key;
use crate::runner::messages::{Bytes, FromRunner};

/// A coordinator that has frozen must not hold the work up, so after one such wait it is left alone a while.
const PATIENCE: Duration = Duration::from_secs(5);
const REST: Duration = Duration::from_secs(30);

/// With values of up to 1 MiB, these keep each message far below the limit of the worker's stream.
const KEYS_IN_A_TRIP: usize = 128;
const BYTES_IN_A_MESSAGE: usize = 1 << 20;

struct Trips {
    made: u64,
    waiting: BTreeMap<u64, Sender<Vec<Bytes>>>,
    given_up: Option<Instant>,
}

static TRIPS: Mutex<Trips> = Mutex::new(Trips { made: 0, waiting: BTreeMap::new(), given_up: None });

/// One value for each key, which is empty for a miss.
pub(super) fn look_up(shelf: Key, keys: &[Key]) -> Vec<Vec<u8>> {
    let of_trip = |keys: &[Key]| match trip(shelf, keys).filter(|values| values.len() == keys.len()) {
        Some(values) => values.into_iter().map(|Bytes(value)| value).collect(),
        None => vec![Vec::new(); keys.len()],
    };
    keys.chunks(KEYS_IN_A_TRIP).flat_map(of_trip).collect()
}

fn trip(shelf: Key, keys: &[Key]) -> Option<Vec<Bytes>> {
    let (sender, answer) = mpsc::channel();
    let trip = {
        let mut trips = TRIPS.lock().expect("a panic aborts");
        if trips.given_up.is_some_and(|when| when.elapsed() < REST) {
            return None;
        }
        trips.made += 1;
        let trip = trips.made;
        trips.waiting.insert(trip, sender);
        trip
    };
    FromRunner::LookUp { trip, shelf, keys: keys.to_vec() }.send();
    let values = answer.recv_timeout(PATIENCE).ok();
    if values.is_none() {
        let mut trips = TRIPS.lock().expect("a panic aborts");
        trips.waiting.remove(&trip);
        trips.given_up = Some(Instant::now());
    }
    values
}

/// Hands the station's answer to the lane that waits for it, if that still does.
pub(in crate::runner) fn deliver(trip: u64, values: Vec<Bytes>) {
    if let Some(lane) = TRIPS.lock().expect("a panic aborts").waiting.remove(&trip) {
        let _ = lane.send(values);
    }
}

pub(super) fn keep(shelf: Key, entries: impl Iterator<Item = (Key, Vec<u8>)>) {
    let (mut entries, mut message, mut bytes) = (entries.peekable(), Vec::new(), 0);
    while let Some((key, value)) = entries.next() {
        bytes += key.len() + value.len();
        message.push((key, Bytes(value)));
        if bytes >= BYTES_IN_A_MESSAGE || entries.peek().is_none() {
            FromRunner::Keep { shelf, entries: std::mem::take(&mut message) }.send();
            bytes = 0;
        }
    }
}
