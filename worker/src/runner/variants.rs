//! Working copies of the campaign's files: one for the original, and one for each mutant that needs it.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use morphgrid_engine::campaign::Campaign;
use morphgrid_engine::files::Files;
use morphgrid_engine::host::Halt;
use morphgrid_engine::mutant::Change;
use morphgrid_engine::task::Trial;

use super::tree::Tree;
use crate::target::Launcher;

/// Shards that were handed out before a mutant was settled still ask for it, so its build stays a while.
const RETIRED_KEPT: usize = 64;

#[derive(Clone)]
pub(crate) struct Variant {
    /// The top of its copy of the upload.
    pub root: PathBuf,
    /// The campaign's folder in that copy, which is the target's working directory.
    pub folder: PathBuf,
}

/// The outcome of a mutant's one build. Threads that want it wait on the lock.
type Slot = Arc<Mutex<Option<Result<Variant, Halt>>>>;

pub(super) struct Variants {
    home: PathBuf,
    /// Left out of every copy, or else *n* overlays would make *n*² files.
    overlays: BTreeSet<String>,
    mutants: Mutex<HashMap<u64, Slot>>,
    retired: Mutex<VecDeque<u64>>,
}

impl Variants {
    pub(super) fn new(home: PathBuf, campaign: &Campaign, tree: &Tree) -> Result<Self, Halt> {
        let mut overlays = BTreeSet::new();
        for glob in campaign.mutants.iter().flat_map(|mutants| &mutants.overlays) {
            overlays.extend(tree.upload().find_folders(glob)?);
        }
        Ok(Self { home, overlays, mutants: Mutex::default(), retired: Mutex::default() })
    }

    /// Makes the copy called `name`, unless an earlier runner finished it, and then runs `finish` on it.
    pub(super) fn make(
        &self,
        name: &str,
        tree: &Tree,
        finish: impl FnOnce(&Variant) -> Result<(), Halt>,
    ) -> Result<Variant, Halt> {
        let (root, marker) = (self.home.join(name), self.marker(name));
        let variant = Variant { folder: root.join(tree.upload().folder()).components().collect(), root };
        if !marker.exists() {
            let _ = fs::remove_dir_all(&variant.root);
            for path in tree.upload().files.iter().map(|file| &file.path) {
                if !path.match_indices('/').any(|(end, _)| self.overlays.contains(&path[..end])) {
                    tree.copy(path, &variant.root.join(path))?;
                }
            }
            finish(&variant)?;
            fs::write(marker, "")?;
        }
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
        Change::Edit(edit) => fs::write(root.join(&edit.path), edit.apply(&tree.read(&edit.path)?))?,
        Change::Overlay { folder } => {
            for (path, name) in tree.upload().below(folder) {
                tree.copy(path, &root.join(tree.upload().resolve(name)))?;
            }
        }
    }
    Ok(())
}
