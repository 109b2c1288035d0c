//! A logistic model of whether a group goes wrong, with a weight for each fact of a source beside each relation and bin.

use std::collections::BTreeMap;

use morphgrid_engine::draws::Draws;
use morphgrid_engine::hash;
use morphgrid_engine::selection::BINS;
use serde::{Deserialize, Serialize};

/// How many of a relation's draws are chosen for it.
pub(super) const PARAMETERS: usize = 3;
/// Every task carries the weights, so facts share them beyond this many.
const WEIGHTS: u64 = 1 << 16;
const LEARNING_RATE: f32 = 0.35;
/// Choices are made in proportion to their odds to this power, so that the near-best still get their turns.
const GREED: f64 = 3.0;

#[derive(Serialize, Deserialize)]
pub(super) struct Lesson {
    pub context: Vec<u64>,
    pub relation: usize,
    pub bins: Vec<usize>,
    pub went_wrong: bool,
}

/// Each weight, with the sum of the squares of its gradients.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Policy(BTreeMap<u16, (f32, f32)>);

fn keys(context: &[u64], arm: [usize; 3]) -> impl Iterator<Item = u16> {
    let arm = arm.into_iter().fold(0, |key, part| hash::fold(key, part as u64));
    context.iter().map(move |&fact| (hash::fold(fact, arm) % WEIGHTS) as u16)
}

fn of_a_relation(relation: usize) -> [usize; 3] {
    [relation, PARAMETERS, 0]
}

/// The largest of the scores once each has Gumbel noise, which is a draw from their softmax.
fn sample(scores: impl Iterator<Item = f64>, random: &mut Draws) -> usize {
    let noisy = scores.map(|score| GREED * score - libm::log(-libm::log(random.unit().max(f64::MIN_POSITIVE))));
    noisy.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(at, _)| at)
}

impl Policy {
    fn score(&self, keys: impl Iterator<Item = u16>) -> f64 {
        keys.filter_map(|key| self.0.get(&key)).map(|(weight, _)| f64::from(*weight)).sum()
    }

    pub(super) fn choose(&self, context: &[u64], relations: usize, random: &mut Draws) -> (usize, Vec<usize>) {
        let mut arms = Vec::from_iter((0..relations).map(|relation| {
            let mut score = self.score(keys(context, of_a_relation(relation)));
            let bins = Vec::from_iter((0..PARAMETERS).map(|parameter| {
                let scores: [f64; BINS] =
                    std::array::from_fn(|bin| self.score(keys(context, [relation, parameter, bin])));
                let bin = sample(scores.into_iter(), random);
                score += scores[bin];
                bin
            }));
            (score, bins)
        }));
        let relation = sample(arms.iter().map(|(score, _)| *score), random);
        (relation, arms.swap_remove(relation).1)
    }

    /// One step of AdaGrad.
    pub(super) fn learn(&mut self, Lesson { context, relation, bins, went_wrong }: &Lesson) {
        let of_bins = bins.iter().enumerate().map(|(parameter, &bin)| [*relation, parameter, bin]);
        let arms = [[usize::MAX; 3], of_a_relation(*relation)].into_iter().chain(of_bins);
        let keys = Vec::from_iter(arms.flat_map(|arm| keys(context, arm)));
        let expected = 1.0 / (1.0 + libm::exp(-self.score(keys.iter().copied())));
        let error = (f64::from(*went_wrong) - expected) as f32;
        for key in keys {
            let (weight, squares) = self.0.entry(key).or_insert((0.0, 1.0));
            *squares += error * error;
            *weight += LEARNING_RATE * error / squares.sqrt();
        }
    }
}
