//! Work that fails, and workers that die or leave.

use super::*;

fn holds_group(task: &Task, relation: u64, index: u64) -> bool {
    area_of(task).is_some_and(|area| area.relations.contains(&relation) && area.sources.contains(&index))
}

#[test]
fn work_that_keeps_failing_is_narrowed_down_left_unfinished_and_can_be_resumed() {
    let mut cluster = Cluster::new(simple(200), 2);
    let failed = cluster.finish(ID, |cluster| cluster.step_unless(|task| holds_group(task, 0, 77)));
    assert_eq!(
        (failed.state, failed.error.as_deref(), failed.groups.failed),
        (State::Failed, Some("disk full (on worker w)"), 0)
    );
    assert!((1..=3).contains(&failed.unfinished), "{}", failed.unfinished);
    cluster.scheduler.handle_steer(ID, State::Running).unwrap();
    assert_eq!(essence(&cluster.finish(ID, Cluster::step)), essence(&expected(&simple(200))));
}

#[test]
fn an_outcome_for_more_than_was_leased_is_not_counted() {
    let mut cluster = Cluster::new(simple(100), 1);
    cluster.step();
    let Flight { lease, task: Task::Shard(mut shard), .. } = cluster.under_way.remove(0) else { panic!("no shard") };
    shard.area.sources.end += 1;
    cluster.scheduler.handle_outcome(lease, Ok(answer(&Task::Shard(shard), &simple(100), 1.0, 0.0)));
    assert_eq!(cluster.scheduler.job(ID).unwrap().snapshot(ID).report().groups.total(), 0);
}

#[test]
fn a_group_that_kills_workers_is_found_and_set_aside_alone() {
    let mut cluster = Cluster::new(plan(2_000, 3, MutationMode::Pairs), 2);
    cluster.join(cores(2));
    let (report, deaths) = cluster.finish_with_poison(|task| holds_group(task, 1, 777));
    let named: Vec<_> = report.set_aside.iter().map(|culprit| (culprit.relation.as_deref(), culprit.index)).collect();
    assert_eq!((report.state, report.unfinished, named), (State::Finished, 1, vec![(Some("b"), Some(777))]));
    assert!(report.exit() == Exit::Broken && report.warnings[0].contains("index 777"), "{:?}", report.warnings);
    assert!(deaths <= 8, "it took {deaths} workers");
}

#[test]
fn a_mutant_that_kills_workers_is_set_aside_and_is_no_kill() {
    let plan = plan(300, 9, MutationMode::Pairs);
    let mut cluster = Cluster::new(plan.clone(), 2);
    let is_poison = |task: &Task| matches!(task, Task::Shard(shard) if shard.trials.iter().any(|it| it.position == 4));
    let (report, deaths) = cluster.finish_with_poison(is_poison);
    assert_eq!(report.set_aside.iter().map(|culprit| culprit.mutant.as_deref()).collect::<Vec<_>>(), [Some("m4")]);
    let (mutation, whole) = (report.mutation.unwrap(), expected(&plan).mutation.unwrap());
    assert_eq!((report.unfinished, mutation.killed, mutation.survived), (0, whole.killed, whole.survived - 1));
    assert!(deaths <= 12, "it took {deaths} workers");
}

#[test]
fn a_campaign_that_is_all_poison_is_stopped() {
    let (report, deaths) = Cluster::new(simple(100_000), 2).finish_with_poison(|task| area_of(task).is_some());
    assert!(report.state == State::Failed && deaths < 100, "{:?} after {deaths} deaths", report.state);
    let (report, deaths) = Cluster::new(simple(10), 2).finish_with_poison(|task| *task == Task::Prepare);
    assert!(report.error.unwrap().contains("preparing it, or") && deaths == 5, "{deaths} deaths");
}

#[test]
fn workers_that_leave_in_good_order_cast_no_blame() {
    let mut cluster = Cluster::new(simple(1), 1);
    cluster.step();
    for _ in 0..50 {
        let lease = cluster.under_way[0].lease;
        cluster.scheduler.handle_leaving(lease.worker);
        if lease.worker.0.is_multiple_of(2) {
            cluster.scheduler.handle_outcome(lease, Err(Halt::Machine("terminated".into())));
        }
        cluster.lose(lease.worker);
        cluster.join(cores(1));
        assert_eq!(cluster.message(ID), "");
    }
    assert_eq!(essence(&cluster.finish(ID, Cluster::step)), essence(&expected(&simple(1))));
}

#[test]
fn a_leaving_worker_gets_nothing_new_and_its_outcomes_count() {
    let mut cluster = Cluster::new(simple(1_000), 2);
    cluster.step();
    cluster.scheduler.handle_leaving(WorkerId(1));
    cluster.pass(5);
    assert_eq!((cluster.given.len(), cluster.scheduler.job(ID).unwrap().snapshot(ID).report().groups.total()), (3, 48));
}

#[test]
fn nothing_is_handed_out_while_the_store_fails() {
    let mut cluster = Cluster::new(endless(), 2);
    cluster.pass(1);
    let batch = cluster.scheduler.take_batch(true, |_| false);
    cluster.scheduler.handle_store_trouble("disk full".into());
    cluster.pass(2);
    assert_eq!((cluster.running(ID), cluster.message(ID)), (0, "paused until the store works again: disk full".into()));
    cluster.scheduler.handle_stored(batch);
    cluster.step();
    assert_eq!((cluster.running(ID), cluster.message(ID)), (2, String::new()));
}

#[test]
fn one_broken_worker_cannot_end_a_campaign_that_another_can_run() {
    let mut cluster = Cluster::new(simple(2_000), 1);
    cluster.broken.push(WorkerId(1));
    cluster.join(Resources { labels: [label("good")].into(), ..cores(1) });
    cluster.pass(2);
    // For a while, the good worker has no time for it.
    let resources = Resources { labels: [label("good")].into(), ..cores(1) };
    cluster.submit("urgent", Head { priority: 1, resources, ..head() }, simple(8_000));
    cluster.pass(100);
    assert_eq!(cluster.message(ID), "trying again after a failure: no such program (on worker w)");
    assert_eq!(essence(&cluster.finish(ID, Cluster::step)), essence(&expected(&simple(2_000))));
}

#[test]
fn a_campaign_that_no_worker_can_prepare_is_invalid_after_a_few_tries() {
    for (workers, tries) in [(1, 1), (100, 3)] {
        let mut cluster = Cluster::with(Settings::default());
        cluster.broken = (0..workers).map(|_| cluster.join(cores(2))).collect();
        cluster.submit(ID, head(), simple(10));
        assert_eq!((cluster.finish(ID, Cluster::step).state, cluster.given.len()), (State::Invalid, tries));
    }
}
