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
    let mut cluster = Cluster::new(endless(), 1);
    cluster.seconds_per_group = 0.1;
    // These count, and take no work that the test would have to follow.
    let others = cluster.scheduler.handle_join(Arrival { offers: cores(3_999), ..Arrival::default() });
    cluster.scheduler.handle_leaving(others);
    cluster.pass(3);
    assert_eq!(length(&cluster.shards().last().unwrap().sources), 6, "4,000 cores at 2,000 shards a second");
}

#[test]
fn shards_on_a_gpu_are_longer() {
    let (mut cluster, with_a_gpu) = (Cluster::with(Settings::default()), Resources { gpus: 1, ..cores(1) });
    cluster.seconds_per_group = 0.062_5;
    cluster.join(with_a_gpu.clone());
    cluster.submit(ID, Head { resources: with_a_gpu, ..head() }, endless());
    cluster.until(|cluster| cluster.shards().len() >= 4);
    assert_eq!(length(&cluster.shards()[3].sources), 16, "3 s are 16 indices of three relations");
}

#[test]
fn slow_indices_are_split_by_relation_when_cores_would_idle() {
    let plan = plan(6, 2, MutationMode::Matrix);
    let mut cluster = Cluster::new(plan.clone(), 1);
    cluster.seconds_per_group = 60.0;
    cluster.until(|cluster| cluster.shards().len() >= 2);
    cluster.join(cores(16));
    assert_eq!(essence(&cluster.finish(ID, Cluster::step)), essence(&expected(&plan)));
    assert!(cluster.shards().iter().any(|shard| shard.relations == (1..2)), "{:?}", cluster.shards());
}

#[test]
fn a_trillion_groups_cost_no_memory() {
    let mut cluster = Cluster::new(plan(1_000_000_000_000, 1_000, MutationMode::Pairs), 8);
    (0..20).for_each(|_| cluster.step());
    assert!(message::encode(&cluster.scheduler.job(ID).unwrap().progress).len() < 20_000);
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

#[test]
fn a_lone_core_gets_whole_shards_to_the_end() {
    let mut cluster = Cluster::new(simple(5_000), 1);
    cluster.seconds_per_group = 0.000_1;
    cluster.finish(ID, Cluster::step);
    assert_eq!(cluster.shards().len(), 4, "one to learn the cost, and three of half a second: {:?}", cluster.shards());
}

#[test]
fn a_second_copy_waits_for_three_times_the_usual_time_and_two_seconds_and_for_another_worker() {
    for (others, copies) in [(1, 1), (0, 0)] {
        let mut cluster = Cluster::new(simple(41), 2);
        cluster.step();
        let began = cluster.now;
        cluster.under_way[1].ends += Duration::from_secs(9);
        let slow = cluster.under_way[1].task.clone();
        (0..others).for_each(|_| _ = cluster.join(cores(1)));
        let given = |cluster: &Cluster| cluster.given.iter().filter(|(.., task)| *task == slow).count();
        cluster.until(|cluster| given(cluster) > 1 || cluster.is_running("shrink"));
        let usual = area_of(&slow).unwrap().volume() as f64 * cluster.seconds_per_group;
        let late = (cluster.now - began).as_secs_f64() - 3.0 * usual - 2.0;
        assert!(copies == 0 || (0.0..=0.1).contains(&late), "{late}");
        let told = cluster.scheduler.poll_events().filter(|event| matches!(event, Event::SecondCopy)).count();
        assert_eq!((given(&cluster) - 1, told), (copies, copies));
    }
}

#[test]
fn another_tools_shards_go_out_one_by_one_and_are_not_shrunk() {
    let mut cluster = Cluster::new(Plan { relations: Vec::new(), external: Some(Default::default()), ..simple(40) }, 2);
    assert_eq!(cluster.finish(ID, Cluster::step).findings.len(), 1);
    assert_eq!((cluster.shards().len(), cluster.given.len()), (40, 41));
}

#[test]
fn shards_are_whole_batches_of_a_network() {
    let study = morphgrid_engine::study::StudyPlan { grain: 32, ..Default::default() };
    let mut cluster = Cluster::new(Plan { study: Some(study), ..simple(100) }, 1);
    cluster.finish(ID, Cluster::step);
    assert_eq!(Vec::from_iter(cluster.shards().iter().map(|shard| length(&shard.sources))), [32, 64, 4]);
}

#[test]
fn an_order_says_how_long_it_may_take_and_which_calls_are_worth_caching() {
    let order = |has_cache, uses_cache, cpus| {
        let shard_time = Some(Duration::from_secs(3));
        let mut cluster = Cluster::with(Settings { has_cache, shard_time, ..Settings::default() });
        cluster.join(cores(cpus));
        cluster.submit(ID, Head { uses_cache, ..head() }, endless());
        cluster.step();
        let order = cluster.order.unwrap();
        assert_eq!(shard_of(&order.task).unwrap().patience, Duration::from_secs(6));
        order.cache_from.map(|time| time.as_micros())
    };
    assert_eq!([order(true, false, 1), order(false, true, 1)], [None, None]);
    assert_eq!([order(true, true, 1), order(true, true, 101)], [Some(2_000), Some(5_000)]);
}

#[test]
fn the_rest_of_a_shard_goes_out_whole_while_the_end_is_far() {
    let mut cluster = Cluster::new(endless(), 4);
    cluster.step();
    cluster.answer_first(|task| Ok(answer(task, &endless(), 0.25, 0.005)));
    assert_eq!(cluster.shards().last().unwrap().sources, 2..8);
}
