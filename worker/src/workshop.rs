//! A worker's folders: what it keeps between runs, and its scratch space.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use morphgrid_engine::campaign::Resources;
use morphgrid_proto::blobs::BlobFolder;
use tempfile::TempDir;

pub struct Workshop {
    pub blobs: BlobFolder,
    pub(crate) environments: PathBuf,
    pub(crate) jobs: usize,
    scratch: TempDir,
    /// Held while this process lives, so that others can tell its scratch folder from a dead one's.
    _lock: File,
}

impl Workshop {
    /// Any number of workers may share one `data` folder.
    pub fn open(data: &Path, jobs: usize) -> io::Result<Self> {
        let all_scratch = data.join("scratch");
        fs::create_dir_all(&all_scratch)?;
        let (data, all_scratch) = (data.canonicalize()?, all_scratch.canonicalize()?);
        // Keeps a sweep from meeting a folder that has been made but not yet locked.
        let turn = File::open(&all_scratch)?;
        turn.lock()?;
        for folder in fs::read_dir(&all_scratch)?.flatten().map(|entry| entry.path()) {
            if File::open(&folder).is_ok_and(|left_behind| left_behind.try_lock().is_ok()) {
                let _ = fs::remove_dir_all(folder);
            }
        }
        let scratch = TempDir::with_prefix_in("", &all_scratch)?;
        let lock = File::open(scratch.path())?;
        lock.lock()?;
        Ok(Self {
            blobs: BlobFolder::open(data.join("blobs"))?,
            environments: data.join("environments"),
            jobs,
            scratch,
            _lock: lock,
        })
    }

    /// What this worker offers.
    pub fn resources(&self) -> Resources {
        Resources { cpus: self.jobs as u32, ..Resources::default() }
    }

    pub(crate) fn new_scratch_folder(&self) -> io::Result<TempDir> {
        TempDir::with_prefix_in("", self.scratch.path())
    }
}
