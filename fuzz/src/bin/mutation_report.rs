//! A report of Stryker or cargo-mutants.

#![no_main]

use morphgrid_external::{Paths, fuzzing};
use morphgrid_fuzz::Folder;

libfuzzer_sys::fuzz_target!(|json: &str| {
    let folder = Folder::new([("f.rs", "fn f() -> &'static str {\n    \"é😀\"\n}\n".as_bytes())]);
    fuzzing::mutation_report(json, &Paths::new(&folder, &[], None));
});
