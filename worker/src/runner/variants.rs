//! Working copies of the campaign's files: one for the original, and one for each mutant that needs it.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use morphgrid_engine::host::Halt;
use morphgrid_engine::mutant::Code;
use tempfile::TempDir;

use super::tree::{Tree, Variant};

/// Shards that were handed out before a mutant was settled still ask for it, so its build stays a while.
const RETIRED_KEPT: usize = 64;

/// Each path below a folder; for a file, with its size and when it last changed.
type Survey = BTreeSet<(PathBuf, Option<(u64, i64, i64)>)>;

fn survey(folder: &Path) -> Survey {
    let mut found = Survey::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten().filter(|entry| entry.file_name() != "__pycache__")
    {
        let file = entry.metadata().ok().filter(|file| !file.is_dir());
        if file.is_none() {
            found.extend(survey(&entry.path()));
        }
        found.insert((entry.path(), file.map(|file| (file.len(), file.ctime(), file.ctime_nsec()))));
    }
    found
}

/// The outcome of a mutant's one build. Threads that want it wait on the lock.
type Slot = Arc<Mutex<Option<Result<(Variant, Code), Halt>>>>;

pub(super) struct Variants {
    home: PathBuf,
    mutants: Mutex<HashMap<u64, Slot>>,
    retired: Mutex<VecDeque<u64>>,
}

/// Like copies, for mutants that have no files of their own.
#[derive(Default)]
pub(super) struct Spares(Mutex<Vec<(TempDir, Variant, Survey)>>);

impl Variants {
    pub(super) fn new(home: PathBuf) -> Self {
        Self { home, mutants: Mutex::default(), retired: Mutex::default() }
    }

    /// Has `fill` make the copy called `name`, unless an earlier runner finished it.
    pub(super) fn make(
        &self,
        name: &str,
        tree: &Tree,
        fill: impl FnOnce(&Variant) -> Result<(), Halt>,
    ) -> Result<Variant, Halt> {
        let variant = tree.variant_at(self.home.join(name));
        if self.marker(name).exists() {
            return Ok(variant);
        }
        let _ = fs::remove_dir_all(&variant.root);
        fill(&variant)?;
        let _ = fs::remove_file(self.marker(name));
        fs::File::create_new(self.marker(name))?;
        Ok(variant)
    }

    /// An empty one, which goes when the folder is dropped.
    pub(super) fn passing(&self, tree: &Tree) -> io::Result<(TempDir, Variant)> {
        let home = TempDir::new_in(&self.home)?;
        let variant = tree.variant_at(home.path().into());
        Ok((home, variant))
    }

    fn marker(&self, name: &str) -> PathBuf {
        self.home.join(format!("{name}.ready"))
    }

    /// The copy of the mutant at `position`, which `build` makes under the name that it is given. It stays on disk for
    /// as long as the returned handle is held.
    pub(super) fn of_mutant(
        &self,
        position: u64,
        build: impl FnOnce(&str) -> Result<(Variant, Code), Halt>,
    ) -> Result<(Variant, Code, Slot), Halt> {
        let slot = self.mutants.lock().expect("a panic aborts").entry(position).or_default().clone();
        let mut built = slot.lock().expect("a panic aborts");
        let outcome = match built.take() {
            None | Some(Err(Halt::Machine(_))) => build(&position.to_string()),
            Some(known) => known,
        };
        let (variant, code) = built.insert(outcome).clone()?;
        drop(built);
        Ok((variant, code, slot))
    }

    /// Lends `work` an untouched copy, which `fill` makes. A mutant may write or delete anything in its folder, so a
    /// copy is lent again only if it did not.
    pub(super) fn with_spare<T>(
        &self,
        (Spares(spares), tree): (&Spares, &Tree),
        fill: impl FnOnce(&Path) -> io::Result<()>,
        work: impl FnOnce(&Variant) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        let spare = spares.lock().expect("a panic aborts").pop();
        let (home, variant, untouched) = match spare {
            Some(spare) => spare,
            None => {
                let (home, variant) = self.passing(tree)?;
                fill(&variant.root)?;
                let untouched = survey(&variant.root);
                (home, variant, untouched)
            }
        };
        let outcome = work(&variant);
        if survey(&variant.root) == untouched {
            spares.lock().expect("a panic aborts").push((home, variant, untouched));
        }
        outcome
    }

    /// Notes that a mutant is settled, and frees the disk of one that was settled long enough ago.
    pub(super) fn retire(&self, position: u64) {
        let (mut mutants, mut retired) =
            (self.mutants.lock().expect("a panic aborts"), self.retired.lock().expect("a panic aborts"));
        retired.extend(mutants.contains_key(&position).then_some(position));
        let Some(oldest) = (retired.len() > RETIRED_KEPT).then(|| retired.pop_front()).flatten() else { return };
        if mutants.get(&oldest).is_some_and(|slot| Arc::strong_count(slot) == 1) {
            mutants.remove(&oldest);
            let _ = fs::remove_file(self.marker(&oldest.to_string()));
            let _ = fs::remove_dir_all(self.home.join(oldest.to_string()));
        }
    }
}
