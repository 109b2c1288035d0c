//! Tests SMT solvers on formulas whose answer follows from that of seeds.

mod approximation;
mod examine;
mod flaw;
mod fusion;
#[cfg(fuzzing)]
pub mod fuzzing;
mod language;
mod literals;
mod model;
mod reduce;
mod relation;
mod seeds;
mod solver;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use morphgrid_engine::campaign::{Table, TargetSpec, ToolUse};
use morphgrid_engine::host::Halt;
use morphgrid_engine::problem::Problem;
use morphgrid_engine::programs::Programs;
use morphgrid_engine::relation::Relation;
use morphgrid_engine::sources::{CaseFiles, Sources};
use morphgrid_engine::target::Target;
use morphgrid_engine::tool::{Scene, Tool};

use relation::{AsItStands, KnownAnswer, Method};
use solver::{KIND, Solver};

pub struct Smt;

impl Tool for Smt {
    fn relation(&self, usage: &ToolUse, scene: &Scene<'_>) -> Option<Result<Box<dyn Relation>, Halt>> {
        let read = || Ok(Box::new(KnownAnswer::new(method(usage, scene)?, scene)) as _);
        usage.name.value.starts_with("smt.").then(read)
    }

    fn sources_alone(&self, scene: &Scene<'_>) -> Option<Box<dyn Relation>> {
        scene.campaign.target.driven(KIND).map(|_| Box::new(KnownAnswer::new(Box::new(AsItStands), scene)) as _)
    }

    fn cases(&self, asked: &mut CaseFiles<'_>) -> Option<Result<Box<dyn Sources>, Halt>> {
        (asked.driven == Some(KIND)).then(|| Ok(Box::new(seeds::SeedFiles::open(asked)) as _))
    }

    fn drive(&self, spec: &TargetSpec, programs: &Arc<dyn Programs>) -> Option<Result<Box<dyn Target>, Halt>> {
        spec.driven(KIND).map(|driven| Ok(Box::new(Solver::start(driven, &spec.rejects, programs.clone())?) as _))
    }
}

fn method(usage: &ToolUse, scene: &Scene<'_>) -> Result<Box<dyn Method>, Problem> {
    type Read = fn(&Table) -> Result<Box<dyn Method>, Problem>;
    let offered: [(&str, Read); 3] = [
        ("smt.fusion", |options| Ok(Box::new(fusion::Fusion::read(options)?))),
        ("smt.approximation", |options| Ok(Box::new(approximation::Approximation::read(options)?))),
        ("smt.status", |options| {
            options.allow_only("smt.status", &["use", "about", "allow"]).map(|()| Box::new(AsItStands) as _)
        }),
    ];
    let read = usage.among("relation", &offered)?;
    usage.driving(KIND, r#"["z3"]"#, scene.campaign)?;
    read(&usage.options)
}
