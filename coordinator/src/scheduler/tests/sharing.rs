//! Who gets the cores, and where.

use super::*;

fn by(submitter: &str, weight: u32) -> Head {
    Head { submitter: submitter.into(), weight, ..head() }
}

fn needing(resources: Resources) -> Head {
    Head { resources, ..head() }
}

#[test]
fn submitters_share_by_weight_and_then_their_campaigns_do() {
    for cpus in [1, 3, 16] {
        let mut cluster =
            Cluster::with(Settings { submitter_weights: [("big".into(), 2)].into(), ..Settings::default() });
        cluster.join(cores(cpus));
        for (id, submitter, weight) in [("a", "one", 1), ("b", "one", 3), ("c", "two", 100), ("d", "big", 1)] {
            cluster.submit(id, by(submitter, weight), endless());
        }
        assert_near(cluster.shares(["a", "b", "c", "d"]), [6.25, 18.75, 25.0, 50.0]);
    }
}

#[test]
fn a_latecomer_gets_its_share_and_no_more() {
    let mut cluster = Cluster::new(endless(), 8);
    cluster.pass(300);
    cluster.submit("late", by("another", 1), endless());
    cluster.used.clear();
    cluster.pass(10);
    assert!((35.0..45.0).contains(&cluster.used["late"]), "of 80 core-seconds: {:?}", cluster.used);
}

#[test]
fn a_higher_priority_takes_every_core_and_the_lower_says_why_it_waits() {
    let mut cluster = Cluster::new(endless(), 4);
    cluster.submit("urgent", Head { priority: 1, ..head() }, endless());
    assert_near(cluster.shares([ID, "urgent"]), [0.0, 100.0]);
    assert_eq!(cluster.message(ID), "waiting behind campaign urgent, which has a higher priority");
}

#[test]
fn a_small_campaign_starts_within_a_shards_time_while_a_huge_one_runs() {
    let mut cluster = Cluster::new(endless(), 8);
    cluster.pass(60);
    let submitted = cluster.now;
    cluster.submit("small", head(), simple(50));
    cluster.until(|cluster| cluster.running("small") > 0);
    assert!(cluster.now - submitted <= Duration::from_millis(500));
    cluster.finish("small", Cluster::step);
    assert!(cluster.now - submitted < Duration::from_secs(3), "{:?}", cluster.now - submitted);
}

#[test]
fn the_worker_that_holds_a_campaign_is_preferred() {
    let mut cluster = Cluster::with(Settings::default());
    cluster.submit(ID, head(), simple(1));
    cluster.scheduler.handle_join(Arrival { offers: cores(4), ..Arrival::default() });
    let holder =
        cluster.scheduler.handle_join(Arrival { offers: cores(4), campaigns: vec![ID.into()], ..Arrival::default() });
    cluster.finish(ID, Cluster::step);
    assert!(cluster.given.iter().all(|(worker, ..)| *worker == holder), "{:?}", cluster.given);
}

#[test]
fn workers_mostly_stay_with_what_they_have_built() {
    let mut cluster = Cluster::with(Settings::default());
    ["a", "b", "c", "d"].iter().for_each(|id| cluster.submit(id, head(), endless()));
    (0..16).for_each(|_| _ = cluster.join(cores(1)));
    assert_near(cluster.shares(["a", "b", "c", "d"]), [25.0; 4]);
    let builds: BTreeSet<_> = cluster.given.iter().map(|(worker, campaign, _)| (worker, campaign)).collect();
    assert!(builds.len() <= 40, "{} of the 64 possible builds were made", builds.len());
}

#[test]
fn gpus_are_all_used_and_spare_cores_take_cpu_shards() {
    let mut cluster = Cluster::new(endless(), 1);
    let with_gpus = cluster.join(Resources { gpus: 2, ..cores(8) });
    cluster.pass(5);
    cluster.submit("gpu", needing(Resources { gpus: 1, ..cores(2) }), endless());
    cluster.pass(5);
    for _ in 0..100 {
        cluster.step();
        assert_eq!((cluster.running("gpu"), cluster.running(ID)), (2, 5));
    }
    assert!(cluster.given.iter().all(|(worker, campaign, _)| campaign != "gpu" || *worker == with_gpus));
}

#[test]
fn memory_limits_the_tasks_on_a_worker() {
    let mut cluster = Cluster::with(Settings::default());
    cluster.join(Resources { memory: 10 << 30, ..cores(8) });
    cluster.submit(ID, needing(Resources { memory: 3 << 30, ..cores(1) }), endless());
    cluster.pass(2);
    assert_eq!(cluster.running(ID), 3);
}

#[test]
fn wide_tasks_are_not_starved_by_narrow_ones() {
    let mut cluster = Cluster::new(endless(), 4);
    cluster.pass(5);
    cluster.submit("wide", needing(cores(4)), simple(200));
    assert_eq!(cluster.finish("wide", Cluster::step).state, State::Finished);
}

