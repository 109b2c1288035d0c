//! What an SQL shell prints.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| {
    morphgrid_fuzz::endings(input).for_each(|heard| morphgrid_sql::fuzzing::shell_reply(&heard));
});
