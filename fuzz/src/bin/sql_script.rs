//! SQL statements, in each dialect.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| morphgrid_sql::fuzzing::script(text));
