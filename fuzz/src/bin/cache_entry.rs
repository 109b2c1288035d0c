//! One call in the cache, without its seal.

#![no_main]

libfuzzer_sys::fuzz_target!(|body: &[u8]| morphgrid_worker::fuzzing::cache_entry(body));
