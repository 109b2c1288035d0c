//! A blob of the cache.

#![no_main]

libfuzzer_sys::fuzz_target!(|blob: &[u8]| morphgrid_coordinator::fuzzing::cache_segment(blob));
