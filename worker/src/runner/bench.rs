//! What a runner's threads share: the campaign's files, its built original, and its compiled expressions.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use morphgrid_engine::campaign::TargetKind;
use morphgrid_engine::files::{Files, extension};
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::lab::Lab;
use morphgrid_engine::mutant::Change;
use morphgrid_engine::problem::Placed;
use morphgrid_engine::study::Study;
use morphgrid_engine::target::Target;
use morphgrid_engine::task::Trial;

use super::reuse::Experience;
use super::supplies::Supplies;
use super::tree::{Tree, Variant};
use super::variants::Variants;
use crate::python;
use crate::target::{Launcher, Launchers, Probing, Start};

/// Made by whichever thread needs it first. A failure is not kept, so the next task tries again.
pub(super) struct Shared {
    pub supplies: Arc<Supplies>,
    experience: Arc<Experience>,
    built: Mutex<Option<Arc<Built>>>,
    lab: Mutex<Option<Arc<Lab>>>,
}

impl Shared {
    pub(super) fn new(supplies: Supplies) -> Self {
        Self {
            supplies: Arc::new(supplies),
            experience: Arc::default(),
            built: Mutex::default(),
            lab: Mutex::default(),
        }
    }

    pub(super) fn bench(&self, Launchers { launcher, rivals }: Launchers) -> Result<Bench, Halt> {
        let built = once(&self.built, || Built::new(&self.supplies, &launcher))?;
        Ok(Bench { supplies: self.supplies.clone(), built, launcher, rivals, experience: self.experience.clone() })
    }

    pub(super) fn lab(&self, host: &mut dyn Host) -> Result<Arc<Lab>, Halt> {
        let Supplies { campaign, tree, .. } = &*self.supplies;
        once(&self.lab, || Lab::new(campaign.clone(), tree.clone(), &crate::tools(), host))
    }
}

fn once<T>(slot: &Mutex<Option<Arc<T>>>, make: impl FnOnce() -> Result<T, Halt>) -> Result<Arc<T>, Halt> {
    let mut slot = slot.lock().expect("a panic aborts");
    match &*slot {
        Some(made) => Ok(made.clone()),
        None => Ok(slot.insert(Arc::new(make()?)).clone()),
    }
}

pub(super) struct Built {
    pub variants: Variants,
    pub original: Variant,
    /// The files of `[coverage] of`.
    pub covered: Vec<String>,
    /// The mutated files in which reach can be traced.
    pub traced: Vec<String>,
}

impl Built {
    fn new(Supplies { campaign, tree, scratch, .. }: &Supplies, launcher: &Launcher) -> Result<Self, Halt> {
        let variants = Variants::new(scratch.join("variants"));
        let original = variants.make("original", tree, |variant| launcher.build(variant))?;
        let covered = python_files(&campaign.coverage, tree, "coverage can be measured")?;
        let traced = match (&campaign.mutants, &campaign.target.kind, &campaign.target.build) {
            // A build may copy or compile the file, and then no probe in it would be hit.
            (Some(mutants), TargetKind::Python(_), None) => {
                python_files(&mutants.of, tree, "mutants can be generated")?
            }
            _ => Vec::new(),
        };
        Ok(Self { variants, original, covered, traced })
    }
}

/// The campaign as one lane sees it: what all share, and the launcher for that lane's devices.
#[derive(Clone)]
pub(super) struct Bench {
    pub supplies: Arc<Supplies>,
    pub built: Arc<Built>,
    pub launcher: Arc<Launcher>,
    pub rivals: Arc<[Launcher]>,
    pub experience: Arc<Experience>,
}

impl Bench {
    fn start<'a>(&'a self, study: Option<&'a dyn Study>, probing: Probing<'a>) -> Start<'a> {
        let original = &self.built.original;
        Start { original, variant: original, probing, study, rival: None, recipe: None }
    }

    pub(super) fn start_original(
        &self,
        study: Option<&dyn Study>,
        probing: Probing<'_>,
    ) -> Result<Box<dyn Target>, Halt> {
        self.launcher.start(self.start(study, probing))
    }

    pub(super) fn start_rival(&self, position: usize, study: Option<&dyn Study>) -> Result<Box<dyn Target>, Halt> {
        self.rivals[position].start(Start { rival: Some(position), ..self.start(study, Probing::Coverage(&[])) })
    }

    /// Starts a mutant and hands it to `work`.
    pub(super) fn with_mutant<T>(
        &self,
        trial: &Trial,
        study: Option<&dyn Study>,
        work: impl FnOnce(&mut dyn Target) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        let (tree, Built { variants, traced, .. }) = (&*self.supplies.tree, &*self.built);
        let start = self.start(study, Probing::Mutant(None));
        match &trial.mutant.change {
            Change::Recipe(recipe) => work(&mut *self.launcher.start(Start { recipe: Some(recipe), ..start })?),
            Change::Edit(edit) if !traced.is_empty() => {
                let probing = Probing::Mutant(Some((&edit.path, edit.apply(&tree.read(&edit.path)?))));
                variants
                    .with_spare(tree, |variant| work(&mut *self.launcher.start(Start { variant, probing, ..start })?))
            }
            _ => {
                let (variant, _in_use) = variants.of_mutant(trial, tree, &self.launcher)?;
                work(&mut *self.launcher.start(Start { variant: &variant, ..start })?)
            }
        }
    }

    pub(super) fn start_service(&self, service: python::Service) -> Result<Box<dyn Target>, Halt> {
        self.launcher.start_service(&self.built.original, service)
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
