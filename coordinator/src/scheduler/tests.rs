//! Scenarios in virtual time, with workers that answer from a table in place of a target.

use std::collections::BTreeSet;

use morphgrid_engine::area::{Area, length};
use morphgrid_engine::campaign::{Budget, MutationMode};
use morphgrid_engine::draws::{Draws, Streams};
use morphgrid_engine::files::Upload;
use morphgrid_engine::group::{Group, Verdict};
use morphgrid_engine::mutant::{Change, Kill, Mutant, MutantTally};
use morphgrid_engine::tally::Tally;
use morphgrid_engine::task::{self, MutationPlan, Plan, RelationPlan, Shard, Task};
use morphgrid_engine::value::Value;

use super::*;

const ID: &str = "c";

fn plan(count: u64, mutants: usize, mode: MutationMode) -> Plan {
    let mutant = |number| Mutant {
        id: format!("m{number}"),
        operator: String::new(),
        change: Change::Overlay { folder: String::new() },
        diff: String::new(),
        probe: None,
        proof: None,
    };
    Plan {
        count,
        relations: ["a", "b", "c"].map(|name| RelationPlan { name: name.into(), ..RelationPlan::default() }).into(),
        mutation: (mutants > 0).then(|| MutationPlan {
            mode,
            min_score: None,
            mutants: (0..mutants).map(mutant).collect(),
        }),
        ..Plan::default()
    }
}

/// What a worker would find in the first `share` of a shard.
fn work(shard: &Shard, share: f64, seconds_per_group: f64) -> Done {
    let (mut area, mut tally) = (shard.area.clone(), Tally::default());
    let part = |whole: u64| ((whole as f64 * share) as u64).max(1);
    if area.is_original() {
        area.sources.end = area.sources.start + part(length(&area.sources));
        for relation in area.relations.clone() {
            let verdict = |index| {
                if (index + relation) % 37 == 36 {
                    Verdict::Violated { cause: Some(Value::Int(index as i64 / 100)) }
                } else {
                    Verdict::Held
                }
            };
            let groups: Vec<_> = area
                .sources
                .clone()
                .map(|index| Group { index, verdict: Some(verdict(index)), ..Group::default() })
                .collect();
            tally.record(relation, Some(&relation.to_string()), &groups);
        }
    } else {
        area.variants.end = area.variants.start + part(length(&area.variants));
        for trial in shard.trials.iter().filter(|trial| area.mutants().contains(&trial.position)) {
            for (&relation, index) in
                trial.relations.iter().flat_map(|relation| area.sources.clone().map(move |index| (relation, index)))
            {
                let kills = (trial.position % 4 != 0 && (index * 7 + relation) % (40 * trial.position) == 11)
                    .then(|| (relation, Kill { index, kind: String::new(), groups: 1 }));
                tally.mutants.entry(trial.position).or_default().merge(MutantTally {
                    reached: true,
                    kills: kills.into_iter().collect(),
                    ..MutantTally::default()
                });
            }
        }
    }
    Done::Tallied { took: Duration::from_secs_f64(area.volume() as f64 * seconds_per_group), area, tally }
}

struct Cluster {
    scheduler: Scheduler,
    plan: Plan,
    seconds_per_group: f64,
    now: Duration,
    under_way: Vec<(WorkerId, LeaseId, Task)>,
    shards: Vec<Area>,
}

impl Cluster {
    fn new(plan: Plan, cores: u32) -> Self {
        let mut scheduler = Scheduler::default();
        scheduler.add(ID.into(), Job::new(head(), None, Progress::default()));
        scheduler.handle_join("first".into(), cores);
        let mut cluster = Self {
            scheduler,
            plan,
            seconds_per_group: 0.005,
            now: Duration::ZERO,
            under_way: Vec::new(),
            shards: Vec::new(),
        };
        cluster.pass(Duration::ZERO);
        cluster
    }

    /// Recalled tasks stay under way, as their outcomes may already be in the post.
    fn pass(&mut self, time: Duration) {
        self.now += time;
        self.scheduler.handle_time(self.now);
        for (worker, command) in self.scheduler.poll_commands() {
            if let Command::Assign { lease, order, .. } = command {
                if let Task::Shard(shard) = &order.task {
                    self.shards.push(shard.area.clone());
                }
                self.under_way.push((worker, lease, order.task));
            }
        }
    }

    fn answer(&mut self, (worker, lease, task): &(WorkerId, LeaseId, Task), share: f64) {
        let done = match task {
            Task::Shard(shard) => work(shard, share, self.seconds_per_group),
            Task::Prepare => Done::Planned(self.plan.clone()),
            _ => Done::Shrunk(None),
        };
        self.scheduler.handle_outcome(*worker, *lease, Ok(done));
    }

