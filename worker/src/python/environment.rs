//! Cached Python environments, one for each interpreter and list of requirements.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use morphgrid_engine::files::Upload;
use morphgrid_engine::host::Halt;
use morphgrid_engine::message;
use morphgrid_engine::problem::Placed;
use morphgrid_engine::task::Packages;
use tempfile::TempDir;

use super::harness;
use crate::containment::{Containment, Grants};
use crate::target::run_to_end;

const INSTALL_LIMIT: Duration = Duration::from_secs(60 * 60);

const IDENTIFY: &str = "import sys; print(sys.executable); print(sys.version)";
const LIST_PACKAGES: &str = "import importlib.metadata as m, json; print(json.dumps({d.metadata['Name'].lower(): d.version for d in m.distributions()}))";

pub(crate) struct Environment {
    /// The name or path of its interpreter.
    pub python: String,
    /// Its folder, if it is one of ours.
    pub home: Option<PathBuf>,
    pub packages: Packages,
    /// The versions that were asked for. Another platform may need more packages than those, or fewer.
    pins: Option<Packages>,
    pub harness: PathBuf,
}

/// What a worker brings to an installation.
pub(crate) struct Installer<'a> {
    pub python: &'a str,
    /// Where environments and the harness are kept.
    pub cache: &'a Path,
    /// A folder for temporary ones, which targets cannot write to.
    pub workspace: &'a Path,
    pub variables: &'a [(String, String)],
    pub containment: &'a Containment,
}

impl Environment {
    /// With `pins`, installs exactly those versions. `unpack` copies the upload to a path and gives the
    /// campaign's folder there, for requirements that are paths.
    pub(crate) fn new(
        installer: &Installer<'_>,
        requirements: &[Placed<String>],
        pins: Option<&Packages>,
        upload: &Upload,
        unpack: impl Fn(&Path) -> Result<PathBuf, Halt>,
    ) -> Result<Self, Halt> {
        let plain = Self {
            python: installer.python.into(),
            home: None,
            packages: Packages::new(),
            pins: pins.cloned(),
            harness: harness::unpacked(installer.cache)?,
        };
        if requirements.is_empty() {
            return Ok(plain);
        }
        let identity = run(Command::new(installer.python).args(["-S", "-c", IDENTIFY]))
            .ok()
            .and_then(Result::ok)
            .ok_or_else(super::not_found)?;
        let wanted: Vec<_> = requirements.iter().map(|requirement| requirement.value.as_str()).collect();
        let is_local = wanted
            .iter()
            .any(|requirement| requirement.starts_with('.') || upload.contains(&upload.resolve(requirement)));
        let recipe = Recipe { python: identity.lines().next().unwrap_or_default(), requirements, installer };
        let key = (&identity, &wanted, is_local.then_some(&upload.files));
        let folder = |temporary: &Path| if is_local { unpack(&temporary.join("files")) } else { Ok(temporary.into()) };

        // The environment that resolved these requirements freely will usually do.
        let free = recipe.location(&key);
        let pins = pins.filter(|&pins| recorded(&free).as_ref() != Some(pins));
        let home = pins.map_or(free, |pins| recipe.location(&(key, pins)));
        let packages = recipe.install(&home, pins, folder)?;
        Ok(Self { python: home.join("bin/python").to_string_lossy().into_owned(), home: Some(home), packages, ..plain })
    }

    /// Whether an order for these versions may run here.
    pub(crate) fn serves(&self, wanted: &Packages) -> bool {
        let agree = || wanted.iter().all(|(name, version)| self.packages.get(name).is_none_or(|own| own == version));
        self.packages == *wanted || (self.pins.as_ref() == Some(wanted) && agree())
    }
}

/// Lists what an environment has. It is written last, so it also says that the environment is whole,
/// and it lies outside, where no package's installer can reach it.
fn record(home: &Path) -> PathBuf {
    home.with_extension("json")
}

fn recorded(home: &Path) -> Option<Packages> {
    message::decode(&fs::read(record(home)).ok()?).ok().filter(|_| home.is_dir())
}

/// Packages on `PYTHONPATH` would pass for installed, and be left out.
fn run(command: &mut Command) -> Result<Result<String, String>, Halt> {
    run_to_end(command.env_remove("PYTHONPATH"), INSTALL_LIMIT)
}

