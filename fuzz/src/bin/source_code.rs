//! A file to mutate, as Python, C, C++ and Rust.

#![no_main]

use std::collections::BTreeSet;
use std::sync::LazyLock;

use morphgrid_engine::campaign::MutantsSpec;
use morphgrid_engine::tool::Tool;
use morphgrid_fuzz::{Folder, campaign};
use morphgrid_mutation::Mutation;

static SPEC: LazyLock<MutantsSpec> = LazyLock::new(|| {
    let mut spec = campaign("sources.file = 'f'\nmutants.patches = ['f.*']").mutants.unwrap();
    spec.of = std::mem::take(&mut spec.patches);
    spec
});

libfuzzer_sys::fuzz_target!(|code: &[u8]| {
    let folder = Folder::new(["f.py", "f.c", "f.cpp", "f.rs"].map(|name| (name, code)));
    let mutants = Mutation.mutants(&SPEC, &folder).unwrap().mutants;
    assert_eq!(BTreeSet::from_iter(mutants.iter().map(|mutant| &mutant.id)).len(), mutants.len());
    for edit in mutants.iter().flat_map(|mutant| mutant.change.edits()) {
        assert!(edit.start <= edit.end && edit.end <= code.len());
    }
});
