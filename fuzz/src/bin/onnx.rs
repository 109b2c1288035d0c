//! An ONNX model, with its taps, mutants and batches.

#![no_main]

use std::sync::LazyLock;

use morphgrid_engine::campaign::{Campaign, Table};
use morphgrid_engine::problem::Document;

static MUTANTS: LazyLock<Table> = LazyLock::new(|| {
    let text = "target.onnx = 'm'\nsources.file = 'f'\nrelations.r.expect = 'True'\n\
                mutants = { operators = 'all', count = 2, ratio = 0.5 }";
    Campaign::parse(&Document::new("", text), &[]).unwrap().mutants.unwrap().of_the_model.unwrap()
});

libfuzzer_sys::fuzz_target!(|file: &[u8]| morphgrid_neural::fuzzing::model(file, &MUTANTS));
