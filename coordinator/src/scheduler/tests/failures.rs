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

#[test]
fn a_worker_that_fails_is_tried_again_ever_later_and_six_rounds_end_the_campaign() {
    let (mut cluster, mut tries) = (Cluster::new(simple(100), 1), Vec::new());
    cluster.step();
    let report = cluster.finish(ID, |cluster| {
        if cluster.under_way.is_empty() {
            return cluster.step();
        }
        tries.push(cluster.now.as_millis());
        cluster.answer_first(|_| Err(Halt::Machine("one\ntwo".into())));
    });
    assert_eq!(Vec::from_iter(tries.windows(2).map(|pair| pair[1] - pair[0])), [200, 400, 800, 1_600, 3_200]);
    assert_eq!((report.state, report.error.as_deref()), (State::Failed, Some("one\ntwo\n(on worker w)")));
    let sizes = Vec::from_iter(cluster.shards().iter().map(|shard| shard.sources.clone()));
    assert_eq!(sizes[..2], [0..8, 8..16], "what has failed goes last");
}

#[test]
fn a_target_that_stops_starting_is_no_invalid_campaign() {
    let mut cluster = Cluster::new(simple(1_000), 1);
    cluster.pass(1);
    cluster.broken.push(WorkerId(1));
    assert_eq!(cluster.finish(ID, Cluster::step).state, State::Failed);
}

#[test]
fn an_answer_to_another_task_is_a_failure_of_the_worker() {
    let empty = Area { relations: 0..3, sources: 0..0, variants: 0..1 };
    for wrong in [Done::Shrunk(None), Done::Tallied { area: empty, tally: Default::default(), took: Duration::ZERO }] {
        let mut cluster = Cluster::new(simple(100), 1);
        cluster.step();
        cluster.answer_first(|_| Ok(wrong));
        assert!(cluster.message(ID).contains("another task than it was given"), "{}", cluster.message(ID));
    }
}

#[test]
fn what_a_worker_leaves_undone_is_handed_out_again() {
    let plan = plan(200, 5, MutationMode::Matrix);
    let halves = |cluster: &mut Cluster| cluster.answer_first(|task| Ok(answer(task, &plan, 0.5, 0.005)));
    assert_eq!(essence(&Cluster::new(plan.clone(), 3).finish(ID, halves)), essence(&expected(&plan)));
}

#[test]
fn lost_work_goes_first_and_whole_and_after_a_second_loss_in_parts() {
    let mut cluster = Cluster::new(endless(), 1);
    cluster.pass(1);
    let lost = cluster.shards().last().unwrap().sources.clone();
    for (indices, message) in [(33, ""), (3, "some of its work has ended two workers, and is being narrowed down")] {
        cluster.lose(cluster.under_way[0].lease.worker);
        cluster.join(cores(1));
        assert_eq!(cluster.shards().last().unwrap().sources, lost.start..lost.start + indices);
        assert_eq!(cluster.message(ID), message);
    }
    cluster.pass(2);
    assert_eq!(cluster.message(ID), "");
}

#[test]
fn a_finding_whose_shrinking_ends_workers_stays_as_it_is() {
    let (report, deaths) = Cluster::new(simple(35), 1).finish_with_poison(|task| task.kind() == "shrink");
    assert_eq!((essence(&report), report.findings.len(), deaths), (essence(&expected(&simple(35))), 1, 5));
}

/// One of its groups is to run alone on a worker that is still busy with another campaign.
fn with_a_suspect_waiting() -> Cluster {
    let mut cluster = Cluster::new(Plan { relations: Vec::new(), ..simple(1) }, 1);
    cluster.step();
    cluster.lose(WorkerId(1));
    cluster.join(cores(1));
    cluster.lose(WorkerId(2));
    cluster.steer(ID, State::Paused);
    cluster.join(cores(2));
    cluster.submit("other", head(), endless());
    cluster.given.clear();
    cluster.steer(ID, State::Running);
    cluster
}

