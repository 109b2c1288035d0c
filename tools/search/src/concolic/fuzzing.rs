//! What `fuzz/` checks of the reader of z3's values.

use super::z3::{number, values};

/// The whole parts of what is read can be written, and read again.
pub fn z3_values(reply: &str) {
    let Some(read) = values(reply, [0, 1].iter()) else { return };
    let whole = Vec::from_iter(read.values().map(|value| value.trunc()));
    let written = format!("((v0 {})\n (v1 {}))", number(&whole[0], true), number(&whole[1], true));
    assert!(values(&written, read.keys()).unwrap().values().eq(&whole));
}
