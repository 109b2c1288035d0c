//! The Python side of the worker, carried in the binary.

use std::path::Path;
use std::{fs, io};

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

/// Writes the harness as a folder that Python can run.
pub(super) fn unpack(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder.join("morphgrid_harness"))?;
    // A process forked from an earlier zygote may be reading them.
    let stale =
        FILES.iter().filter(|(path, text)| !fs::read(folder.join(path)).is_ok_and(|found| found == text.as_bytes()));
    stale.into_iter().try_for_each(|(path, text)| fs::write(folder.join(path), text))
}
