//! A recurrent layer as a finite machine, after DeepStellar: its states are cells of a grid over the three directions in
//! which the hidden state varies most.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::algebra;

const AXES: usize = 3;
/// Before the first step, and outside the grid.
const START: u32 = u32::MAX;
const OUTSIDE: u32 = u32::MAX - 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Space {
    axes: Vec<Vec<f32>>,
    bounds: [(f32, f32); AXES],
}

/// What the profile has visited, sorted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Machine {
    pub states: Vec<u32>,
    pub transitions: Vec<(u32, u32)>,
}

pub(super) fn steps(path: &[u32]) -> impl Iterator<Item = (u32, u32)> {
    [START].into_iter().chain(path.iter().copied()).zip(path.iter().copied())
}

impl Space {
    pub(super) fn along_the_spread_of(states: &[f32], units: usize) -> Self {
        let axes = algebra::principal_axes(&algebra::covariance(states, units), AXES);
        let axes = axes.iter().map(|axis| axis.iter().map(|&it| it as f32).collect()).collect();
        Self { axes, bounds: [(f32::INFINITY, f32::NEG_INFINITY); AXES] }
    }

    /// Three coordinates for each step.
    pub(super) fn project(&self, states: &[f32]) -> Vec<f32> {
        let along = |state: &[f32], axis: &[f32]| state.iter().zip(axis).map(|(a, b)| a * b).sum();
        states
            .chunks(self.axes[0].len())
            .flat_map(|state| self.axes.iter().map(move |axis| along(state, axis)))
            .collect()
    }

    /// Stretches the grid over projected runs.
    pub(super) fn span(&mut self, runs: &[Vec<f32>]) {
        for point in runs.iter().flat_map(|run| run.chunks(AXES)) {
            self.bounds
                .iter_mut()
                .zip(point)
                .for_each(|((low, high), &it)| (*low, *high) = (low.min(it), high.max(it)));
        }
    }

    pub(super) fn path(&self, projected: &[f32], parts: usize) -> Vec<u32> {
        let cell = |point: &[f32]| {
            point.iter().zip(self.bounds).try_fold(0, |cell, (&value, (low, high))| {
                let part = ((value - low) / (high - low) * parts as f32) as u32;
                (low..=high).contains(&value).then(|| cell * parts as u32 + part.min(parts as u32 - 1))
            })
        };
        projected.chunks(AXES).map(|point| cell(point).unwrap_or(OUTSIDE)).collect()
    }

    pub(super) fn machine(&self, runs: &[Vec<f32>], parts: usize) -> Machine {
        let (mut states, mut transitions) = (BTreeSet::new(), BTreeSet::new());
        for path in runs.iter().map(|run| self.path(run, parts)) {
            transitions.extend(steps(&path));
            states.extend(path);
        }
        Machine { states: states.into_iter().collect(), transitions: transitions.into_iter().collect() }
    }
}
