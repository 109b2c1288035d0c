//! Pictures, sound and words: reading them from files, and the transforms that expressions call.
//!
//! A transform gives the same bits on every platform. So transcendental functions are those of `libm`,
//! nothing is fused, and sums are taken in a fixed order.

mod arguments;
mod builtins;
mod export;
mod gaussian;
mod levels;
mod picture;
mod reading;
mod sound;
mod words;

use morphgrid_engine::expr::Builtin;
use morphgrid_engine::host::Halt;
use morphgrid_engine::sources::{CaseFiles, Sources};
use morphgrid_engine::tool::Tool;
use morphgrid_engine::value::MAX_BYTES;

pub use export::as_file;

/// The engine counts eight bytes for a value beside its content.
const MOST_TENSOR_BYTES: usize = MAX_BYTES - 8;

pub struct Media;

impl Tool for Media {
    fn builtins(&self) -> &'static [Builtin] {
        builtins::ALL
    }

    fn cases(&self, asked: &mut CaseFiles<'_>) -> Option<Result<Box<dyn Sources>, Halt>> {
        reading::open(asked).transpose()
    }
}
