//! The `[external]` table. To the rest of morphgrid, its tool is a driven target, and each of its shards a source index.

use std::time::Duration;

use super::{DrivenSpec, Entry, SourcesKind, SourcesSpec, Table, TargetKind, TargetSpec, Template, ToolUse, sources};
use crate::files::Pattern;
use crate::hash;
use crate::problem::{Placed, Problem};

const MAX_SHARDS: u64 = 10_000;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);

const PLACEHOLDERS: [&str; 5] = ["shard", "shards", "seed", "corpus", "out"];
const AS_FOR_TARGETS: [&str; 5] = ["build", "requirements", "env", "timeout", "memory"];
const GLOBS: [&str; 6] = ["junit", "lcov", "stryker", "cargo_mutants", "failures", "inputs"];
const OTHER_KEYS: [&str; 8] = ["command", "shards", "first_shard", "count", "ok_exit", "corpus", "save", "min_score"];
const NOT_BESIDE: [&str; 11] = [
    "target",
    "sources",
    "relations",
    "script",
    "mutants",
    "coverage",
    "fuzz",
    "select",
    "schedule",
    "noise",
    "discover",
];

#[derive(Clone, Debug)]
pub struct ExternalSpec {
    pub program: Placed<String>,
    pub arguments: Vec<Template>,
    pub shards: u64,
    first_shard: u64,
    pub ok_exit: Vec<i32>,
    /// These six are globs below `{out}`.
    pub junit: Vec<Placed<String>>,
    pub lcov: Vec<Placed<String>>,
    pub stryker: Vec<Placed<String>>,
    pub cargo_mutants: Vec<Placed<String>>,
    pub failures: Vec<Placed<String>>,
    pub inputs: Vec<Placed<String>>,
    pub min_score: Option<f64>,
}

impl ExternalSpec {
    /// With the target and the sources that it stands for. `top` is the whole campaign.
    pub(super) fn read(entry: &Entry, top: &Table) -> Result<(Self, (TargetSpec, SourcesSpec)), Problem> {
        if let Some(Entry { key, .. }) = NOT_BESIDE.iter().find_map(|key| top.get(key)) {
            let why = format!(
                "[external] runs another tool, which chooses and judges its own tests, so it takes no `{}`",
                key.value
            );
            return Err(key.place.problem(why).help("give each a campaign of its own; they can share a corpus"));
        }
        let table = entry.table()?;
        table.allow_only("[external]", &[&OTHER_KEYS[..], &GLOBS, &AS_FOR_TARGETS].concat())?;
        let command = table.get("command").ok_or_else(|| {
            let example = r#"add command = ["pytest", "--junitxml={out}/junit.xml"], for example"#;
            table.place().problem("[external] does not say what to run").help(example)
        })?;
        let target = read_target(command, table)?;
        let words = command.strings()?;
        let mut arguments = words.iter().map(template).collect::<Result<Vec<_>, _>>()?;
        let program = arguments.remove(0).as_literal().map(str::to_owned).ok_or_else(|| {
            let help = match words[0].value.contains(' ') {
                true => "no shell splits it for you: make each argument a string of its own",
                false => r#"start it through "env""#,
            };
            words[0].place.problem("the program's name cannot hold a placeholder").help(help)
        })?;
        let exit_code = |entry: &Entry| Ok(entry.integer(0, 255)? as i32);
        let ok_exit = table.read("ok_exit", |entry| entry.list()?.iter().map(exit_code).collect())?;
        let globs = |key| table.paths(key)?.into_iter().map(below_out).collect::<Result<Vec<_>, _>>();
        let spec = Self {
            program: Placed { value: program, place: words[0].place.clone() },
            arguments,
            shards: table.read("shards", |entry| entry.integer(1, MAX_SHARDS))?.unwrap_or(1),
            first_shard: table.read("first_shard", |entry| entry.integer(0, 1))?.unwrap_or(0),
            ok_exit: ok_exit.unwrap_or_else(|| vec![0]),
            junit: globs("junit")?,
            lcov: globs("lcov")?,
            stryker: globs("stryker")?,
            cargo_mutants: globs("cargo_mutants")?,
            failures: globs("failures")?,
            inputs: globs("inputs")?,
            min_score: table.read("min_score", Entry::share)?,
        };
        spec.check_keys_fit(table, &target)?;
        let usage = ToolUse {
            name: Placed { value: entry.key.value.clone(), place: entry.key.place.clone() },
            options: table.without(&[&OTHER_KEYS[..], &GLOBS, &AS_FOR_TARGETS].concat()),
        };
        let sources = SourcesSpec {
            count: table.read("count", |entry| entry.integer(1, spec.shards))?.or(Some(spec.shards)),
            corpus: table.read("corpus", sources::corpus_name)?,
            save: table.read("save", sources::corpus_name)?,
            ..SourcesSpec::of(SourcesKind::Tool(usage))
        };
        Ok((spec, (target, sources)))
    }

