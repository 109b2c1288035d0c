//! Mutants: hand-written overlays, and small edits found on a syntax tree.

mod diff;
mod generated;
mod overlays;
mod python;
mod spot;

use morphgrid_engine::campaign::MutantsSpec;
use morphgrid_engine::files::Files;
use morphgrid_engine::host::Halt;
use morphgrid_engine::mutant::Mutant;
use morphgrid_engine::tool::Tool;

pub struct Mutation;

impl Tool for Mutation {
    fn mutants(&self, spec: &MutantsSpec, files: &dyn Files) -> Result<Vec<Mutant>, Halt> {
        let mut mutants = overlays::list(&spec.overlays, files)?;
        mutants.extend(generated::list(&spec.of, files)?);
        Ok(mutants)
    }
}