#[test]
fn a_suspect_waits_until_its_worker_runs_nothing_else() {
    let mut cluster = with_a_suspect_waiting();
    assert_eq!((cluster.running(ID), cluster.status().running, cluster.running("other")), (0, 1, 1));
    assert!(cluster.message(ID).contains("is being narrowed down"));
    cluster.step();
    assert_eq!((cluster.running(ID), cluster.running("other")), (1, 0));
    cluster.step();
    assert_eq!(cluster.running("other"), 2);
}

#[test]
fn a_suspect_that_was_never_sent_is_not_blamed_or_sent_late() {
    let endings = |cluster: &mut Cluster| {
        let events = cluster.scheduler.poll_events().filter_map(|event| match event {
            Event::TaskEnded(task) if task.campaign == ID => Some(matches!(task.ending, Ending::HandedBack)),
            _ => None,
        });
        events.collect::<Vec<_>>()
    };
    let ways: [fn(&mut Cluster); 3] = [
        |cluster| cluster.lose(WorkerId(3)),
        |cluster| cluster.scheduler.handle_leaving(WorkerId(3)),
        |cluster| cluster.steer(ID, State::Paused),
    ];
    for way in ways {
        let mut cluster = with_a_suspect_waiting();
        endings(&mut cluster);
        way(&mut cluster);
        cluster.step();
        assert_eq!(endings(&mut cluster), [true]);
        assert!(cluster.given.iter().all(|(_, campaign, _)| campaign != ID));
    }
}

#[test]
fn a_suspect_that_waits_behind_its_own_campaign_is_not_sent_as_that_is_recalled() {
    let mut cluster = Cluster::new(Plan { relations: Vec::new(), ..simple(2) }, 2);
    cluster.step();
    let second = cluster.under_way.pop().unwrap();
    cluster.lose(WorkerId(1));
    cluster.join(cores(1));
    cluster.lose(WorkerId(2));
    cluster.given.clear();
    cluster.rejoin(2, vec![second]);
    assert_eq!(cluster.status().running, 2);
    cluster.steer(ID, State::Paused);
    assert_eq!(cluster.given, []);
}

#[test]
fn a_worker_that_cannot_take_a_campaign_is_not_waited_for_as_a_witness() {
    let mut cluster = Cluster::with(Settings::default());
    cluster.join(cores(1));
    cluster.broken = vec![cluster.join(cores(2))];
    cluster.submit(ID, Head { resources: cores(2), ..head() }, simple(10));
    assert_eq!(cluster.finish(ID, Cluster::step).state, State::Invalid);
}

#[test]
fn mutants_run_beside_the_original_unless_that_is_a_suspect() {
    let one_group = Plan { relations: vec![Default::default()], ..plan(1, 2, MutationMode::Pairs) };
    for (deaths, beside) in [(1, 1), (2, 0)] {
        let mut cluster = Cluster::new(one_group.clone(), 1);
        cluster.step();
        for lost in 1..=deaths {
            cluster.lose(WorkerId(lost));
            cluster.join(cores(1));
        }
        cluster.join(cores(1));
        assert_eq!(cluster.on_mutants().len(), beside);
    }
}

#[test]
fn a_step_that_succeeds_at_last_leaves_no_suspicion_on_the_next() {
    for kind in ["search", "advance"] {
        let mut cluster = Cluster::new(searched(guided(simple(300))), 1);
        cluster.until(|cluster| cluster.is_running(kind));
        for lost in 1..=2 {
            cluster.lose(WorkerId(lost));
            cluster.join(cores(1));
        }
        assert!(cluster.message(ID).contains("is being narrowed down"), "{kind}");
        cluster.step();
        cluster.until(|cluster| cluster.is_running(kind));
        assert_eq!(cluster.message(ID), "", "{kind}");
    }
}
