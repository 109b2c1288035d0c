//! How a testing tool plugs in. A tool implements only the parts that it offers.

use std::sync::Arc;

use crate::campaign::{Campaign, MutantsSpec, TargetSpec, ToolUse};
use crate::expr::Builtin;
use crate::files::Files;
use crate::host::Halt;
use crate::mutant::Listing;
use crate::problem::Problem;
use crate::programs::Programs;
use crate::relation::Relation;
use crate::sources::{CaseFiles, Sources};
use crate::strategy::Strategy;
use crate::study::{Guide, Study};
use crate::target::Target;
use crate::value::Value;

/// Answers the requests of one process. An error is a failure of that request alone.
pub type Server = Box<dyn FnMut(&Value) -> Result<Value, String>>;

/// What a relation is part of.
pub struct Scene<'a> {
    pub campaign: &'a Campaign,
    pub sources: &'a dyn Sources,
}

pub trait Tool: Send + Sync {
    /// The relation that `use` names, if it is this tool's.
    fn relation(&self, _usage: &ToolUse, _scene: &Scene<'_>) -> Option<Result<Box<dyn Relation>, Halt>> {
        None
    }

    /// What judges the sources of a campaign without relations, if its target is this tool's.
    fn sources_alone(&self, _scene: &Scene<'_>) -> Option<Box<dyn Relation>> {
        None
    }

    /// Starts a target whose kind this tool drives.
    fn drive(&self, _spec: &TargetSpec, _programs: &Arc<dyn Programs>) -> Option<Result<Box<dyn Target>, Halt>> {
        None
    }

    /// The generator that `use` names, if it is this tool's.
    fn sources(
        &self,
        _usage: &ToolUse,
        _campaign: &Campaign,
        _files: &dyn Files,
    ) -> Option<Result<Box<dyn Sources>, Halt>> {
        None
    }

    /// This tool's share of the mutants that `spec` asks for.
    fn mutants(&self, _spec: &MutantsSpec, _files: &dyn Files) -> Result<Listing, Halt> {
        Ok(Listing::default())
    }

    /// The functions that it adds to expressions.
    fn builtins(&self) -> &'static [Builtin] {
        &[]
    }

    /// Reads files that are one case each, if they are of a format that is this tool's.
    fn cases(&self, _asked: &mut CaseFiles<'_>) -> Option<Result<Box<dyn Sources>, Halt>> {
        None
    }

    /// If the campaign is one that this tool has a part in as a whole.
    fn study(&self, _campaign: &Campaign, _files: &Arc<dyn Files>) -> Option<Result<Arc<dyn Study>, Halt>> {
        None
    }

    /// What chooses the group of each of `count` indices, where that takes no study. `relations` are the campaign's.
    fn guide(
        &self,
        _campaign: &Campaign,
        _relations: &[Arc<dyn Relation>],
        _count: u64,
    ) -> Option<Result<Box<dyn Guide>, Halt>> {
        None
    }

    /// What chooses the campaign's first sources, if it asks for one of this tool's strategies.
    fn strategy(&self, _campaign: &Campaign, _files: &Arc<dyn Files>) -> Option<Result<Box<dyn Strategy>, Halt>> {
        None
    }

    /// Runs in a process of its own, if `job` is one that this tool gave to [`crate::study::Launch::native`].
    fn serve(&self, _job: &Value) -> Option<Result<Server, String>> {
        None
    }

    /// Files to put in the Python harness's package, each with its path there.
    fn python_files(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }
}

pub(crate) fn not_offered(usage: &ToolUse, instead: &str) -> Problem {
    usage
        .name
        .place
        .problem(format!("no tool in this build offers `{}`", usage.name.value))
        .help(format!("write it out with {instead}"))
}
