//! The `[target]` table.

use std::fmt;
use std::time::Duration;

use serde::Serialize;

use super::http::HttpSpec;
use super::{Entry, Table, Template};
use crate::problem::{Placed, Problem};

#[derive(Clone, Debug)]
pub struct TargetSpec {
    pub kind: TargetKind,
    pub build: Option<Placed<Vec<String>>>,
    pub requirements: Vec<Placed<String>>,
    /// Only a command's values may hold placeholders.
    pub env: Vec<(String, Template)>,
    pub timeout: Duration,
    pub memory: Option<u64>,
    pub allow_nan: bool,
    pub deterministic: bool,
    /// Exception names, and exit codes or HTTP statuses in decimal.
    pub rejects: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum TargetKind {
    Python(PythonSpec),
    Command(CommandSpec),
    Serve(Placed<Vec<String>>),
    Http(Box<HttpSpec>),
    Network(NetworkSpec),
    Driven(DrivenSpec),
}

/// A program that a tool knows how to talk to.
#[derive(Clone, Debug)]
pub struct DrivenSpec {
    /// The key that names it.
    pub kind: String,
    pub argv: Placed<Vec<String>>,
    /// All of `[target]`. The tool is to check its keys.
    pub options: Table,
}

impl DrivenSpec {
    /// Refuses any key that is neither `own` nor one of all targets.
    pub fn allow_only(&self, own: &[&str]) -> Result<(), Problem> {
        self.options.allow_only("[target]", &[&[self.kind.as_str()], own, &COMMON_KEYS].concat())
    }
}

#[derive(Clone, Debug)]
pub struct NetworkSpec {
    pub model: Model,
    /// All of `[target]`, for the tool that runs it.
    pub options: Table,
}

#[derive(Clone, Debug)]
pub enum Model {
    Onnx(Placed<String>),
    Torch(Placed<Function>),
}

#[derive(Clone, Debug)]
pub struct PythonSpec {
    pub function: Placed<Function>,
    pub spread: bool,
    pub batch: bool,
}

#[derive(Clone, Debug)]
pub struct CommandSpec {
    pub program: Placed<String>,
    pub arguments: Vec<Template>,
    pub input: Encoding,
    pub output: Encoding,
    pub ok_exit: Vec<i32>,
    /// Whether a program of the campaign's own may be started once, and forked for each input.
    pub fork_server: bool,
    /// Whether its output is a list of what each MPI rank writes.
    pub ranks: bool,
    /// Whether the campaign has a `[schedule]`.
    pub is_scheduled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Encoding {
    Json,
    Text,
    Lines,
    Bytes,
}

/// `module:function`.
#[derive(Clone, Debug)]
pub struct Function {
    pub module: String,
    pub name: String,
}

impl Function {
    /// Where its module lies, unless that is a package.
    pub fn file(&self) -> String {
        self.module.replace('.', "/") + ".py"
    }
}

impl fmt::Display for Function {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.module, self.name)
    }
}

