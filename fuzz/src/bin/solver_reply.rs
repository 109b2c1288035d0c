//! What a solver prints, and after a NUL its complaints.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| {
    morphgrid_fuzz::endings(input).for_each(|heard| morphgrid_smt::fuzzing::solver_reply(&heard));
});
