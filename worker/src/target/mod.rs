//! Starts targets, and the builds that come before them.

mod child;
mod command;
mod disk;
mod encoding;
mod identity;
mod launch;
pub(crate) mod native;
mod persistent;
mod serve;
mod watch;

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use morphgrid_engine::campaign::{TargetKind, TargetSpec};
use morphgrid_engine::host::Halt;
use morphgrid_engine::problem::{Place, Placed};
use morphgrid_engine::study::{Study, Subject};
use morphgrid_engine::target::Target;
use morphgrid_engine::task::Packages;

pub(crate) use child::{Child, Pipes, signal_name};
pub(crate) use persistent::{Exchange, Persistent, Session, Starter};
pub(crate) use watch::{Breakdown, Limits, Watch};

use crate::python::{self, Environment, Interpreter};
use crate::runner::Variant;

const BUILD_TIME_LIMIT: Duration = Duration::from_secs(30 * 60);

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
    /// A mutant, with the text of one file to load in place of the original's.
    Mutant(Option<(&'a str, Vec<u8>)>),
}

/// One variant of a target, to be started.
pub(crate) struct Start<'a> {
    pub original: &'a Variant,
    pub variant: &'a Variant,
    pub probing: Probing<'a>,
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
    scratch: PathBuf,
    cpus: u32,
    devices: Vec<String>,
    machine_class: OnceLock<String>,
    interpreter: OnceLock<Arc<Interpreter>>,
    python_path: OnceLock<String>,
}

