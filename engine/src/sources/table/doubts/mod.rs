//! What a table may well mean otherwise than it was read, though it can be right as it stands.

mod cells;
mod footer;
mod layout;
mod title;

pub(super) use cells::of_a_column;
pub(super) use footer::of_the_last_rows;
pub(super) use layout::of_the_layout;
