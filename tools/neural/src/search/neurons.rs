//! Chooses the neurons that a gradient step is to raise. It goes by what its own search has covered so far, and not by
//! the campaign's coverage, so that a finding replays from its source and draws alone.

use morphgrid_engine::draws::Draws;

use crate::coverage::Layers;

/// A neuron is on above this share of the way from its layer's lowest to its highest.
const THRESHOLD: f32 = 0.5;
const FEATURES: usize = 12;
/// ADAPT tries this many strategies at random before it breeds them.
const FIRST_STRATEGIES: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Taste {
    /// DeepXplore's: any that has not been on.
    Untouched,
    /// DLFuzz's three.
    Rare,
    Frequent,
    NearThreshold,
    /// ADAPT's: by a weighted sum of features, whose weights are bred for new coverage.
    Learnt,
}

type Strategy = [f32; FEATURES];

pub(super) struct Chooser {
    taste: Taste,
    layers: Layers,
    count: usize,
    /// For each neuron: its last value from 0 to 1 within its layer, how often it was on, and whether it was chosen last.
    levels: Vec<f32>,
    times_on: Vec<u32>,
    chosen: Vec<bool>,
    steps: u32,
    /// Each with the neurons that came on for the first time after it was used.
    strategies: Vec<(usize, Strategy)>,
}

impl Chooser {
    pub(super) fn new(taste: Taste, layers: Layers, count: usize) -> Self {
        let (levels, times_on, chosen) =
            (vec![0.0; layers.neurons()], vec![0; layers.neurons()], vec![false; layers.neurons()]);
        Self { taste, layers, count, levels, times_on, chosen, steps: 0, strategies: Vec::new() }
    }

    pub(super) fn see(&mut self, neurons: &[f32]) {
        if neurons.len() != self.levels.len() {
            return;
        }
        let mut gained = 0;
        for layer in self.layers.iter() {
            let (low, high) = neurons[layer.clone()]
                .iter()
                .fold((f32::MAX, f32::MIN), |(low, high), &it| (low.min(it), high.max(it)));
            for at in layer {
                self.levels[at] = (neurons[at] - low) / (high - low).max(f32::MIN_POSITIVE);
                gained += usize::from(self.levels[at] > THRESHOLD && self.times_on[at] == 0);
                self.times_on[at] += u32::from(self.levels[at] > THRESHOLD);
            }
        }
        // What is seen now is the work of the step before the one that has just been chosen for.
        self.strategies.iter_mut().rev().nth(1).into_iter().for_each(|(gain, _)| *gain = gained);
        self.steps += 1;
    }

    /// None before it has seen anything. The output layer is left to the scores.
    pub(super) fn choose(&mut self, draws: &mut Draws) -> Vec<usize> {
        let hidden = self.layers.iter().last().filter(|_| self.steps > 0).map_or(0, |last| last.start);
        let strategy = (self.taste == Taste::Learnt && hidden > 0).then(|| self.next_strategy(draws));
        let merit = |at: usize| match (self.taste, &strategy) {
            (_, Some(strategy)) => self.features(at, hidden).into_iter().map(|feature| strategy[feature]).sum(),
            (Taste::Untouched, _) => f32::from(self.times_on[at] == 0),
            (Taste::Frequent, _) => self.times_on[at] as f32,
            (Taste::NearThreshold, _) => -(self.levels[at] - THRESHOLD).abs(),
            _ => -(self.times_on[at] as f32),
        };
        let mut ranked: Vec<_> = (0..hidden).map(|at| (merit(at), draws.word(), at)).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let chosen: Vec<_> = ranked.iter().take(self.count).map(|it| it.2).collect();
        self.chosen.fill(false);
        chosen.iter().for_each(|&at| self.chosen[at] = true);
        chosen
    }

    /// One of each sort: its depth, its level, how often it was on, and whether it was chosen last.
    fn features(&self, at: usize, hidden: usize) -> [usize; 4] {
        let often = usize::from(self.times_on[at] > 0) + usize::from(2 * self.times_on[at] > self.steps);
        [4 * at / hidden, 4 + ((3.0 * self.levels[at]) as usize).min(2), 7 + often, 10 + usize::from(self.chosen[at])]
    }

    fn next_strategy(&mut self, draws: &mut Draws) -> Strategy {
        let mut best = self.strategies.clone();
        best.sort_by_key(|(gain, _)| std::cmp::Reverse(*gain));
        let strategy = std::array::from_fn(|feature| match best.len() {
            ..FIRST_STRATEGIES => 2.0 * draws.unit() as f32 - 1.0,
            _ => (best[draws.index(2)].1[feature] + 0.2 * draws.normal() as f32).clamp(-1.0, 1.0),
        });
        self.strategies.push((0, strategy));
        strategy
    }
}
