//! A command's output, and a `serve` target's reply.

#![no_main]

libfuzzer_sys::fuzz_target!(|output: &[u8]| {
    morphgrid_worker::fuzzing::target_output(output).iter().for_each(morphgrid_fuzz::check_value);
});
