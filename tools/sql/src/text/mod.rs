//! As much of SQL's syntax as it takes to find statements, clauses and lists in any dialect.
//!
//! A whole parser would refuse what only one engine takes, and cost more than the engine takes to run the query.

mod query;
mod script;
#[cfg(test)]
mod tests;
mod tokens;

pub(crate) use query::{Aggregate, Query};
pub(crate) use script::statements;
pub(crate) use tokens::{Kind, Token, items, nodes, tokens};
