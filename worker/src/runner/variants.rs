//! Working copies of the campaign's files: one for the original, and one for each mutant that needs it.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use morphgrid_engine::files::Files;
use morphgrid_engine::host::Halt;
use morphgrid_engine::mutant::Change;
use morphgrid_engine::task::Trial;
use tempfile::TempDir;

use super::tree::{Tree, Variant};
use crate::target::Launcher;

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
type Slot = Arc<Mutex<Option<Result<Variant, Halt>>>>;

pub(super) struct Variants {
    home: PathBuf,
    mutants: Mutex<HashMap<u64, Slot>>,
    retired: Mutex<VecDeque<u64>>,
    spares: Mutex<Vec<(TempDir, Variant, Survey)>>,
}

impl Variants {
    pub(super) fn new(home: PathBuf) -> Self {
        Self { home, mutants: Mutex::default(), retired: Mutex::default(), spares: Mutex::default() }
    }

    /// Makes the copy called `name`, unless an earlier runner finished it, and then runs `finish` on it.
    pub(super) fn make(
        &self,
        name: &str,
        tree: &Tree,
        finish: impl FnOnce(&Variant) -> Result<(), Halt>,
    ) -> Result<Variant, Halt> {
        let root = self.home.join(name);
        if self.marker(name).exists() {
            return Ok(tree.variant_at(root));
        }
        let _ = fs::remove_dir_all(&root);
        let variant = tree.unpack(root)?;
        finish(&variant)?;
        let _ = fs::remove_file(self.marker(name));
        fs::File::create_new(self.marker(name))?;
        Ok(variant)
    }

    fn marker(&self, name: &str) -> PathBuf {
        self.home.join(format!("{name}.ready"))
    }

    /// A mutant's built copy. It stays on disk for as long as the returned handle is held.
    pub(super) fn of_mutant(
        &self,
        trial: &Trial,
        tree: &Tree,
        launcher: &Launcher,
    ) -> Result<(Variant, impl Sized + use<>), Halt> {
        let slot = self.mutants.lock().expect("a panic aborts").entry(trial.position).or_default().clone();
        let mut built = slot.lock().expect("a panic aborts");
        let outcome = match built.take() {
            None | Some(Err(Halt::Machine(_))) => self.make(&trial.position.to_string(), tree, |variant| {
                apply(&trial.mutant.change, tree, &variant.root)?;
                launcher.build(variant)
            }),
            Some(known) => known,
        };
        let variant = built.insert(outcome).clone();
        drop(built);
        Ok((variant?, slot))
    }

    /// Lends `work` an untouched copy of the original, for a mutant that is loaded from memory. A mutant
    /// may write or delete anything in its folder, so a copy is lent again only if it did not.
    pub(super) fn with_spare<T>(&self, tree: &Tree, work: impl FnOnce(&Variant) -> Result<T, Halt>) -> Result<T, Halt> {
        let spare = self.spares.lock().expect("a panic aborts").pop();
        let (home, variant, untouched) = match spare {
            Some(spare) => spare,
            None => {
                let home = TempDir::new_in(&self.home)?;
                let variant = tree.unpack(home.path().into())?;
                let untouched = survey(&variant.root);
                (home, variant, untouched)
            }
        };
        let outcome = work(&variant);
        if survey(&variant.root) == untouched {
            self.spares.lock().expect("a panic aborts").push((home, variant, untouched));
        }
        outcome
    }

    /// Notes that a mutant is settled, and frees the disk of one that was settled long enough ago.
    pub(super) fn retire(&self, position: u64) {
        let (mut mutants, mut retired) =
            (self.mutants.lock().expect("a panic aborts"), self.retired.lock().expect("a panic aborts"));
        retired.push_back(position);
        let Some(oldest) = (retired.len() > RETIRED_KEPT).then(|| retired.pop_front()).flatten() else { return };
        if mutants.get(&oldest).is_some_and(|slot| Arc::strong_count(slot) == 1) {
            mutants.remove(&oldest);
            let _ = fs::remove_file(self.marker(&oldest.to_string()));
            let _ = fs::remove_dir_all(self.home.join(oldest.to_string()));
        }
    }
}

fn apply(change: &Change, tree: &Tree, root: &Path) -> Result<(), Halt> {
    match change {
        Change::Edit(edit) => tree.rewrite(&edit.path, root, &edit.apply(&tree.read(&edit.path)?))?,
        Change::Recipe(_) => {}
        Change::Overlay { folder } => {
            for (path, name) in tree.upload().below(folder) {
                tree.copy(path, &root.join(tree.upload().resolve(name)))?;
            }
        }
    }
    Ok(())
}
