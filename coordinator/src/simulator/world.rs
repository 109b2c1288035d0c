//! One schedule: its dice, its campaigns, and its succession of leaders.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::StreamExt;
use morphgrid_engine::campaign::{Budget, MutationMode};
use morphgrid_engine::draws::{Draws, Streams};
use morphgrid_engine::task::Plan;
use object_store::ObjectStore;
use object_store::memory::InMemory;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, timeout};

use super::{network, stores, worker};
use crate::Options;
use crate::leader::{Leader, Scope, Stores};
use crate::make_believe::{guided, plan, searched};
use crate::store::{Fault, locked};

/// After this, no new fault begins, so that every schedule can end.
const STORM: Duration = Duration::from_secs(60);

pub(super) fn every_fault() -> impl Iterator<Item = String> {
    let others = network::FAULTS.into_iter().chain(worker::FAULTS).chain(["leader: killed", "leader: cut off"]);
    stores::every_fault().chain(others.map(String::from))
}

pub(super) struct World {
    pub plans: BTreeMap<String, Plan>,
    pub seconds_per_group: f64,
    pub blobs: InMemory,
    began: Instant,
    /// For messages, stores and workers. Each schedule has its own mix, since one sort of fault can mask another.
    rarities: [i128; 3],
    pub state: Mutex<State>,
}

#[derive(Clone, Copy)]
pub(super) enum Part {
    Network,
    Stores,
    Workers,
}

pub(super) struct State {
    dice: Draws,
    is_calm: bool,
    history: Vec<(Duration, String)>,
    complaint: Option<String>,
    /// The fence, and what stands behind it.
    pub term: u64,
    pub serial: u64,
    pub records: BTreeMap<String, Vec<u8>>,
    /// By term: all that believe they lead.
    leaders: BTreeMap<u64, Arc<Leader>>,
    processes: BTreeMap<u64, AbortHandle>,
    /// The most groups of each campaign that any leader has found in the store.
    stored_groups: BTreeMap<String, u64>,
    /// By worker: whether it holds anything.
    pub is_holding: BTreeMap<usize, bool>,
}

impl World {
    pub(super) fn new(seed: u64) -> Arc<Self> {
        let mut dice = Streams::of_sources(seed).at(0);
        let campaigns = 1 + dice.index(2);
        let mut any_plan = || {
            let mode = [MutationMode::Quick, MutationMode::Pairs, MutationMode::Matrix][dice.index(3)];
            let plain = plan(dice.int(1, 150) as u64, [0, 0, 2, 6][dice.index(4)], mode);
            let plain = if dice.index(3) == 0 { guided(plain) } else { plain };
            match dice.index(8) {
                0 => Plan {
                    budget: Budget { time: Some(Duration::from_secs(6)), findings: None },
                    count: 100_000,
                    ..plain
                },
                1 => Plan { budget: Budget { time: None, findings: Some(4) }, count: 100_000, ..plain },
                2 | 3 => searched(plain),
                _ => plain,
            }
        };
        let plans = (0..campaigns).map(|number| (format!("c{number}"), any_plan())).collect();
        Arc::new(Self {
            plans,
            seconds_per_group: dice.float(0.005, 0.05),
            blobs: InMemory::new(),
            began: Instant::now(),
            rarities: [[20, 60, 1_000], [8, 25, 1_000], [15, 50, 1_000]].map(|choices| choices[dice.index(3)]),
            state: Mutex::new(State {
                dice,
                is_calm: false,
                history: Vec::new(),
                complaint: None,
                term: 0,
                serial: 0,
                records: BTreeMap::new(),
                leaders: BTreeMap::new(),
                processes: BTreeMap::new(),
                stored_groups: BTreeMap::new(),
                is_holding: BTreeMap::new(),
            }),
        })
    }

    pub(super) fn start(self: &Arc<Self>) {
        self.elect();
        for number in 0..=self.index(4) {
            tokio::spawn(worker::live(self.clone(), number));
        }
        let world = self.clone();
        tokio::spawn(async move {
            loop {
                sleep(world.up_to(3.0)).await;
                let term = locked(&world.state).term;
                match world.fault(Part::Stores, &["leader: killed", "leader: cut off"]) {
                    Some("leader: killed") => world.kill(term),
                    Some(_) => world.let_lease_end(term),
                    None => {}
                }
            }
        });
    }

    pub(super) fn index(&self, count: usize) -> usize {
        locked(&self.state).dice.index(count)
    }

    pub(super) fn one_in(&self, count: usize) -> bool {
        self.index(count) == 0
    }

    pub(super) fn up_to(&self, seconds: f64) -> Duration {
        Duration::from_secs_f64(locked(&self.state).dice.float(0.0, seconds))
    }

    /// Now and then, one of `faults`.
    pub(super) fn fault<T: AsRef<str> + Clone>(&self, part: Part, faults: &[T]) -> Option<T> {
        let (state, now) = (&mut *locked(&self.state), self.began.elapsed());
        if state.is_calm || now > STORM || state.dice.int(1, self.rarities[part as usize]) > 1 {
            return None;
        }
        let fault = faults[state.dice.index(faults.len())].clone();
        state.history.push((now, fault.as_ref().into()));
        Some(fault)
    }

