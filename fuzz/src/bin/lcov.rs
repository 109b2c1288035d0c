//! Another tool's LCOV trace.

#![no_main]

use morphgrid_external::{Paths, fuzzing};
use morphgrid_fuzz::Folder;

libfuzzer_sys::fuzz_target!(|trace: &str| fuzzing::lcov(
    trace,
    &Paths::new(&Folder::new([("f.c", &[][..])]), &[], None)
));
