//! Starts targets, and the builds that come before them.

mod child;
mod command;
mod disk;
mod driven;
mod encoding;
mod errand;
mod fed;
mod fork_server;
mod http;
mod identity;
mod launch;
pub(crate) mod native;
mod panel;
mod parallel;
mod persistent;
mod preload;
mod program;
mod serve;
pub(crate) mod serve_reply;
mod toolchain;
mod watch;
mod woven;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use morphgrid_engine::campaign::{TargetKind, TargetSpec};
use morphgrid_engine::host::Halt;
use morphgrid_engine::problem::Place;
use morphgrid_engine::study::{Study, Subject};
use morphgrid_engine::target::Target;
use morphgrid_engine::task::Packages;
use morphgrid_engine::value::Value;
use tempfile::TempDir;

pub(crate) use child::{Child, Pipes, signal_name};
pub(crate) use errand::{run_keeping, run_to_end};
pub(crate) use http::Secrets;
pub(crate) use panel::{Panel, as_out_of_steps, out_of_steps};
pub(crate) use parallel::has_met_a_point;
pub(crate) use persistent::{Exchange, Persistent, Session, Starter};
pub(crate) use program::Program;
use program::search_path;
pub(crate) use toolchain::{OPTIMISED, Purpose, Unbuilt};
pub(crate) use watch::{Breakdown, Limits, Watch};
pub(crate) use woven::{Switched, Tracing};

use crate::python::{self, Environment, Interpreter};
use crate::runner::Variant;

/// The last value of a name counts.
pub(crate) type Variables = Vec<(String, OsString)>;

/// A worker fills its cores with tasks. A larger thread pool in each would only get in their way, and
/// make sums depend on the machine.
const THREAD_COUNTS: [&str; 6] = [
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMBA_NUM_THREADS",
];

