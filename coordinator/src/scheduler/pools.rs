//! Work and workers by pool, and how many workers each pool could use.

use std::collections::BTreeMap;
use std::sync::Arc;

use morphgrid_engine::area::length;
use morphgrid_engine::campaign::Resources;
use morphgrid_proto::{DEFAULT_POOL, is_pool_name};
use serde::Serialize;

use super::sizing::Scale;
use super::worker::Room;
use super::{Job, Scheduler};

/// The workers that are wanted would finish in this long. A pod takes about as long to start, so more would come too late.
const HORIZON_SECONDS: f64 = 30.0;
/// Pools are labels of metrics, so those past this many share one name.
const MOST_POOLS: usize = 64;
const OTHER_POOLS: &str = "other";

/// Its fields are public for good.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct PoolLoad {
    pub name: String,
    pub workers: u64,
    pub cores: u64,
    pub busy_cores: u64,
    pub gpus: u64,
    pub running_tasks: u64,
    pub queued_tasks: u64,
    pub queued_seconds: f64,
    pub wanted_workers: u64,
}

pub(crate) struct Loads {
    pub pools: Vec<PoolLoad>,
    /// The running campaigns that no pool can take.
    pub unplaceable: u64,
}

/// What is left of one campaign, as far as its cost is known.
struct Demand {
    queued_tasks: u64,
    seconds: f64,
    slots: f64,
}

impl Scheduler {
    pub(super) fn pool_named(&mut self, name: &str) -> Arc<str> {
        let is_declared = self.settings.pools.iter().any(|(declared, _)| declared == name);
        let has_room = is_declared || self.pools_seen.len() < MOST_POOLS || self.pools_seen.contains(name);
        let name: Arc<str> = match name {
            "" => DEFAULT_POOL.into(),
            _ if has_room && is_pool_name(name) => name.into(),
            _ => OTHER_POOLS.into(),
        };
        self.pools_seen.insert(name.clone());
        name
    }

    pub(crate) fn loads(&self) -> Loads {
        let mut pools = BTreeMap::<&str, (PoolLoad, f64)>::new();
        let names =
            self.settings.pools.iter().map(|(name, _)| &**name).chain(self.pools_seen.iter().map(|name| &**name));
        pools.extend(names.map(|name| (name, Default::default())));
        for worker in self.workers.values() {
            let (load, _) = pools.entry(&worker.pool).or_default();
            load.workers += 1;
            load.cores += u64::from(worker.offers.cpus);
            load.gpus += u64::from(worker.offers.gpus);
            load.running_tasks += worker.leases.len() as u64;
            load.busy_cores +=
                worker.leases.values().map(|of| u64::from(self.jobs[of].head.resources.cpus)).sum::<u64>();
        }

        let (kinds, mut unplaceable) = (self.kinds_of_worker(), 0);
        if pools.is_empty() {
            pools.entry(DEFAULT_POOL).or_default();
        }
        for id in self.active.keys() {
            let (job, need) = (&self.jobs[id], &self.jobs[id].head.resources);
            // With no worker and no pool declared, all that is known is that someone should start one.
            let any = kinds.is_empty().then_some((DEFAULT_POOL, need));
            let Some((pool, offers)) = kinds.iter().copied().find(|(_, offers)| offers.suffice_for(need)).or(any)
            else {
                unplaceable += 1;
                continue;
            };
            let (demand, (load, workers)) = (job.demand(self.scale(id)), pools.entry(pool).or_default());
            load.queued_tasks = load.queued_tasks.saturating_add(demand.queued_tasks);
            load.queued_seconds += demand.seconds;
            *workers += demand.slots / Room::of(offers).fits(Room::of(need)).max(1) as f64;
        }
        let pools = pools.into_iter().map(|(name, (load, workers))| PoolLoad {
            name: name.into(),
            wanted_workers: workers.ceil() as u64,
            ..load
        });
        Loads { pools: pools.collect(), unplaceable }
    }

    /// In the order in which campaigns count toward them: as declared and then as found, but GPUs last.
    fn kinds_of_worker(&self) -> Vec<(&str, &Resources)> {
        let mut kinds: Vec<_> = self.settings.pools.iter().map(|(name, offers)| (name.as_str(), offers)).collect();
        let mut found = BTreeMap::new();
        for worker in self.workers.values() {
            let Resources { cpus, memory, gpus, labels } = &worker.offers;
            found.entry((&*worker.pool, cpus, memory, gpus, labels)).or_insert((&*worker.pool, &worker.offers));
        }
        kinds.extend(found.into_values());
        kinds.sort_by_key(|(_, offers)| offers.gpus);
        kinds
    }
}

impl Job {
    fn demand(&self, scale: Scale) -> Demand {
        let (running, ledger) = (self.running() as f64, &self.progress.ledger);
        let Some(plan) = self.plan.as_ref().filter(|_| !ledger.is_complete()) else {
            let chores = self.chores() as f64;
            return Demand {
                queued_tasks: chores as u64,
                seconds: 0.0,
                slots: ((chores + running) / HORIZON_SECONDS).max(1.0),
            };
        };
        let (unopened, mutants) = (length(&ledger.unopened()) as f64, plan.mutants().len() as f64);
        let (mut indices, mut trials) = (unopened, unopened * mutants);
        for area in ledger.undone() {
            let cells = area.volume() as f64 / plan.relation_slots() as f64;
            *(if area.is_original() { &mut indices } else { &mut trials }) += cells;
        }
        let killed = self.progress.history.moments.last().map_or(0.0, |last| last.killed as f64);
        trials *= 1.0 - killed / mutants.max(1.0);

        let seconds = self.sizing.seconds_for(indices * plan.relation_slots() as f64, trials);
        let in_parts_of = |part: f64| (seconds / part).ceil().min(indices + trials).max(1.0);
        Demand {
            queued_tasks: if self.may_have_work() {
                (in_parts_of(scale.shard_seconds()) - running).max(1.0) as u64
            } else {
                0
            },
            seconds,
            // A new leader knows no cost at first, and must not send the workers away for that.
            slots: if seconds > 0.0 { in_parts_of(HORIZON_SECONDS) } else { running.max(1.0) },
        }
    }
}
