//! A formula, and after a NUL a solver's model of it.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (formula, model) = morphgrid_fuzz::halves(input);
    morphgrid_smt::fuzzing::model(formula, model);
});
