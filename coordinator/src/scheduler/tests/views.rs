//! What users are shown of campaigns and workers.

use morphgrid_engine::campaign::Budget;
use morphgrid_engine::coverage::{Branch, FileMap, Statement};
use morphgrid_engine::external::{Fate, Reported, TriedMutant};
use morphgrid_engine::files::UploadedFile;
use morphgrid_engine::tally::{Executions, Tally};

use super::*;

fn covering(path: &str, plan: Plan) -> Plan {
    let statements =
        (0..3).map(|probe| Statement { first: probe + 1, last: probe + 1, probe, counted: true }).collect();
    let branches = (0..2).map(|probe| Branch { from: 1, to: 2 + probe as i32, probes: vec![2 * probe] }).collect();
    Plan { coverage: Some(vec![FileMap { path: path.into(), statements, branches, numbers_branches: false }]), ..plan }
}

#[test]
fn progress_goes_through_the_phases_in_order() {
    let plan = plan(32, 2, MutationMode::Matrix);
    let (mut cluster, mut seen) = (Cluster::new(plan.clone(), 1), Vec::new());
    cluster.finish(ID, |cluster| {
        seen.push(format!("{} {}", cluster.status().phase, cluster.status().progress));
        cluster.answer_first(|task| Ok(answer(task, &plan, 1.0, 0.001)));
    });
    assert_eq!(seen, ["preparing 0", "groups 0", "groups 0.25", "mutants 0", "mutants 0.25"]);

    let mut cluster = Cluster::new(simple(200), 1);
    cluster.until(|cluster| cluster.is_running("shrink"));
    (0..3).for_each(|_| cluster.step());
    let Status { phase, progress, findings, groups_total, running, .. } = cluster.status();
    assert_eq!(cluster.status().groups.map(|it| it.held + it.violated), Some(600));
    assert_eq!((&*phase, progress, findings, groups_total, running), ("shrinking", 0.5, 6, 600, 1));
}

#[test]
fn under_a_budget_progress_is_that_of_the_time() {
    let mut cluster =
        Cluster::new(Plan { budget: Budget { time: Some(Duration::from_secs(8)), findings: None }, ..endless() }, 1);
    cluster.pass(2);
    assert!((0.24..0.27).contains(&cluster.status().progress), "{:?}", cluster.status());
}

#[test]
fn campaigns_are_listed_by_age_and_counted_by_state() {
    let mut cluster = Cluster::with(Settings::default());
    for (id, name, submitted_at) in [("a", "x", 3), ("b", "x", 1), ("c", "y", 2), ("d", "z", 4)] {
        cluster.submit(id, Head { name: name.into(), submitted_at, ..head() }, endless());
    }
    cluster.steer("d", State::Cancelled);
    cluster.store();
    cluster.steer("b", State::Paused);
    let (scheduler, ids) = (&cluster.scheduler, |all: Vec<Status>| String::from_iter(all.into_iter().map(|it| it.id)));
    assert_eq!(
        [scheduler.statuses(), scheduler.latest(3), scheduler.latest_of_each_name(9)].map(ids),
        ["bcad", "acb", "acd"]
    );
    assert_eq!(
        (scheduler.campaign_counts(), Vec::from_iter(scheduler.heads().into_keys()).concat()),
        ((3, 4), "abc".into())
    );
    let counts =
        Vec::from_iter(scheduler.campaigns_by_state().into_iter().map(|(state, count)| format!("{count} {state}")));
    assert_eq!(counts, ["1 cancelled", "0 failed", "0 finished", "0 invalid", "1 paused", "2 running"]);
}

#[test]
fn a_worker_shows_what_it_runs_and_has_done() {
    let mut cluster = Cluster::new(endless(), 3);
    cluster.until(|cluster| cluster.given.len() == 5);
    let [worker] = &cluster.scheduler.workers()[..] else { panic!("there is one") };
    assert_eq!((worker.id, worker.jobs, worker.running, worker.tasks_done, &*worker.pool), (1, 3, 3, 2, "default"));
}

