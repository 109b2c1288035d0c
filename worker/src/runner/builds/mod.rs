//! The builds other than the user's own: of single mutants, of all of them woven together, and for coverage.

mod gcov;
mod gcov_json;
mod own;
mod products;
mod woven;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use morphgrid_engine::host::Halt;
use tempfile::TempDir;

use super::bench::{Bench, once};
use super::tree::Variant;
use crate::target::{Purpose, Unbuilt, Variables};
pub(super) use gcov::Gcov;
use products::Extent;
pub(super) use woven::Woven;

/// Each is made by whichever thread needs it first.
#[derive(Default)]
pub(super) struct Builds {
    woven: Mutex<Option<Arc<Result<Woven, String>>>>,
    gcov: Mutex<Option<Arc<Option<Gcov>>>>,
    /// The original, built as a mutant is; without and with a workshop.
    references: [Mutex<Option<Arc<own::Reference>>>; 2],
    /// For a strategy, by the hash of its texts.
    rewritten: Mutex<HashMap<blake3::Hash, Arc<Result<Workshop, String>>>>,
    workshops: Mutex<Vec<Workshop>>,
    is_by_cargo: std::sync::OnceLock<bool>,
}

/// A copy in which one change after another is built.
pub(super) struct Workshop {
    _home: TempDir,
    variant: Variant,
    /// Whether a build starts from what the last one left. Only cargo is trusted with that: a makefile may not know
    /// what depends on a header.
    is_incremental: bool,
    /// The files that differ from the upload's.
    changed: Vec<String>,
}

impl Bench {
    /// Or why the compilers refuse it.
    pub(super) fn woven(&self) -> Result<Arc<Result<Woven, String>>, Halt> {
        once(&self.built.builds.woven, || Woven::build(self))
    }

    /// None where gcov cannot count the files of `[coverage] of`.
    pub(super) fn gcov(&self) -> Result<Arc<Option<Gcov>>, Halt> {
        once(&self.built.builds.gcov, || Gcov::build(self))
    }

    /// A build with `texts` in place of some files, or what the compilers say against it.
    pub(super) fn rewritten(&self, texts: Vec<(String, Vec<u8>)>) -> Result<Arc<Result<Workshop, String>>, Halt> {
        let mut hasher = blake3::Hasher::new();
        texts.iter().for_each(|(path, text)| _ = hasher.update(path.as_bytes()).update(text));
        let mut made = self.built.builds.rewritten.lock().expect("a panic aborts");
        if let Some(known) = made.get(&hasher.finalize()) {
            return Ok(known.clone());
        }
        let mut workshop = Workshop::new(self, false)?;
        let built = workshop.build(self, texts, Purpose::Woven, Vec::new())?;
        let built = built.map(|()| workshop).map_err(|unbuilt| unbuilt.said);
        Ok(made.entry(hasher.finalize()).or_insert(Arc::new(built)).clone())
    }

    fn builds_incrementally<'p>(&self, mut paths: impl Iterator<Item = &'p String>) -> bool {
        paths.all(|path| path.ends_with(".rs"))
            && *self.built.builds.is_by_cargo.get_or_init(|| products::is_built_by_cargo(&self.built.original.root))
    }
}

impl Bench {
    /// A copy of the original as it was built, which goes when the folder is dropped.
    pub(super) fn passing_copy(&self) -> Result<(TempDir, Variant), Halt> {
        let (home, variant) = self.built.variants.passing(&self.supplies.tree)?;
        products::copy(&self.built.original.root, &variant.root, Extent::Everything)?;
        Ok((home, variant))
    }
}

impl Workshop {
    pub(super) fn variant(&self) -> &Variant {
        &self.variant
    }

    fn new(bench: &Bench, is_incremental: bool) -> Result<Self, Halt> {
        let (_home, variant) = bench.built.variants.passing(&bench.supplies.tree)?;
        if is_incremental {
            // That saves building the dependencies. The campaign's own files are then newer, and are built again.
            products::copy(&bench.built.original.root, &variant.root, Extent::Everything)?;
            bench.supplies.tree.unpack(&variant.root)?;
        }
        Ok(Self { _home, variant, is_incremental, changed: Vec::new() })
    }

    fn build(
        &mut self,
        bench: &Bench,
        texts: Vec<(String, Vec<u8>)>,
        purpose: Purpose,
        variables: Variables,
    ) -> Result<Result<(), Unbuilt>, Halt> {
        let (tree, root) = (&bench.supplies.tree, &self.variant.root);
        if self.is_incremental {
            self.changed.iter().try_for_each(|path| tree.copy(path, &root.join(path)).map(drop))?;
        } else {
            std::fs::remove_dir_all(root)?;
            tree.unpack(root)?;
        }
        self.changed = texts.iter().map(|(path, _)| path.clone()).collect();
        texts.iter().try_for_each(|(path, text)| tree.rewrite(path, root, text))?;
        bench.launcher.build_for(purpose, &self.variant, variables)
    }
}
