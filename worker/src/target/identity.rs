//! All that a target's answers are known to depend on, apart from the campaign's files.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use morphgrid_engine::campaign::{CommandSpec, PythonSpec, TargetKind, TargetSpec, Template};
use morphgrid_engine::problem::Placed;
use morphgrid_engine::value::Value;
use morphgrid_proto::blobs::digest_of;
use serde_json::{Value as Json, json};

use super::{Launcher, Program, run_to_end};
use crate::containment::variables::IN_SCRATCH;
use crate::machine;
use crate::python::{Installation, harness};
use crate::runner::Variant;

const DESCRIBE_LIMIT: Duration = Duration::from_secs(60);

impl Launcher {
    /// The same on any worker that would answer alike, for an original that has been started. None if a
    /// part of it cannot be found out. Files in `writable` are the target's output, and not its input.
    pub(crate) fn identity(&self, original: &Variant, writable: &[PathBuf]) -> Option<Json> {
        let variables: BTreeMap<_, _> = std::env::vars_os()
            .filter(|(name, _)| !IN_SCRATCH.iter().any(|(own, _)| name == own))
            .map(|(name, value)| (name.to_string_lossy().into_owned(), value.into_encoded_bytes()))
            .collect();
        let (name, arguments): (_, Vec<_>) = match &self.spec.kind {
            TargetKind::Python(_) => (None, Vec::new()),
            TargetKind::Http(_) | TargetKind::Network(_) | TargetKind::Driven(_) => return None,
            TargetKind::Command(command) => {
                (Some(&command.program.value), command.arguments.iter().filter_map(Template::as_literal).collect())
            }
            TargetKind::Serve(argv) => (argv.value.first(), argv.value[1..].iter().map(String::as_str).collect()),
        };
        let program = match name {
            Some(name) => self.identity_of_program(self.find(name, original)?, original)?,
            None => json!(self.interpreter.get()?.installation()?.digest(&self.scratch)?),
        };
        let values = self.spec.env.iter().filter_map(|(_, value)| value.as_literal());
        let named_files = arguments.into_iter().chain(values).flat_map(absolute_paths).filter_map(|word| {
            let path = Path::new(word).canonicalize().ok().filter(|path| path.is_file())?;
            (!writable.iter().any(|folder| path.starts_with(folder))).then(|| digest_of(&path).ok())
        });
        Some(json!({
            "morphgrid": [env!("CARGO_PKG_VERSION"), harness::digest().to_hex().as_str()],
            "settings": settings(&self.spec),
            "cpus": self.cpus,
            "variables": variables,
            "program": program,
            "named_files": named_files.collect::<Vec<_>>(),
            "packages": self.environment.packages,
        }))
    }

    /// The part of a target's identity that can differ between the lanes of one worker.
    pub(crate) fn machine_class(&self) -> &str {
        self.machine_class.get_or_init(|| machine::class(&self.devices))
    }

    /// The program, the interpreter on its `#!` line, and the packages of the Python that it may use.
    fn identity_of_program(&self, program: Program, original: &Variant) -> Option<Json> {
        let interpreter = interpreter_of(&program.path).and_then(|name| self.find(&name, original));
        let mut programs: Vec<_> = [program].into_iter().chain(interpreter).collect();
        let digests: Vec<_> =
            programs.iter().map(|program| self.digest_of_program(&program.path)).collect::<Option<_>>()?;
        programs.extend(self.environment.home.as_ref().and_then(|_| self.find(&self.environment.python, original)));
        let installation = match programs.iter().find(|program| is_python(&program.path)) {
            Some(python) => {
                let said =
                    run_to_end(python.command().args(["-c", Installation::DESCRIBE]), DESCRIBE_LIMIT).ok()?.ok()?;
                Some(Installation::described(&Value::from_json(said.lines().last()?).ok()?)?.digest(&self.scratch)?)
            }
            None => None,
        };
        Some(json!([digests, installation]))
    }

    /// A script that pip has installed holds its environment's path, and its package speaks for it.
    fn digest_of_program(&self, path: &Path) -> Option<String> {
        let is_installed = self.environment.home.as_ref().is_some_and(|home| path.starts_with(home));
        if is_installed && interpreter_of(path).is_some() { Some(String::new()) } else { digest_of(path).ok() }
    }
}

/// Every field is named, so that a new one cannot be forgotten here.
fn settings(spec: &TargetSpec) -> Json {
    // The engine judges NaN itself, and the requirements count as what they resolved to.
    let TargetSpec { kind, build, env, timeout, memory, rejects, allow_nan: _, requirements: _, deterministic: _ } =
        spec;
    let kind = match kind {
        TargetKind::Python(PythonSpec { function, spread, batch }) => {
            json!(["python", function.value.to_string(), spread, batch])
        }
        TargetKind::Command(command) => {
            let CommandSpec { program, arguments, input, output, ok_exit, ranks, fork_server: _, is_scheduled: _ } =
                command;
            json!([if *ranks { "ranks" } else { "command" }, program.value, arguments, input, output, ok_exit])
        }
        TargetKind::Serve(Placed { value, .. }) => json!(["serve", value]),
        TargetKind::Http(_) | TargetKind::Network(_) | TargetKind::Driven(_) => Json::Null,
    };
    let env: BTreeMap<_, _> = env.iter().map(|(name, value)| (name, value)).collect();
    json!([kind, build.as_ref().map(|argv| &argv.value), env, timeout, memory, rejects])
}

fn interpreter_of(script: &Path) -> Option<String> {
    let mut start = Vec::new();
    File::open(script).ok()?.take(256).read_to_end(&mut start).ok()?;
    let line = String::from_utf8_lossy(start.strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()?);
    let is_program = |word: &&str| !word.ends_with("/env") && !word.starts_with('-') && !word.contains('=');
    line.split_whitespace().find(is_program).map(str::to_owned)
}

fn is_python(program: &Path) -> bool {
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    matches!(name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.' || last == 't'), "python" | "pypy")
}

/// What may be a path in `/a`, `-f/a`, `@/a`, `--file=/a` or `/a,/b`.
fn absolute_paths(word: &str) -> impl Iterator<Item = &str> {
    let parts = [word].into_iter().chain(word.split(['=', ',', ':']).filter(move |&part| part != word));
    parts.filter_map(|part| Some(&part[part.find('/')?..]))
}
