//! Asks the station for a turn before each request to a web service.

use std::time::Duration;

use morphgrid_engine::campaign::http::Rate;

use super::messages::FromRunner;
use super::trips::Trips;

pub(super) static TRIPS: Trips<Option<Duration>> = Trips::new();

/// The right to make one request. It ends when it is dropped.
pub(crate) struct Turn {
    trip: u64,
    /// How long the service wants everyone to stay away.
    pub pause: Duration,
}

impl Turn {
    /// An error says for how much longer the service is closed, where that is too long to wait.
    pub(crate) async fn take(origin: &str, rate: Option<Rate>) -> Result<Self, Duration> {
        let (trip, answer) = TRIPS.ask(|trip| FromRunner::AskTurn { trip, origin: origin.into(), rate });
        let turn = Self { trip, pause: Duration::ZERO };
        answer.await.expect("a trip is kept until it is answered").map_or(Ok(turn), Err)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        FromRunner::EndTurn { trip: self.trip, pause: self.pause }.send();
    }
}
