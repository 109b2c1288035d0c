//! A campaign's record and blobs, as a new leader finds them.

#![no_main]

libfuzzer_sys::fuzz_target!(|store: &[u8]| morphgrid_coordinator::fuzzing::stored_campaign(store));
