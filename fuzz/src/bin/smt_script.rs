//! An SMT-LIB script.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| morphgrid_smt::fuzzing::script(text));
