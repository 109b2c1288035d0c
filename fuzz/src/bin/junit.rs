//! Another tool's JUnit report.

#![no_main]

libfuzzer_sys::fuzz_target!(|xml: &str| morphgrid_external::fuzzing::junit(xml));
