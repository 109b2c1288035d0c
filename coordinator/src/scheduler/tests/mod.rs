//! Scenarios in virtual time, with the scheduler alone. Faults of leaders and stores are the simulator's.

use morphgrid_engine::area::{Area, length};
use morphgrid_engine::campaign::{MutationMode, label};
use morphgrid_engine::message;
use morphgrid_engine::task::{Plan, Shard, Task};
use morphgrid_report::{Exit, Report};

use super::*;
use crate::make_believe::{answer, essence, expected, guided, head, plan, searched};

const ID: &str = "c";
const MOST_STEPS: usize = 20_000;

struct Flight {
    lease: Lease,
    campaign: String,
    task: Task,
    ticket: Vec<u8>,
    ends: Duration,
}

struct Cluster {
    scheduler: Scheduler,
    plans: BTreeMap<String, Plan>,
    seconds_per_group: f64,
    /// This worker takes a thousand times as long.
    slow: Option<WorkerId>,
    /// These cannot start any target.
    broken: Vec<WorkerId>,
    now: Duration,
    under_way: Vec<Flight>,
    /// Every task that was handed out.
    given: Vec<(WorkerId, String, Task)>,
    /// The last order that was handed out.
    order: Option<Box<Order>>,
    /// Every recall, with whether the files are to be kept.
    recalls: Vec<(WorkerId, String, bool)>,
    receipts: Vec<u64>,
    /// The core-seconds of each campaign.
    used: BTreeMap<String, f64>,
}

fn cores(cpus: u32) -> Resources {
    Resources { cpus, ..Resources::default() }
}

fn simple(count: u64) -> Plan {
    plan(count, 0, MutationMode::Pairs)
}

fn endless() -> Plan {
    simple(1_000_000_000)
}

impl Cluster {
    fn with(settings: Settings) -> Self {
        Self {
            scheduler: Scheduler::new(settings),
            plans: BTreeMap::new(),
            seconds_per_group: 0.005,
            slow: None,
            broken: Vec::new(),
            now: Duration::ZERO,
            under_way: Vec::new(),
            given: Vec::new(),
            order: None,
            recalls: Vec::new(),
            receipts: Vec::new(),
            used: BTreeMap::new(),
        }
    }

    fn new(plan: Plan, cpus: u32) -> Self {
        let mut cluster = Self::with(Settings::default());
        cluster.join(cores(cpus));
        cluster.submit(ID, head(), plan);
        cluster
    }

    fn join(&mut self, offers: Resources) -> WorkerId {
        let worker = self.scheduler.handle_join(Arrival { name: "w".into(), offers, ..Arrival::default() });
        self.settle();
        worker
    }

    fn submit(&mut self, id: &str, head: Head, plan: Plan) {
        self.plans.insert(id.into(), plan);
        self.scheduler.handle_submit(id, head);
        self.settle();
    }

    fn lose(&mut self, worker: WorkerId) {
        self.under_way.retain(|flight| flight.lease.worker != worker);
        self.scheduler.handle_loss(worker);
        self.settle();
    }

    fn settle(&mut self) {
        self.scheduler.handle_tick();
        for (worker, command) in self.scheduler.poll_commands() {
            match command {
                Command::Assign { lease, campaign, order, ticket } => {
                    let groups = if let Task::Shard(shard) = &order.task { shard.area.volume() as f64 } else { 1.0 };
                    let seconds = groups * self.seconds_per_group * if self.slow == Some(worker) { 1e3 } else { 1.0 };
                    let (lease, ends) = (Lease { worker, number: lease }, self.now + Duration::from_secs_f64(seconds));
                    self.given.push((worker, campaign.clone(), order.task.clone()));
                    self.under_way.push(Flight { lease, campaign, task: order.task.clone(), ticket, ends });
                    self.order = Some(order);
                }
                Command::Recall { campaign, keep_files, before } => {
                    self.under_way.retain(|it| {
                        !(it.lease.worker == worker && it.campaign == campaign && it.lease.number < before)
                    });
                    self.recalls.push((worker, campaign, keep_files));
                }
                Command::Receipt(leases) => self.receipts.extend(leases),
            }
        }
        self.under_way.sort_by_key(|flight| flight.ends);
    }

    /// Goes on to the end of the next task, or by a tenth of a second. `fails` picks the tasks that fail.
    fn step_unless(&mut self, fails: impl Fn(&Task) -> bool) {
        let next =
            self.under_way.iter().map(|flight| flight.ends).fold(self.now + Duration::from_millis(100), Ord::min);
        for flight in &self.under_way {
            *self.used.entry(flight.campaign.clone()).or_default() += (next - self.now).as_secs_f64();
        }
        self.now = next;
        self.scheduler.handle_time(next);
        if self.under_way.first().is_some_and(|flight| flight.ends == next) {
            let Flight { lease, campaign, task, .. } = self.under_way.remove(0);
            let done = answer(&task, &self.plans[&campaign], 1.0, self.seconds_per_group);
            let outcome = match (self.broken.contains(&lease.worker), fails(&task)) {
                (true, _) => Err(Halt::Unusable("no such program".into())),
                (_, true) => Err(Halt::Machine("disk full".into())),
                _ => Ok(done),
            };
            self.scheduler.handle_outcome(lease, outcome);
        }
        self.settle();
    }

