//! What is usual for a network, as found on the inputs of `[coverage] profile`.

use serde::{Deserialize, Serialize};

use super::states::{Machine, Space};
use super::surprise::Traces;
use super::{Criterion, Kind, Layers, Sample};

/// Every worker gets them all, and each input's surprise is measured against them all.
const MOST_TRACES: usize = 4_096;
/// The directions in which states vary most are found from this many numbers.
const NUMBERS_FOR_DIRECTIONS: usize = 1 << 19;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Profile {
    /// The range of each neuron.
    pub(super) low: Vec<f32>,
    pub(super) high: Vec<f32>,
    pub(super) traces: Option<Traces>,
    pub(super) space: Option<Space>,
    /// By the number of parts to an axis.
    machines: Vec<(usize, Machine)>,
}

impl Profile {
    pub(super) fn machine(&self, parts: usize) -> &Machine {
        static NONE: Machine = Machine { states: Vec::new(), transitions: Vec::new() };
        self.machines.iter().find(|(known, _)| *known == parts).map_or(&NONE, |(_, machine)| machine)
    }
}

/// Where it keeps only some samples it keeps the first, so they should come in a mixed order.
pub(crate) struct Profiler {
    profile: Profile,
    layers: Layers,
    state_units: usize,
    state_parts: Vec<usize>,
    traces: Option<Vec<(usize, Vec<f32>)>>,
    /// Each input's states: as they are until there is a space, and projected from then on.
    runs: Vec<Vec<f32>>,
}

impl Profiler {
    pub(crate) fn new(criteria: &[Criterion], layers: Layers, state_units: usize) -> Self {
        let (low, high) = (vec![f32::INFINITY; layers.neurons()], vec![f32::NEG_INFINITY; layers.neurons()]);
        Self {
            profile: Profile { low, high, ..Profile::default() },
            layers,
            state_units,
            state_parts: criteria.iter().filter_map(|criterion| criterion.kind.state_parts()).collect(),
            traces: criteria.iter().any(|it| matches!(it.kind, Kind::Lsa(_) | Kind::Dsa(_))).then(Vec::new),
            runs: Vec::new(),
        }
    }

    pub(crate) fn add(&mut self, Sample { class, neurons, states }: Sample<'_>) {
        for ((low, high), &value) in self.profile.low.iter_mut().zip(&mut self.profile.high).zip(neurons) {
            (*low, *high) = (low.min(value), high.max(value));
        }
        if let Some(traces) = self.traces.as_mut().filter(|traces| traces.len() < MOST_TRACES) {
            traces.push((class, neurons[self.layers.last_hidden()].into()));
        }
        if !self.state_parts.is_empty() {
            self.runs.push(self.profile.space.as_ref().map_or_else(|| states.into(), |space| space.project(states)));
            if self.runs.len() * states.len() >= NUMBERS_FOR_DIRECTIONS {
                self.find_space();
            }
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.profile.low.iter().all(|low| low.is_infinite())
    }

    fn find_space(&mut self) {
        if self.profile.space.is_none() && !self.runs.is_empty() {
            let space = self.profile.space.insert(Space::along_the_spread_of(&self.runs.concat(), self.state_units));
            self.runs.iter_mut().for_each(|run| *run = space.project(run));
        }
    }

    pub(crate) fn finish(mut self) -> Profile {
        self.find_space();
        if let Some(space) = &mut self.profile.space {
            space.span(&self.runs);
            self.profile.machines =
                self.state_parts.iter().map(|&parts| (parts, space.machine(&self.runs, parts))).collect();
        }
        Profile { traces: self.traces.map(Traces::new), ..self.profile }
    }
}
