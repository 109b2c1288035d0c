//! Tests C compilers on follow-ups of a program that must behave as it does.

mod build;
mod compiler;
mod edit;
mod emi;
mod examine;
mod identities;
mod reduce;
mod reference;
mod relation;
mod sites;
mod sources;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use morphgrid_engine::campaign::{Campaign, TargetSpec, ToolUse};
use morphgrid_engine::files::Files;
use morphgrid_engine::host::Halt;
use morphgrid_engine::programs::Programs;
use morphgrid_engine::relation::Relation;
use morphgrid_engine::sources::{CaseFiles, Sources};
use morphgrid_engine::target::Target;
use morphgrid_engine::tool::{Scene, Tool};

use relation::{Equivalent, Method};

const KIND: &str = "compiler";

pub struct Compilers;

impl Tool for Compilers {
    fn relation(&self, usage: &ToolUse, scene: &Scene<'_>) -> Option<Result<Box<dyn Relation>, Halt>> {
        let read = || {
            let method = usage.among("relation", &[("c.identities", Method::Identities), ("c.emi", Method::Emi)])?;
            usage.driving(KIND, r#"["gcc", "-O2"]"#, scene.campaign)?;
            usage.options.allow_only(&usage.name.value, &["use", "about", "allow", "changes"])?;
            let most_changes = usage.options.read("changes", |entry| entry.integer(1, 10_000))?.unwrap_or(40) as usize;
            Ok(Box::new(Equivalent { method, most_changes }) as _)
        };
        usage.name.value.starts_with("c.").then(read)
    }

    fn sources_alone(&self, scene: &Scene<'_>) -> Option<Box<dyn Relation>> {
        scene
            .campaign
            .target
            .driven(KIND)
            .map(|_| Box::new(Equivalent { method: Method::Unchanged, most_changes: 0 }) as _)
    }

    fn sources(&self, usage: &ToolUse, campaign: &Campaign, _: &dyn Files) -> Option<Result<Box<dyn Sources>, Halt>> {
        let read = || {
            usage.among("generator", &[("c.csmith", ())])?;
            Ok(Box::new(sources::Csmith::new(usage, campaign.seed)?) as _)
        };
        usage.name.value.starts_with("c.").then(read)
    }

    fn cases(&self, asked: &mut CaseFiles<'_>) -> Option<Result<Box<dyn Sources>, Halt>> {
        (asked.driven == Some(KIND)).then(|| Ok(Box::new(sources::ProgramFiles::open(asked)) as _))
    }

    fn drive(&self, spec: &TargetSpec, programs: &Arc<dyn Programs>) -> Option<Result<Box<dyn Target>, Halt>> {
        spec.driven(KIND)
            .map(|driven| Ok(Box::new(compiler::Compiler::start(driven, &spec.rejects, programs.clone())?) as _))
    }
}
