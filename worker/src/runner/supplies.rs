//! What a campaign needs from the worker's data folder, fetched before the runner gives up its rights.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use morphgrid_engine::campaign::Campaign;
use morphgrid_engine::files::Files;
use morphgrid_engine::host::Halt;
use morphgrid_engine::problem::Document;
use morphgrid_engine::task::Packages;
use morphgrid_engine::text;

use super::messages::Setup;
use super::tree::Tree;
use crate::containment::Grants;
use crate::python::{Environment, Installer, harness};
use crate::target::{Launcher, Launchers, Secrets};

pub(super) struct Supplies {
    pub campaign: Campaign,
    pub tree: Arc<Tree>,
    pub environment: Arc<Environment>,
    pub scratch: PathBuf,
    /// Whether the machine has cores that the worker does not fill with tasks.
    pub has_spare_cores: bool,
    /// What the operator lets targets write to.
    pub writable: Vec<PathBuf>,
    secrets: Arc<Secrets>,
}

impl Supplies {
    pub(super) fn fetch(setup: &Setup, packages: Option<&Packages>) -> Result<Self, Halt> {
        let mut tree = Tree::open(setup.upload.clone(), &setup.blobs, setup.sealed.join("files"))?;
        let upload = tree.upload();
        let document = Document::new(upload.as_written(&upload.campaign), text::decode(&tree.read(&upload.campaign)?));
        let campaign = Campaign::parse(&document, &upload.overrides)?;
        let secrets = Arc::new(Secrets::of(&campaign, &setup.secrets)?);
        tree.set_overlays_apart(&campaign)?;

        let installer = Installer {
            python: &setup.python,
            cache: &setup.environments,
            workspace: &setup.sealed,
            variables: &setup.pip_variables,
            containment: &setup.containment,
        };
        let unpack = |root: &Path| Ok(tree.unpack(root).map(|()| tree.variant_at(root.into()).folder)?);
        let environment = Environment::new(&installer, &campaign.target.requirements, packages, tree.upload(), unpack)?;
        if campaign.targets().any(|target| target.function().is_some()) || campaign.hooks().next().is_some() {
            harness::compile(&environment.harness, &setup.python);
        }
        Ok(Self {
            campaign,
            tree: Arc::new(tree),
            environment: Arc::new(environment),
            scratch: setup.scratch.clone(),
            has_spare_cores: std::thread::available_parallelism()
                .is_ok_and(|cores| cores.get() > setup.capacity.cpus as usize),
            writable: setup.containment.policy.allow_write.clone(),
            secrets,
        })
    }

    pub(super) fn grants(&self) -> Grants<'_> {
        let Environment { harness, home, .. } = &*self.environment;
        Grants {
            read: [self.tree.folder(), harness].into_iter().chain(home.as_deref()).collect(),
            write: vec![&self.scratch],
            gpus: self.campaign.resources.gpus > 0,
        }
    }

    pub(super) fn launchers(&self, devices: &[String]) -> Launchers {
        let Self { campaign, environment, scratch, secrets, .. } = self;
        let of =
            |spec| Launcher::new(spec, campaign.resources.cpus, environment.clone(), secrets.clone(), scratch, devices);
        Launchers { launcher: Arc::new(of(&campaign.target)), rivals: campaign.targets().skip(1).map(of).collect() }
    }
}
