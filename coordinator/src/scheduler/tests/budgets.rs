//! Campaigns that end early, and keep a complete run of indices.

use morphgrid_engine::campaign::Budget;

use super::*;

fn timed(seconds: u64, plan: Plan) -> Plan {
    Plan { budget: Budget { time: Some(Duration::from_secs(seconds)), findings: None }, ..plan }
}

#[track_caller]
fn assert_repeats_with_its_count(report: &Report, plan: Plan) {
    assert_eq!(essence(report), essence(&expected(&Plan { count: report.count, ..plan })));
}

#[test]
fn time_ends_a_campaign_and_recalls_its_shards() {
    let plan = timed(5, endless());
    let mut cluster = Cluster::new(plan.clone(), 2);
    cluster.until(|cluster| cluster.is_running("shrink"));
    assert!(!cluster.is_running("shard") && (5.0..5.2).contains(&cluster.status().seconds), "{:?}", cluster.status());
    let report = cluster.finish(ID, Cluster::step);
    assert_eq!(report.ended_by.as_deref(), Some("time"));
    assert!((580..=667).contains(&report.count), "10 core-seconds are 667 indices: {}", report.count);
    assert_repeats_with_its_count(&report, plan);
}

#[test]
fn time_runs_only_while_work_does() {
    let mut cluster = Cluster::new(timed(5, endless()), 1);
    cluster.pass(2);
    cluster.lose(WorkerId(1));
    cluster.pass(10);
    assert!((1.9..2.2).contains(&cluster.status().seconds), "{:?}", cluster.status());
}

#[test]
fn a_budget_that_is_not_reached_ends_nothing() {
    let report = Cluster::new(timed(1_000, simple(300)), 2).finish(ID, Cluster::step);
    assert_eq!((report.ended_by, report.count), (None, 300));
}

#[test]
fn enough_findings_end_a_campaign() {
    let plan = Plan { budget: Budget { time: None, findings: Some(6) }, ..endless() };
    let report = Cluster::new(plan.clone(), 1).finish(ID, Cluster::step);
    assert_eq!((report.ended_by.as_deref(), report.findings.len()), (Some("findings"), 6));
    assert_repeats_with_its_count(&report, plan);
}

#[test]
fn with_mutants_a_stripe_is_a_quarter_of_what_is_safe() {
    let plan = timed(20, plan(1_000_000, 3, MutationMode::Matrix));
    let mut cluster = Cluster::new(plan.clone(), 1);
    let report = cluster.finish(ID, Cluster::step);
    let ends = cluster.shards().into_iter().filter(|it| it.is_original()).map(|it| it.sources.end);
    assert_eq!(Vec::from_iter(ends.take(9)), [1, 2, 3, 4, 6, 8, 11, 14, 18]);
    assert_repeats_with_its_count(&report, plan);
}

#[test]
fn stripes_that_are_done_behind_a_slow_one_take_no_room_and_all_count() {
    let plan = timed(1_000, simple(3_000));
    let mut cluster = Cluster::new(plan.clone(), 2);
    cluster.pass(1);
    cluster.under_way[0].ends += Duration::from_secs(60);
    cluster.pass(20);
    let ledger = String::from_utf8(message::encode(&cluster.scheduler.jobs[ID].progress.ledger)).unwrap();
    assert!(ledger.matches("undone").count() <= 4, "{ledger}");
    let status = cluster.status();
    let indices = cluster.shards().last().unwrap().sources.start;
    assert!(status.findings.abs_diff(3 * indices / 100) <= 3, "three for each hundred of {indices}: {status:?}");
    assert_repeats_with_its_count(&cluster.finish(ID, Cluster::step), plan);
}

#[test]
fn a_group_that_was_set_aside_is_forgotten_if_it_lies_past_the_end() {
    for (settled, set_aside) in [(8, 0), (9, 1)] {
        let (plan, mut progress) = (endless(), Progress::default());
        let area = Area { relations: 0..3, sources: 0..settled, variants: 0..1 };
        let culprit = Change::SetAside(morphgrid_report::Culprit::Group { relation: 0, index: 8 });
        let tallied = Change::Tallied { area, tally: Default::default() };
        for change in [Change::Planned, Change::Opened(settled), tallied, culprit, Change::OutOfTime] {
            progress.apply(change, Some(&plan));
        }
        assert_eq!((progress.ledger.count, progress.set_aside.len()), (settled, set_aside));
    }
}

#[test]
fn without_mutants_a_stripe_is_a_whole_shard() {
    let mut cluster = Cluster::new(timed(5, endless()), 1);
    cluster.pass(1);
    assert_eq!(Vec::from_iter(cluster.shards().iter().take(2).map(|it| it.sources.clone())), [0..8, 8..41]);
}

#[test]
fn a_new_leader_hands_out_undone_stripes_one_by_one() {
    let plan = timed(1_000, simple(100));
    let mut cluster = Cluster::new(plan.clone(), 3);
    cluster.step();
    cluster.fail_over();
    cluster.join(cores(1));
    assert_repeats_with_its_count(&cluster.finish(ID, Cluster::step), plan);
    assert_eq!(Vec::from_iter(cluster.shards().iter().take(3).map(|it| it.sources.clone())), [0..8, 8..16, 16..24]);
}
