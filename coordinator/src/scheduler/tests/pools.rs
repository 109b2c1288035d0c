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
    let mut cluster = Cluster::with(Settings::default());
    for pool in (0..200).map(|number| format!("p{number}")).chain(["\"odd\n".into()]) {
        cluster.scheduler.handle_join(Arrival { pool, ..Arrival::default() });
    }
    let pools = cluster.scheduler.loads().pools;
    assert_eq!((pools.len(), pools.iter().map(|pool| pool.workers).sum::<u64>()), (65, 201));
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