    pub(super) fn calm_down(&self) {
        locked(&self.state).is_calm = true;
    }

    /// The next leader is elected soon, unless one has been already. This one is not told.
    pub(super) fn let_lease_end(self: &Arc<Self>, term: u64) {
        let (world, delay) = (self.clone(), self.up_to(4.0));
        tokio::spawn(async move {
            sleep(delay).await;
            if locked(&world.state).term == term {
                world.elect();
            }
        });
    }

    pub(super) fn kill(self: &Arc<Self>, term: u64) {
        locked(&self.state).processes.remove(&term).inspect(|process| process.abort());
        self.retire(term);
        self.let_lease_end(term);
    }

    fn retire(&self, term: u64) {
        let leader = locked(&self.state).leaders.remove(&term);
        leader.inspect(|leader| leader.retire());
    }

    fn next_term(self: &Arc<Self>) -> Stores {
        let state = &mut *locked(&self.state);
        (state.term, state.serial) = (state.term + 1, 0);
        state.history.push((self.began.elapsed(), format!("(term {} begins)", state.term)));
        stores::of_term(self, state.term)
    }

    /// Ends every leader, and gives the stores to the caller.
    pub(super) fn elect_for_good(self: &Arc<Self>) -> Stores {
        locked(&self.state).processes.values().for_each(AbortHandle::abort);
        self.next_term()
    }

    fn elect(self: &Arc<Self>) {
        let (world, stores) = (self.clone(), self.next_term());
        let term = stores.register.term();
        let process = tokio::spawn(async move {
            match Leader::take_over(stores, Scope::Cluster, &Options::default()).await {
                Ok(leader) => {
                    world.inspect(term, &leader);
                    locked(&world.state).leaders.insert(term, leader.clone());
                    // One that has nothing to write learns from its lease that it was deposed.
                    let losing_the_lease = async {
                        while locked(&world.state).term == term {
                            sleep(Duration::from_secs(1)).await;
                        }
                        sleep(world.up_to(15.0)).await;
                    };
                    tokio::select! {
                        biased;
                        () = leader.lead() => {}
                        () = losing_the_lease => {}
                    }
                }
                Err(Fault::Deposed | Fault::Unavailable(_)) => {}
                Err(fault) => world.complain(format!("leader {term} cannot take over: {fault}")),
            }
            world.retire(term);
            world.let_lease_end(term);
        });
        locked(&self.state).processes.insert(term, process.abort_handle());
    }

    /// What a true leader finds in the store is sound, and no less than any before it found.
    fn inspect(&self, term: u64, leader: &Leader) {
        if locked(&self.state).term != term {
            return;
        }
        for (id, plan) in &self.plans {
            let status = leader.status(id).unwrap_or_default();
            let groups = super::groups_done(&status);
            let before = locked(&self.state).stored_groups.insert(id.clone(), groups).unwrap_or(0);
            if status.state == "failed" {
                self.complain(format!("leader {term} finds that {id} has failed: {}", status.message));
            } else if groups < before && plan.budget == Budget::default() {
                self.complain(format!("leader {term} finds {groups} groups of {id} stored, where there were {before}"));
            }
        }
    }

    /// Any that believes it leads, once there is one.
    pub(super) async fn find_leader(&self) -> Arc<Leader> {
        loop {
            sleep(self.up_to(0.3)).await;
            let leaders: Vec<_> = locked(&self.state).leaders.values().cloned().collect();
            if !leaders.is_empty() {
                return leaders[self.index(leaders.len())].clone();
            }
        }
    }

    /// `None` if the reply was lost.
    pub(super) async fn ask<T>(&self, request: impl AsyncFn(&Leader) -> tonic::Result<T>) -> Option<tonic::Result<T>> {
        let reply = timeout(Duration::from_secs(6), request(&*self.find_leader().await)).await.ok();
        reply.filter(|_| self.fault(Part::Network, &["message: lost"]).is_none())
    }

    fn complain(&self, why: String) {
        locked(&self.state).complaint.get_or_insert(why);
    }

    pub(super) fn complaint(&self) -> Option<String> {
        locked(&self.state).complaint.clone()
    }

    pub(super) fn check_that_workers_hold_nothing(&self) -> Result<(), String> {
        let holder = locked(&self.state).is_holding.iter().find(|(_, holds)| **holds).map(|(number, _)| *number);
        holder.map_or(Ok(()), |number| Err(format!("worker {number} still holds a task or an outcome")))
    }

    pub(super) async fn count_campaign_blobs(&self) -> usize {
        self.blobs.list(Some(&"campaigns".into())).count().await
    }

    pub(super) fn faults(&self) -> Vec<String> {
        locked(&self.state).history.iter().map(|(_, what)| what.clone()).filter(|what| !what.starts_with('(')).collect()
    }

    pub(super) fn history(&self) -> Vec<String> {
        locked(&self.state).history.iter().map(|(at, what)| format!("{at:?} {what}")).collect()
    }

    pub(super) fn describe(&self) -> String {
        let leaders: Vec<_> = locked(&self.state).leaders.values().cloned().collect();
        format!("{:?}", leaders.iter().map(|it| it.look(|it| (it.statuses(), it.workers()))).collect::<Vec<_>>())
    }
}
