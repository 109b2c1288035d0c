//! The campaign file, read and validated. Nothing in it is evaluated here.

mod relation;
mod resources;
mod sources;
mod table;
mod target;
mod template;

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub(crate) use relation::MAX_SOURCES;
pub use relation::{Code, Expression, Followups, RelationKind, RelationSpec, Written};
pub use resources::{MAX_CPUS, Resources, label};
pub use sources::{SourcesKind, SourcesSpec};
pub use table::{Entry, Table};
pub use target::{CommandSpec, Encoding, Function, PythonSpec, TargetKind, TargetSpec};
pub use template::Template;

use crate::problem::{Document, Placed, Problem};

/// Keeps the count of all groups, on all mutants, far from overflow.
pub const MAX_COUNT: u64 = 1_000_000_000_000;
const MAX_RELATIONS: usize = 10_000;
const DEFAULT_SHRINK_STEPS: u64 = 2_000;

#[derive(Clone, Debug)]
pub struct Campaign {
    pub name: String,
    pub seed: u64,
    pub script: Option<Placed<String>>,
    /// Further files that travel to the workers.
    pub include: Vec<Placed<String>>,
    pub target: TargetSpec,
    pub sources: SourcesSpec,
    pub relations: Vec<RelationSpec>,
    pub resources: Resources,
    pub budget: Budget,
    pub shrink_steps: u64,
    pub mutants: Option<MutantsSpec>,
    /// The files of `[coverage] of`.
    pub coverage: Vec<Placed<String>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Budget {
    pub time: Option<Duration>,
    pub findings: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct MutantsSpec {
    pub of: Vec<Placed<String>>,
    pub overlays: Vec<Placed<String>>,
    pub mode: MutationMode,
    pub min_score: Option<f64>,
}

/// When work on a mutant stops.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MutationMode {
    /// At its first kill.
    Quick,
    /// For each relation, at that relation's first kill.
    #[default]
    Pairs,
    /// Never.
    Matrix,
}

/// `use = "tool.name"`, with the keys that the tool is to read.
#[derive(Clone, Debug)]
pub struct ToolUse {
    pub name: Placed<String>,
    pub options: Table,
}

impl Campaign {
    /// Reads `document` with `overrides`, each `KEY=TOML_VALUE`, laid over it.
    pub fn parse(document: &Arc<Document>, overrides: &[String]) -> Result<Self, Problem> {
        let mut top = Table::parse(document)?;
        for setting in overrides {
            let parsed = Table::parse(&Document::new("--set", setting));
            top.overlay(parsed.map_err(|problem| {
                problem.help(r#"write KEY=VALUE, where a string needs quotes: --set 'target.timeout="2s"'"#)
            })?);
        }
        top.allow_only(
            "the campaign",
            &[
                "name",
                "seed",
                "script",
                "include",
                "target",
                "sources",
                "relations",
                "resources",
                "budget",
                "mutants",
                "coverage",
            ],
        )?;
        let required = |key: &str, example: &str| {
            top.read(key, Entry::table)?.ok_or_else(|| {
                top.place()
                    .problem(format!("the campaign has no [{key}]"))
                    .help(format!("add [{key}], with for example {example}"))
            })
        };
        let (budget, shrink_steps) =
            top.read("budget", read_budget)?.unwrap_or((Budget::default(), DEFAULT_SHRINK_STEPS));
        let campaign = Self {
            name: top.read("name", Entry::text)?.unwrap_or_else(|| "campaign".into()),
            seed: top.read("seed", |entry| entry.integer(0, u64::MAX))?.unwrap_or(0),
            script: top.read("script", Entry::string)?,
            include: top.paths("include")?,
            target: TargetSpec::read(required("target", r#"python = "module:function""#)?)?,
            sources: SourcesSpec::read(required("sources", r#"generate = "randint(0, 100)" and count = 1000"#)?)?,
            relations: top.read("relations", read_relations)?.unwrap_or_default(),
            resources: top.read("resources", Resources::read)?.unwrap_or_default(),
            budget,
            shrink_steps,
            mutants: top.read("mutants", read_mutants)?,
            coverage: top.read("coverage", read_coverage)?.unwrap_or_default(),
        };
        campaign.check_parts_fit(&top)?;
        Ok(campaign)
    }

    fn check_parts_fit(&self, top: &Table) -> Result<(), Problem> {
        let add_relation = "add [relations.NAME], with a `followup` and an `expect`";
        if self.relations.is_empty() {
            if let Some(mutants) = top.get("mutants") {
                return Err(mutants
                    .key
                    .place
                    .problem("only a relation can kill a mutant, and there is none")
                    .help(add_relation));
            }
            if self.coverage.is_empty() {
                return Err(top
                    .place()
                    .problem("the campaign has no relations, so it would check nothing")
                    .help(add_relation));
            }
        }
        match (self.coverage.first(), &self.target.kind) {
            (None, _) | (_, TargetKind::Python(_)) => Ok(()),
            (Some(file), _) => {
                Err(file.place.problem("coverage can be measured only for a `python` target").help("remove [coverage]"))
            }
        }
    }

    /// Every expression, sources first.
    pub fn expressions(&self) -> Vec<&Expression> {
        let mut all = Vec::new();
        if let SourcesKind::Generate(generate) = &self.sources.kind {
            all.push(generate);
        }
        for relation in &self.relations {
            if let RelationKind::Written(written) = &relation.kind {
                all.extend(written.expressions());
            }
        }
        all
    }

    pub fn hooks(&self) -> impl Iterator<Item = (&Expression, &Placed<Function>)> {
        self.expressions().into_iter().filter_map(|expression| match &expression.code {
            Code::Hook(function) => Some((expression, function)),
            Code::Starlark(_) => None,
        })
    }

    /// The paths and globs of files that must exist.
    pub fn named_files(&self) -> Vec<&Placed<String>> {
        let sources = match &self.sources.kind {
            SourcesKind::File(path) | SourcesKind::Files(path) => Some(path),
            SourcesKind::Generate(_) | SourcesKind::Tool(_) => None,
        };
        let mutated = self.mutants.iter().flat_map(|mutants| &mutants.of);
        self.script.iter().chain(sources).chain(mutated).chain(&self.coverage).collect()
    }

    /// The paths and globs of files or whole folders that must exist.
    pub fn named_trees(&self) -> Vec<&Placed<String>> {
        self.include.iter().chain(self.mutants.iter().flat_map(|mutants| &mutants.overlays)).collect()
    }
}

fn read_relations(entry: &Entry) -> Result<Vec<RelationSpec>, Problem> {
    let relations = entry.table()?.entries();
    if let Some(extra) = relations.get(MAX_RELATIONS) {
        return Err(extra.key.place.problem(format!("a campaign has at most {MAX_RELATIONS} relations")));
    }
    relations.iter().map(RelationSpec::read).collect()
}

fn read_budget(entry: &Entry) -> Result<(Budget, u64), Problem> {
    let table = entry.table()?;
    table.allow_only("[budget]", &["time", "findings", "shrink_steps"])?;
    let budget = Budget {
        time: table.read("time", Entry::duration)?,
        findings: table.read("findings", |entry| entry.integer(1, crate::tally::MAX_FINDINGS as u64))?,
    };
    Ok((budget, table.read("shrink_steps", |entry| entry.integer(0, 1_000_000))?.unwrap_or(DEFAULT_SHRINK_STEPS)))
}

fn read_mutants(entry: &Entry) -> Result<MutantsSpec, Problem> {
    let table = entry.table()?;
    table.allow_only("[mutants]", &["of", "overlays", "matrix", "quick", "min_score"])?;
    let mode = match (table.flag("matrix")?, table.flag("quick")?) {
        (true, true) => {
            return Err(table
                .place()
                .problem("`matrix` runs every group, and `quick` stops at the first kill")
                .help("keep one of them"));
        }
        (true, false) => MutationMode::Matrix,
        (false, true) => MutationMode::Quick,
        (false, false) => MutationMode::Pairs,
    };
    let spec = MutantsSpec {
        of: table.paths("of")?,
        overlays: table.paths("overlays")?,
        mode,
        min_score: table.read("min_score", Entry::share)?,
    };
    if spec.of.is_empty() && spec.overlays.is_empty() {
        return Err(table
            .place()
            .problem("[mutants] names no mutants")
            .help(r#"add of = ["file.py"], or overlays = "mutants/*""#));
    }
    Ok(spec)
}

fn read_coverage(entry: &Entry) -> Result<Vec<Placed<String>>, Problem> {
    let table = entry.table()?;
    table.allow_only("[coverage]", &["of"])?;
    let files = table.paths("of")?;
    if files.is_empty() {
        return Err(table.place().problem("[coverage] names no files").help(r#"add of = ["file.py"]"#));
    }
    Ok(files)
}
