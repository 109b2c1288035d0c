//! Guided campaigns. The simulator runs them under faults too.

use super::*;

#[test]
fn rounds_give_one_result_on_any_number_of_cores() {
    let plan = guided(plan(3_000, 6, MutationMode::Pairs));
    for cpus in [1, 3, 64] {
        assert_eq!(essence(&Cluster::new(plan.clone(), cpus).finish(ID, Cluster::step)), essence(&expected(&plan)));
    }
}

#[test]
fn one_round_runs_while_the_one_before_is_learnt_from_and_no_third_is_open() {
    let (mut cluster, mut overlaps) = (Cluster::new(guided(simple(5_000)), 8), 0);
    cluster.finish(ID, |cluster| {
        let tasks = || cluster.under_way.iter().map(|flight| &flight.task);
        let round = |task: &Task| if let Task::Shard(shard) = task { Some(shard.round.as_ref()?.start) } else { None };
        let rounds: BTreeSet<_> = tasks().filter_map(round).collect();
        assert!(rounds.len() <= 2, "{rounds:?}");
        overlaps += usize::from(!rounds.is_empty() && tasks().any(|task| matches!(task, Task::Advance(_))));
        cluster.step();
    });
    assert!(overlaps > 10, "{overlaps}");
}

#[test]
fn a_state_that_keeps_ending_workers_stops_the_campaign() {
    let (report, _) = Cluster::new(guided(simple(500)), 2).finish_with_poison(|task| matches!(task, Task::Advance(_)));
    assert_eq!(report.state, State::Failed);
    assert!(report.error.unwrap().contains("its next round"));
}

#[test]
fn shards_that_carry_much_are_longer() {
    let mut heavy = endless();
    heavy.study = Some(morphgrid_engine::study::StudyPlan { brief: vec![0; 600_000].into(), ..Default::default() });
    let mut cluster = Cluster::new(heavy, 100);
    cluster.seconds_per_group = 0.1;
    cluster.pass(3);
    assert_eq!(length(&cluster.shards().last().unwrap().sources), 6, "100 cores at 30 MB a second take 2 s each");
}

#[test]
fn only_the_states_of_open_rounds_are_kept_and_none_is_made_past_the_end() {
    let mut cluster = Cluster::new(guided(simple(80)), 1);
    cluster.finish(ID, |cluster| {
        let course = &cluster.scheduler.jobs[ID].progress.course;
        let kept = (0..80).filter(|&start| course.has_state_for(start)).count();
        assert!(kept <= 2 && course.latest_state_bytes() == 8 * kept.min(1), "{course:?}");
        cluster.step();
    });
    assert_eq!(cluster.given.iter().filter(|(.., task)| task.kind() == "advance").count(), 6, "of eight rounds");
}

#[test]
fn the_latest_state_goes_once_it_has_a_successor_and_its_round_is_settled() {
    let (plan, mut progress) = (guided(simple(80)), Progress::default());
    let tallied = |sources| Change::Tallied {
        area: Area { relations: 0..1, sources, variants: 0..1 },
        tally: Default::default(),
    };
    for change in [Change::Planned, Change::Opened(10), Change::Opened(20), tallied(0..10), tallied(10..20)] {
        progress.apply(change, Some(&plan));
    }
    let kept = |progress: &Progress| [0, 10, 20].map(|start| progress.course.has_state_for(start));
    assert_eq!(kept(&progress), [false, true, false]);
    progress
        .apply(Change::Advanced(morphgrid_engine::study::Round { start: 20, state: Default::default() }), Some(&plan));
    assert_eq!(kept(&progress), [false, false, true]);
}
