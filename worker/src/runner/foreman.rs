//! The thread that hands requests to lanes.
//!
//! It fetches the campaign's supplies with the worker's rights, and then confines itself before it
//! starts any lane. So lanes and targets all share one Landlock domain, at no cost for each process,
//! and a link that a target leaves behind leads a lane nowhere that the target could not go itself.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::mpsc::Receiver;

use morphgrid_engine::campaign::Resources;
use morphgrid_engine::host::Halt;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::bench::Shared;
use super::lane::Lane;
use super::messages::{FromRunner, Request, Setup};
use super::supplies::Supplies;
use super::{STACK_BYTES, cores, warden};
use crate::machine::addresses;
use crate::target::Launchers;

/// The lanes that share a set of devices, and so a zygote. With GPUs, that is one lane.
struct Crew {
    devices: Vec<String>,
    pool: ThreadPool,
    launchers: Launchers,
}

struct Foreman {
    setup: Setup,
    /// Present once this thread is confined.
    shared: Option<Arc<Shared>>,
    /// The one that was last given a task comes last.
    crews: Vec<Crew>,
}

pub(super) fn work(setup: Setup, requests: Receiver<Request>) {
    let mut foreman = Foreman { setup, shared: None, crews: Vec::new() };
    for request in requests {
        let id = request.id;
        if let Err(halt) = foreman.hand_out(request) {
            FromRunner::Finished { id, outcome: Box::new(Err(halt)) }.send();
        }
    }
}

impl Foreman {
    fn hand_out(&mut self, Request { id, order, devices }: Request) -> Result<(), Halt> {
        thread_local!(static LANE: RefCell<Option<Lane>> = const { RefCell::new(None) });

        let shared = match &self.shared {
            Some(shared) => shared.clone(),
            None => {
                let supplies = Supplies::fetch(&self.setup, order.packages.as_ref())?;
                self.setup.containment.enter(&supplies.grants())?;
                supplies.campaign.steadies_memory().then(addresses::fix);
                self.shared.insert(Arc::new(Shared::new(supplies))).clone()
            }
        };
        if order.packages.as_ref().is_some_and(|wanted| !shared.supplies.environment.serves(wanted)) {
            return Err(Halt::Machine(
                "the packages that this worker has installed differ from those that the campaign resolved".into(),
            ));
        }
        let all_cores = self.setup.capacity.cpus;
        let crew = self.crew(devices, &order.resources, &shared.supplies)?;
        let launchers = crew.launchers.clone();
        crew.pool.spawn_fifo(move || {
            warden::serving(id);
            cores::begin_task(order.resources.cpus, all_cores);
            let outcome = LANE.with_borrow_mut(|lane| {
                let lane = match lane {
                    Some(lane) => lane,
                    None => lane.insert(Lane::new(&shared, launchers)?),
                };
                lane.run(&order)
            });
            FromRunner::Finished { id, outcome: Box::new(outcome) }.send();
        });
        Ok(())
    }

    fn crew(&mut self, devices: Vec<String>, need: &Resources, supplies: &Supplies) -> Result<&Crew, Halt> {
        let crew = match self.crews.iter().position(|crew| crew.devices == devices) {
            Some(known) => self.crews.remove(known),
            None => {
                // A pool that is dropped finishes what it was given, and its processes then end with its lanes.
                let most = tasks_at_once(&self.setup.capacity, need);
                self.crews.retain(|crew| !crew.devices.iter().any(|device| devices.contains(device)));
                self.crews.drain(..(self.crews.len() + 1).saturating_sub(most));
                let pool = ThreadPoolBuilder::new().num_threads(if devices.is_empty() { most } else { 1 });
                let pool = pool.stack_size(STACK_BYTES).build().map_err(std::io::Error::other)?;
                Crew { launchers: supplies.launchers(&devices), devices, pool }
            }
        };
        Ok(self.crews.push_mut(crew))
    }
}

fn tasks_at_once(capacity: &Resources, need: &Resources) -> usize {
    let amounts = |of: &Resources| [of.cpus.into(), of.memory, of.gpus.into()];
    let fitting = amounts(capacity).into_iter().zip(amounts(need)).filter_map(|(all, each)| all.checked_div(each));
    fitting.min().unwrap_or(1).max(1) as usize
}
