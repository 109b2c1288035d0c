use std::collections::BTreeSet;

use morphgrid_engine::draws::Streams;

use super::*;

fn points(count: u64, width: usize, seed: u64) -> Vec<Vec<f32>> {
    let point = |index| {
        let mut draws = Streams::of_sources(seed).at(index);
        (0..width).map(|_| draws.normal() as f32).collect()
    };
    (0..count).map(point).collect()
}

fn plain(neurons: &[f32]) -> Sample<'_> {
    Sample { class: 0, neurons, states: &[] }
}

fn gauge(kind: Kind, layers: &[Range<usize>], state_units: usize, profile: &[Sample<'_>]) -> Gauge {
    let (criteria, layers) = ([Criterion { name: "it".into(), kind }], Layers(layers.into()));
    let mut profiler = Profiler::new(&criteria, layers.clone(), state_units);
    profile.iter().for_each(|&sample| profiler.add(sample));
    Gauge::new(&criteria, layers, profiler.finish()).unwrap()
}

fn measured(gauge: &Gauge, samples: &[Sample<'_>]) -> Measures {
    let mut measures = Measures::default();
    gauge.measure(samples, &mut measures);
    measures
}

fn cells(gauge: &Gauge, sample: Sample<'_>) -> Vec<u64> {
    measured(gauge, &[sample]).cells["it"].iter().collect()
}

#[test]
fn pairs_are_counted_as_a_plain_enumeration_counts_them() {
    let (layers, points) = ([0..70, 70..200], points(4, 200, 1));
    let mut seen = BTreeSet::new();
    for (point, layer) in points.iter().flat_map(|point| layers.iter().map(move |layer| (point, layer))) {
        let pairs = layer.clone().flat_map(|a| (a + 1..layer.end).map(move |b| (a, b)));
        seen.extend(pairs.map(|(a, b)| (a, b, point[a] > 0.3, point[b] > 0.3)));
    }
    let gauge = gauge(Kind::Pairs(0.3), &layers, 0, &[]);
    assert_eq!(measured(&gauge, &Vec::from_iter(points.iter().map(|it| plain(it)))).covered("it"), seen.len() as u64);
    assert_eq!(gauge.total(Kind::Pairs(0.3)), Some(4 * (70 * 69 / 2 + 130 * 129 / 2)));
}

#[test]
fn the_ends_of_a_range_lie_within_it_and_a_constant_neuron_covers_no_section() {
    let profile = [plain(&[0.0, 5.0]), plain(&[1.0, 5.0])];
    let [sections, corners] = [Kind::Kmnc(4), Kind::Nbc].map(|kind| gauge(kind, &[0..1, 1..2], 0, &profile));
    assert_eq!([0.0, 0.5, 1.0, 1.5].map(|it| cells(&sections, plain(&[it, 5.0]))), [vec![0], vec![2], vec![3], vec![]]);
    assert_eq!([[1.0, 5.0], [1.5, 4.0]].map(|it| cells(&corners, plain(&it))), [vec![], vec![0, 3]]);
}

#[test]
fn novelty_tells_far_outputs_apart_and_not_near_ones() {
    let (gauge, far) = (gauge(Kind::Novelty(1.0), &[0..1, 1..11], 0, &[]), points(200, 11, 2));
    let count = |scale: f32| {
        let moved: Vec<Vec<_>> =
            far.iter().map(|it| it.iter().zip(&far[0]).map(|(a, b)| b + scale * a).collect()).collect();
        measured(&gauge, &Vec::from_iter(moved.iter().map(|it| plain(it)))).covered("it")
    };
    assert_eq!((count(1e-4), count(20.0)), (1, 200));
}

#[test]
fn distance_surprise_is_the_ratio_of_the_two_distances() {
    let sample = |class, neurons| Sample { class, neurons, states: &[] };
    let profile = [sample(0, &[0.0, 0.0]), sample(0, &[-9.0, 0.0]), sample(1, &[4.0, 0.0])];
    let gauge = gauge(Kind::Dsa(1_000), &[0..1, 1..2], 0, &profile);
    // 1 from its neighbour, which is 4 from the other class: 0.25 of the bound of 2.
    assert_eq!(cells(&gauge, sample(0, &[1.0, 0.0])), [125]);
    assert_eq!([cells(&gauge, sample(0, &[9.0, 0.0])), cells(&gauge, sample(2, &[1.0, 0.0]))], [[0; 0]; 2]);
}

#[test]
fn likelihood_surprise_grows_across_the_spread_sooner_than_along_it() {
    let slanted: Vec<_> =
        points(300, 2, 3).iter().map(|it| [3.0 * it[0] + 0.3 * it[1], 3.0 * it[0] - 0.3 * it[1], 0.0]).collect();
    let gauge = gauge(Kind::Lsa(1_000), &[0..2, 2..3], 0, &Vec::from_iter(slanted.iter().map(|it| plain(it))));
    let [middle, along, across] =
        [[0.0, 0.0, 0.0], [4.0, 4.0, 0.0], [1.0, -1.0, 0.0]].map(|it| cells(&gauge, plain(&it))[0]);
    assert!(middle < along && along < across, "{middle} {along} {across}");
    assert_eq!(cells(&gauge, plain(&[9.0, -9.0, 0.0])), [0; 0]);
}

#[test]
fn a_run_covers_the_states_and_transitions_that_the_profile_has() {
    let corner =
        |at: usize| [[0.0, 0.0, 0.0, 1.0], [9.0, 0.0, 0.0, 1.0], [0.0, 5.0, 0.0, 1.0], [0.0, 0.0, 2.0, 1.0]][at];
    let runs = [[0, 1, 2], [0, 3, 3], [2, 1, 0]].map(|run| run.map(corner).concat());
    let samples = runs.each_ref().map(|states| Sample { class: 0, neurons: &[0.0, 0.0], states });
    for (kind, total, backwards) in [(Kind::States(5), 4, 3), (Kind::Transitions(5), 5, 0)] {
        let gauge = gauge(kind, &[0..1, 1..2], 4, &samples[..2]);
        assert_eq!((gauge.total(kind), measured(&gauge, &samples[..2]).covered("it")), (Some(total), total));
        assert_eq!(measured(&gauge, &samples[2..]).covered("it"), backwards);
    }
}
