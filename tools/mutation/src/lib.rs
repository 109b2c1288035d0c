//! Mutants: hand-written overlays, patches from other tools, and small edits found on a syntax tree.

mod c;
mod concurrency;
mod diff;
mod generated;
mod language;
mod operators;
mod overlays;
mod pacing;
mod patches;
mod python;
mod rust;
mod schemata;
mod spot;
mod syntax;

use morphgrid_engine::campaign::MutantsSpec;
use morphgrid_engine::files::Files;
use morphgrid_engine::host::Halt;
use morphgrid_engine::mutant::Listing;
use morphgrid_engine::tool::Tool;

pub use language::{Language, UNPARSED};
pub use pacing::Paced;
pub use schemata::{PANEL_VARIABLE, Placement, Schemata};

pub struct Mutation;

impl Tool for Mutation {
    fn mutants(&self, spec: &MutantsSpec, files: &dyn Files) -> Result<Listing, Halt> {
        let mut listing = Listing { mutants: overlays::list(&spec.overlays, files)?, left_out: Vec::new() };
        listing.mutants.extend(patches::list(&spec.patches, files)?);
        generated::list(spec, files, &mut listing)?;
        Ok(listing)
    }
}
