//! The rounds of a guided campaign: which of them have a state, and what the next state is to be made of.
//!
//! A round is one stripe of the ledger. Its harvest goes into the state of the round after the next, so that workers
//! have one round to run while the other is being learnt from.

use std::collections::{BTreeMap, VecDeque};

use morphgrid_engine::measures::Measures;
use morphgrid_engine::study::{Opaque, Round, Rounds};
use morphgrid_engine::tally::Tally;
use morphgrid_engine::task::Advance;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Course {
    /// By their rounds' first indices: those that are not settled, and always the latest.
    states: BTreeMap<u64, Opaque>,
    /// Of the settled rounds that no state has taken in yet, oldest first.
    harvests: VecDeque<Measures>,
}

impl Course {
    pub(super) fn new(rounds: &Rounds) -> Self {
        let states = [0, rounds.end_of(0)].map(|start| (start, rounds.first_state.clone()));
        Self { states: states.into(), harvests: VecDeque::new() }
    }

    pub(super) fn has_state_for(&self, start: u64) -> bool {
        self.states.contains_key(&start)
    }

    /// The round that holds `index`, which must be open.
    pub(super) fn round_of(&self, index: u64) -> Option<Round> {
        self.states.range(..=index).next_back().map(|(&start, state)| Round { start, state: state.clone() })
    }

    pub(super) fn latest_state_bytes(&self) -> usize {
        self.states.values().next_back().map_or(0, |state| state.len())
    }

    /// Takes what later rounds need from the tally of one that is being settled, and that ends at `end`.
    pub(super) fn harvest(&mut self, tally: &mut Tally, end: u64) {
        let mut harvest = Measures::default();
        if let Some(measures) = &mut tally.measures {
            let offers = std::mem::take(&mut measures.offers);
            harvest = Measures { offers, ..(**measures).clone() };
            harvest.robustness.failures.clear();
        }
        self.harvests.push_back(harvest);
        self.forget_before(end);
    }

    fn forget_before(&mut self, settled_to: u64) {
        while self.states.len() > 1 && self.states.keys().next().is_some_and(|&start| start < settled_to) {
            self.states.pop_first();
        }
    }

    /// The first index of the round whose state can be made now, if a campaign of `count` indices has it.
    pub(super) fn due(&self, rounds: &Rounds, count: u64) -> Option<u64> {
        let start = rounds.end_of(*self.states.keys().next_back()?);
        (start < count && !self.harvests.is_empty()).then_some(start)
    }

    /// For the round that is [`Course::due`].
    pub(super) fn task(&self, rounds: &Rounds, start: u64) -> Option<Advance> {
        let (latest, harvest) = (self.states.values().next_back()?.clone(), self.harvests.front()?.clone());
        Some(Advance { indices: start..rounds.end_of(start), latest, harvest })
    }

    pub(super) fn advance(&mut self, Round { start, state }: Round, settled_to: u64) {
        self.harvests.pop_front();
        self.states.insert(start, state);
        self.forget_before(settled_to);
    }
}
