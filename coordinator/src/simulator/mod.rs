//! Whole clusters under seeded faults, in virtual time.
//!
//! The leaders, their journal and the workers' [`Holdings`](morphgrid_proto::holdings::Holdings) are the real
//! ones. The network, the election, the two stores and the targets are make-believe. `SCHEDULES=0..10000`
//! runs those schedules in place of the usual ones.

mod network;
mod stores;
mod worker;
mod world;

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use morphgrid_engine::task::Plan;
use morphgrid_report::{Report, State};
use tokio::time::{sleep, timeout};
use tonic::Code;

use crate::Options;
use crate::leader::{Leader, Scope};
use crate::make_believe::{essence, expected, head};
use world::World;

const SCHEDULES_BY_DEFAULT: u64 = 300;
/// In virtual time. The longest schedules take a few minutes.
const HANG: Duration = Duration::from_secs(1_200);

/// A safeguard that is taken out, to show that the simulator would notice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sabotage {
    NoFence,
    NoDuplicateCheck,
}

thread_local!(static SABOTAGE: Cell<Option<Sabotage>> = const { Cell::new(None) });

thread_local!(static IS_RUNNING: Cell<bool> = const { Cell::new(false) });

/// Its storms can end five workers in a row that hold one group, and no scheduler can tell that from a group
/// that kills them. So here suspects are narrowed down and run alone, but never set aside.
pub(crate) fn is_running() -> bool {
    IS_RUNNING.get()
}

impl Sabotage {
    pub(crate) fn is_on(self) -> bool {
        SABOTAGE.get() == Some(self)
    }
}

/// Submits a campaign, perhaps pauses it for a while, and follows it to its end, through any leader that answers.
async fn be_a_client(world: &World, id: &str) -> Result<Report, String> {
    sleep(world.up_to(3.0)).await;
    let submit = async |leader: &Leader| {
        leader.enter(id, head())?;
        Ok(leader.flush_states().await?)
    };
    while !matches!(world.ask(submit).await, Some(Ok(()))) {}
    if world.one_in(3) {
        for wanted in [State::Paused, State::Running] {
            sleep(world.up_to(3.0)).await;
            loop {
                match world.ask(async |leader| leader.steer(id, wanted).await).await {
                    Some(Ok(_)) => break,
                    // It has finished.
                    Some(Err(status)) if status.code() == Code::FailedPrecondition => break,
                    _ => {}
                }
            }
        }
    }
    loop {
        match world.ask(async |leader| leader.status(id)).await {
            Some(Ok(status)) if groups_done(&status) > status.groups_total => {
                return Err(format!("{id} counts {} groups of {}", groups_done(&status), status.groups_total));
            }
            Some(Ok(status)) if status.ended => {
                match world.ask(async |leader| Ok(leader.snapshot(id).await?.report())).await {
                    // Another leader may have answered, and a deposed one does not know of the end.
                    Some(Ok(report)) if report.state.has_ended() => return Ok(report),
                    _ => {}
                }
            }
            _ => sleep(Duration::from_millis(500)).await,
        }
    }
}

fn groups_done(status: &morphgrid_proto::v1::Status) -> u64 {
    status.groups.map_or(0, |groups| groups.held + groups.violated + groups.failed + groups.skipped)
}

fn check(report: &Report, plan: &Plan, whose: &str) -> Result<(), String> {
    // A budget keeps some run of indices, and must then match a campaign of that length.
    let count = if plan.budget == Default::default() { plan.count } else { report.count };
    let wanted = essence(&expected(&Plan { count: count.max(1), ..plan.clone() }));
    if report.state != State::Finished {
        Err(format!("{whose} result is {}: {:?}", report.state.name(), report.error))
    } else if report.groups.total() != plan.relation_slots() * count {
        Err(format!("{whose} result counts {} groups of {}", report.groups.total(), plan.relation_slots() * count))
    } else if count > 0 && essence(report) != wanted {
        Err(format!("{whose} result is\n{}\nand not\n{wanted}", essence(report)))
    } else {
        Ok(())
    }
}

async fn run(world: &Arc<World>) -> Result<(), String> {
    world.start();
    let clients =
        world.plans.iter().map(async |(id, plan)| check(&be_a_client(world, id).await?, plan, "the client's"));
    futures_util::future::try_join_all(clients).await?;

    // Stragglers land, deposed leaders wake, and workers get their last receipts.
    world.calm_down();
    sleep(Duration::from_secs(40)).await;
    world.check_that_workers_hold_nothing()?;
    let last = Leader::take_over(world.elect_for_good(), Scope::Cluster, &Options::default()).await;
    let last = last.map_err(|fault| fault.to_string())?;
    for (id, plan) in &world.plans {
        check(&last.snapshot(id).await.map_err(|status| status.message().to_owned())?.report(), plan, "the stored")?;
    }
    let _ = timeout(Duration::from_secs(5), last.lead()).await;
    // A head, a plan and a checkpoint for each.
    match world.count_campaign_blobs().await {
        blobs if blobs == 3 * world.plans.len() => world.complaint().map_or(Ok(()), Err),
        blobs => Err(format!("{blobs} blobs are left of {} campaigns", world.plans.len())),
    }
}

/// With the world, for what happened in it.
fn simulate(seed: u64) -> (Result<(), String>, Arc<World>) {
    IS_RUNNING.set(true);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    runtime.block_on(async {
        let world = World::new(seed);
        let outcome =
            timeout(HANG, run(&world)).await.unwrap_or_else(|_| Err(format!("it hangs: {}", world.describe())));
        (world.complaint().map_or(outcome, Err), world)
    })
}

fn chosen_schedules() -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("SCHEDULES") else { return 0..SCHEDULES_BY_DEFAULT };
    let (from, to) = range.split_once("..").expect("a range, as in 0..10000");
    from.parse().unwrap()..to.parse().unwrap()
}

#[test]
fn every_group_counts_exactly_once_under_every_schedule() {
    let seeds = chosen_schedules();
    let mut faults = std::collections::BTreeMap::<String, u64>::new();
    for seed in seeds.clone() {
        let (outcome, world) = simulate(seed);
        outcome.unwrap_or_else(|why| panic!("schedule {seed}: {why}\n{}", world.history().join("\n")));
        world.faults().into_iter().for_each(|fault| *faults.entry(fault).or_default() += 1);
    }
    println!("{} schedules passed, with these faults: {faults:#?}", seeds.end - seeds.start);
    if seeds.end - seeds.start >= SCHEDULES_BY_DEFAULT {
        let missed: Vec<_> = world::every_fault().filter(|fault| !faults.contains_key(fault)).collect();
        assert!(missed.is_empty(), "no schedule had {missed:?}");
    }
}

#[test]
fn a_schedule_repeats_exactly() {
    for seed in 0..10 {
        assert_eq!(simulate(seed).1.history(), simulate(seed).1.history(), "schedule {seed}");
    }
}

#[test]
fn it_catches_a_removed_fence_and_a_removed_duplicate_check() {
    for sabotage in [Sabotage::NoFence, Sabotage::NoDuplicateCheck] {
        SABOTAGE.set(Some(sabotage));
        let mut failures = (0..SCHEDULES_BY_DEFAULT).filter_map(|seed| Some((seed, simulate(seed).0.err()?)));
        let (seed, why) = failures.next().unwrap_or_else(|| panic!("{sabotage:?} went unnoticed"));
        println!("{sabotage:?} is caught by schedule {seed}: {why}");
    }
}
