//! An upload whose contents lie in the worker's blob folder.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use morphgrid_engine::files::{Files, Upload, UploadedFile};
use morphgrid_engine::host::Halt;
use morphgrid_proto::blobs::{self, BlobFolder};

pub(super) struct Tree {
    upload: Upload,
    blobs: BlobFolder,
}

impl Tree {
    /// Checks every blob, since a damaged one would give wrong verdicts and no error.
    pub(super) fn open(upload: Upload, blobs: &Path) -> Result<Self, Halt> {
        let blobs = BlobFolder::open(blobs.into())?;
        for UploadedFile { path, digest, .. } in &upload.files {
            let stored = blobs.path(digest)?;
            if !blobs::digest_of(&stored).is_ok_and(|found| found == *digest) {
                let _ = fs::remove_file(&stored);
                return Err(Halt::Machine(format!(
                    "the stored copy of {path} was missing or damaged; run or submit the campaign again to restore it"
                )));
            }
        }
        Ok(Self { upload, blobs })
    }

    fn file(&self, path: &str) -> io::Result<&UploadedFile> {
        let position = self.upload.files.binary_search_by(|file| file.path.as_str().cmp(path));
        Ok(&self.upload.files[position.map_err(|_| io::Error::other(format!("the upload has no {path}")))?])
    }

    /// A real copy, as a build or a target may write to it.
    pub(super) fn copy(&self, path: &str, to: &Path) -> io::Result<()> {
        let file = self.file(path)?;
        to.parent().map(fs::create_dir_all).transpose()?;
        fs::copy(self.blobs.path(&file.digest)?, to)?;
        fs::set_permissions(to, Permissions::from_mode(if file.executable { 0o755 } else { 0o644 }))
    }
}

impl Files for Tree {
    fn upload(&self) -> &Upload {
        &self.upload
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, Halt> {
        Ok(fs::read(self.blobs.path(&self.file(path)?.digest)?)?)
    }
}
