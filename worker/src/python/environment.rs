//! Cached Python environments, one for each interpreter and list of requirements.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use morphgrid_engine::files::Upload;
use morphgrid_engine::host::Halt;
use morphgrid_engine::problem::Placed;
use morphgrid_engine::task::{self, Packages};

use crate::target::run_to_end;

const INSTALL_LIMIT: Duration = Duration::from_secs(60 * 60);

/// Lists what an environment has. It is written last, so it also says that the environment is whole.
const RECORD: &str = "packages.json";

const IDENTIFY: &str = "import sys; print(sys.executable); print(sys.version)";
const LIST_PACKAGES: &str = "import importlib.metadata as m, json; print(json.dumps({d.metadata['Name'].lower(): d.version for d in m.distributions()}))";

pub(crate) struct Environment {
    /// The name or path of its interpreter.
    pub python: String,
    /// The folder of its programs, if it is one of ours.
    pub programs: Option<PathBuf>,
    pub packages: Packages,
    /// Where environments and the harness are kept.
    pub cache: PathBuf,
}

impl Environment {
    /// With `pins`, installs exactly those versions. `unpack` gives the campaign's folder, for
    /// requirements that are paths.
    pub(crate) fn new(
        requirements: &[Placed<String>],
        pins: Option<&Packages>,
        upload: &Upload,
        cache: &Path,
        unpack: impl Fn() -> Result<PathBuf, Halt>,
    ) -> Result<Self, Halt> {
        let mut python = std::env::var("MORPHGRID_PYTHON").unwrap_or_else(|_| "python3".into());
        if python.contains('/') {
            python = std::path::absolute(&python)?.to_string_lossy().into_owned();
        }
        if requirements.is_empty() {
            return Ok(Self { python, programs: None, packages: Packages::new(), cache: cache.into() });
        }
        let identity = run(Command::new(&python).args(["-S", "-c", IDENTIFY]))
            .ok()
            .and_then(Result::ok)
            .ok_or_else(super::not_found)?;
        let wanted: Vec<_> = requirements.iter().map(|requirement| requirement.value.as_str()).collect();
        let is_local = wanted
            .iter()
            .any(|requirement| requirement.starts_with('.') || upload.contains(&upload.resolve(requirement)));
        let recipe = Recipe { python: identity.lines().next().unwrap_or_default(), requirements, cache };
        let key = (&identity, &wanted, is_local.then_some(&upload.files));
        let folder = || if is_local { unpack() } else { Ok(cache.into()) };

        // The environment that resolved these requirements freely will usually do.
        let free = recipe.location(&key);
        let pins = pins.filter(|&pins| recorded(&free).as_ref() != Some(pins));
        let home = pins.map_or(free, |pins| recipe.location(&(key, pins)));
        let packages = recipe.install(&home, pins, folder)?;
        Ok(Self {
            python: home.join("bin/python").to_string_lossy().into_owned(),
            programs: Some(home.join("bin")),
            packages,
            cache: cache.into(),
        })
    }
}

fn recorded(home: &Path) -> Option<Packages> {
    task::decode(&fs::read(home.join(RECORD)).ok()?).ok()
}

/// Packages on `PYTHONPATH` would pass for installed, and be left out.
fn run(command: &mut Command) -> Result<Result<String, String>, Halt> {
    run_to_end(command.env_remove("PYTHONPATH"), INSTALL_LIMIT)
}

struct Recipe<'a> {
    python: &'a str,
    requirements: &'a [Placed<String>],
    cache: &'a Path,
}

impl Recipe<'_> {
    fn location(&self, key: &impl serde::Serialize) -> PathBuf {
        self.cache.join(&blake3::hash(&task::encode(key)).to_hex()[..16])
    }

    /// Builds in place, under a lock, because a virtual environment cannot be moved.
    fn install(
        &self,
        home: &Path,
        pins: Option<&Packages>,
        folder: impl Fn() -> Result<PathBuf, Halt>,
    ) -> Result<Packages, Halt> {
        fs::create_dir_all(self.cache)?;
        let lock = File::create(home.with_extension("lock"))?;
        lock.lock()?;
        if let Some(packages) = recorded(home) {
            return Ok(packages);
        }
        let _ = fs::remove_dir_all(home);
        let failed = |why| {
            Halt::Unusable(format!(
                "{}\n{why}",
                self.requirements[0].place.problem("the requirements cannot be installed")
            ))
        };
        let inner = home.join("bin/python");

        // Lending our own pip saves the seconds that it takes to install one. It needs pip 22.3.
        let lends_pip =
            run(Command::new(self.python).args(["-m", "pip", "--python", self.python, "--version"]))?.is_ok();
        run(Command::new(self.python).args(["-m", "venv"]).args(lends_pip.then_some("--without-pip")).arg(home))?
            .map_err(failed)?;
        let mut pip = Command::new(if lends_pip { Path::new(self.python) } else { &inner });
        pip.args(["-m", "pip"]).current_dir(folder()?);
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

        let listing = run(Command::new(&inner).args(["-I", "-c", LIST_PACKAGES]))?.map_err(failed)?;
        fs::write(home.join(RECORD), listing)?;
        recorded(home).ok_or_else(|| Halt::Machine("cannot list the installed packages".into()))
    }
}
