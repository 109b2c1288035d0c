//! The headers that say where the next page is, and how long to wait.

#![no_main]

libfuzzer_sys::fuzz_target!(|lines: &[u8]| morphgrid_worker::fuzzing::http_headers(lines));
