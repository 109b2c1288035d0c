//! A corpus of cases.

#![no_main]

use morphgrid_engine::corpus::Corpus;

libfuzzer_sys::fuzz_target!(|lines: &[u8]| {
    let Ok(corpus) = Corpus::read(lines) else { return };
    let written = corpus.write();
    assert_eq!(written.len(), corpus.bytes());
    assert_eq!(Corpus::read(&written).as_ref(), Ok(&corpus));
    assert_eq!(Corpus::from_iter(corpus.cases()), corpus);
});
