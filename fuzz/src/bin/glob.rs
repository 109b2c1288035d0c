//! A path or glob, as a campaign names its files.

#![no_main]

use morphgrid_engine::files::Files;
use morphgrid_engine::problem::{Document, Placed};
use morphgrid_fuzz::Folder;

libfuzzer_sys::fuzz_target!(|glob: &str| {
    let folder = Folder::new(["a", "b/c.py", "b/.d/e.c", "é f/g", ".absolute/h"].map(|path| (path, &[][..])));
    let (upload, written) = (folder.upload(), Placed { value: glob.into(), place: Document::new("", "").at(0..0) });
    assert!(upload.resolve(glob).split('/').all(|part| part != ".."));
    drop(upload.find_folders(&written));
    for path in upload.find_cases(&written).unwrap_or_default() {
        assert!(upload.contains(&path) && upload.resolve(&upload.as_written(&path)) == path);
    }
});
