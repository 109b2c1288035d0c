//! The engine through its public surface, with a target that is a Rust closure.

mod campaigns;
mod expressions;
mod shortcuts;
mod shrinking;
mod sources;
mod support;
mod table_warnings;
mod tables;
mod tallies;
mod tools;
mod trials;
mod values;
mod verdicts;
