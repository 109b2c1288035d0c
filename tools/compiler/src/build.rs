//! Compiles one program with one command, and runs it.

use std::path::Path;
use std::time::Duration;

use morphgrid_engine::host::Halt;
use morphgrid_engine::programs::{Heard, Invocation, Programs, Stop, with_path};
use morphgrid_engine::text::{clipped, without_numbers};
use morphgrid_engine::value::Value;

const SOURCE: &str = "program.c";

/// What gcc, clang and pcc print when the fault is their own.
const CONFESSIONS: [&str; 7] = [
    "internal compiler error",
    "Assertion",
    "UNREACHABLE executed",
    "error in backend",
    "compiler error",
    "failed due to signal",
    "PLEASE submit a bug report",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Behaviour {
    pub stop: Stop,
    pub output: String,
}

impl Behaviour {
    pub(crate) fn to_value(&self) -> Value {
        let exit = if let Stop::Exited(code) = self.stop {
            Value::Int(code.into())
        } else {
            self.stop.to_string().as_str().into()
        };
        Value::record([("exit", exit), ("output", self.output.as_str().into())])
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.stop != Stop::OutOfTime
    }

    pub(crate) fn summary(&self) -> String {
        format!("ends with {} and prints {}", self.stop, Value::from(self.output.as_str()).preview(200))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Ran(Behaviour),
    /// With the first error.
    Refused(String),
    Crashed {
        cause: String,
        message: String,
    },
    Hung,
}

pub(crate) struct Build<'a> {
    pub programs: &'a dyn Programs,
    pub argv: &'a [String],
    /// For the program, as is `run_time`.
    pub variables: &'a [(&'a str, &'a str)],
    pub run_time: Duration,
    /// Exit codes of the compiler, in decimal, that are never a crash.
    pub rejects: &'a [String],
}

impl Build<'_> {
    pub(crate) fn run(&self, text: &str) -> Result<Outcome, Halt> {
        let scratch = self.programs.scratch()?;
        let folder: &Path = (*scratch).as_ref();
        let (source, binary) = (folder.join(SOURCE), folder.join("program"));
        std::fs::write(&source, text)?;
        let mut argv = with_path(&with_path(self.argv, "{input}", &source, &[]), "{output}", &binary, &["-o"]);
        argv.extend((!self.argv.iter().any(|word| word.contains("{input}"))).then(|| "-lm".into()));
        // Or else no two runs would say the same.
        let anonymous = |said: &str| said.replace(&format!("{}/", folder.display()), "");
        // clang would leave a copy of each program that it crashes on.
        let variables = &[("LC_ALL", "C"), ("TMPDIR", &*folder.to_string_lossy())];
        let compiled =
            self.programs.run(&Invocation { argv: &argv, variables, merges_errors: true, ..Invocation::default() })?;
        if !compiled.succeeded() {
            return Ok(self.failure(&Heard { output: anonymous(&compiled.output), ..compiled }, text));
        }
        if !binary.is_file() {
            return Ok(Outcome::Refused("it made no program".into()));
        }
        let (argv, time) = (&[binary.to_string_lossy().into_owned()], Some(self.run_time));
        let ran = self.programs.run(&Invocation {
            argv,
            variables: self.variables,
            folder: Some(folder),
            time,
            ..Invocation::default()
        })?;
        let stop = ran.stop.unwrap_or(Stop::Exited(0));
        let output =
            if matches!(stop, Stop::Exited(_) | Stop::Signal(_)) { anonymous(&ran.output) } else { String::new() };
        Ok(Outcome::Ran(Behaviour { stop, output }))
    }

    fn failure(&self, Heard { output, stop, .. }: &Heard, text: &str) -> Outcome {
        // Diagnostics quote the program, which may hold any words.
        let own_lines = || output.lines().filter(|line| !line.starts_with(' ') && !text.contains(line));
        let is_a_diagnostic = |line: &str| {
            line.starts_with(SOURCE) && [": error: ", ": warning: ", ": note: "].iter().any(|it| line.contains(it))
        };
        let others = || own_lines().filter(|line| !is_a_diagnostic(line));
        let confession =
            CONFESSIONS.iter().find_map(|words| others().find_map(|line| Some(&line[line.find(words)?..])));
        let crashed =
            |cause: &str| Outcome::Crashed { cause: clipped(cause, 150), message: clipped(output.trim(), 3_000) };
        match (stop, confession) {
            (Some(Stop::OutOfTime), _) => Outcome::Hung,
            (Some(stop @ Stop::Exited(code)), _) if self.rejects.contains(&code.to_string()) => {
                Outcome::Refused(stop.to_string())
            }
            (_, Some(confession)) => crashed(&without_numbers(confession)),
            (Some(Stop::Exited(..=3)) | None, _) => {
                let error = own_lines().find_map(|line| Some(line.split_once("error: ")?.1)).or(output.lines().last());
                Outcome::Refused(clipped(&without_numbers(error.unwrap_or_default()), 80))
            }
            (Some(stop), _) => crashed(&stop.to_string()),
        }
    }
}
