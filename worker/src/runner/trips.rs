//! Questions to the station whose answers a lane waits for, however long that takes.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::oneshot;

use super::messages::FromRunner;

pub(super) struct Trips<T> {
    made: AtomicU64,
    waiting: Mutex<BTreeMap<u64, oneshot::Sender<T>>>,
}

impl<T> Trips<T> {
    pub(super) const fn new() -> Self {
        Self { made: AtomicU64::new(0), waiting: Mutex::new(BTreeMap::new()) }
    }

    /// Gives the trip's number to `question`, and with the answer.
    pub(super) fn ask(&self, question: impl FnOnce(u64) -> FromRunner) -> (u64, oneshot::Receiver<T>) {
        let (trip, (sender, answer)) = (self.made.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        self.waiting.lock().expect("a panic aborts").insert(trip, sender);
        question(trip).send();
        (trip, answer)
    }

    pub(super) fn answer(&self, trip: u64, answer: T) {
        if let Some(lane) = self.waiting.lock().expect("a panic aborts").remove(&trip) {
            let _ = lane.send(answer);
        }
    }
}
