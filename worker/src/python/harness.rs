//! The Python side of the worker, carried in the binary.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::NamedTempFile;

macro_rules! embedded {
    ($($path:literal),+ $(,)?) => {
        [$(($path, include_str!(concat!("../../harness/", $path)))),+]
    };
}

const FILES: [(&str, &str); 14] = embedded![
    "__main__.py",
    "morphgrid_harness/__init__.py",
    "morphgrid_harness/analysis.py",
    "morphgrid_harness/branches.py",
    "morphgrid_harness/calls.py",
    "morphgrid_harness/draws.py",
    "morphgrid_harness/failures.py",
    "morphgrid_harness/hooks.py",
    "morphgrid_harness/loading.py",
    "morphgrid_harness/probes.py",
    "morphgrid_harness/source.py",
    "morphgrid_harness/values.py",
    "morphgrid_harness/wire.py",
    "morphgrid_harness/zygote.py",
];

/// The harness as a folder below `cache` that Python can run. It is kept from run to run, under a name
/// that its contents give, so that Python need not compile it at every start.
pub(super) fn unpacked(cache: &Path) -> io::Result<PathBuf> {
    let digest = blake3::hash(FILES.map(|(_, text)| text).concat().as_bytes());
    let folder = cache.join(format!("harness-{}", &digest.to_hex()[..16]));
    for (path, text) in FILES.map(|(path, text)| (folder.join(path), text)) {
        if !fs::read(&path).is_ok_and(|found| found == text.as_bytes()) {
            fs::create_dir_all(folder.join("morphgrid_harness"))?;
            // Other workers may be starting on the same folder.
            let draft = NamedTempFile::new_in(&folder)?;
            fs::write(&draft, text)?;
            draft.persist(path)?;
        }
    }
    Ok(folder)
}