#[test]
fn a_watcher_gets_the_moments_and_findings_after_its_cursor() {
    let plan = covering("a.py", plan(250, 2, MutationMode::Pairs));
    let (mut cluster, mut shown) = (Cluster::new(plan.clone(), 1), Vec::new());
    while !cluster.is_running("shrink") && shown.len() < 100 {
        cluster.now += Duration::from_millis(250);
        cluster.scheduler.handle_time(cluster.now);
        cluster.answer_first(|task| {
            let mut done = answer(task, &plan, 1.0, 0.002);
            if let Done::Tallied { tally, area, .. } = &mut done {
                tally.probes = [(area.sources.start / 80).min(2) as u32].into_iter().collect();
                tally.executions = Executions { run: 3, reused: 2, ..Executions::default() };
            }
            Ok(done)
        });
        cluster.store();
        shown.push(Status { running: 0, ..cluster.status() });
    }
    cluster.steer(ID, State::Paused);
    cluster.store();
    let job = cluster.scheduler.job(ID).unwrap();
    let now = Status { ended: true, message: "now".into(), running: 7, set_aside: 7, ..cluster.status() };
    let (missed, findings): (Vec<_>, Vec<_>) =
        job.news(&now, 2, true).into_iter().map(|it| (it.status.unwrap(), it.new_findings.len())).unzip();
    assert_eq!(missed, [&shown[2..], std::slice::from_ref(&now)].concat());
    assert_eq!((&findings[..4], findings.iter().sum()), (&[3, 3, 3, 0][..], 9));
    assert_eq!((now.lines_covered, now.branches_covered, now.mutants_killed, shown[2].seconds), (3, 2, 1, 0.5));

    let at_once = job.news(&now, 3, false);
    assert_eq!((at_once.len(), at_once[0].new_findings.len()), (1, 6));
    let first = job.first_finding().unwrap();
    assert!(first.kind == "violation" && first.relation.len() == 1, "{first:?}");
    let history = job.snapshot(ID).history();
    assert_eq!((history.len() as u64, history[2].calls), (now.cursor, 10));
}

#[test]
fn a_result_comes_with_the_files_that_are_covered_or_mutated() {
    let (mut plan, mut head) = (covering("covered.py", plan(9, 1, MutationMode::Pairs)), head());
    plan.mutation.as_mut().unwrap().mutants[0].spot.path = "mutated.py".into();
    let file = |path: &str| UploadedFile { path: path.into(), digest: String::new(), executable: false };
    head.upload.files = ["covered.py", "mutated.py", "other.py"].map(file).into();
    let snapshot = Job::new(head.clone(), Some(plan), Progress::default()).snapshot(ID);
    assert_eq!(Vec::from_iter(snapshot.sources().map(|file| &file.path)), ["covered.py", "mutated.py"]);
    assert_eq!(Job::new(head, None, Progress::default()).snapshot(ID).report().name, "test");
}

#[test]
fn a_group_that_is_set_aside_does_not_hold_up_the_phase() {
    let mut cluster = Cluster::new(plan(100, 2, MutationMode::Matrix), 1);
    cluster.step();
    let culprit = morphgrid_report::Culprit::Group { relation: 0, index: 50 };
    cluster.scheduler.jobs.get_mut(ID).unwrap().record(Change::SetAside(culprit));
    cluster.until(|cluster| !cluster.on_mutants().is_empty());
    assert_eq!(cluster.status().phase, "mutants");
}

#[test]
fn the_mutants_that_another_tool_reports_are_counted() {
    let mut cluster = Cluster::new(Plan { relations: Vec::new(), external: Some(Default::default()), ..simple(2) }, 1);
    cluster.step();
    let tried = |fate| TriedMutant { fate, operator: String::new(), spot: Default::default(), diff: String::new() };
    let fates = [("a", Fate::Killed), ("b", Fate::Survived), ("c", Fate::Killed)];
    let reported = Reported { mutants: fates.map(|(id, fate)| (id.into(), tried(fate))).into(), ..Reported::default() };
    cluster.answer_first(|task| {
        let area = area_of(task).unwrap().clone();
        Ok(Done::Tallied { area, tally: Tally::of_a_shard(0, &[], reported), took: Duration::ZERO })
    });
    cluster.store();
    assert_eq!((cluster.status().mutants_killed, cluster.status().mutants_total), (2, 3));
}
