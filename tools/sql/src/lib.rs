//! Tests SQL engines on pairs of queries that must give the same result.

mod case;
mod catalog;
mod dialect;
#[cfg(fuzzing)]
pub mod fuzzing;
mod generate;
mod reduce;
mod relations;
mod shell;
mod text;

use std::sync::Arc;

use morphgrid_engine::campaign::{Campaign, TargetSpec, ToolUse};
use morphgrid_engine::files::Files;
use morphgrid_engine::host::Halt;
use morphgrid_engine::problem::Problem;
use morphgrid_engine::programs::Programs;
use morphgrid_engine::relation::Relation;
use morphgrid_engine::sources::Sources;
use morphgrid_engine::target::Target;
use morphgrid_engine::tool::{Scene, Tool};

use dialect::Dialect;
use generate::Databases;
use relations::{Method, SameResult};

const KIND: &str = "sql";

pub struct Sql;

impl Tool for Sql {
    fn relation(&self, usage: &ToolUse, scene: &Scene<'_>) -> Option<Result<Box<dyn Relation>, Halt>> {
        let read = || {
            let names =
                [("sql.tlp", Method::Partition), ("sql.norec", Method::Unoptimised), ("sql.index", Method::Index)];
            let (method, dialect) = (usage.among("relation", &names)?, dialect_for(usage, scene.campaign)?);
            usage.options.allow_only(&usage.name.value, &["use", "about", "allow"])?;
            Ok(Box::new(SameResult::new(method, dialect, scene.campaign.shrink_steps)) as _)
        };
        usage.name.value.starts_with("sql.").then(read)
    }

    fn sources(
        &self,
        usage: &ToolUse,
        campaign: &Campaign,
        files: &dyn Files,
    ) -> Option<Result<Box<dyn Sources>, Halt>> {
        let read = || {
            usage.among("generator", &[("sql.databases", ())])?;
            Ok(Box::new(Databases::new(&usage.options, dialect_for(usage, campaign)?, campaign.seed, files)?) as _)
        };
        usage.name.value.starts_with("sql.").then(read)
    }

    fn drive(&self, spec: &TargetSpec, programs: &Arc<dyn Programs>) -> Option<Result<Box<dyn Target>, Halt>> {
        spec.driven(KIND).map(|driven| Ok(Box::new(shell::Shell::start(driven, spec.timeout, programs.clone())?) as _))
    }
}

fn dialect_for(usage: &ToolUse, campaign: &Campaign) -> Result<Dialect, Problem> {
    Dialect::of(usage.driving(KIND, r#"["sqlite3"]"#, campaign)?)
}
