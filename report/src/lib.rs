//! A campaign's result: the document that programs read, the text and the page that people do, and the formats of CI.

mod analysis;
mod annex;
mod baseline;
mod build;
mod coverage;
mod external;
pub mod formats;
mod in_order;
mod judgement;
mod mutation;
mod neural;
mod result;
mod selection;
mod sources;
pub mod text;
pub mod view;
mod warnings;

pub use annex::{Annex, Moment};
pub use baseline::Baseline;
pub use build::{Culprit, Facts};
pub use judgement::Exit;
pub use result::*;
pub use selection::Selection;
pub use sources::worth_saving;
