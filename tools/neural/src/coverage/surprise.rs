//! How surprising an input's trace in the last hidden layer is beside the profile's, by likelihood (LSA) and by distance
//! (DSA), after Kim, Feldt and Yoo.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::algebra::{self, Matrix};
use crate::scores::squared_distance;

/// Of a wider layer, the neurons that vary most.
const MOST_NEURONS: usize = 128;
/// The paper's bound for DSA.
const MOST_DISTANCE_SURPRISE: f64 = 2.0;
/// The range of LSA is found on at most this many traces of each class.
const TRACES_FOR_THE_RANGE: usize = 64;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Traces {
    /// The positions in the layer that count.
    neurons: Vec<usize>,
    /// One after another, by predicted class.
    classes: BTreeMap<usize, Vec<f32>>,
}

impl Traces {
    pub(super) fn new(all: Vec<(usize, Vec<f32>)>) -> Self {
        let variance =
            |at: usize| algebra::covariance(&Vec::from_iter(all.iter().map(|(_, trace)| trace[at])), 1)[0][0];
        let mut varying: Vec<_> =
            (0..all.first().map_or(0, |(_, trace)| trace.len())).map(|at| (variance(at), at)).collect();
        varying.sort_by(|a, b| b.0.total_cmp(&a.0));
        let neurons: Vec<_> =
            varying.iter().take(MOST_NEURONS).filter(|(variance, _)| *variance > 0.0).map(|it| it.1).collect();
        let mut classes = BTreeMap::<_, Vec<_>>::new();
        for (class, trace) in all.iter().filter(|_| !neurons.is_empty()) {
            classes.entry(*class).or_default().extend(neurons.iter().map(|&at| trace[at]));
        }
        Self { neurons, classes }
    }
}

pub(super) struct Surprise {
    traces: Traces,
    /// With the least and the most surprise that counts.
    densities: OnceLock<(BTreeMap<usize, Density>, f64, f64)>,
}

impl Surprise {
    pub(super) fn new(traces: &Traces) -> Self {
        Self { traces: traces.clone(), densities: OnceLock::new() }
    }

    /// From 0 to 1 along the range that is cut into buckets. Nothing above it, or for a class that the profile lacks.
    pub(super) fn share(&self, class: usize, layer: &[f32], by_likelihood: bool) -> Option<f64> {
        let trace: Vec<_> = self.traces.neurons.iter().map(|&at| layer[at]).collect();
        let share = if by_likelihood {
            let (densities, least, most) = self.densities.get_or_init(|| self.estimate());
            let density = densities.get(&class)?;
            ((density.surprise(&density.whitened(&trace), None) - least) / (most - least)).max(0.0)
        } else {
            self.by_distance(class, &trace)? / MOST_DISTANCE_SURPRISE
        };
        (share <= 1.0).then_some(share)
    }

    /// The distance to the nearest trace of its class, over that one's distance to the nearest of another.
    fn by_distance(&self, class: usize, trace: &[f32]) -> Option<f64> {
        fn nearest<'t>(to: &[f32], among: impl Iterator<Item = &'t Vec<f32>>) -> Option<(f32, &'t [f32])> {
            let traces = among.flat_map(|traces| traces.chunks(to.len()));
            traces.map(|trace| (squared_distance(to, trace), trace)).min_by(|a, b| a.0.total_cmp(&b.0))
        }
        let (within, neighbour) = nearest(trace, self.traces.classes.get(&class).into_iter())?;
        let others = self.traces.classes.iter().filter(|(other, _)| **other != class).map(|(_, traces)| traces);
        Some(f64::from(within / nearest(neighbour, others)?.0).sqrt())
    }

    /// The range is twice that of the profile's own traces, each judged by the others.
    fn estimate(&self) -> (BTreeMap<usize, Density>, f64, f64) {
        let width = self.traces.neurons.len();
        let enough = self.traces.classes.iter().filter(|(_, traces)| traces.len() > 2 * width);
        let densities: BTreeMap<_, _> = enough.map(|(&class, traces)| (class, Density::new(traces, width))).collect();
        let own = densities.values().flat_map(|density| {
            let points = density.points.chunks(width).enumerate().take(TRACES_FOR_THE_RANGE);
            points.map(|(at, point)| density.surprise(point, Some(at)))
        });
        let (least, most) =
            own.fold((f64::INFINITY, f64::NEG_INFINITY), |(least, most), it| (least.min(it), most.max(it)));
        (densities, least, least + 2.0 * (most - least))
    }
}

/// A Gaussian kernel density with Scott's bandwidth.
struct Density {
    /// Of the kernel's covariance.
    lower: Matrix,
    /// In coordinates in which that is the identity.
    points: Vec<f32>,
}

impl Density {
    fn new(traces: &[f32], width: usize) -> Self {
        let (mut covariance, count) = (algebra::covariance(traces, width), (traces.len() / width) as f64);
        // Neurons that never fire for a class, and too few traces, would make it singular.
        let mean_variance = (0..width).map(|at| covariance[at][at]).sum::<f64>() / width as f64;
        let (ridge, bandwidth) = (mean_variance.max(1e-12) * 0.01, libm::pow(count, -2.0 / (width as f64 + 4.0)));
        for (at, row) in covariance.iter_mut().enumerate() {
            row[at] += ridge;
            row.iter_mut().for_each(|it| *it *= bandwidth);
        }
        let mut density = Self { lower: algebra::cholesky(&covariance), points: Vec::new() };
        density.points = traces.chunks(width).flat_map(|trace| density.whitened(trace)).collect();
        density
    }

    fn whitened(&self, trace: &[f32]) -> Vec<f32> {
        algebra::solve(&self.lower, &Vec::from_iter(trace.iter().map(|&it| f64::from(it))))
            .iter()
            .map(|&it| it as f32)
            .collect()
    }

    /// The negated logarithm of the density, less a constant that all classes share.
    fn surprise(&self, whitened: &[f32], without: Option<usize>) -> f64 {
        let others = self.points.chunks(whitened.len()).enumerate().filter(|(at, _)| Some(*at) != without);
        let exponents: Vec<_> = others.map(|(_, point)| -0.5 * f64::from(squared_distance(whitened, point))).collect();
        let peak = exponents.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let mean = exponents.iter().map(|exponent| libm::exp(exponent - peak)).sum::<f64>() / exponents.len() as f64;
        self.lower.iter().enumerate().map(|(at, row)| libm::log(row[at])).sum::<f64>() - peak - libm::log(mean)
    }
}