    fn step(&mut self) {
        if !self.under_way.is_empty() {
            let first = self.under_way.remove(0);
            self.answer(&first, 1.0);
        }
        self.pass(Duration::from_millis(100));
    }

    fn state(&self) -> State {
        self.scheduler.job(ID).unwrap().progress.state
    }

    fn run(&mut self, mut step: impl FnMut(&mut Self)) -> Report {
        for _ in 0..100_000 {
            if self.state().has_ended() {
                return self.scheduler.report(ID).unwrap();
            }
            step(self);
        }
        panic!("the campaign hangs: {:?}", self.scheduler.status(ID));
    }

    /// A new coordinator that knows only a snapshot.
    fn restart(&mut self, snapshot: &[u8]) {
        let progress: Progress = task::decode(snapshot).unwrap();
        self.scheduler = Scheduler::default();
        self.scheduler.add(ID.into(), Job::new(head(), progress.is_planned().then(|| self.plan.clone()), progress));
        self.scheduler.handle_join("again".into(), 2);
        self.under_way.clear();
    }

    fn step_with_faults(&mut self, draws: &mut Draws, snapshot: &mut Vec<u8>) {
        let picked =
            (!self.under_way.is_empty()).then(|| self.under_way.swap_remove(draws.index(self.under_way.len())));
        match (draws.int(0, 39), picked) {
            (0, _) => self.restart(snapshot),
            (1..=3, Some(late)) => {
                self.scheduler.handle_loss(late.0);
                self.under_way.push(late);
                self.scheduler.handle_join("another".into(), draws.int(1, 3) as u32);
            }
            (4, Some((worker, lease, _))) => {
                self.scheduler.handle_outcome(worker, lease, Err(Halt::Machine("disk full".into())))
            }
            (5..=7, Some(doubled)) => {
                self.answer(&doubled, 1.0);
                self.under_way.push(doubled);
            }
            (8, picked) => {
                self.under_way.extend(picked);
                self.scheduler.handle_steer(ID, State::Paused).unwrap();
                self.scheduler.handle_steer(ID, State::Running).unwrap();
            }
            (kind, Some(task)) => self.answer(&task, if kind < 16 { draws.float(0.0, 1.0) } else { 1.0 }),
            (_, None) => {}
        }
        if draws.int(0, 3) == 0 {
            *snapshot = task::encode(&self.scheduler.job(ID).unwrap().progress);
        }
        self.pass(Duration::from_millis(100));
    }
}

fn head() -> Head {
    Head {
        name: "test".into(),
        submitted_at: 0,
        upload: Upload { campaign: String::new(), overrides: Vec::new(), files: Vec::new() },
    }
}

/// All of a result that must not depend on how it came about.
fn essence(report: &Report) -> String {
    String::from_utf8(task::encode(&(&report.state, &report.digest, report.groups, &report.mutation))).unwrap()
}

#[test]
fn lost_workers_restarts_and_late_or_doubled_outcomes_leave_the_result_as_it_was() {
    for mode in [MutationMode::Quick, MutationMode::Pairs, MutationMode::Matrix] {
        let calm = Cluster::new(plan(300, 9, mode), 1).run(Cluster::step);
        assert_eq!(
            (calm.state, calm.groups.total(), calm.mutation.as_ref().map(|mutation| mutation.killed)),
            (State::Finished, 900, Some(5))
        );
        for seed in 0..40 {
            let (mut draws, mut snapshot) = (Streams::of_sources(seed).at(0), task::encode(&Progress::default()));
            let stormy =
                Cluster::new(plan(300, 9, mode), 3).run(|cluster| cluster.step_with_faults(&mut draws, &mut snapshot));
            assert_eq!(essence(&stormy), essence(&calm), "seed {seed} in mode {mode:?}");
        }
    }
}

#[test]
fn a_budget_keeps_a_run_of_indices_that_count_repeats() {
    let by_time = Budget { time: Some(Duration::from_secs(8)), findings: None };
    for (budget, mutants) in [(by_time, 0), (by_time, 9), (Budget { time: None, findings: Some(5) }, 9)] {
        let (mut draws, mut snapshot) = (Streams::of_sources(1).at(0), task::encode(&Progress::default()));
        let mut cluster = Cluster::new(Plan { budget, ..plan(1_000_000, mutants, MutationMode::Matrix) }, 3);
        let cut = cluster.run(|cluster| cluster.step_with_faults(&mut draws, &mut snapshot));
        assert!(
            cut.ended_by.is_some() && (1..10_000).contains(&cut.count) && cut.unfinished == 0,
            "{budget:?} kept {}",
            cut.count
        );
        assert!(cut.findings.len() as u64 >= budget.findings.unwrap_or(0));
        assert_eq!(
            essence(&cut),
            essence(&Cluster::new(plan(cut.count, mutants, MutationMode::Matrix), 2).run(Cluster::step))
        );
    }
}

