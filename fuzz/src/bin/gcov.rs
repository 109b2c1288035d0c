//! The JSON that gcov writes.

#![no_main]

libfuzzer_sys::fuzz_target!(|said: &str| morphgrid_worker::fuzzing::gcov(said));
