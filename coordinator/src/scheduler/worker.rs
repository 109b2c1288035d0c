//! What the scheduler knows of one worker.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use morphgrid_engine::campaign::Resources;
use morphgrid_engine::host::Halt;

use super::Command;

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

/// Failures in a row. Those of tasks that were running at the same time count as one round.
#[derive(Default)]
pub(super) struct Setbacks {
    pub rounds: u32,
    pub last: Option<(Duration, String)>,
}

impl Setbacks {
    pub(super) fn note(&mut self, task_began: Duration, now: Duration, why: &Halt) {
        self.rounds += u32::from(self.last.as_ref().is_none_or(|(at, _)| *at <= task_began));
        self.last = Some((now, why.to_string()));
    }

    pub(super) fn allow_a_try(&self, now: Duration) -> bool {
        let backoff = (FIRST_BACKOFF * (1 << self.rounds.min(16))).min(LONGEST_BACKOFF);
        self.last.as_ref().is_none_or(|(at, _)| now >= *at + backoff)
    }
}

/// Cores, bytes and GPUs. What is free can be negative for a while, if a worker brings more than fits.
#[derive(Clone, Copy, Default)]
pub(super) struct Room([i128; 3]);

impl Room {
    pub(super) fn of(resources: &Resources) -> Self {
        Self([resources.cpus.into(), resources.memory.into(), resources.gpus.into()])
    }

    pub(super) fn plus(self, times: i128, other: Self) -> Self {
        Self(std::array::from_fn(|part| self.0[part] + times * other.0[part]))
    }

    /// How many times `need` fits.
    pub(super) fn fits(self, need: Self) -> u64 {
        let times = self.0.iter().zip(need.0).filter(|&(_, need)| need > 0).map(|(free, need)| free / need);
        times.min().unwrap_or(0).max(0) as u64
    }

    pub(super) fn has_a_core(self) -> bool {
        self.0[0] > 0
    }

    /// Without what `need` is waiting for: its GPUs, or else its memory, or else its cores. The rest may be
    /// used meanwhile, since the task that it waits for will give back some of that too.
    pub(super) fn saving_up_for(mut self, need: Self) -> Self {
        if let Some(lacking) = (0..3).rev().find(|&part| need.0[part] > self.0[part].max(0)) {
            self.0[lacking] = 0;
        }
        self
    }
}

/// A task that is to run with nothing beside it.
pub(super) struct Isolation {
    pub lease: u64,
    /// Held back until the worker's other tasks have ended.
    pub unsent: Option<Command>,
}

pub(super) struct Worker {
    pub name: String,
    pub pool: Arc<str>,
    pub offers: Resources,
    pub free: Room,
    /// The campaign of each.
    pub leases: BTreeMap<u64, String>,
    pub next_lease: u64,
    pub tasks_done: u64,
    /// The campaigns that it has been given work of, and so holds files and processes for.
    pub holds: BTreeMap<String, Setbacks>,
    pub isolation: Option<Isolation>,
    pub is_leaving: bool,
}

impl Worker {
    pub(super) fn new(name: String, pool: Arc<str>, offers: Resources, next_lease: u64) -> Self {
        Self {
            name,
            pool,
            free: Room::of(&offers),
            offers,
            leases: BTreeMap::new(),
            next_lease,
            tasks_done: 0,
            holds: BTreeMap::new(),
            isolation: None,
            is_leaving: false,
        }
    }

    /// Adds its name to a failure. The worker of a `run` has none.
    pub(super) fn sign(&self, mut halt: Halt) -> Halt {
        let (Halt::Unusable(why) | Halt::Machine(why)) = &mut halt;
        if !self.name.is_empty() {
            *why += &format!("{}(on worker {})", if why.contains('\n') { "\n" } else { " " }, self.name);
        }
        halt
    }

    pub(super) fn takes_work(&self) -> bool {
        self.free.has_a_core() && !self.is_leaving && self.isolation.is_none()
    }

    /// How many tasks that need `need` it can run at once.
    pub(super) fn slots_for(&self, need: &Resources) -> u64 {
        if self.offers.suffice_for(need) { Room::of(&self.offers).fits(Room::of(need)) } else { 0 }
    }
}
