use super::*;

fn wanted(cluster: &Cluster) -> Vec<(String, u64)> {
    cluster.scheduler.loads().pools.into_iter().map(|pool| (pool.name, pool.wanted_workers)).collect()
}

#[test]
fn a_pool_wants_the_workers_that_would_finish_in_half_a_minute_and_none_at_the_end() {
    let gpu = Resources { gpus: 1, ..cores(4) };
    let pools = vec![("gpu".into(), gpu.clone()), ("cpu".into(), cores(4))];
    let mut cluster = Cluster::with(Settings { pools, ..Settings::default() });
    let (plan, expect) = (simple(30_000), |cpu| [("cpu".to_owned(), cpu), ("gpu".to_owned(), 0)]);
    let seconds = (plan.count * plan.relation_slots()) as f64 * cluster.seconds_per_group;
    cluster.submit(ID, head(), plan);
    assert_eq!(wanted(&cluster), expect(1));

    // A GPU worker's spare cores take the work, and must not keep their dear pool up for it.
    cluster.scheduler.handle_join(Arrival { pool: "gpu".into(), offers: gpu, ..Arrival::default() });
    cluster.pass(2);
    assert_eq!(wanted(&cluster), expect((seconds / 30.0 / 4.0).ceil() as u64));
    let [cpu, gpu] = &cluster.scheduler.loads().pools[..] else { panic!("there are two") };
    assert!((cpu.queued_seconds - (seconds - 8.0)).abs() < 3.0 && gpu.running_tasks == 4, "{cpu:?} {gpu:?}");

    cluster.finish(ID, Cluster::step);
    assert_eq!(wanted(&cluster), expect(0));
    cluster.submit("odd", Head { resources: cores(5), ..head() }, simple(1));
    assert_eq!((cluster.scheduler.loads().unplaceable, wanted(&cluster)), (1, expect(0).into()));
}

#[test]
fn workers_cannot_make_pools_without_end() {
    let mut cluster = Cluster::with(Settings { pools: vec![("declared".into(), cores(1))], ..Settings::default() });
    for pool in (0..200).map(|number| format!("p{number}")).chain(["\"odd\n".into(), "declared".into()]) {
        cluster.scheduler.handle_join(Arrival { pool, ..Arrival::default() });
    }
    let pools = cluster.scheduler.loads().pools;
    assert_eq!((pools.len(), pools.iter().map(|pool| pool.workers).sum::<u64>()), (66, 202));
    assert_eq!((&*pools[0].name, pools[0].workers), ("declared", 1));
}

#[test]
fn every_group_is_told_of_once_whatever_is_lost_on_the_way() {
    let mut cluster = Cluster::new(simple(2_000), 2);
    let doomed = cluster.join(cores(2));
    cluster.pass(1);
    cluster.lose(doomed);
    let report = cluster.finish(ID, Cluster::step);
    let (mut groups, mut lost) = (0, 0);
    for event in cluster.scheduler.poll_events() {
        match event {
            Event::TaskEnded(task) => match task.ending {
                Ending::Done(counted) => groups += counted.groups.total(),
                _ => lost += 1,
            },
            Event::SecondCopy => panic!("none is slow"),
        }
    }
    assert_eq!((groups, lost), (report.groups.total(), 2));
}

#[test]
fn a_pools_load_counts_the_mutants_that_are_still_alive() {
    let plan = plan(100_000, 4, MutationMode::Pairs);
    let mut cluster = Cluster::with(Settings::default());
    cluster.join(Resources { gpus: 3, ..cores(2) });
    cluster.submit(ID, head(), plan.clone());
    cluster.answer_first(|task| Ok(answer(task, &plan, 1.0, 0.0)));
    assert_eq!(wanted(&cluster), [("default".to_owned(), 1)], "no cost is known yet");

    let job = cluster.scheduler.jobs.get_mut(ID).unwrap();
    let of = |variants| Area { relations: 0..3, sources: 0..1, variants };
    job.sizing.observe(&of(0..1), 0, Duration::from_secs(3));
    job.sizing.observe(&of(1..2), 1, Duration::from_secs(2));
    cluster.store();
    cluster.scheduler.jobs.get_mut(ID).unwrap().progress.history.moments[0].killed = 1;
    // Each index takes 3 s on the original, and 2 s on each of three mutants. No task is smaller than one of those.
    let (name, queued_seconds, queued_tasks) = ("default".into(), 900_000.0, 400_000 - 2);
    let busy = PoolLoad { name, workers: 1, cores: 2, busy_cores: 2, gpus: 3, running_tasks: 2, ..PoolLoad::default() };
    assert_eq!(
        cluster.scheduler.loads().pools,
        [PoolLoad { queued_tasks, queued_seconds, wanted_workers: 15_000, ..busy }]
    );
}

#[test]
fn findings_that_wait_to_be_shrunk_want_a_core_for_every_thirty() {
    for workers in [1, 40] {
        let mut cluster = Cluster::new(simple(2_000), 1);
        (1..workers).for_each(|_| _ = cluster.join(cores(1)));
        cluster.until(|cluster| cluster.is_running("shrink"));
        let [load] = &cluster.scheduler.loads().pools[..] else { panic!("there is one") };
        assert_eq!((cluster.status().findings, load.queued_tasks, load.wanted_workers), (60, 60 - workers, 2));
    }
}

#[test]
fn a_new_leader_wants_the_workers_that_are_busy() {
    let mut cluster = Cluster::new(endless(), 3);
    cluster.pass(2);
    cluster.fail_over().into_iter().for_each(|flight| cluster.rejoin(1, vec![flight]));
    assert_eq!(wanted(&cluster), [("default".to_owned(), 3)]);
}

#[test]
fn a_task_is_told_of_by_its_kind() {
    let mut cluster = Cluster::new(searched(guided(simple(200))), 1);
    cluster.finish(ID, Cluster::step);
    let told = cluster.scheduler.poll_events().map(|it| if let Event::TaskEnded(task) = it { task.kind } else { "" });
    assert_eq!(Vec::from_iter(told), Vec::from_iter(cluster.given.iter().map(|(.., task)| task.kind())));
}
