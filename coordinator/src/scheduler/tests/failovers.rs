//! Workers that bring their tasks to a new leader.

use super::*;

#[test]
fn a_task_of_any_kind_is_taken_over_and_not_handed_out_again() {
    let plan = searched(guided(plan(300, 2, MutationMode::Pairs)));
    for kind in ["prepare", "search", "shard", "advance", "shrink"] {
        let mut cluster = Cluster::new(plan.clone(), 2);
        cluster.until(|cluster| cluster.is_running(kind));
        let flights = cluster.fail_over();
        let held: Vec<_> = flights.iter().map(|flight| flight.task.clone()).collect();
        cluster.rejoin(4, flights);
        assert_eq!(essence(&cluster.finish(ID, Cluster::step)), essence(&expected(&plan)), "{kind}");
        let is_held = |it: &Area| {
            held.iter()
                .filter_map(area_of)
                .any(|own| own.sources.contains(&it.sources.start) && own.variants.contains(&it.variants.start))
        };
        assert!(!cluster.given.iter().any(|(.., it)| held.contains(it) || area_of(it).is_some_and(is_held)), "{kind}");
    }
}

#[test]
fn a_task_that_another_worker_has_done_meanwhile_counts_for_nothing() {
    let plan = searched(guided(plan(300, 2, MutationMode::Pairs)));
    for kind in ["prepare", "search", "shard", "advance", "shrink"] {
        // The steps before it is taken over, and those from then until it comes back or is lost.
        for (steps, more, comes_back) in
            [(0, 0, true), (3, 0, true), (40, 0, true), (0, 6, true), (0, 30, true), (3, 0, false), (0, 6, false)]
        {
            let mut cluster = Cluster::new(plan.clone(), 2);
            cluster.until(|cluster| cluster.is_running(kind));
            let flights = cluster.fail_over();
            cluster.join(cores(2));
            (0..steps).for_each(|_| cluster.step());
            cluster.rejoin(
                flights.len() as u32,
                flights.into_iter().map(|it| Flight { ends: Duration::MAX, ..it }).collect(),
            );
            (0..more).for_each(|_| cluster.step());
            let now = cluster.now;
            cluster.under_way.iter_mut().filter(|it| it.ends == Duration::MAX).for_each(|it| it.ends = now);
            if comes_back {
                cluster.settle()
            } else {
                cluster.lose(WorkerId(2))
            }
            let report = cluster.finish(ID, |cluster| {
                assert_eq!(cluster.message(ID), "", "{kind} after {steps}");
                cluster.step();
            });
            assert_eq!(essence(&report), essence(&expected(&plan)), "{kind} after {steps}");
            let groups = cluster.scheduler.poll_events().map(|event| match event {
                Event::TaskEnded(task) if let Ending::Done(counted) = task.ending => counted.groups.total(),
                _ => 0,
            });
            assert!(groups.sum::<u64>() <= plan.count, "{kind} after {steps} and {more}");
        }
    }
}

#[test]
fn a_task_of_another_plan_takes_up_room_and_its_outcome_is_dropped() {
    let mut other = Cluster::new(simple(99), 1);
    other.step();
    let mut cluster = Cluster::new(simple(100), 1);
    cluster.step();
    cluster.fail_over();
    cluster.rejoin(1, other.fail_over());
    assert!(cluster.given.is_empty());
    cluster.answer_first(|task| Ok(answer(task, &simple(99), 1.0, 0.0)));
    assert_eq!((cluster.status().groups.unwrap().held, cluster.given.len(), cluster.message(ID)), (0, 1, "".into()));
}

#[test]
fn nothing_is_handed_out_until_workers_have_had_time_to_say_what_they_hold() {
    let mut cluster = Cluster::with(Settings { opens_at: Duration::from_secs(1), ..Settings::default() });
    cluster.join(cores(1));
    cluster.submit(ID, head(), simple(10));
    cluster.until(|cluster| !cluster.given.is_empty());
    assert_eq!(cluster.now, Duration::from_secs(1));
}

#[test]
fn a_worker_that_joins_is_told_to_let_go_of_what_is_not_running() {
    let mut cluster = Cluster::with(Settings::default());
    ["paused", "cancelled", "running"].iter().for_each(|id| cluster.submit(id, head(), endless()));
    cluster.steer("paused", State::Paused);
    cluster.steer("cancelled", State::Cancelled);
    let campaigns = ["paused", "cancelled", "running", "unknown"].map(String::from).into();
    cluster.scheduler.handle_join(Arrival { campaigns, ..Arrival::default() });
    cluster.settle();
    let recalled = Vec::from_iter(cluster.recalls.iter().map(|(_, id, keeps_files)| (id.as_str(), *keeps_files)));
    assert_eq!(recalled, [("cancelled", false), ("paused", true), ("unknown", false)]);
}

#[test]
fn a_task_that_outlasts_its_campaign_is_recalled_at_the_end() {
    let mut other = Cluster::new(simple(9), 1);
    other.seconds_per_group = 60.0;
    other.step();
    let mut cluster = Cluster::new(simple(10), 1);
    cluster.step();
    cluster.fail_over();
    cluster.rejoin(2, other.fail_over());
    cluster.finish(ID, Cluster::step);
    assert_eq!((cluster.running(ID), cluster.scheduler.workers()[0].running), (0, 0));
}

#[test]
fn cores_that_a_campaign_frees_by_needing_no_more_tasks_are_filled_at_once() {
    let mut proven = plan(1, 1, MutationMode::Pairs);
    proven.mutation.as_mut().unwrap().mutants[0].proof = Some(morphgrid_engine::mutant::Proof::Equivalent);
    let mut other = Cluster::new(simple(9), 1);
    other.seconds_per_group = 60.0;
    other.step();
    let mut cluster = Cluster::with(Settings::default());
    cluster.submit("waiting", Head { priority: -1, ..head() }, endless());
    cluster.join(cores(1));
    cluster.step();
    cluster.lose(WorkerId(1));
    cluster.submit(ID, head(), proven);
    cluster.rejoin(2, other.fail_over());
    cluster.finish(ID, Cluster::step);
    assert_eq!(cluster.running("waiting"), 2);
}

#[test]
fn a_task_that_comes_too_late_does_not_have_the_shrinking_recalled() {
    let plan = searched(guided(simple(300)));
    for kind in ["search", "shard", "advance"] {
        let mut cluster = Cluster::new(plan.clone(), 1);
        cluster.until(|cluster| cluster.is_running(kind));
        let flights = cluster.fail_over();
        cluster.join(cores(1));
        cluster.until(|cluster| cluster.is_running("shrink"));
        cluster.rejoin(1, flights);
        assert_eq!(cluster.recalls, [], "{kind}");
    }
}

#[test]
fn a_finding_is_shrunk_again_if_what_was_taken_over_had_another_witness() {
    let plan = Plan { relations: Vec::new(), ..simple(80) };
    let (mut other, mut cluster) = (Cluster::new(plan.clone(), 1), Cluster::new(plan, 1));
    other.step();
    let first_witness = morphgrid_report::Culprit::Group { relation: 0, index: 36 };
    other.scheduler.jobs.get_mut(ID).unwrap().record(Change::SetAside(first_witness));
    other.until(|other| other.is_running("shrink"));
    cluster.until(|cluster| cluster.is_running("shrink"));
    cluster.fail_over();
    cluster.rejoin(1, other.fail_over());
    cluster.finish(ID, Cluster::step);
    assert!(matches!(&cluster.given[..], [(.., Task::Shrink(task))] if task.index == 36), "{:?}", cluster.given);
}
