//! A secret, and after a NUL the text of a reply in which it stands.

#![no_main]

/// Each makes a pattern, which takes long to compile.
const LONGEST_SECRET: usize = 16;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (secret, text) = morphgrid_fuzz::halves(input);
    if (1..=LONGEST_SECRET).contains(&secret.len()) {
        morphgrid_worker::fuzzing::secret(secret, text);
    }
});