    fn check_keys_fit(&self, table: &Table, target: &TargetSpec) -> Result<(), Problem> {
        let templates = || self.arguments.iter().chain(target.env.iter().map(|(_, value)| value));
        let (passes, has) = (|name| templates().any(|it| it.names(name)), |key| table.get(key).is_some());
        let needs = |key: &str, is_met: bool, what: &str| match table.get(key).filter(|_| !is_met) {
            Some(entry) => Err(entry.key.place.problem(format!("`{key}` needs {what}"))),
            None => Ok(()),
        };
        GLOBS
            .iter()
            .try_for_each(|key| needs(key, passes("out"), "{out} in `command` or `env`, the folder to write to"))?;
        needs("corpus", passes("corpus"), "{corpus} in `command` or `env`, the folder of its cases")?;
        needs("command", has("corpus") || !passes("corpus"), "a `corpus`, whose cases are to fill {corpus}")?;
        needs("inputs", has("save"), "`save`, the corpus that takes them")?;
        needs("save", has("inputs") || has("failures"), "`inputs` or `failures`, the files to save")?;
        needs("min_score", self.has_mutants(), "`stryker` or `cargo_mutants`, the report to score")
    }

    pub fn has_mutants(&self) -> bool {
        !self.stryker.is_empty() || !self.cargo_mutants.is_empty()
    }

    /// What `{shard}` is at an index.
    pub fn number_of(&self, index: u64) -> u64 {
        self.first_shard + index
    }

    /// Gives what each placeholder stands for in one shard.
    pub fn placeholders(&self, seed: u64, index: u64, [corpus, out]: [String; 2]) -> impl Fn(&str) -> String + use<> {
        // Many tools take only a signed 32-bit seed, and 0 to mean a random one.
        let seed = 1 + hash::fold(hash::fold(0, seed), index) % i32::MAX as u64;
        let values = [self.number_of(index).to_string(), self.shards.to_string(), seed.to_string(), corpus, out];
        move |name| PLACEHOLDERS.iter().zip(&values).filter(|(known, _)| **known == name).map(|(_, it)| &**it).collect()
    }
}

fn template(written: &Placed<String>) -> Result<Template, Problem> {
    Template::parse_named(written, &PLACEHOLDERS)
}

/// The keys that it shares with `[target]` are read as those of a `serve` program, whose `env` is plain text.
fn read_target(command: &Entry, table: &Table) -> Result<TargetSpec, Problem> {
    let (argv, mut as_target) = (command.argv()?, command.alone_under("serve"));
    as_target.overlay(table.without(&[&OTHER_KEYS[..], &GLOBS].concat()));
    let mut target = TargetSpec::read(&as_target)?;
    target.kind = TargetKind::Driven(DrivenSpec { kind: "external".into(), argv, options: table.clone() });
    target.timeout = table.read("timeout", Entry::duration)?.unwrap_or(DEFAULT_TIMEOUT);
    let variables = table.read("env", Entry::table)?.map_or(&[][..], Table::entries);
    for ((_, value), written) in target.env.iter_mut().zip(variables) {
        *value = template(&Placed { value: written.word()?, place: written.place().clone() })?;
    }
    Ok(target)
}

fn below_out(mut glob: Placed<String>) -> Result<Placed<String>, Problem> {
    glob.value = glob.value.strip_prefix("{out}/").unwrap_or(&glob.value).to_owned();
    if glob.value.is_empty() || glob.value.starts_with('/') || glob.value.split('/').any(|part| part == "..") {
        let problem = glob.place.problem("this must name files below {out}");
        return Err(problem.help(r#"for {out}/reports/a.xml, write "reports/a.xml" or "reports/*.xml""#));
    }
    if let Some(name) = PLACEHOLDERS.iter().find(|name| glob.value.contains(&format!("{{{name}}}"))) {
        let problem = glob.place.problem(format!("{{{name}}} cannot stand in a glob"));
        return Err(problem.help("each shard has its own {out}, which the glob starts from; write * for what varies"));
    }
    Pattern::new(&glob).map(|_| glob)
}
