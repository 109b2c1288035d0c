//! An upload with its contents, from which working copies are made.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use morphgrid_engine::campaign::Campaign;
use morphgrid_engine::files::{CHANGED_LINES, CORPUS, Files, Upload, UploadedFile};
use morphgrid_engine::host::Halt;
use morphgrid_engine::mutant::Change;
use morphgrid_mutation::Language;
use morphgrid_proto::blobs::{self, BlobFolder};

/// A working copy.
#[derive(Clone)]
pub(crate) struct Variant {
    /// The top of its copy of the upload.
    pub root: PathBuf,
    /// The campaign's folder in that copy, which is the target's working directory.
    pub folder: PathBuf,
}

pub(super) struct Tree {
    upload: Upload,
    /// This campaign's alone, since a lane can read no more than a target can.
    blobs: BlobFolder,
    /// Left out of every copy, or else *n* overlays would make *n*² files.
    overlays: BTreeSet<String>,
}

impl Tree {
    /// Links the upload's blobs into `folder`. Checks each, since a damaged one would give wrong verdicts and no error.
    pub(super) fn open(upload: Upload, all_blobs: &Path, folder: PathBuf) -> Result<Self, Halt> {
        let (all_blobs, blobs) = (BlobFolder::open(all_blobs.into())?, BlobFolder::open(folder)?);
        for UploadedFile { path, digest, .. } in &upload.files {
            let (stored, own) = (all_blobs.path(digest)?, blobs.path(digest)?);
            if !own.exists() && stored.exists() {
                fs::hard_link(&stored, &own).or_else(|_| fs::copy(&stored, &own).map(drop))?;
            }
            if !blobs::digest_of(&own).is_ok_and(|found| found == *digest) {
                let _ = [stored, own].map(fs::remove_file);
                return Err(Halt::Machine(format!(
                    "the stored copy of {path} was missing or damaged; run or submit the campaign again to restore it"
                )));
            }
        }
        Ok(Self { upload, blobs, overlays: BTreeSet::new() })
    }

    pub(super) fn set_overlays_apart(&mut self, campaign: &Campaign) -> Result<(), Halt> {
        for glob in campaign.mutants.iter().flat_map(|mutants| &mutants.overlays) {
            self.overlays.extend(self.upload.find_folders(glob)?);
        }
        Ok(())
    }

    pub(super) fn folder(&self) -> &Path {
        self.blobs.folder()
    }

    /// The files that every working copy starts with.
    pub(super) fn working_files(&self) -> impl Iterator<Item = &UploadedFile> {
        let in_overlay = |path: &str| path.match_indices('/').any(|(end, _)| self.overlays.contains(&path[..end]));
        self.upload
            .files
            .iter()
            .filter(move |file| !in_overlay(&file.path) && ![CHANGED_LINES, CORPUS].contains(&&*file.path))
    }

    pub(super) fn variant_at(&self, root: PathBuf) -> Variant {
        Variant { folder: root.join(self.upload.folder()).components().collect(), root }
    }

    /// Sources come out newer than all else, so that make trusts no object that has travelled with them.
    pub(super) fn unpack(&self, root: &Path) -> io::Result<()> {
        let earlier = SystemTime::now() - Duration::from_secs(60);
        self.working_files().try_for_each(|file| {
            let copy = self.copy(&file.path, &root.join(&file.path))?;
            if Language::is_compiled(&file.path) { Ok(()) } else { copy.set_modified(earlier) }
        })
    }

    pub(super) fn changed_by(&self, change: &Change) -> Vec<String> {
        match change {
            Change::Overlay { folder } => {
                self.upload.below(folder).map(|(_, name)| self.upload.resolve(name)).collect()
            }
            _ => change.edits().iter().map(|edit| edit.path.clone()).collect(),
        }
    }

    /// Makes a change in the working copy at `root`.
    pub(super) fn apply(&self, change: &Change, root: &Path) -> Result<(), Halt> {
        if let Change::Overlay { folder } = change {
            self.upload
                .below(folder)
                .try_for_each(|(path, name)| self.copy(path, &root.join(self.upload.resolve(name))).map(drop))?;
        }
        for edit in change.edits() {
            let before = if self.upload.contains(&edit.path) { self.read(&edit.path)? } else { Vec::new() };
            self.rewrite(&edit.path, root, &edit.apply(&before))?;
        }
        Ok(())
    }

    fn file(&self, path: &str) -> io::Result<&UploadedFile> {
        let position = self.upload.files.binary_search_by(|file| file.path.as_str().cmp(path));
        Ok(&self.upload.files[position.map_err(|_| io::Error::other(format!("the upload has no {path}")))?])
    }

    /// A real copy, as a build or a target may write to it.
    pub(super) fn copy(&self, path: &str, to: &Path) -> io::Result<File> {
        let file = self.file(path)?;
        let mut copy = replace(to, file.executable)?;
        io::copy(&mut File::open(self.blobs.path(&file.digest)?)?, &mut copy).map(|_| copy)
    }

    /// Puts `contents` in place of a working copy's file.
    pub(super) fn rewrite(&self, path: &str, root: &Path, contents: &[u8]) -> io::Result<()> {
        io::Write::write_all(
            &mut replace(&root.join(path), self.file(path).is_ok_and(|file| file.executable))?,
            contents,
        )
    }
}

/// A new file, so that nothing is written through a link that stood in its place.
fn replace(path: &Path, executable: bool) -> io::Result<File> {
    path.parent().map(fs::create_dir_all).transpose()?;
    let file = File::create_new(path).or_else(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => fs::remove_file(path).and_then(|()| File::create_new(path)),
        _ => Err(error),
    })?;
    file.set_permissions(Permissions::from_mode(if executable { 0o755 } else { 0o644 }))?;
    Ok(file)
}

impl Files for Tree {
    fn upload(&self) -> &Upload {
        &self.upload
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, Halt> {
        Ok(fs::read(self.blobs.path(&self.file(path)?.digest)?)?)
    }
}
