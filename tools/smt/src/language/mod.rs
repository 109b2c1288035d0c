//! SMT-LIB 2.6: reading, sort checking and printing.

mod datatypes;
mod formula;
mod logic;
mod polarity;
mod print;
mod script;
mod sexp;
mod sort;
pub(crate) mod spelling;
mod template;
mod term;
#[cfg(test)]
mod tests;
mod theory;

pub(crate) use formula::{Formula, Status, framed};
pub(crate) use logic::Theories;
pub(crate) use polarity::Polarity;
pub(crate) use script::{Role, Script};
pub(crate) use sexp::{Fault, Kind, Sexp, Tree};
pub(crate) use sort::Sort;
pub(crate) use template::Template;
pub(crate) use term::{Form, Term};

/// Goes one level down a term. Generated files nest by the hundred thousand, so the stack grows on the heap.
pub(crate) fn deeper<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 8 << 20, step)
}

/// `text` with each of the sorted spans replaced. One that overlaps an earlier one is left out.
pub(crate) fn spliced<S: AsRef<str>>(
    text: &str,
    edits: impl IntoIterator<Item = (std::ops::Range<usize>, S)>,
) -> String {
    let (mut out, mut copied) = (String::with_capacity(text.len() + 256), 0);
    for (span, replacement) in edits {
        if span.start >= copied {
            out.extend([&text[copied..span.start], replacement.as_ref()]);
            copied = span.end;
        }
    }
    out + &text[copied..]
}
