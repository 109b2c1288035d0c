//! The search for sources that comes before the first shard.

use morphgrid_engine::strategy::{Chosen, Pick, Stage};
use morphgrid_engine::tally::Executions;
use morphgrid_engine::value::Value;

use super::*;

#[test]
fn a_search_gives_one_result_on_any_number_of_cores_and_no_shard_runs_beside_it() {
    let plan = searched(simple(100));
    for cpus in [1, 2, 8] {
        let mut cluster = Cluster::new(plan.clone(), cpus);
        assert_eq!(essence(&cluster.finish(ID, Cluster::step)), essence(&expected(&plan)));
        let kinds = Vec::from_iter(cluster.given.iter().map(|(.., task)| task.kind()));
        assert_eq!(kinds[1..14], [&["search"; 12][..], &["shard"]].concat(), "three rounds of three forays");
    }
}

#[test]
fn its_calls_count_and_its_progress_is_shown() {
    let (plan, calls) = (searched(simple(100)), Executions { run: 5, ..Executions::default() });
    let mut cluster = Cluster::new(plan.clone(), 1);
    for _ in 0..5 {
        cluster.answer_first(|task| {
            Ok(match answer(task, &plan, 1.0, 0.0) {
                Done::Hauled(haul, _) => Done::Hauled(haul, calls),
                Done::Regrouped(stage, _) => Done::Regrouped(stage, calls),
                other => other,
            })
        });
    }
    assert_eq!((cluster.status().phase, cluster.status().progress), ("searching".into(), 1.0 / 3.0));
    assert_eq!(cluster.finish(ID, Cluster::step).executions.run, 20);
}

#[test]
fn a_step_that_keeps_ending_workers_stops_the_campaign() {
    let (report, deaths) = Cluster::new(searched(simple(9)), 2).finish_with_poison(|it| matches!(it, Task::Regroup(_)));
    assert_eq!((report.state, deaths), (State::Failed, 5));
}

#[test]
fn a_task_carries_the_picks_that_its_groups_take() {
    let pick = |index: u64| Pick::Case(Value::Int(index as i64));
    let chosen = Chosen { first: 3, picks: (3..50).map(pick).collect(), ..Chosen::default() };
    let mut plan = Plan { search: Some(Stage::Over(chosen.into())), ..simple(100) };
    plan.relations[1].sources = 3;
    let mut cluster = Cluster::new(plan, 1);
    let picks = |cluster: &Cluster| cluster.order.as_ref().unwrap().picks.clone();
    let of = |indices: std::ops::Range<u64>| BTreeMap::from_iter(indices.map(|index| (index, pick(index))));
    cluster.step();
    assert_eq!((cluster.shards()[0].sources.clone(), picks(&cluster)), (0..8, of(3..10)));
    cluster.until(|cluster| matches!(&cluster.under_way[0].task, Task::Shrink(finding) if finding.index == 36));
    assert_eq!(picks(&cluster), of(36..39));
}
