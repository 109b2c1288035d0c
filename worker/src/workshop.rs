//! What a worker's campaigns share: its folders, its cores and devices, and the rules for their code.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use morphgrid_engine::campaign::Resources;
use morphgrid_proto::blobs::BlobFolder;
use tempfile::TempDir;
use tokio::process::Child;

use crate::containment::{Containment, Policy};
use crate::keeper;
use crate::machine::{CorePool, GpuPool};
use crate::python::{self, harness};

/// What a worker offers to campaigns.
pub struct Equipment {
    pub cores: u32,
    /// In bytes.
    pub memory: u64,
    /// By their names in `CUDA_VISIBLE_DEVICES`.
    pub gpus: Vec<String>,
    pub labels: BTreeMap<String, String>,
}

pub struct Workshop {
    pub blobs: BlobFolder,
    pub(crate) environments: PathBuf,
    pub(crate) containment: Containment,
    pub(crate) cores: CorePool,
    pub(crate) gpus: Arc<GpuPool>,
    resources: Resources,
    spare: Mutex<Option<Spare>>,
    scratch: TempDir,
    /// Held while this process lives, so that others can tell its scratch folder from a dead one's.
    _lock: File,
}

/// A keeper and its runner that wait to be told of a campaign. They end when it is dropped.
pub(crate) struct Spare {
    pub keeper: Child,
    pub scratch: TempDir,
}

impl Workshop {
    /// Any number of workers may share one `data` folder.
    pub fn open(data: &Path, equipment: Equipment, policy: Policy) -> io::Result<Self> {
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
        let (blobs, environments) = (data.join("blobs"), data.join("environments"));
        let Equipment { cores, memory, gpus, labels } = equipment;
        Ok(Self {
            containment: Containment::new(policy, vec![data, all_scratch, blobs.clone(), environments.clone()]),
            blobs: BlobFolder::open(blobs)?,
            environments,
            resources: Resources { cpus: cores, memory, gpus: gpus.len() as u32, labels },
            cores: CorePool::new(cores),
            gpus: GpuPool::new(gpus),
            spare: Mutex::default(),
            scratch,
            _lock: lock,
        })
    }

    /// Compiles the Python harness now, so that the first task need not. A failure here costs only that time.
    pub fn warm_up(&self) {
        if let (Ok(folder), Ok(python)) = (harness::unpacked(&self.environments), python::chosen()) {
            let _ = harness::compile(&folder, &python).map(JoinHandle::join);
        }
    }

    /// Has a runner ready for the next campaign. A failure here costs only the time of starting one then.
    pub(crate) fn keep_a_spare(&self) {
        let mut spare = self.spare.lock().expect("nothing panics under this lock");
        if spare.is_none()
            && let Ok(scratch) = self.new_scratch_folder()
        {
            *spare = keeper::start(&self.containment, scratch.path()).ok().map(|keeper| Spare { keeper, scratch });
        }
    }

    pub(crate) fn take_spare(&self) -> Option<Spare> {
        let mut spare = self.spare.lock().expect("nothing panics under this lock").take()?;
        matches!(spare.keeper.try_wait(), Ok(None)).then_some(spare)
    }

    /// What this worker offers.
    pub fn resources(&self) -> Resources {
        self.resources.clone()
    }

    pub(crate) fn new_scratch_folder(&self) -> io::Result<TempDir> {
        TempDir::with_prefix_in("", self.scratch.path())
    }
}