impl Function {
    pub(super) fn read(entry: &Entry) -> Result<Placed<Self>, Problem> {
        let Placed { value, place } = entry.string()?;
        let dotted = |path: &str| path.split('.').all(|name| !name.is_empty() && !name.contains([':', '/', ' ', '(']));
        match value.split_once(':') {
            Some((module, name)) if dotted(module) && dotted(name) && !module.ends_with(".py") => {
                Ok(Placed { value: Self { module: module.into(), name: name.into() }, place })
            }
            _ => Err(entry
                .must_be("`module:function`")
                .help(r#"for the function `area` in shapes/circle.py, write "shapes.circle:area""#)),
        }
    }
}

pub(super) const KINDS: [&str; 9] =
    ["python", "command", "serve", "http", "onnx", "torch", "solver", "sql", "compiler"];
pub(super) const DRIVEN: &[&str] = KINDS.split_at(6).1;
pub(super) const COMMON_KEYS: [&str; 11] = [
    "cores",
    "build",
    "requirements",
    "env",
    "timeout",
    "memory",
    "allow_nan",
    "deterministic",
    "rejects",
    "against",
    "agree",
];
const NETWORKS: &[&str] = &["onnx", "torch"];
pub(super) const KEYS_OF_SOME_KINDS: [(&str, &[&str]); 12] = [
    ("spread", &["python"]),
    ("batch", &["python", "onnx", "torch"]),
    ("input", &["command"]),
    ("output", &["command", "http", "onnx", "torch"]),
    ("ok_exit", &["command"]),
    ("fork_server", &["command"]),
    ("ranks", &["command"]),
    ("divide", NETWORKS),
    ("mean", NETWORKS),
    ("std", NETWORKS),
    ("quantize", NETWORKS),
    ("engine", &["onnx"]),
];

impl TargetSpec {
    pub(super) fn read(table: &Table) -> Result<Self, Problem> {
        if !DRIVEN.iter().any(|kind| table.get(kind).is_some()) {
            let of_some = KEYS_OF_SOME_KINDS.map(|(key, _)| key);
            table.allow_only("[target]", &[&KINDS[..], &COMMON_KEYS, &of_some].concat())?;
        }
        let entry = table.one_of(&KINDS)?.ok_or_else(|| {
            let problem = table.place().problem("[target] does not say what to test");
            problem.help(format!("add one of `{}`", KINDS.join("`, `")))
        })?;
        for (key, owners) in KEYS_OF_SOME_KINDS {
            if let Some(stray) = table.get(key).filter(|_| !owners.contains(&entry.key.value.as_str())) {
                let (article, owners) = (if owners[0] == "onnx" { "an" } else { "a" }, owners.join("` or `"));
                let problem = stray.key.place.problem(format!("`{key}` applies only to {article} `{owners}` target"));
                return Err(problem.help("remove it"));
            }
        }
        let network = |model| TargetKind::Network(NetworkSpec { model, options: table.clone() });
        let kind = match entry.key.value.as_str() {
            "python" => TargetKind::Python(read_python(entry, table)?),
            "command" => TargetKind::Command(read_command(entry, table)?),
            "onnx" => network(Model::Onnx(entry.string()?)),
            "torch" => network(Model::Torch(Function::read(entry)?)),
            "serve" => TargetKind::Serve(entry.argv()?),
            "http" => {
                let output = table.read("output", read_encoding)?.unwrap_or(Encoding::Json);
                TargetKind::Http(Box::new(HttpSpec::read(entry, output)?))
            }
            kind => TargetKind::Driven(DrivenSpec { kind: kind.into(), argv: entry.argv()?, options: table.clone() }),
        };
        let per_input = matches!(kind, TargetKind::Command(_));
        Ok(Self {
            kind,
            build: table.read("build", Entry::argv)?,
            requirements: table.read("requirements", read_requirements)?.unwrap_or_default(),
            env: table.read("env", |entry| read_env(entry, per_input))?.unwrap_or_default(),
            timeout: table.read("timeout", Entry::duration)?.unwrap_or(Duration::from_secs(10)),
            memory: table.read("memory", Entry::bytes)?,
            allow_nan: table.flag("allow_nan")?,
            deterministic: table.read("deterministic", Entry::boolean)?.unwrap_or(true),
            rejects: table
                .read("rejects", |entry| entry.list()?.iter().map(Entry::word).collect())?
                .unwrap_or_default(),
        })
    }

    /// Whether an answer depends on nothing but the program and the input. That is not so for a
    /// service, or under a perturbed schedule. A network's batches are quicker than the cache. A driven
    /// target's answers rest on further programs, which its identity would not cover.
    pub fn is_cacheable(&self) -> bool {
        match self.kind {
            TargetKind::Python(_) | TargetKind::Command(_) | TargetKind::Serve(_) => self.deterministic,
            TargetKind::Http(_) | TargetKind::Network(_) | TargetKind::Driven(_) => false,
        }
    }

    pub fn driven(&self, kind: &str) -> Option<&DrivenSpec> {
        if let TargetKind::Driven(driven) = &self.kind { Some(driven).filter(|it| it.kind == kind) } else { None }
    }

    pub fn driven_kind(&self) -> Option<&str> {
        if let TargetKind::Driven(driven) = &self.kind { Some(&driven.kind) } else { None }
    }

    /// The Python function that it is, or that makes it.
    pub fn function(&self) -> Option<&Placed<Function>> {
        match &self.kind {
            TargetKind::Python(PythonSpec { function, .. })
            | TargetKind::Network(NetworkSpec { model: Model::Torch(function), .. }) => Some(function),
            _ => None,
        }
    }

    pub fn model_file(&self) -> Option<&Placed<String>> {
        if let TargetKind::Network(NetworkSpec { model: Model::Onnx(path), .. }) = &self.kind {
            Some(path)
        } else {
            None
        }
    }

    /// Words that may be relative paths of files that the target needs: arguments, and the entries
    /// of search paths such as `PYTHONPATH`.
    pub fn possible_paths(&self) -> Vec<&str> {
        let mut words: Vec<&str> = match &self.kind {
            TargetKind::Python(_) | TargetKind::Http(_) | TargetKind::Network(_) => Vec::new(),
            TargetKind::Command(command) => command
                .arguments
                .iter()
                .filter_map(Template::as_literal)
                .chain([command.program.value.as_str()])
                .collect(),
            TargetKind::Serve(argv) | TargetKind::Driven(DrivenSpec { argv, .. }) => {
                argv.value.iter().map(String::as_str).collect()
            }
        };
        words.extend(self.build.iter().flat_map(|argv| &argv.value).map(String::as_str));
        words.extend(self.requirements.iter().map(|requirement| requirement.value.as_str()));
        words.extend(self.env.iter().filter_map(|(_, value)| value.as_literal()).flat_map(|value| value.split(':')));
        words.retain(|word| !word.is_empty() && !word.starts_with('/'));
        words
    }
}

fn read_python(entry: &Entry, table: &Table) -> Result<PythonSpec, Problem> {
    let spec =
        PythonSpec { function: Function::read(entry)?, spread: table.flag("spread")?, batch: table.flag("batch")? };
    if spec.spread && spec.batch {
        return Err(table
            .place()
            .problem("with `batch` the function takes one list, so there is nothing to `spread`")
            .help("keep one of them"));
    }
    Ok(spec)
}

fn read_words(entry: &Entry) -> Result<Vec<Placed<String>>, Problem> {
    let not_a_list = || {
        entry
            .must_be("a list of a program and its arguments")
            .help(r#"no shell splits it for you: write ["sort", "-n"]"#)
    };
    let words = entry.list().map_err(|_| not_a_list())?.iter().map(Entry::string).collect::<Result<Vec<_>, _>>()?;
    match words.iter().find(|word| word.value.contains('\0')) {
        Some(word) => Err(word.place.problem("an argument cannot hold a NUL character")),
        None if words.is_empty() => Err(not_a_list()),
        None => Ok(words),
    }
}

impl Entry {
    /// A program and its arguments.
    pub fn argv(&self) -> Result<Placed<Vec<String>>, Problem> {
        Ok(Placed {
            value: read_words(self)?.into_iter().map(|word| word.value).collect(),
            place: self.place().clone(),
        })
    }
}

fn read_command(entry: &Entry, table: &Table) -> Result<CommandSpec, Problem> {
    let words = read_words(entry)?;
    let place = words[0].place.clone();
    let program = Template::parse(&words[0])?.as_literal().map(str::to_owned);
    let exit_code = |entry: &Entry| Ok(entry.integer(0, 255)? as i32);
    Ok(CommandSpec {
        program: Placed {
            value: program.ok_or_else(|| {
                place.problem("the program cannot depend on the input").help(r#"start it through "env""#)
            })?,
            place,
        },
        arguments: words[1..].iter().map(Template::parse).collect::<Result<_, _>>()?,
        input: table.read("input", read_encoding)?.unwrap_or(Encoding::Json),
        output: table.read("output", read_encoding)?.unwrap_or(Encoding::Json),
        ok_exit: table
            .read("ok_exit", |entry| entry.list()?.iter().map(exit_code).collect())?
            .unwrap_or_else(|| vec![0]),
        fork_server: table.read("fork_server", Entry::boolean)?.unwrap_or(true),
        ranks: table.flag("ranks")?,
        is_scheduled: false,
    })
}

fn read_encoding(entry: &Entry) -> Result<Encoding, Problem> {
    use Encoding::{Bytes, Json, Lines, Text};
    entry.choice(&[("json", Json), ("text", Text), ("lines", Lines), ("bytes", Bytes)])
}

fn read_requirements(entry: &Entry) -> Result<Vec<Placed<String>>, Problem> {
    let requirements = entry.strings()?;
    match requirements.iter().find(|requirement| requirement.value.trim_start().starts_with('-')) {
        Some(option) => Err(option
            .place
            .problem("a requirement cannot be an option of pip")
            .help("set options in pip's own configuration")),
        None => Ok(requirements),
    }
}

fn read_env(entry: &Entry, per_input: bool) -> Result<Vec<(String, Template)>, Problem> {
    let variables = entry.table()?.entries().iter().map(|variable| {
        let name = &variable.key.value;
        let value = Placed { value: variable.word()?, place: variable.place().clone() };
        if name.is_empty() || name.contains(['=', '\0']) || value.value.contains('\0') {
            return Err(variable.key.place.problem(format!("`{name}` cannot be set in an environment")));
        }
        Ok((name.clone(), if per_input { Template::parse(&value)? } else { Template::literal(value.value) }))
    });
    variables.collect()
}
