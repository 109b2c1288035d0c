//! How work is cut up.

use super::*;

#[test]
fn shards_grow_to_the_cost_and_shrink_toward_the_end() {
    let mut cluster = Cluster::new(simple(20_000), 4);
    cluster.seconds_per_group = 0.000_1;
    cluster.finish(ID, Cluster::step);
    let sizes: Vec<_> = cluster.shards().iter().map(|shard| length(&shard.sources)).collect();
    assert!(sizes[0] <= 8 && sizes[sizes.len() - 1] < 100, "{sizes:?}");
    assert!((1_600..1_700).contains(sizes.iter().max().unwrap()), "half a second is 1,666 indices: {sizes:?}");
}

#[test]
fn shards_of_a_very_large_cluster_are_longer() {
    let mut cluster = Cluster::new(endless(), 4_000);
    cluster.seconds_per_group = 0.1;
    cluster.pass(3);
    assert_eq!(length(&cluster.shards().last().unwrap().sources), 6, "4,000 cores at 2,000 shards a second");
}

#[test]
fn slow_indices_are_split_by_relation_when_cores_would_idle() {
    let plan = plan(6, 2, MutationMode::Matrix);
    let mut cluster = Cluster::new(plan.clone(), 1);
    cluster.seconds_per_group = 60.0;
    while cluster.shards().len() < 2 {
        cluster.step();
    }
    cluster.join(cores(16));
    assert_eq!(essence(&cluster.finish(ID, Cluster::step)), essence(&expected(&plan)));
    assert!(cluster.shards().iter().any(|shard| shard.relations == (1..2)), "{:?}", cluster.shards());
}

#[test]
fn a_trillion_groups_cost_no_memory() {
    let mut cluster = Cluster::new(plan(1_000_000_000_000, 1_000, MutationMode::Pairs), 8);
    (0..20).for_each(|_| cluster.step());
    assert!(task::encode(&cluster.scheduler.job(ID).unwrap().progress).len() < 20_000);
}

#[test]
fn a_killed_pair_is_not_tried_on_later_indices() {
    let mut cluster = Cluster::new(plan(2_000, 2, MutationMode::Pairs), 1);
    cluster.finish(ID, Cluster::step);
    let late = cluster.given.iter().filter_map(|(.., task)| match task {
        Task::Shard(shard) if shard.area.sources.start > 200 => Some(&shard.trials),
        _ => None,
    });
    assert_eq!(late.flatten().map(|trial| trial.position).collect::<BTreeSet<_>>(), BTreeSet::from([0]));
}

#[test]
fn a_slow_shard_is_run_again_elsewhere_near_the_end_and_counts_once() {
    let mut cluster = Cluster::new(simple(2_000), 2);
    cluster.pass(2);
    cluster.slow = Some(WorkerId(2));
    cluster.join(cores(1));
    let report = cluster.finish(ID, Cluster::step);
    assert_eq!(essence(&report), essence(&expected(&simple(2_000))));
    assert!(report.seconds < 30.0, "the slow worker alone would have taken 500 s, and it took {}", report.seconds);
}
