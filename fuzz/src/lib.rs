//! What the fuzz targets share.

mod bench;
mod values;

use morphgrid_engine::programs::{Heard, Stop};

pub use bench::{Folder, campaign, first_case, lab, sources};
pub use values::check_value;

/// The text before and after the first NUL.
pub fn halves(text: &str) -> (&str, &str) {
    text.split_once('\0').unwrap_or((text, ""))
}

/// A program's output and its complaints, with each way in which it can end.
pub fn endings(text: &str) -> impl Iterator<Item = Heard> {
    let (output, complaints) = halves(text);
    let stops = [Stop::Exited(0), Stop::Exited(1), Stop::Exited(10), Stop::Signal("SIGSEGV".into()), Stop::OutOfTime];
    let heard = |stop| Heard { output: output.into(), stop, complaints: complaints.into() };
    stops.into_iter().map(Some).chain([None]).map(heard)
}