#[test]
fn shards_grow_to_the_cost_and_shrink_toward_the_end() {
    let mut cluster = Cluster::new(plan(20_000, 0, MutationMode::Pairs), 4);
    cluster.seconds_per_group = 0.000_1;
    cluster.run(Cluster::step);
    let sizes: Vec<_> = cluster.shards.iter().map(|shard| length(&shard.sources)).collect();
    assert!(sizes[0] <= 8 && sizes[sizes.len() - 1] < 100, "{sizes:?}");
    assert!((1_600..1_700).contains(sizes.iter().max().unwrap()), "half a second is 1,666 indices: {sizes:?}");
}

#[test]
fn slow_indices_are_split_by_relation_when_cores_would_idle() {
    let mut cluster = Cluster::new(plan(6, 2, MutationMode::Matrix), 1);
    cluster.seconds_per_group = 60.0;
    (0..2).for_each(|_| cluster.step());
    cluster.scheduler.handle_join("large".into(), 16);
    let report = cluster.run(Cluster::step);
    assert!(cluster.shards.iter().any(|shard| shard.relations == (1..2)), "{:?}", cluster.shards);
    assert_eq!(essence(&report), essence(&Cluster::new(plan(6, 2, MutationMode::Matrix), 1).run(Cluster::step)));
}

#[test]
fn a_trillion_groups_cost_no_memory() {
    let mut cluster = Cluster::new(plan(1_000_000_000_000, 1_000, MutationMode::Pairs), 8);
    (0..20).for_each(|_| cluster.step());
    assert!(task::encode(&cluster.scheduler.job(ID).unwrap().progress).len() < 20_000);
}

#[test]
fn a_killed_pair_is_not_tried_on_later_indices() {
    let (mut cluster, mut tried) = (Cluster::new(plan(2_000, 2, MutationMode::Pairs), 1), BTreeSet::new());
    cluster.run(|cluster| {
        if let Some((_, _, Task::Shard(shard))) =
            cluster.under_way.first().filter(|_| cluster.shards.last().is_some_and(|last| last.sources.start > 200))
        {
            tried.extend(shard.trials.iter().map(|trial| trial.position));
        }
        cluster.step();
    });
    assert_eq!(tried, BTreeSet::from([0]));
}

#[test]
fn a_campaign_without_workers_says_what_it_waits_for() {
    let mut cluster = Cluster::new(plan(100, 0, MutationMode::Pairs), 1);
    cluster.scheduler.handle_loss(cluster.under_way[0].0);
    assert_eq!(cluster.scheduler.status(ID).unwrap().message, "waiting for a worker: none is connected");
}

#[test]
fn work_that_keeps_failing_is_narrowed_down_left_unfinished_and_can_be_resumed() {
    let mut cluster = Cluster::new(plan(200, 0, MutationMode::Pairs), 2);
    let failed = cluster.run(|cluster| match cluster.under_way.first() {
        Some(&(worker, lease, Task::Shard(ref shard))) if shard.area.sources.contains(&77) => {
            cluster.under_way.remove(0);
            cluster.scheduler.handle_outcome(worker, lease, Err(Halt::Machine("disk full".into())));
        }
        _ => cluster.step(),
    });
    assert_eq!(
        (failed.state, failed.error.as_deref(), failed.unfinished, failed.groups.failed),
        (State::Failed, Some("disk full"), 3, 0)
    );
    cluster.scheduler.handle_steer(ID, State::Running).unwrap();
    assert_eq!(
        essence(&cluster.run(Cluster::step)),
        essence(&Cluster::new(plan(200, 0, MutationMode::Pairs), 1).run(Cluster::step))
    );
}

#[test]
fn an_outcome_for_more_than_was_leased_is_not_counted() {
    let mut cluster = Cluster::new(plan(100, 0, MutationMode::Pairs), 1);
    cluster.step();
    let (worker, lease, Task::Shard(mut shard)) = cluster.under_way.remove(0) else {
        panic!("a shard follows the plan")
    };
    shard.area.sources.end += 1;
    cluster.answer(&(worker, lease, Task::Shard(shard)), 1.0);
    assert_eq!(cluster.scheduler.report(ID).unwrap().groups.total(), 0);
}

#[test]
fn a_second_campaign_gets_the_next_free_core() {
    let mut cluster = Cluster::new(plan(1_000_000, 0, MutationMode::Pairs), 2);
    cluster.step();
    cluster.scheduler.add("small".into(), Job::new(head(), None, Progress::default()));
    cluster.step();
    assert_eq!(cluster.under_way.last().unwrap().2, Task::Prepare);
}
