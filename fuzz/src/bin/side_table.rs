//! A file of labels, and the same as a table for `words.substitute`.

#![no_main]

use morphgrid_fuzz::{Folder, campaign, lab, sources};

libfuzzer_sys::fuzz_target!(|table: &[u8]| {
    let folder = || Folder::new([("t.csv", table), ("d/a/1.txt", b"1"), ("d/b/2.txt", b"2")]);
    if let Ok(lab) = lab(campaign("sources = { files = 'd', labels = 't.csv' }"), folder()) {
        assert!(lab.opened().label_of(0).and(lab.opened().label_of(1)).is_some());
    }
    let generate = r#"sources = { count = 1, generate = 'words.substitute("A good film, é.", "t.csv")' }"#;
    sources(campaign(generate), folder()).unwrap();
});
