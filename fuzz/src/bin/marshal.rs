//! A reply of the Python harness.

#![no_main]

use morphgrid_engine::value::Value;
use morphgrid_fuzz::check_value;

/// Python cannot write such a dict, so the reader does not spend time on looking for one.
fn repeats_a_key(value: &Value) -> bool {
    match value {
        Value::List(items) => items.iter().any(repeats_a_key),
        Value::Dict(entries) => (entries.iter().enumerate())
            .any(|(at, (key, item))| repeats_a_key(item) || entries[..at].iter().any(|(other, _)| other == key)),
        _ => false,
    }
}

libfuzzer_sys::fuzz_target!(|reply: &[u8]| {
    morphgrid_worker::fuzzing::marshal(reply).filter(|value| !repeats_a_key(value)).inspect(check_value);
});
