//! What a table may well mean otherwise than it was read, though it can be right as it stands.

mod cells;
mod layout;
mod title;

pub(super) use cells::of_a_column;
pub(super) use layout::of_the_layout;