impl Launcher {
    pub(crate) fn new(
        spec: &TargetSpec,
        cpus: u32,
        environment: Arc<Environment>,
        scratch: &Path,
        devices: &[String],
    ) -> Self {
        Self {
            spec: Arc::new(spec.clone()),
            environment,
            scratch: scratch.into(),
            cpus,
            devices: devices.into(),
            machine_class: OnceLock::new(),
            interpreter: OnceLock::new(),
            python_path: OnceLock::new(),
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
        let is_a_tools = matches!(self.spec.kind, TargetKind::Network(_));
        // A tool's processes are guarded one by one.
        if is_a_tools { self.start_unguarded(start) } else { disk::guarded(self.start_unguarded(start), &self.scratch) }
    }

    fn start_unguarded(&self, start: Start<'_>) -> Result<Box<dyn Target>, Halt> {
        let Start { original, variant, probing, study, rival, recipe } = start;
        Ok(match &self.spec.kind {
            TargetKind::Network(_) => {
                let study = study.ok_or_else(|| Halt::Unusable("no tool in this build runs networks".into()))?;
                let is_mutant = matches!(probing, Probing::Mutant(_));
                let launch = launch::ToolLaunch { launcher: self, original, variant, is_mutant };
                study.start(Subject { spec: &self.spec, rival, recipe }, &launch)?
            }
            TargetKind::Python(python) => {
                let job = python::Job::target(self.interpreter(original)?, &self.spec, python, variant, probing);
                Box::new(Persistent::start(job, self.spec.deterministic)?)
            }
            TargetKind::Command(command) => {
                let program = self.program(&command.program.value, &command.program.place, variant)?;
                Box::new(command::PerInput::new(program, self.spec.clone(), command.clone(), &self.scratch)?)
            }
            TargetKind::Serve(argv) => {
                let server = serve::Server {
                    program: self.program(&argv.value[0], &argv.place, variant)?,
                    argv: argv.clone(),
                    spec: self.spec.clone(),
                };
                Box::new(Persistent::start(server, self.spec.deterministic)?)
            }
        })
    }

    pub(crate) fn start_service(&self, original: &Variant, service: python::Service) -> Result<Box<dyn Target>, Halt> {
        let job = python::Job::service(self.interpreter(original)?, &self.spec, service, original);
        disk::guarded(Persistent::start(job, true).map(|started| Box::new(started) as _), &self.scratch)
    }

    pub(crate) fn build(&self, variant: &Variant) -> Result<(), Halt> {
        let Some(Placed { value: argv, place }) = &self.spec.build else { return Ok(()) };
        let mut command = self.program(&argv[0], place, variant)?.command();
        let output = run_to_end(command.args(&argv[1..]), BUILD_TIME_LIMIT)?;
        let Err(why) = output else { return Ok(()) };
        Err(disk::blame(Halt::Unusable(format!("{}\n{why}", place.problem("the build failed"))), &self.scratch))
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

    fn program(&self, name: &str, place: &Place, variant: &Variant) -> Result<Program, Halt> {
        self.find(name, variant).ok_or_else(|| {
            let help = match variant.folder.join(name).metadata() {
                Ok(file) if file.is_file() && file.permissions().mode() & 0o111 == 0 => {
                    format!("make it executable: chmod +x {name}")
                }
                Ok(file) if file.is_file() => format!("for a program in the campaign's folder, write `./{name}`"),
                _ if name.contains(' ') => "no shell splits it for you: make each argument a string of its own".into(),
                _ if name.contains('/') => "if `.gitignore` excludes it, make it with `build`".into(),
                _ => "it must be on the worker's PATH".into(),
            };
            place.problem(format!("cannot find the program `{name}`")).help(help).into()
        })
    }

    /// Searches `PATH` once, and not at every start.
    fn find(&self, name: &str, variant: &Variant) -> Option<Program> {
        let variables = self.variables();
        let search = variables
            .iter()
            .rfind(|(name, _)| name == "PATH")
            .map(|(_, path)| path.clone())
            .or_else(|| std::env::var_os("PATH"));
        let folders = if name.contains('/') {
            vec![PathBuf::new()]
        } else {
            std::env::split_paths(&search.unwrap_or_default()).collect()
        };
        let mut candidates = folders.into_iter().map(|folder| variant.folder.join(folder).join(name));
        let path = candidates
            .find(|path| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0))?;
        Some(Program { path, name: name.to_owned(), folder: variant.folder.clone(), variables })
    }

    /// What every process of the campaign gets, on top of the runner's clean environment. The last value counts.
    fn variables(&self) -> Vec<(String, OsString)> {
        let own = self.spec.env.iter().filter_map(|(name, value)| Some((name.clone(), value.as_literal()?.into())));
        let threads = THREAD_COUNTS.into_iter().filter(|name| std::env::var_os(name).is_none());
        let mut variables: Vec<(String, OsString)> =
            threads.map(|name| (name.into(), self.cpus.to_string().into())).collect();
        variables.push(("PYTHONHASHSEED".into(), "0".into()));
        variables.extend(own);
        variables.push(("CUDA_VISIBLE_DEVICES".into(), self.devices.join(",").into()));
        if let Some(home) = &self.environment.home {
            let rest = variables
                .iter()
                .find(|(name, _)| name == "PATH")
                .map(|(_, path)| path.clone())
                .or_else(|| std::env::var_os("PATH"));
            let mut path = OsString::from(home.join("bin"));
            path.push(":");
            path.push(rest.unwrap_or_default());
            variables.push(("PATH".into(), path));
        }
        variables
    }
}

/// A program that has been found, with where and how it is to run.
pub(crate) struct Program {
    path: PathBuf,
    name: String,
    folder: PathBuf,
    variables: Vec<(String, OsString)>,
}

impl Program {
    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        // Its own messages then name it as the campaign does, and not by a scratch path.
        if self.name.starts_with('.') {
            command.arg0(&self.name);
        }
        command.current_dir(&self.folder).envs(self.variables.iter().map(|(name, value)| (name, value)));
        command
    }
}

/// Runs a tool such as a compiler or pip. Gives its standard output, or else how it failed.
pub(crate) fn run_to_end(command: &mut Command, time: Duration) -> Result<Result<String, String>, Halt> {
    let mut child = Child::spawn(command.stdin(Stdio::null()), None)?;
    let mut watch = Watch::new(Limits { time, memory: u64::MAX }, false);
    let mut output = Vec::new();
    let breakdown = loop {
        let ended = child.pump(&mut &[][..], &mut output, watch.tick())?;
        output.drain(..output.len().saturating_sub(1 << 20));
        if ended {
            match child.finish()? {
                status if status.success() => return Ok(Ok(String::from_utf8_lossy(&output).into_owned())),
                status => break Breakdown::Ended(status),
            }
        }
        if let Some(breakdown) = watch.look(&child) {
            break breakdown;
        }
    };
    let said = format!("{}\n{}", child::last_lines(&output), child.complaints());
    let report = format!("it {}\n{}", breakdown.story(), said.trim());
    // These say nothing about the campaign, and must not make a mutant invalid.
    if breakdown.was_killed() || disk::is_named_in(&said) {
        return Err(Halt::Machine(format!("cannot run {}: {report}", command.get_program().display())));
    }
    Ok(Err(report))
}
