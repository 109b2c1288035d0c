//! How a testing tool plugs in. A tool implements only the parts that it offers.

use crate::campaign::{MutantsSpec, ToolUse};
use crate::files::Files;
use crate::host::Halt;
use crate::mutant::Mutant;
use crate::problem::Problem;
use crate::relation::Relation;
use crate::sources::Sources;

pub trait Tool: Send + Sync {
    /// The relation that `use` names, if it is this tool's.
    fn relation(&self, _usage: &ToolUse, _files: &dyn Files) -> Option<Result<Box<dyn Relation>, Halt>> {
        None
    }

    /// The generator that `use` names, if it is this tool's.
    fn sources(&self, _usage: &ToolUse, _files: &dyn Files) -> Option<Result<Box<dyn Sources>, Halt>> {
        None
    }

    /// This tool's share of the mutants that `spec` asks for.
    fn mutants(&self, _spec: &MutantsSpec, _files: &dyn Files) -> Result<Vec<Mutant>, Halt> {
        Ok(Vec::new())
    }
}

pub(crate) fn not_offered(usage: &ToolUse, instead: &str) -> Problem {
    usage
        .name
        .place
        .problem(format!("no tool in this build offers `{}`", usage.name.value))
        .help(format!("write it out with {instead}"))
}
