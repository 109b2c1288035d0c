//! The embedded store: a folder for each campaign, with three documents in it.
//!
//! `head.json` and `plan.json` are written once, and `progress.json` is replaced whole. Each is written
//! beside its place, flushed and renamed, so a crash leaves the old one or the new.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use morphgrid_engine::task;
use morphgrid_proto::blobs::BlobFolder;
use morphgrid_report::State;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::scheduler::{Head, Job, Progress};

const FORMAT: u32 = 1;
const HEAD: &str = "head.json";
const PLAN: &str = "plan.json";
const PROGRESS: &str = "progress.json";

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    format: u32,
    content: T,
}

#[derive(Clone)]
pub struct Store {
    campaigns: PathBuf,
    pub blobs: BlobFolder,
}

/// The sole right to write to part of a store. It ends with its process, however that ends.
pub struct Claim {
    _lock: File,
}

impl Store {
    /// The campaigns of a coordinator that serves others.
    pub fn of_coordinator(data: &Path) -> io::Result<Self> {
        Self::open(data, "campaigns")
    }

    /// The campaigns of `run`, each of which has a coordinator of its own.
    pub fn of_runs(data: &Path) -> io::Result<Self> {
        Self::open(data, "runs")
    }

    fn open(data: &Path, name: &str) -> io::Result<Self> {
        let campaigns = data.join(name);
        fs::create_dir_all(&campaigns)?;
        Ok(Self { campaigns, blobs: BlobFolder::open(data.join("blobs"))? })
    }

    pub fn ids(&self) -> io::Result<Vec<String>> {
        let folders = fs::read_dir(&self.campaigns)?.flatten().filter(|entry| entry.path().join(HEAD).exists());
        Ok(folders.filter_map(|entry| entry.file_name().into_string().ok()).collect())
    }

    /// Claims one campaign, or with an empty id all of them. `None` if another process has it.
    pub fn claim(&self, id: &str) -> io::Result<Option<Claim>> {
        fs::create_dir_all(self.campaigns.join(id))?;
        let lock = File::open(self.campaigns.join(id))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Claim { _lock: lock })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub fn state(&self, id: &str) -> anyhow::Result<State> {
        #[derive(Deserialize)]
        struct StateOnly {
            state: State,
        }
        Ok(self.read::<StateOnly>(id, PROGRESS)?.map_or(State::Running, |progress| progress.state))
    }

    pub(crate) fn load(&self, id: &str) -> anyhow::Result<Job> {
        let head = self.read(id, HEAD)?.with_context(|| format!("there is no campaign {id}"))?;
        // A plan is saved before the first progress that counts on it, and means nothing without that.
        let progress: Progress = self.read(id, PROGRESS)?.unwrap_or_default();
        let plan = match self.read(id, PLAN)? {
            None if progress.is_planned() => bail!("{} is missing", self.campaigns.join(id).join(PLAN).display()),
            plan => plan.filter(|_| progress.is_planned()),
        };
        Ok(Job::new(head, plan, progress))
    }

    pub(crate) fn create(&self, id: &str, head: &Head) -> io::Result<()> {
        fs::create_dir_all(self.campaigns.join(id))?;
        // The blobs' contents are on disk already, but their names may not be.
        File::open(self.blobs.folder())?.sync_all()?;
        self.write(id, HEAD, head)?;
        File::open(&self.campaigns)?.sync_all()
    }

    pub(crate) fn save(&self, id: &str, plan: Option<&task::Plan>, progress: &Progress) -> io::Result<()> {
        plan.map(|plan| self.write(id, PLAN, plan)).transpose()?;
        self.write(id, PROGRESS, progress)
    }

    fn write(&self, id: &str, name: &str, content: &impl Serialize) -> io::Result<()> {
        let folder = self.campaigns.join(id);
        let mut file = NamedTempFile::new_in(&folder)?;
        file.write_all(&task::encode(&Stored { format: FORMAT, content }))?;
        file.as_file().sync_data()?;
        file.persist(folder.join(name))?;
        File::open(folder)?.sync_all()
    }

    fn read<T: DeserializeOwned>(&self, id: &str, name: &str) -> anyhow::Result<Option<T>> {
        let path = self.campaigns.join(id).join(name);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            other => other.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let damaged = || format!("{} is damaged", path.display());
        let Stored { format, content: IgnoredAny } = task::decode(&bytes).with_context(damaged)?;
        if format != FORMAT {
            bail!("{} has format {format}, and this morphgrid reads format {FORMAT}; use a newer one", path.display());
        }
        Ok(Some(task::decode::<Stored<T>>(&bytes).with_context(damaged)?.content))
    }
}
