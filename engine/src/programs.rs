//! How a tool runs the programs of a target that it drives, such as a solver, a shell or a compiler.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::host::Halt;

/// Starts programs as the campaign would: in its folder, with its environment, and under its limits.
pub trait Programs: Send + Sync {
    fn start(&self, invocation: &Invocation<'_>) -> Result<Box<dyn Process>, Halt>;

    fn find(&self, program: &str) -> Option<PathBuf>;

    /// An empty folder, which goes when it is dropped.
    fn scratch(&self) -> Result<Scratch, Halt>;

    /// Runs one to its end, with nothing on its standard input.
    fn run(&self, invocation: &Invocation<'_>) -> Result<Heard, Halt> {
        self.start(invocation)?.read_to_end()
    }
}

pub type Scratch = Box<dyn AsRef<Path> + Send + Sync>;

#[derive(Clone, Copy, Default)]
pub struct Invocation<'a> {
    pub argv: &'a [String],
    /// The campaign's own `env` prevails over these.
    pub variables: &'a [(&'a str, &'a str)],
    /// In place of the campaign's folder.
    pub folder: Option<&'a Path>,
    /// For each read, in place of the campaign's `timeout`.
    pub time: Option<Duration>,
    /// Whether its standard error joins its output, so that their order is kept.
    pub merges_errors: bool,
    /// Whether it gets many quick requests at once. Their replies are then left to gather, and not awaited one by one.
    pub pipelines: bool,
    /// Whether it has something to undo when its input ends. It then gets a few seconds for that, even if the worker dies.
    pub tidies_up: bool,
    /// Whether its output is only for people. It may then be of any length, and only its end is kept.
    pub only_logs: bool,
}

/// Dropping it ends the process and its children. Each read has the whole time limit, with the machine's load allowed
/// for. Once a read has given a [`Stop`], the process is gone.
pub trait Process: Send {
    /// The bytes are written while later reads wait, so many requests can be on their way at once.
    fn send(&mut self, bytes: &[u8]);

    /// Gives what comes before `marker`, and drops the marker.
    fn read_until(&mut self, marker: &[u8]) -> Result<Heard, Halt>;

    /// Closes its standard input first.
    fn read_to_end(&mut self) -> Result<Heard, Halt>;
}

#[derive(Debug, Default)]
pub struct Heard {
    pub output: String,
    pub stop: Option<Stop>,
    /// With a stop, the end of its standard error.
    pub complaints: String,
}

impl Heard {
    pub fn succeeded(&self) -> bool {
        self.stop == Some(Stop::Exited(0))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Exited(i32),
    /// By name.
    Signal(String),
    OutOfTime,
    OutOfMemory,
    TooMuchOutput,
}

/// As the cause of a finding.
impl fmt::Display for Stop {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(out, "exit code {code}"),
            Self::Signal(name) => out.write_str(name),
            Self::OutOfTime => out.write_str("out of time"),
            Self::OutOfMemory => out.write_str("out of memory"),
            Self::TooMuchOutput => out.write_str("too much output"),
        }
    }
}

/// Puts `path` in place of `placeholder`, or after `otherwise` at the end if no argument holds that.
pub fn with_path(argv: &[String], placeholder: &str, path: &Path, otherwise: &[&str]) -> Vec<String> {
    let path = path.to_string_lossy();
    let mut filled: Vec<_> = argv.iter().map(|word| word.replace(placeholder, &path)).collect();
    if !argv.iter().any(|word| word.contains(placeholder)) {
        filled.extend(otherwise.iter().map(|&word| word.to_owned()).chain([path.into_owned()]));
    }
    filled
}
