//! Starts the processes that a tool asks for, for a target of its own kind.

use std::path::PathBuf;
use std::time::Duration;

use morphgrid_engine::host::Halt;
use morphgrid_engine::study::Launch;
use morphgrid_engine::target::Target;
use morphgrid_engine::value::Value;

use super::{Launcher, Limits, Persistent, disk, native, run_to_end};
use crate::python;
use crate::runner::Variant;

/// CUDA's libraries alone take gigabytes.
const DEFAULT_MEMORY_WITH_A_GPU: u64 = 16 << 30;
const ASK_LIMIT: Duration = Duration::from_secs(60);

pub(super) struct ToolLaunch<'a> {
    pub launcher: &'a Launcher,
    pub original: &'a Variant,
    pub variant: &'a Variant,
    pub is_mutant: bool,
}

impl ToolLaunch<'_> {
    fn limits(&self, calls: u32) -> Limits {
        let Launcher { spec, devices, .. } = self.launcher;
        let with_a_gpu = (!devices.is_empty()).then_some(DEFAULT_MEMORY_WITH_A_GPU);
        let Limits { time, memory } = Limits::of(spec);
        Limits { time: time.saturating_mul(calls), memory: spec.memory.or(with_a_gpu).unwrap_or(memory) }
    }

    fn guarded(&self, started: Result<impl Target + 'static, Halt>) -> Result<Box<dyn Target>, Halt> {
        disk::guarded(started.map(|target| Box::new(target) as _), &self.launcher.scratch)
    }
}

impl Launch for ToolLaunch<'_> {
    fn python(&self, function: &str, job: Value, calls: u32) -> Result<Box<dyn Target>, Halt> {
        let (interpreter, spec) = (self.launcher.interpreter(self.original)?, &self.launcher.spec);
        let job = python::Job::of_a_tool(interpreter, spec, (function, job), self.variant, self.limits(calls));
        self.guarded(Persistent::start(if self.is_mutant { job.for_a_mutant() } else { job }, spec.deterministic))
    }

    fn native(&self, job: Value, calls: u32, libraries: &[PathBuf]) -> Result<Box<dyn Target>, Halt> {
        const SEARCH: &str = "LD_LIBRARY_PATH";
        let (mut variables, spec) = (self.launcher.variables(), &self.launcher.spec);
        let own = variables.iter().rfind(|(name, _)| name == SEARCH).map(|(_, search)| search.clone());
        let rest = own.or_else(|| std::env::var_os(SEARCH));
        let search = libraries.iter().cloned().chain(rest.iter().flat_map(std::env::split_paths));
        variables.extend(std::env::join_paths(search).ok().filter(|it| !it.is_empty()).map(|it| (SEARCH.into(), it)));
        let heading = match spec.model_file().filter(|_| !self.is_mutant) {
            Some(file) => file.place.problem(format!("cannot use {}", file.value)).to_string(),
            None => "it cannot be loaded".into(),
        };
        let job =
            native::Job { job, folder: self.variant.folder.clone(), variables, limits: self.limits(calls), heading };
        self.guarded(Persistent::start(job, spec.deterministic))
    }

    fn python_path(&self) -> Vec<PathBuf> {
        let ask = || {
            let mut python = self.launcher.find(&self.launcher.environment.python, self.original)?.command();
            run_to_end(python.args(["-c", "import sys; print(*sys.path, sep='\\n')"]), ASK_LIMIT).ok()?.ok()
        };
        let said = self.launcher.python_path.get_or_init(|| ask().unwrap_or_default());
        said.lines().map(PathBuf::from).filter(|folder| folder.is_absolute()).collect()
    }

    fn place_of(&self, path: &str) -> PathBuf {
        self.variant.root.join(path)
    }
}
