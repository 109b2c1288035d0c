//! What a build has left in its folder: copying it, and telling whether two builds made the same code.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use morphgrid_engine::hash;
use object::{Object, ObjectKind, ObjectSection, SectionFlags};

/// Beside this file, cargo keeps the folders of [`CARGOS_OWN`], which nothing needs in order to run.
const CARGOS_LOCK: &str = ".cargo-lock";
const CARGOS_OWN: [&str; 3] = ["deps", "incremental", ".fingerprint"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    Everything,
    WhatRuns,
}

/// The paths below `root`, in order and relative to it, each with whether it is a folder. Links are not followed.
pub(super) fn walk(root: &Path, extent: Extent) -> Vec<(PathBuf, bool)> {
    let (mut found, mut folders) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(folder) = folders.pop() {
        let is_cargos = extent == Extent::WhatRuns && root.join(&folder).join(CARGOS_LOCK).exists();
        for entry in fs::read_dir(root.join(&folder)).into_iter().flatten().flatten() {
            if !(is_cargos && CARGOS_OWN.iter().any(|name| entry.file_name() == *name)) {
                let (path, is_folder) = (folder.join(entry.file_name()), entry.file_type().is_ok_and(|it| it.is_dir()));
                folders.extend(is_folder.then(|| path.clone()));
                found.push((path, is_folder));
            }
        }
    }
    found.sort();
    found
}

pub(super) fn is_built_by_cargo(root: &Path) -> bool {
    walk(root, Extent::WhatRuns).iter().any(|(path, _)| path.ends_with(CARGOS_LOCK))
}

/// Files keep their times, by which a build tells what is up to date.
pub(super) fn copy(from: &Path, to: &Path, extent: Extent) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for (path, is_folder) in walk(from, extent) {
        let (from, to) = (from.join(&path), to.join(&path));
        let found = from.symlink_metadata()?;
        if is_folder {
            fs::create_dir_all(to)?;
        } else if found.is_symlink() {
            std::os::unix::fs::symlink(fs::read_link(from)?, to)?;
        } else if found.is_file() {
            fs::copy(from, &to)?;
            File::open(to)?.set_modified(found.modified()?)?;
        }
    }
    Ok(())
}

/// A hash of all that the programs and shared libraries below `root` load, or None if there are none. It leaves out
/// debugging information, and the notes that hold a hash of that.
pub(super) fn fingerprint(root: &Path) -> Option<u64> {
    let mut hashes = None;
    for (path, _) in walk(root, Extent::WhatRuns).into_iter().filter(|(path, _)| is_elf(&root.join(path))) {
        let bytes = fs::read(root.join(&path)).ok()?;
        let file = object::File::parse(&*bytes).ok()?;
        if matches!(file.kind(), ObjectKind::Executable | ObjectKind::Dynamic) {
            let state = hashes.get_or_insert(0);
            *state = hash::fold(*state, hash::of_bytes(path.as_os_str().as_bytes()));
            for section in file.sections().filter(|it| !it.name().is_ok_and(|name| name.starts_with(".note"))) {
                if matches!(section.flags(), SectionFlags::Elf { sh_flags } if sh_flags & u64::from(object::elf::SHF_ALLOC) != 0)
                {
                    *state = hash::fold(hash::fold(*state, section.size()), hash::of_bytes(section.data().ok()?));
                }
            }
        }
    }
    hashes
}

fn is_elf(path: &Path) -> bool {
    let mut start = [0; 4];
    let is_a_file = path.symlink_metadata().is_ok_and(|found| found.is_file());
    is_a_file && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"\x7fELF"
}
