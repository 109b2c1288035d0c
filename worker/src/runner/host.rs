//! What one thread needs in order to evaluate expressions: its warden, and the processes beside the target.

use morphgrid_engine::host::{Halt, Host, Warden};
use morphgrid_engine::lab::Lab;
use morphgrid_engine::problem::Place;
use morphgrid_engine::programs::Programs;
use morphgrid_engine::target::Target;

use super::bench::Bench;
use super::warden::ThreadWarden;
use crate::python::Service;

/// Each is started when it is first needed, and outlives the task.
#[derive(Default)]
pub(super) struct Companions {
    hooks: Option<Box<dyn Target>>,
    rivals: Vec<Option<Box<dyn Target>>>,
}

impl Companions {
    /// For another thread, which shares those that can be shared.
    pub(super) fn shared(&self) -> Self {
        Self { hooks: None, rivals: self.rivals.iter().map(|rival| rival.as_ref()?.share()).collect() }
    }
}

pub(super) struct ThreadHost<'a> {
    pub bench: &'a Bench,
    /// Absent while it is being made.
    pub lab: Option<&'a Lab>,
    pub warden: &'a ThreadWarden,
    pub companions: &'a mut Companions,
}

impl Host for ThreadHost<'_> {
    fn warden(&self) -> &dyn Warden {
        self.warden
    }

    fn hooks(&mut self) -> Result<&mut dyn Target, Halt> {
        started(&mut self.companions.hooks, || self.bench.start_service(Service::Hooks))
    }

    fn programs(&self, place: &Place) -> Result<Box<dyn Programs>, Halt> {
        Ok(Box::new(self.bench.programs(place)))
    }

    fn reserve_cores(&mut self, cores: u32) -> Result<(), Halt> {
        super::cores::reserve(cores);
        Ok(())
    }

    fn rivals(&self) -> usize {
        self.bench.rivals.len()
    }

    fn rival(&mut self, position: usize) -> Result<&mut dyn Target, Halt> {
        let (rivals, study) = (&mut self.companions.rivals, self.lab.and_then(Lab::study));
        rivals.resize_with(rivals.len().max(position + 1), || None);
        started(&mut rivals[position], || self.bench.start_rival(position, study))
    }
}

pub(super) fn started(
    slot: &mut Option<Box<dyn Target>>,
    start: impl FnOnce() -> Result<Box<dyn Target>, Halt>,
) -> Result<&mut dyn Target, Halt> {
    Ok(&mut **match slot {
        Some(target) => target,
        None => slot.insert(start()?),
    })
}