struct Recipe<'a> {
    python: &'a str,
    requirements: &'a [Placed<String>],
    installer: &'a Installer<'a>,
}

impl Recipe<'_> {
    /// An environment's scripts hold its path. So that is free of links, and a folder that has moved gets new ones.
    fn location(&self, key: &impl serde::Serialize) -> PathBuf {
        let cache = self.installer.cache.canonicalize().unwrap_or_else(|_| self.installer.cache.into());
        cache.join(&blake3::hash(&message::encode(&(cache.to_string_lossy(), key))).to_hex()[..16])
    }

    /// Builds in place, under a lock, because a virtual environment cannot be moved.
    fn install(
        &self,
        home: &Path,
        pins: Option<&Packages>,
        folder: impl Fn(&Path) -> Result<PathBuf, Halt>,
    ) -> Result<Packages, Halt> {
        let lock = File::create(home.with_extension("lock"))?;
        lock.lock()?;
        if let Some(packages) = recorded(home) {
            return Ok(packages);
        }
        let _ = (fs::remove_file(record(home)), fs::remove_dir_all(home));
        fs::create_dir(home)?;
        let temporary = TempDir::new_in(self.installer.workspace)?;
        let (folder, temporary) = (folder(temporary.path())?, temporary.path());
        // A package's `setup.py` is the campaign's code as much as its target is.
        let grants = Grants { write: vec![home, temporary], ..Grants::default() };
        let listing = self.installer.containment.within(&grants, || self.run_pip(home, pins, &folder, temporary))??;
        fs::write(record(home), listing)?;
        recorded(home).ok_or_else(|| Halt::Machine("cannot list the installed packages".into()))
    }

    /// Gives the list of what it installed.
    fn run_pip(&self, home: &Path, pins: Option<&Packages>, folder: &Path, temporary: &Path) -> Result<String, Halt> {
        let run = |command: &mut Command| run(command.env("TMPDIR", temporary).env("XDG_CACHE_HOME", temporary));
        let failed = |why| match pins {
            // Another worker has installed them, so the campaign is not to blame.
            Some(_) => {
                Halt::Machine(format!("this worker cannot install the campaign's versions of its packages\n{why}"))
            }
            None => Halt::Unusable(format!(
                "{}\n{why}",
                self.requirements[0].place.problem("the requirements cannot be installed")
            )),
        };
        let inner = home.join("bin/python");

        // Lending our own pip saves the seconds that it takes to install one. It needs pip 22.3.
        let lends_pip =
            run(Command::new(self.python).args(["-m", "pip", "--python", self.python, "--version"]))?.is_ok();
        run(Command::new(self.python).args(["-m", "venv"]).args(lends_pip.then_some("--without-pip")).arg(home))?
            .map_err(failed)?;
        let mut pip = Command::new(if lends_pip { Path::new(self.python) } else { &inner });
        pip.args(["-m", "pip"]).current_dir(folder).envs(self.installer.variables.iter().cloned());
        if lends_pip {
            pip.arg("--python").arg(&inner);
        }
        pip.args(["install", "--quiet", "--no-input", "--disable-pip-version-check"]);
        if let Some(pins) = pins {
            let constraints = home.join("constraints.txt");
            fs::write(
                &constraints,
                pins.iter().map(|(name, version)| format!("{name}=={version}\n")).collect::<String>(),
            )?;
            pip.arg("--constraint").arg(constraints);
        }
        run(pip.args(self.requirements.iter().map(|requirement| &requirement.value)))?.map_err(failed)?;

        run(Command::new(&inner).args(["-I", "-c", LIST_PACKAGES]))?.map_err(failed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_environment_serves_only_the_versions_that_it_has() {
        let packages =
            |all: &[(&str, &str)]| all.iter().map(|&(name, version)| (name.into(), version.into())).collect();
        let wanted: Packages = packages(&[("a", "1"), ("only-elsewhere", "1")]);
        let serves = |installed, pins| {
            let (python, harness) = Default::default();
            Environment { python, home: None, packages: packages(installed), pins, harness }.serves(&wanted)
        };
        assert!(serves(&[("a", "1"), ("only-elsewhere", "1")], None));
        assert!(serves(&[("a", "1"), ("only-here", "1")], Some(wanted.clone())));
        assert!(!serves(&[("a", "2"), ("only-elsewhere", "1")], None));
        assert!(!serves(&[("a", "2")], Some(wanted.clone())));
    }
}
