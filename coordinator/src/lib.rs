//! Splits campaigns into shards, hands them to workers, and merges what comes back.
//!
//! It knows no tool and runs no user code. The decisions are all in `scheduler`, which has no I/O;
//! the rest of the crate feeds it events, and carries out and stores what it decides.

mod clients;
mod hub;
mod monitoring;
mod scheduler;
mod store;
mod workers;

pub use hub::Coordinator;
pub use store::{Claim, Store};