    fn step(&mut self) {
        self.step_unless(|_| false);
    }

    fn pass(&mut self, seconds: u64) {
        let end = self.now + Duration::from_secs(seconds);
        while self.now < end {
            self.step();
        }
    }

    #[track_caller]
    fn until(&mut self, holds: impl Fn(&Self) -> bool) {
        let comes = (0..MOST_STEPS).any(|_| {
            holds(self) || {
                self.step();
                false
            }
        });
        assert!(comes, "it never comes to that: {:?}", self.scheduler.status(ID));
    }

    /// Has the task that would end first come back with `outcome`, at once.
    fn answer_first(&mut self, outcome: impl FnOnce(&Task) -> Result<Done, Halt>) {
        let Flight { lease, task, .. } = self.under_way.remove(0);
        self.scheduler.handle_outcome(lease, outcome(&task));
        self.settle();
    }

    fn steer(&mut self, id: &str, wanted: State) {
        self.scheduler.handle_steer(id, wanted).unwrap();
        self.settle();
    }

    fn store(&mut self) {
        let batch = self.scheduler.take_batch(true, |_| false);
        self.scheduler.handle_stored(batch);
        self.settle();
    }

    /// A new leader takes over what has been done. The workers' tasks are returned, and no worker has joined yet.
    fn fail_over(&mut self) -> Vec<Flight> {
        let Job { head, plan, progress, .. } = &self.scheduler.jobs[ID];
        let job = Job::new((**head).clone(), plan.as_deref().cloned(), progress.clone());
        self.scheduler = Scheduler::default();
        self.scheduler.handle_time(self.now);
        self.scheduler.add(ID, job);
        self.given.clear();
        std::mem::take(&mut self.under_way)
    }

    fn rejoin(&mut self, cpus: u32, flights: Vec<Flight>) {
        let holding = |it: &Flight| Holding { lease: it.lease.number, campaign: ID.into(), ticket: it.ticket.clone() };
        let (holdings, offers) = (flights.iter().map(holding).collect(), cores(cpus));
        let worker = self.scheduler.handle_join(Arrival { offers, holdings, ..Arrival::default() });
        self.under_way.extend(flights.into_iter().map(|it| Flight { lease: Lease { worker, ..it.lease }, ..it }));
        self.settle();
    }

    fn finish(&mut self, id: &str, mut step: impl FnMut(&mut Self)) -> Report {
        for _ in 0..MOST_STEPS {
            let job = self.scheduler.jobs.get_mut(id).unwrap();
            if job.progress.state.has_ended() {
                job.stored_state = job.progress.state;
                return job.snapshot(id).report();
            }
            step(self);
        }
        panic!("the campaign hangs: {:?}", self.scheduler.status(id));
    }

    /// Any worker that is given a task for which `kills` holds dies, and another takes its place.
    fn finish_with_poison(&mut self, kills: impl Fn(&Task) -> bool) -> (Report, usize) {
        let mut deaths = 0;
        let report = self.finish(ID, |cluster| match cluster.under_way.iter().find(|flight| kills(&flight.task)) {
            Some(flight) => {
                cluster.lose(flight.lease.worker);
                cluster.join(cores(2));
                deaths += 1;
            }
            None => cluster.step(),
        });
        (report, deaths)
    }

    fn shards(&self) -> Vec<&Area> {
        self.given.iter().filter_map(|(.., task)| area_of(task)).collect()
    }

    fn on_mutants(&self) -> Vec<&Shard> {
        let shards = self.given.iter().filter_map(|(.., task)| shard_of(task));
        shards.filter(|shard| !shard.area.is_original()).collect()
    }

    fn is_running(&self, kind: &str) -> bool {
        self.under_way.iter().any(|flight| flight.task.kind() == kind)
    }

    fn status(&self) -> Status {
        self.scheduler.status(ID).unwrap()
    }

    fn running(&self, id: &str) -> usize {
        self.under_way.iter().filter(|flight| flight.campaign == id).count()
    }

    fn message(&self, id: &str) -> String {
        self.scheduler.status(id).unwrap().message
    }

    /// Each campaign's part of the next minute, in per cent.
    fn shares<const N: usize>(&mut self, ids: [&str; N]) -> [f64; N] {
        self.pass(10);
        self.used.clear();
        self.pass(60);
        ids.map(|id| 100.0 * self.used.get(id).unwrap_or(&0.0) / self.used.values().sum::<f64>())
    }
}

fn shard_of(task: &Task) -> Option<&Shard> {
    if let Task::Shard(shard) = task { Some(shard) } else { None }
}

fn area_of(task: &Task) -> Option<&Area> {
    Some(&shard_of(task)?.area)
}

#[track_caller]
fn assert_near<const N: usize>(shares: [f64; N], wanted: [f64; N]) {
    assert!(shares.iter().zip(wanted).all(|(share, wanted)| (share - wanted).abs() < 3.0), "{shares:?} for {wanted:?}");
}

mod budgets;
mod failovers;
mod failures;
mod mutants;
mod parts;
mod pools;
mod rounds;
mod searches;
mod sharing;
mod sizes;
mod steering;
mod storing;
mod views;
