//! The register that needs no service: a file for each record. A lock stands in for the election.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::{Entry, Fault, Register, wall_clock};

#[derive(Clone)]
pub(crate) struct Folder {
    path: PathBuf,
    term: u64,
}

/// The sole right to write some records. It ends with its process, however that ends.
pub struct Claim {
    _lock: File,
}

impl Folder {
    pub(crate) fn open(path: &Path) -> Result<Self, Fault> {
        let folder = Self { path: path.into(), term: wall_clock().as_micros() as u64 };
        fs::create_dir_all(path).map_err(|error| folder.fault(error))?;
        Ok(folder)
    }

    fn fault(&self, error: io::Error) -> Fault {
        Fault::Unavailable(format!("cannot use {}: {error}", self.path.display()))
    }

    fn file(&self, key: &str, extension: &str) -> PathBuf {
        self.path.join(format!("{key}.{extension}"))
    }

    /// `None` if another process has it.
    pub(crate) fn claim(&self, key: &str) -> Result<Option<Claim>, Fault> {
        let lock = File::create(self.file(key, "lock")).map_err(|error| self.fault(error))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Claim { _lock: lock })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(self.fault(error)),
        }
    }

    pub(crate) fn keys(&self) -> Result<Vec<String>, Fault> {
        let entries = fs::read_dir(&self.path).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let key = |entry: &fs::DirEntry| Some(entry.file_name().to_str()?.strip_suffix(".json")?.to_owned());
        Ok(entries.map_err(|error| self.fault(error))?.iter().filter_map(key).collect())
    }

    /// Each file is written beside its place, flushed and renamed, so a crash leaves the old one or the new.
    fn write_now(&self, entries: &[Entry]) -> io::Result<()> {
        for (key, value) in entries {
            let Some(value) = value else {
                for extension in ["json", "lock"] {
                    unless_absent(fs::remove_file(self.file(key, extension)))?;
                }
                continue;
            };
            let mut file = NamedTempFile::new_in(&self.path)?;
            file.write_all(value)?;
            file.as_file().sync_data()?;
            file.persist(self.file(key, "json"))?;
        }
        File::open(&self.path)?.sync_all()
    }
}

fn unless_absent<T>(done: io::Result<T>) -> io::Result<Option<T>> {
    done.map(Some).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(None) } else { Err(error) })
}

#[tonic::async_trait]
impl Register for Folder {
    fn term(&self) -> u64 {
        self.term
    }

    async fn read(&self, key: &str) -> Result<Option<Vec<u8>>, Fault> {
        unless_absent(fs::read(self.file(key, "json"))).map_err(|error| self.fault(error))
    }

    async fn read_all(&self) -> Result<BTreeMap<String, Vec<u8>>, Fault> {
        let mut all = BTreeMap::new();
        for key in self.keys()? {
            all.extend(self.read(&key).await?.map(|value| (key, value)));
        }
        Ok(all)
    }

    async fn write(&self, entries: &[Entry]) -> Result<(), Fault> {
        if entries.is_empty() {
            return Ok(());
        }
        let (this, entries) = (self.clone(), entries.to_vec());
        let written = tokio::task::spawn_blocking(move || this.write_now(&entries)).await;
        written.map_err(io::Error::from).flatten().map_err(|error| self.fault(error))
    }
}
