//! Where a station gets the turns of its requests to web services.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use morphgrid_engine::campaign::http::Rate;
use morphgrid_proto::gates::{self, Answer, Gatekeeper};
use morphgrid_proto::worker::v1::{AskTurn, EndTurn};
use tokio::sync::mpsc;

use crate::runner::messages::ToRunner;

const _: () = assert!(
    Rate::MOST_REQUESTS <= gates::MOST_REQUESTS && Rate::LONGEST_PERIOD.as_nanos() <= gates::LONGEST_PERIOD.as_nanos()
);

pub(crate) trait Gate: Send + Sync {
    fn ask(&self, ask: AskTurn, answer: Answer);

    /// Also withdraws a turn that has not started.
    fn end(&self, end: EndTurn);
}

/// For a command that has no coordinator.
impl Gate for Arc<Gatekeeper> {
    fn ask(&self, ask: AskTurn, answer: Answer) {
        Gatekeeper::ask(self, 0, ask, answer);
    }

    fn end(&self, end: EndTurn) {
        Gatekeeper::end(self, 0, end);
    }
}

/// The turns that one runner has asked for and not ended. They end with it.
pub(crate) struct Turns {
    gate: Arc<dyn Gate>,
    runner: mpsc::UnboundedSender<ToRunner>,
    by_trip: HashMap<u64, EndTurn>,
}

impl Turns {
    pub(crate) fn new(gate: Arc<dyn Gate>, runner: mpsc::UnboundedSender<ToRunner>) -> Self {
        Self { gate, runner, by_trip: HashMap::new() }
    }

    pub(crate) fn ask(&mut self, trip: u64, origin: String, rate: Option<Rate>) {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);

        let (id, runner) = (NEXT_ID.fetch_add(1, Ordering::Relaxed), self.runner.clone());
        let (requests, period_nanos) = rate.map_or((0, 0), |rate| (rate.requests, rate.period.as_nanos() as u64));
        self.by_trip.insert(trip, EndTurn { id, origin: origin.clone(), pause_millis: 0 });
        let answer: Answer = Box::new(move |turn| {
            let closed_for = (turn.closed_millis > 0).then(|| Duration::from_millis(turn.closed_millis));
            let _ = runner.send(ToRunner::Turn { trip, closed_for });
        });
        self.gate.ask(AskTurn { id, origin, requests, period_nanos }, answer);
    }

    pub(crate) fn end(&mut self, trip: u64, pause: Duration) {
        if let Some(end) = self.by_trip.remove(&trip) {
            self.gate.end(EndTurn { pause_millis: pause.as_millis().try_into().unwrap_or(u64::MAX), ..end });
        }
    }
}

impl Drop for Turns {
    fn drop(&mut self) {
        self.by_trip.drain().for_each(|(_, end)| self.gate.end(end));
    }
}
