//! The errors of gcc, clang or rustc.

#![no_main]

#[allow(dead_code, reason = "only its reader is called")]
#[path = "../../../tools/mutation/src/schemata/complaints.rs"]
mod complaints;

libfuzzer_sys::fuzz_target!(|said: &str| {
    for complaint in complaints::read(said) {
        assert!(complaint.message.starts_with("error") || complaint.message.starts_with("fatal error"));
    }
});
