//! Runs the steps of a search, and starts the processes that its strategy asks for.

use std::ffi::OsString;
use std::path::Path;

use morphgrid_engine::host::Halt;
use morphgrid_engine::lab::Lab;
use morphgrid_engine::mutant::Mutant;
use morphgrid_engine::strategy::{Field, Rig, Strategy};
use morphgrid_engine::tally::Executions;
use morphgrid_engine::target::Target;
use morphgrid_engine::task::{Compare, Trial};
use morphgrid_engine::value::Value;

use super::bench::Bench;
use super::host::ThreadHost;
use crate::target::{Probing, Start};

struct BenchRig<'a> {
    bench: &'a Bench,
    lab: &'a Lab,
}

/// Also gives the calls that `step` has made.
pub(super) fn take_step<T>(
    lab: &Lab,
    host: &mut ThreadHost<'_>,
    step: impl FnOnce(&dyn Strategy, &mut Field<'_>) -> Result<T, Halt>,
) -> Result<(T, Executions), Halt> {
    let strategy = lab.strategy().ok_or_else(|| Halt::Machine("the campaign has no strategy".into()))?;
    let rig = &BenchRig { bench: host.bench, lab };
    let field = &mut Field { lab, rig, host, executions: Executions::default() };
    Ok((step(strategy, field)?, field.executions))
}

impl Rig for BenchRig<'_> {
    fn original(&self) -> Result<Box<dyn Target>, Halt> {
        self.bench.start_original(self.lab.study(), Probing::Coverage(&[]))
    }

    fn with_mutant(
        &self,
        position: u64,
        mutant: &Mutant,
        work: &mut dyn FnMut(&mut dyn Target) -> Result<(), Halt>,
    ) -> Result<(), Halt> {
        let trial = Trial { position, mutant: mutant.clone(), relations: Vec::new(), compare: Compare::No };
        self.bench.with_mutant(&trial, self.lab.study(), |target, _| work(target))
    }

    fn python(&self, function: &str, setup: Value) -> Result<Box<dyn Target>, Halt> {
        self.bench.launcher.start_for_a_tool(&self.bench.built.original, function, setup)
    }

    fn rebuilt(
        &self,
        texts: Vec<(String, Vec<u8>)>,
        variable: (String, OsString),
    ) -> Result<Result<Box<dyn Target>, String>, Halt> {
        let variant = match &*self.bench.rewritten(texts)? {
            Ok(workshop) => workshop.variant().clone(),
            Err(said) => return Ok(Err(said.clone())),
        };
        let mut start = Start { probing: Probing::Coverage(&[]), ..self.bench.start_steadied(None, &variant, None) };
        start.variables.push(variable);
        self.bench.launcher.start_for_each_call(start).map(Ok)
    }

    fn root(&self) -> &Path {
        &self.bench.built.original.root
    }
}
