//! What a runner's threads share: the campaign's files, its built original, and its compiled expressions.

use std::sync::{Arc, Mutex};

use morphgrid_engine::campaign::TargetKind;
use morphgrid_engine::files::Files;
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::lab::Lab;
use morphgrid_engine::problem::Place;
use morphgrid_engine::programs::Programs;
use morphgrid_engine::study::Study;
use morphgrid_engine::target::Target;

use super::builds::{Builds, Woven};
use super::inspection::Inspector;
use super::mutants::Mutating;
use super::reuse::Experience;
use super::supplies::Supplies;
use super::tree::Variant;
use super::trials::Outcomes;
use super::variants::Variants;
use super::watched::Watched;
use crate::python;
use crate::target::{Launcher, Launchers, Panel, Probing, Start, Tracing};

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

pub(super) fn once<T>(slot: &Mutex<Option<Arc<T>>>, make: impl FnOnce() -> Result<T, Halt>) -> Result<Arc<T>, Halt> {
    let mut slot = slot.lock().expect("a panic aborts");
    match &*slot {
        Some(made) => Ok(made.clone()),
        None => Ok(slot.insert(Arc::new(make()?)).clone()),
    }
}

pub(super) struct Built {
    pub variants: Variants,
    pub original: Variant,
    pub files: Watched,
    pub builds: Builds,
    pub mutating: Mutating,
    pub outcomes: Outcomes,
    inspecting: Mutex<Option<Box<dyn Target>>>,
}

impl Built {
    fn new(Supplies { campaign, tree, scratch, .. }: &Supplies, launcher: &Launcher) -> Result<Self, Halt> {
        let variants = Variants::new(scratch.join("variants"));
        let original = variants.make("original", tree, |variant| {
            tree.unpack(&variant.root)?;
            launcher.build(variant)
        })?;
        let inspecting = Mutex::default();
        let inspector = Inspector { launcher, original: &original, process: &inspecting };
        let files = Watched::new(campaign, tree.upload(), |paths| inspector.first_errors(paths))?;
        Ok(Self {
            mutating: Mutating::new(&files.traced, tree)?,
            variants,
            original,
            files,
            builds: Builds::default(),
            outcomes: Outcomes::default(),
            inspecting,
        })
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
    pub(super) fn start<'a>(&'a self, study: Option<&'a dyn Study>, probing: Probing<'a>) -> Start<'a> {
        let original = &self.built.original;
        Start { original, variant: original, probing, variables: Vec::new(), study, rival: None, recipe: None }
    }

    /// For a program that is compared with the original, and may read memory that it has not set. glibc fills what it
    /// hands out with the complement of `perturb`, but not what comes from its caches.
    pub(super) fn start_steadied<'a>(
        &'a self,
        study: Option<&'a dyn Study>,
        variant: &'a Variant,
        panel: Option<&Panel>,
    ) -> Start<'a> {
        let zeroed = ("GLIBC_TUNABLES".into(), "glibc.malloc.perturb=255:glibc.malloc.tcache_count=0".into());
        let variables =
            self.supplies.campaign.target.build.as_ref().map(|_| zeroed).into_iter().chain(panel.map(Panel::variable));
        Start { variant, variables: variables.collect(), ..self.start(study, Probing::Mutant(Vec::new())) }
    }

    pub(super) fn start_original(
        &self,
        study: Option<&dyn Study>,
        probing: Probing<'_>,
    ) -> Result<Box<dyn Target>, Halt> {
        self.launcher.start(self.start(study, probing))
    }

    /// The original, telling what each call reaches of the woven files.
    pub(super) fn start_tracing(&self, woven: &Woven) -> Result<Box<dyn Target>, Halt> {
        let panel = Panel::new(&self.supplies.scratch, woven.schemata.probes(), (0, 0))?;
        let start =
            Start { probing: Probing::Coverage(&[]), ..self.start_steadied(None, woven.variant(), Some(&panel)) };
        let remembers = !matches!(self.supplies.campaign.target.kind, TargetKind::Command(_));
        Ok(Box::new(Tracing::new(self.launcher.start(start)?, panel, remembers)))
    }

    /// Likewise of every file that is mutated or covered, in any language. None if there is none that can be traced.
    pub(super) fn start_watching(&self, study: Option<&dyn Study>) -> Result<Option<Box<dyn Target>>, Halt> {
        let python = self.built.files.python();
        if !self.built.files.compiled_and_watched().is_empty() {
            return self.woven()?.as_ref().as_ref().ok().map(|woven| self.start_tracing(woven)).transpose();
        }
        (!python.is_empty()).then(|| self.start_original(study, Probing::Reach(&python))).transpose()
    }

    pub(super) fn start_rival(&self, position: usize, study: Option<&dyn Study>) -> Result<Box<dyn Target>, Halt> {
        self.rivals[position].start(Start { rival: Some(position), ..self.start(study, Probing::Coverage(&[])) })
    }

    pub(super) fn programs(&self, place: &Place) -> impl Programs + use<> {
        self.launcher.programs(&self.built.original, Vec::new(), place)
    }

    pub(super) fn start_service(&self, service: python::Service) -> Result<Box<dyn Target>, Halt> {
        self.launcher.start_service(&self.built.original, service)
    }

    pub(super) fn inspector(&self) -> Inspector<'_> {
        Inspector { launcher: &self.launcher, original: &self.built.original, process: &self.built.inspecting }
    }
}
