//! What a runner's threads share: the campaign's files, its built original, and its compiled expressions.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use morphgrid_engine::campaign::{Campaign, TargetKind};
use morphgrid_engine::files::{Files, extension};
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::lab::Lab;
use morphgrid_engine::mutant::Change;
use morphgrid_engine::problem::{Document, Placed};
use morphgrid_engine::target::Target;
use morphgrid_engine::task::{Packages, Trial};
use morphgrid_engine::text;

use super::Setup;
use super::tree::Tree;
use super::variants::{Variant, Variants};
use crate::python::{self, Environment};
use crate::target::{Launcher, Probing};

/// Made by whichever thread needs it first. A failure is not kept, so the next task tries again.
pub(super) struct Shared {
    setup: Setup,
    bench: Mutex<Option<Arc<Bench>>>,
    lab: Mutex<Option<Arc<Lab>>>,
}

impl Shared {
    pub(super) fn new(setup: Setup) -> Self {
        Self { setup, bench: Mutex::default(), lab: Mutex::default() }
    }

    pub(super) fn bench(&self, packages: Option<&Packages>) -> Result<Arc<Bench>, Halt> {
        once(&self.bench, || Bench::new(&self.setup, packages))
    }

    pub(super) fn lab(&self, bench: &Bench, host: &mut dyn Host) -> Result<Arc<Lab>, Halt> {
        once(&self.lab, || Lab::new(bench.campaign.clone(), &bench.tree, &crate::tools(), host))
    }
}

fn once<T>(slot: &Mutex<Option<Arc<T>>>, make: impl FnOnce() -> Result<T, Halt>) -> Result<Arc<T>, Halt> {
    let mut slot = slot.lock().expect("a panic aborts");
    match &*slot {
        Some(made) => Ok(made.clone()),
        None => Ok(slot.insert(Arc::new(make()?)).clone()),
    }
}

pub(super) struct Bench {
    pub campaign: Campaign,
    pub tree: Tree,
    pub launcher: Launcher,
    pub variants: Variants,
    pub original: Variant,
    /// The files of `[coverage] of`.
    pub covered: Vec<String>,
    /// The mutated files in which reach can be traced.
    pub traced: Vec<String>,
}

impl Bench {
    fn new(setup: &Setup, packages: Option<&Packages>) -> Result<Self, Halt> {
        let tree = Tree::open(setup.upload.clone(), &setup.blobs)?;
        let upload = tree.upload();
        let document = Document::new(upload.as_written(&upload.campaign), text::decode(&tree.read(&upload.campaign)?));
        let campaign = Campaign::parse(&document, &upload.overrides)?;
        let variants = Variants::new(setup.scratch.join("variants"), &campaign, &tree)?;

        let unbuilt = || Ok(variants.make("unbuilt", &tree, |_| Ok(()))?.folder);
        let environment =
            Environment::new(&campaign.target.requirements, packages, upload, &setup.environments, unbuilt)?;
        let launcher = Launcher::new(&campaign.target, environment, &setup.scratch);
        let original = variants.make("original", &tree, |variant| launcher.build(variant))?;

        let covered = python_files(&campaign.coverage, &tree, "coverage can be measured")?;
        let traced = match (&campaign.mutants, &campaign.target.kind, &campaign.target.build) {
            // A build may copy or compile the file, and then no probe in it would be hit.
            (Some(mutants), TargetKind::Python(_), None) => {
                python_files(&mutants.of, &tree, "mutants can be generated")?
            }
            _ => Vec::new(),
        };
        Ok(Self { campaign, tree, launcher, variants, original, covered, traced })
    }

    pub(super) fn start_original(&self, probing: Probing<'_>) -> Result<Box<dyn Target>, Halt> {
        self.launcher.start(&self.original, &self.original, probing)
    }

    /// Starts a mutant and hands it to `work`.
    pub(super) fn with_mutant<T>(
        &self,
        trial: &Trial,
        work: impl FnOnce(&mut dyn Target) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        if let Change::Edit(edit) = &trial.mutant.change
            && !self.traced.is_empty()
        {
            let probing = Probing::Mutant(Some((&edit.path, edit.apply(&self.tree.read(&edit.path)?))));
            return self
                .variants
                .with_spare(&self.tree, |spare| work(&mut *self.launcher.start(&self.original, spare, probing)?));
        }
        let (variant, _in_use) = self.variants.of_mutant(trial, &self.tree, &self.launcher)?;
        work(&mut *self.launcher.start(&self.original, &variant, Probing::Mutant(None))?)
    }

    pub(super) fn start_service(&self, service: python::Service) -> Result<Box<dyn Target>, Halt> {
        self.launcher.start_service(&self.original, service)
    }
}

fn python_files(globs: &[Placed<String>], tree: &Tree, what: &str) -> Result<Vec<String>, Halt> {
    let mut paths = BTreeSet::new();
    for glob in globs {
        for path in tree.upload().find(glob)? {
            if extension(&path) != "py" {
                return Err(glob
                    .place
                    .problem(format!("{what} only in Python files, and {} is not one", tree.upload().as_written(&path)))
                    .into());
            }
            paths.insert(path);
        }
    }
    Ok(paths.into_iter().collect())
}
