//! Chooses the sources that the queue starts with, and measures them.

use morphgrid_engine::draws::Streams;
use morphgrid_engine::hash;
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::lab::Lab;
use morphgrid_engine::study::Opaque;
use morphgrid_engine::study::Rounds;
use morphgrid_engine::tally::Tally;
use morphgrid_engine::target::Target;

use super::queue::{Entry, Queue};
use super::{Case, Options, cluster};

use crate::scores::{margin, scores, squared_distance};
use crate::study::NeuralStudy;
use crate::survey::AT_A_TIME;

/// Diverse seeds are chosen from this many times as many sources.
const POOL_FOR_EACH_SEED: u64 = 10;
const LARGEST_POOL: u64 = 20_000;
/// Neurons or scores are summed into this many coordinates, with signs that keep distances roughly as they are.
const COORDINATES: usize = 32;
const SHORTEST_ROUND: u64 = 256;

pub(crate) fn open(
    options: &Options,
    study: &NeuralStudy,
    lab: &Lab,
    target: &mut dyn Target,
    host: &mut dyn Host,
    opening: &mut Tally,
) -> Result<Rounds, Halt> {
    let (count, batch) = (lab.distinct_sources(), target.fixed_batch().unwrap_or(1));
    let Tally { executions, measures, .. } = opening;
    let mut cases = |indices: &[u64]| study.cases.get(indices.iter().copied(), lab, target, host, executions);
    let is_choosy = options.seeks_diversity && options.seeds < count;
    let pool = if is_choosy { (options.seeds * POOL_FOR_EACH_SEED).min(LARGEST_POOL) } else { options.seeds };
    let mut chosen = sample(count, pool, lab.campaign().seed);
    if is_choosy {
        let mut points = Vec::new();
        for indices in chosen.chunks(AT_A_TIME.max(batch)) {
            points.extend(cases(indices)?.iter().map(point));
        }
        chosen = farthest_first(&points, options.seeds as usize).into_iter().map(|at| chosen[at]).collect();
        chosen.sort_unstable();
    }

    let (mut seeds, measures, gauge) = (Vec::new(), measures.get_or_insert_default(), study.gauge.get());
    for indices in chosen.chunks(AT_A_TIME.max(batch)) {
        let cases = cases(indices)?;
        for Case { index, output, .. } in &cases {
            let scores = output.as_ref().and_then(scores).unwrap_or(vec![0.0]);
            let (margin, cluster, chain, tape) = (margin(&scores, &scores), cluster(&scores), Vec::new(), Vec::new());
            seeds.push(Entry { source: *index, birth: 0, chain, tape, slot: 0, margin, cluster, picks: 0.0 });
        }
        let inner: Vec<_> = cases.iter().filter_map(|case| Some(case.inner.as_ref()?.floats())).collect();
        gauge.inspect(|it| {
            it.measure(&Vec::from_iter(inner.iter().filter_map(|inner| it.layers.sample(inner))), measures)
        });
    }
    // With few seeds, a round that tries each a few times has learnt enough.
    let usual = (4 * seeds.len() as u64).next_power_of_two().min(SHORTEST_ROUND);
    let first_state = Opaque::pack(&Queue::new(seeds, options, gauge, measures));
    Ok(Rounds { first_state, shortest: options.shortest_round.unwrap_or(usual) })
}

/// `wanted` of 0 to `count`, in order, by Floyd's method.
fn sample(count: u64, wanted: u64, seed: u64) -> Vec<u64> {
    let (mut chosen, mut draws) = (std::collections::BTreeSet::new(), Streams::of_relation(seed, "fuzz.seeds").at(0));
    for last in count.saturating_sub(wanted)..count {
        if !chosen.insert(draws.int(0, last.into()) as u64) {
            chosen.insert(last);
        }
    }
    chosen.into_iter().collect()
}

fn point(case: &Case) -> [f32; COORDINATES] {
    let neurons = case.inner.as_ref().map(|inner| inner.floats().split_off(1));
    let mut point = [0.0; COORDINATES];
    for (at, value) in neurons.or_else(|| scores(case.output.as_ref()?)).unwrap_or_default().into_iter().enumerate() {
        point[at % COORDINATES] += if hash::fold(0, at as u64) & 1 == 0 { value } else { -value };
    }
    point
}

/// Each is the one farthest from all that are chosen before it.
fn farthest_first(points: &[[f32; COORDINATES]], wanted: usize) -> Vec<usize> {
    let (mut chosen, mut gaps) = (Vec::new(), vec![f32::INFINITY; points.len()]);
    while chosen.len() < wanted.min(points.len()) {
        let next = crate::scores::highest(&gaps, None);
        gaps.iter_mut().zip(points).for_each(|(gap, point)| *gap = gap.min(squared_distance(point, &points[next])));
        gaps[next] = -1.0;
        chosen.push(next);
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn diverse_seeds_come_one_from_each_crowd() {
        let points: Vec<_> = [0.0, 0.1, 0.2, 50.0, 50.1, 99.9, 100.0].map(|at| [at; COORDINATES]).into();
        assert_eq!(farthest_first(&points, 3), [0, 6, 3]);
        assert_eq!(farthest_first(&[[1.0; COORDINATES]; 3], 5), [0, 1, 2]);
    }

    #[test]
    fn a_sample_is_distinct_and_follows_the_seed() {
        assert_eq!(sample(5, 9, 0), [0, 1, 2, 3, 4]);
        assert_eq!(sample(1_000, 900, 0).len(), 900);
        assert_ne!(sample(1_000, 10, 0), sample(1_000, 10, 1));
    }
}
