//! Unpacks a library that the binary carries, for the loader to put into a target.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub(super) const PRELOAD: &str = "LD_PRELOAD";

/// None if the loader would split the path.
pub(super) fn library_in(scratch: &Path, name: &str, library: &[u8]) -> io::Result<Option<PathBuf>> {
    let path = scratch.join(name);
    if !path.exists() {
        let mut file = tempfile::NamedTempFile::new_in(scratch)?;
        file.write_all(library)?;
        file.persist(&path)?;
    }
    Ok(Some(path).filter(|path| !path.to_string_lossy().contains([' ', ':'])))
}
