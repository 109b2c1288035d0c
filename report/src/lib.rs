//! A campaign's result: the document that programs read, and the text that people do.

mod build;
mod coverage;
mod judgement;
mod mutation;
mod result;
pub mod text;

pub use build::{Culprit, Facts};
pub use judgement::Exit;
pub use result::*;
