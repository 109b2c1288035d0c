//! Runs other testing tools as shards, and reads what they report.

mod folders;
#[cfg(fuzzing)]
pub mod fuzzing;
mod gathering;
mod junit;
mod lcov;
mod mutants;
mod paths;
mod shard;

use morphgrid_engine::campaign::{Campaign, ToolUse};
use morphgrid_engine::files::Files;
use morphgrid_engine::group::Group;
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::sources::Sources;
use morphgrid_engine::tool::Tool;

pub use paths::Paths;
pub use shard::Shard;

pub struct External;

impl Tool for External {
    fn sources(&self, _: &ToolUse, campaign: &Campaign, _: &dyn Files) -> Option<Result<Box<dyn Sources>, Halt>> {
        campaign.external.as_ref().map(|_| Ok(Box::new(Indices) as _))
    }
}

/// All that a shard is given is its index.
struct Indices;

impl Sources for Indices {
    fn make(&self, cases: &mut [Group], _: &mut dyn Host) -> Result<(), Halt> {
        cases.iter_mut().for_each(|case| case.sources = vec![i128::from(case.index).into()]);
        Ok(())
    }
}