#[test]
fn a_campaign_that_no_worker_can_take_says_why_and_starts_when_one_comes() {
    let mut cluster = Cluster::with(Settings::default());
    let need = Resources { gpus: 1, labels: [label("zone=a")].into(), ..cores(1) };
    cluster.submit(ID, needing(need.clone()), simple(10));
    assert_eq!(cluster.message(ID), "waiting for a worker: none is connected");
    cluster.join(Resources { labels: [label("zone=b")].into(), ..cores(4) });
    assert!(cluster.message(ID).contains("it needs 1 GPU and the label zone=a"), "{}", cluster.message(ID));
    assert!(cluster.given.is_empty());
    cluster.join(need);
    assert_eq!(cluster.finish(ID, Cluster::step).state, State::Finished);
}

#[test]
fn cores_are_not_held_back_for_a_task_that_waits_for_memory() {
    for gpus in [0, 1] {
        let mut cluster = Cluster::with(Settings::default());
        cluster.join(Resources { memory: 24 << 30, gpus: 2, ..cores(4) });
        for id in ["a", "b"] {
            cluster.submit(id, needing(Resources { memory: 16 << 30, gpus, ..cores(1) }), endless());
        }
        cluster.submit("plain", head(), endless());
        assert_near(cluster.shares(["a", "b", "plain"]), [12.5, 12.5, 75.0]);
        assert_eq!(cluster.under_way.len(), 4);
    }
}

#[test]
fn a_task_that_needs_two_gpus_or_much_memory_is_not_starved() {
    for (small, large) in [((1, 0), (2, 0)), ((0, 6 << 30), (0, 20 << 30))] {
        let mut cluster = Cluster::with(Settings::default());
        cluster.join(Resources { memory: 24 << 30, gpus: 2, ..cores(8) });
        cluster.submit("plain", head(), endless());
        cluster.submit("small", needing(Resources { gpus: small.0, memory: small.1, ..cores(1) }), endless());
        cluster.pass(5);
        cluster.submit("large", needing(Resources { gpus: large.0, memory: large.1, ..cores(3) }), simple(200));
        cluster.pass(60);
        assert_eq!(cluster.scheduler.job("large").unwrap().progress.state, State::Finished);
    }
}

#[test]
fn a_worker_changes_campaigns_only_for_one_that_is_a_quarter_further_behind() {
    for (submitter, (weight, changes)) in
        ["same", "other"].into_iter().flat_map(|it| [(it, (12, false)), (it, (16, true))])
    {
        let submitter_weights = [("same".into(), 10), ("other".into(), weight)].into();
        let mut cluster = Cluster::with(Settings { submitter_weights, ..Settings::default() });
        for (id, head) in [("a", by("same", 10)), ("b", by(submitter, weight))] {
            cluster.submit(id, head, endless());
            cluster.join(cores(1));
        }
        cluster.pass(30);
        let has_changed = cluster.given.iter().any(|(worker, id, _)| *worker == WorkerId(1) && id == "b");
        assert_eq!(has_changed, changes, "by the {submitter} submitter, with {weight} against 10");
    }
}

#[test]
fn a_core_goes_to_gpu_work_first_and_the_other_waits_behind_no_priority() {
    let mut cluster = Cluster::with(Settings::default());
    cluster.join(Resources { gpus: 1, ..cores(1) });
    cluster.submit(ID, head(), endless());
    cluster.submit("gpu", needing(Resources { gpus: 1, ..cores(1) }), endless());
    cluster.submit("unplaced", Head { priority: 1, ..needing(cores(9)) }, endless());
    assert_near(cluster.shares([ID, "gpu"]), [0.0, 100.0]);
    assert_eq!(cluster.message(ID), "");
}

#[test]
fn a_campaign_says_so_when_its_last_worker_is_gone() {
    let mut cluster = Cluster::new(endless(), 3);
    cluster.join(cores(4));
    cluster.lose(WorkerId(1));
    assert_eq!((cluster.scheduler.scale(ID).slots, cluster.scheduler.scale(ID).cores), (4, 4));
    cluster.lose(WorkerId(2));
    assert_eq!(cluster.message(ID), "waiting for a worker: none is connected");
}

#[test]
fn the_core_that_a_wide_campaign_cannot_use_goes_to_a_narrow_one() {
    let mut cluster = Cluster::new(endless(), 4);
    cluster.submit("wide", Head { priority: 1, ..needing(cores(3)) }, endless());
    // Each has one task at all times.
    assert_near(cluster.shares([ID, "wide"]), [50.0, 50.0]);
}

#[test]
fn an_account_remembers_sixteen_turns_of_a_cluster_of_any_size() {
    for cpus in [2, 16] {
        let mut cluster = Cluster::new(endless(), cpus);
        cluster.pass(60);
        let turns = cluster.scheduler.shares.standing("", ID).of_campaign / f64::from(cpus) / 0.5;
        assert!((15.0..18.0).contains(&turns), "{turns} turns of half a second on {cpus} cores");
    }
}

#[test]
fn a_full_worker_is_not_among_those_that_are_asked() {
    let mut cluster = Cluster::new(endless(), 2);
    assert_eq!((cluster.running(ID), cluster.scheduler.idle.len()), (1, 1));
    cluster.step();
    assert_eq!((cluster.running(ID), cluster.scheduler.idle.len()), (2, 0));
}
