//! The values that z3 gives a search.

#![no_main]

libfuzzer_sys::fuzz_target!(|reply: &str| morphgrid_search::fuzzing::z3_values(reply));
