//! A head, plan, checkpoint or change, or a task or its outcome.

#![no_main]

libfuzzer_sys::fuzz_target!(|json: &[u8]| morphgrid_coordinator::fuzzing::document(json));
