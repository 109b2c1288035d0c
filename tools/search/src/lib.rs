//! `[sources] strategy`: chooses the first sources of a campaign.
//!
//! All but `iterative` edit the tape of draws and run the campaign's own generator on it, so that what they choose is
//! something that the generator could have made.

mod concolic;
mod course;
mod hunt;
mod mutants;
mod options;
mod outline;
mod plain;
mod tape;
mod tracer;
mod vary;

use std::sync::Arc;

use morphgrid_engine::campaign::Campaign;
use morphgrid_engine::files::Files;
use morphgrid_engine::host::Halt;
use morphgrid_engine::strategy::Strategy;
use morphgrid_engine::tool::Tool;

#[cfg(fuzzing)]
pub use concolic::fuzzing;

pub struct Search;

impl Tool for Search {
    fn strategy(&self, campaign: &Campaign, files: &Arc<dyn Files>) -> Option<Result<Box<dyn Strategy>, Halt>> {
        let spec = campaign.sources.strategy.as_ref().filter(|_| campaign.discover.is_none())?;
        Some(course::Course::new(campaign, spec, &**files).map(|course| Box::new(course) as _))
    }

    fn python_files(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("search/__init__.py", include_str!("../python/search/__init__.py")),
            ("search/concolic.py", include_str!("../python/search/concolic.py")),
            ("search/distances.py", include_str!("../python/search/distances.py")),
            ("search/purity.py", include_str!("../python/search/purity.py")),
            ("search/symbols.py", include_str!("../python/search/symbols.py")),
            ("search/tracing.py", include_str!("../python/search/tracing.py")),
        ]
    }
}
