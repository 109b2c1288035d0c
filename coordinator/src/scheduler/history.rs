//! A campaign's course, for plots and for watchers that come back. It stays small however long the campaign runs.

use std::collections::BTreeMap;

use morphgrid_report::Moment;
use serde::{Deserialize, Serialize};

const MOST_MOMENTS: usize = 240;
/// Changes of state or phase outlive thinning, but only this many of the latest.
const MOST_TURNS: usize = 40;
const MOST_SIGHTINGS: usize = 10_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct History {
    pub moments: Vec<Moment>,
    /// By the finding's id.
    pub sightings: BTreeMap<String, Sighting>,
}

/// When a finding was first stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sighting {
    pub cursor: u64,
    pub relation: u64,
    pub kind: String,
}

impl History {
    pub(crate) fn cursor(&self) -> u64 {
        self.moments.last().map_or(0, |last| last.cursor)
    }

    pub(super) fn room_for_sightings(&self) -> usize {
        MOST_SIGHTINGS.saturating_sub(self.sightings.len())
    }

    pub(super) fn add(&mut self, moment: Moment, sightings: BTreeMap<String, Sighting>) {
        self.sightings.extend(sightings);
        if self.moments.len() >= MOST_MOMENTS {
            // Spans that double keep their borders, so that thinning again and again leaves even gaps.
            self.thin((moment.seconds / (MOST_MOMENTS / 2) as f64).log2().ceil().exp2());
        }
        self.moments.push(moment);
    }

    /// Keeps the first moment in each `span` of seconds, and the turns.
    fn thin(&mut self, span: f64) {
        let is_turn = |pair: &&[Moment]| (pair[0].state, &pair[0].phase) != (pair[1].state, &pair[1].phase);
        let turns: Vec<_> =
            self.moments.windows(2).rev().filter(is_turn).take(MOST_TURNS).map(|it| it[1].cursor).collect();
        let mut last_span = None;
        self.moments.retain(|moment| {
            let own = (moment.seconds / span) as u64;
            last_span.replace(own) != Some(own) || turns.contains(&moment.cursor)
        });
    }
}

#[cfg(test)]
mod tests {
    use morphgrid_report::State;

    use super::*;

    fn after(commits: u64, moment: impl Fn(u64) -> (f64, State)) -> Vec<Moment> {
        let mut history = History::default();
        for cursor in 1..=commits {
            let ((seconds, state), (phase, groups, lines, branches)) = (moment(cursor), Default::default());
            let (progress, calls, findings, killed) = Default::default();
            let moment =
                Moment { cursor, seconds, state, phase, progress, groups, calls, findings, killed, lines, branches };
            history.add(moment, BTreeMap::new());
            assert!(history.moments.len() <= MOST_MOMENTS && history.cursor() == cursor);
        }
        history.moments
    }

    #[test]
    fn a_short_history_is_whole() {
        assert_eq!(after(MOST_MOMENTS as u64, |cursor| (cursor as f64 / 2.0, State::Running)).len(), MOST_MOMENTS);
    }

    #[test]
    fn a_long_history_stays_small_and_even_and_keeps_its_turns() {
        let state = |cursor| if cursor == 777 { State::Paused } else { State::Running };
        let moments = after(100_000, |cursor| (cursor as f64 / 2.0, state(cursor)));
        assert!(moments.windows(2).all(|pair| pair[1].seconds - pair[0].seconds < 50_000.0 / 40.0));
        assert!([1, 777, 778].iter().all(|&kept| moments.iter().any(|moment| moment.cursor == kept)));
    }

    #[test]
    fn so_does_one_of_nothing_but_turns() {
        let moments = after(1_000, |cursor| (0.0, [State::Paused, State::Running][cursor as usize % 2]));
        assert_eq!(moments[0].cursor, 1);
    }
}
