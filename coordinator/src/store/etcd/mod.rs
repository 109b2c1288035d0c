//! The election and the register, in etcd.
//!
//! ```text
//! PREFIX/leader        the leader's address, under its lease. The key's create revision is its term.
//! PREFIX/serial        the term and number of the last write
//! PREFIX/records/KEY
//! ```

mod election;
mod members;
mod register;

pub(crate) use election::{Candidacy, Seat};
pub(crate) use register::EtcdRegister;

use crate::Etcd;

impl Etcd {
    fn key(&self, name: &str) -> String {
        format!("{}/{name}", self.prefix.trim_end_matches('/'))
    }
}

/// Padded, because etcd compares values as bytes.
fn serial_value(term: u64, serial: u64) -> String {
    format!("{term:020}.{serial:020}")
}