/// What a Python target is to count or change as it loads. Paths are the upload's.
pub(crate) enum Probing<'a> {
    Coverage(&'a [String]),
    Reach(&'a [String]),
    /// A mutant, with any texts to load in place of the original's. These count their steps, in the panel.
    Mutant(Vec<(&'a str, Vec<u8>)>),
}

/// One variant of a target, to be started.
pub(crate) struct Start<'a> {
    pub original: &'a Variant,
    pub variant: &'a Variant,
    pub probing: Probing<'a>,
    pub variables: Variables,
    /// The rest is for a target whose kind is a tool's.
    pub study: Option<&'a dyn Study>,
    pub rival: Option<usize>,
    pub recipe: Option<&'a str>,
}

/// For one set of devices: the target's, and those of `against`.
#[derive(Clone)]
pub(crate) struct Launchers {
    pub launcher: Arc<Launcher>,
    pub rivals: Arc<[Launcher]>,
}

pub(crate) struct Launcher {
    spec: Arc<TargetSpec>,
    environment: Arc<Environment>,
    /// Only for `http`: no process ever gets them.
    secrets: Arc<Secrets>,
    scratch: PathBuf,
    cpus: u32,
    devices: Vec<String>,
    machine_class: OnceLock<String>,
    interpreter: OnceLock<Arc<Interpreter>>,
    python_path: OnceLock<String>,
    /// Those that stand in for compilers.
    scripts: Mutex<Option<TempDir>>,
}

impl Launcher {
    pub(crate) fn new(
        spec: &TargetSpec,
        cpus: u32,
        environment: Arc<Environment>,
        secrets: Arc<Secrets>,
        scratch: &Path,
        devices: &[String],
    ) -> Self {
        Self {
            spec: Arc::new(spec.clone()),
            environment,
            secrets,
            scratch: scratch.into(),
            cpus,
            devices: devices.into(),
            machine_class: OnceLock::new(),
            interpreter: OnceLock::new(),
            python_path: OnceLock::new(),
            scripts: Mutex::default(),
        }
    }

    pub(crate) fn packages(&self) -> Packages {
        self.environment.packages.clone()
    }

    pub(crate) fn python_version(&self) -> Option<String> {
        self.interpreter.get()?.version()
    }

    /// A process for the target is running once this returns, or else the target cannot start.
    pub(crate) fn start(&self, start: Start<'_>) -> Result<Box<dyn Target>, Halt> {
        match self.spec.kind {
            // A tool's processes are guarded one by one, and a service's disk is not ours.
            TargetKind::Network(_) | TargetKind::Http(_) => self.start_unguarded(start),
            _ => disk::guarded(self.start_unguarded(start), &self.scratch),
        }
    }

    fn start_unguarded(&self, start: Start<'_>) -> Result<Box<dyn Target>, Halt> {
        let Start { original, variant, probing, variables, study, rival, recipe } = start;
        Ok(match &self.spec.kind {
            TargetKind::Network(_) => {
                let study = study.ok_or_else(|| Halt::Unusable("no tool in this build runs networks".into()))?;
                let is_mutant = matches!(probing, Probing::Mutant(_));
                let launch = launch::ToolLaunch { launcher: self, original, variant, is_mutant };
                study.start(Subject { spec: &self.spec, rival, recipe }, &launch)?
            }
            TargetKind::Http(spec) => Box::new(http::Service::new(&self.spec, spec, self.secrets.clone())?),
            TargetKind::Driven(spec) => {
                driven::start(&self.spec, spec, self.programs(variant, variables, &spec.argv.place))?
            }
            TargetKind::Python(python) => {
                let job =
                    python::Job::target(self.interpreter(original)?, &self.spec, python, variant, probing, &variables);
                Box::new(Persistent::start(job, self.spec.deterministic)?)
            }
            TargetKind::Command(command) => {
                let program = self.program(&command.program.value, &command.program.place, variant, &variables)?;
                Box::new(command::PerInput::new(program, self.spec.clone(), command.clone(), &self.scratch)?)
            }
            TargetKind::Serve(argv) => {
                let server = serve::Server {
                    program: self.program(&argv.value[0], &argv.place, variant, &variables)?,
                    argv: argv.clone(),
                    spec: self.spec.clone(),
                };
                Box::new(Persistent::start(server, self.spec.deterministic)?)
            }
        })
    }

    /// `place` is blamed for a program that cannot be found.
    pub(crate) fn programs(&self, variant: &Variant, variables: Variables, place: &Place) -> driven::Launch {
        driven::Launch {
            variant: variant.clone(),
            variables: [self.variables(), variables].concat(),
            limits: Limits::of(&self.spec),
            scratch: self.scratch.clone(),
            place: place.clone(),
        }
    }

    pub(crate) fn start_service(&self, original: &Variant, service: python::Service) -> Result<Box<dyn Target>, Halt> {
        let job = python::Job::service(self.interpreter(original)?, &self.spec, service, original);
        disk::guarded(Persistent::start(job, true).map(|started| Box::new(started) as _), &self.scratch)
    }

    /// The harness's `function`, which wraps the target's, under the target's limits.
    pub(crate) fn start_for_a_tool(
        &self,
        original: &Variant,
        function: &str,
        setup: Value,
    ) -> Result<Box<dyn Target>, Halt> {
        let job = python::Job::around_the_target(self.interpreter(original)?, &self.spec, (function, setup), original);
        disk::guarded(Persistent::start(job, true).map(|started| Box::new(started) as _), &self.scratch)
    }

    /// For a program that writes its counts as it exits.
    pub(crate) fn start_to_the_end(&self, start: Start<'_>) -> Result<Box<dyn Target>, Halt> {
        let TargetKind::Serve(argv) = &self.spec.kind else { return self.start(start) };
        let program = self.program(&argv.value[0], &argv.place, start.variant, &start.variables)?;
        Ok(Box::new(fed::Fed(serve::Server { program, argv: argv.clone(), spec: self.spec.clone() })))
    }

    /// For a program that may go on after its reply, and must not be looked at meanwhile.
    pub(crate) fn start_for_each_call(&self, start: Start<'_>) -> Result<Box<dyn Target>, Halt> {
        let TargetKind::Serve(argv) = &self.spec.kind else { return self.start(start) };
        let program = self.program(&argv.value[0], &argv.place, start.variant, &start.variables)?;
        Ok(Box::new(serve::OneEach(serve::Server { program, argv: argv.clone(), spec: self.spec.clone() })))
    }

    fn interpreter(&self, original: &Variant) -> Result<Arc<Interpreter>, Halt> {
        if let Some(interpreter) = self.interpreter.get() {
            return Ok(interpreter.clone());
        }
        let program = self.find(&self.environment.python, original).ok_or_else(python::not_found)?;
        Ok(self
            .interpreter
            .get_or_init(|| {
                Arc::new(Interpreter::new(program, original.root.clone(), self.environment.harness.clone()))
            })
            .clone())
    }

    fn program(&self, name: &str, place: &Place, variant: &Variant, more: &Variables) -> Result<Program, Halt> {
        Program::required(name, place, variant, [self.variables(), more.clone()].concat())
    }

    pub(crate) fn find(&self, name: &str, variant: &Variant) -> Option<Program> {
        Program::find(name, variant, self.variables())
    }

    fn search_path(&self) -> OsString {
        search_path(&self.variables())
    }

    /// What every process of the campaign gets, on top of the runner's clean environment.
    fn variables(&self) -> Variables {
        let own = self.spec.env.iter().filter_map(|(name, value)| Some((name.clone(), value.as_literal()?.into())));
        let threads = THREAD_COUNTS.into_iter().filter(|name| std::env::var_os(name).is_none());
        let mut variables: Variables = threads.map(|name| (name.into(), self.cpus.to_string().into())).collect();
        variables.push(("PYTHONHASHSEED".into(), "0".into()));
        variables.extend(own);
        variables.push(("CUDA_VISIBLE_DEVICES".into(), self.devices.join(",").into()));
        if let Some(home) = &self.environment.home {
            let mut path = OsString::from(home.join("bin"));
            path.extend([":".into(), search_path(&variables)]);
            variables.push(("PATH".into(), path));
        }
        variables
    }
}
