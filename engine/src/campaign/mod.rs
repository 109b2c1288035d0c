//! The campaign file, read and validated. Nothing in it is evaluated here.

mod against;
mod compose;
mod coverage;
mod external;
pub mod http;
mod media;
mod mutants;
mod noise;
mod relation;
mod resources;
mod schedule;
mod skim;
mod sources;
mod strategy;
mod table;
mod target;
mod template;

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use against::Against;
pub use compose::Composite;
pub use external::ExternalSpec;
pub use media::{Layout, Media};
pub use mutants::{Equivalence, MutantsSpec, MutationMode};
pub use relation::MAX_SOURCES;
use relation::Surroundings;
pub use relation::{Code, Expression, Followups, RelationKind, RelationSpec, Written};
pub use resources::{MAX_CPUS, Resources, label};
pub use schedule::ScheduleSpec;
pub use sources::{BY_FOLDER, SourcesKind, SourcesSpec};
pub use strategy::{Category, StrategySpec};
pub use table::{Entry, Table};
pub use target::{CommandSpec, DrivenSpec, Encoding, Function, Model, NetworkSpec, PythonSpec, TargetKind, TargetSpec};
pub use template::Template;

use crate::noise::Noise;
use crate::problem::{Document, Placed, Problem};

/// Keeps the count of all groups, on all mutants, far from overflow.
pub const MAX_COUNT: u64 = 1_000_000_000_000;
const MAX_RELATIONS: usize = 10_000;
const DEFAULT_SHRINK_STEPS: u64 = 2_000;
/// A network's calls are dear, and so are those under a schedule.
const SHRINK_STEPS_FOR_DEAR_CALLS: u64 = 200;

#[derive(Clone, Debug)]
pub struct Campaign {
    pub name: String,
    pub seed: u64,
    pub script: Option<Placed<String>>,
    /// Further files that travel to the workers.
    pub include: Vec<Placed<String>>,
    pub target: TargetSpec,
    pub against: Option<Against>,
    /// `[target] cores`.
    pub cores: Option<Expression>,
    pub schedule: Option<ScheduleSpec>,
    false_alarms: f64,
    pub sources: SourcesSpec,
    pub relations: Vec<RelationSpec>,
    pub resources: Resources,
    pub budget: Budget,
    pub shrink_steps: u64,
    pub mutants: Option<MutantsSpec>,
    /// Whether the result is to have an `analysis`.
    pub compares_relations: bool,
    /// The files of `[coverage] of`.
    pub coverage: Vec<Placed<String>>,
    /// `[coverage]`, if it is about a network's neurons, and the cases that give their usual ranges.
    pub criteria: Option<Table>,
    pub profile: Option<Placed<String>>,
    pub fuzz: Option<Table>,
    pub select: Option<Table>,
    /// If it is to find relations, and not to check any.
    pub discover: Option<Table>,
    /// If it runs another tool. Its target and sources are then made from this.
    pub external: Option<ExternalSpec>,
    /// `[relations]` as it was written.
    written_relations: Option<Table>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Budget {
    pub time: Option<Duration>,
    pub findings: Option<u64>,
}

/// `use = "tool.name"`, with the keys that the tool is to read.
#[derive(Clone, Debug)]
pub struct ToolUse {
    pub name: Placed<String>,
    pub options: Table,
}

impl ToolUse {
    /// What its name stands for. `noun` says what sort of thing that is.
    pub fn among<T: Copy>(&self, noun: &str, offered: &[(&str, T)]) -> Result<T, Problem> {
        let (name, names) = (&self.name.value, Vec::from_iter(offered.iter().map(|(name, _)| *name)));
        offered.iter().find(|(own, _)| own == name).map(|(_, it)| *it).ok_or_else(|| {
            let problem = self.name.place.problem(format!("there is no {noun} `{name}`"));
            problem.suggest(name, names.iter().copied(), format!("write one of {}", names.join(", ")))
        })
    }

    /// The campaign's target, which must be of this driven kind, as must its rivals. `example` is a value for that key.
    pub fn driving<'c>(&self, kind: &str, example: &str, campaign: &'c Campaign) -> Result<&'c DrivenSpec, Problem> {
        let all_fit = campaign.targets().all(|target| target.driven(kind).is_some());
        campaign.target.driven(kind).filter(|_| all_fit).ok_or_else(|| {
            let why = format!("`{}` takes a `{kind}` target, and only such `against` it", self.name.value);
            self.name.place.problem(why).help(format!("write {kind} = {example} in [target]"))
        })
    }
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
                "external",
                "target",
                "sources",
                "relations",
                "resources",
                "budget",
                "mutants",
                "coverage",
                "fuzz",
                "select",
                "schedule",
                "noise",
                "discover",
            ],
        )?;
        let required = |key: &str, example: &str| {
            top.read(key, Entry::table)?.ok_or_else(|| {
                top.place()
                    .problem(format!("the campaign has no [{key}]"))
                    .help(format!("add [{key}], with for example {example}"))
            })
        };
        let (budget, shrink_steps) = top.read("budget", read_budget)?.unwrap_or_default();
        let (external, stand_ins) = top.read("external", |entry| ExternalSpec::read(entry, &top))?.unzip();
        let (mut target, against, sources, written_target) = match stand_ins {
            Some((target, sources)) => (target, None, sources, None),
            None => {
                let target_table = required("target", r#"python = "module:function""#)?;
                let target = TargetSpec::read(target_table)?;
                http::refuse_looking_inside(&top, &target)?;
                let against = Against::read(target_table, &target)?;
                let sources = required("sources", r#"generate = "randint(0, 100)" and count = 1000"#)?;
                let sources = SourcesSpec::read(sources, matches!(target.kind, TargetKind::Network(_)))?;
                (target, against, sources, Some(target_table))
            }
        };
        let of_target = |key| written_target.and_then(|table| table.get(key));
        let has_rivals = of_target("against").is_some();
        let schedule =
            top.read("schedule", |entry| ScheduleSpec::read(entry, &mut target, of_target("deterministic")))?;
        let is_network = matches!(target.kind, TargetKind::Network(_));
        let discover = top.read("discover", Entry::table)?.cloned();
        let against = against.filter(|_| discover.is_none());
        let around = Surroundings { has_labels: sources.labels.is_some(), has_rivals };
        let coverage = top.read("coverage", |entry| coverage::read(entry, &target))?;
        let mutants = top.read("mutants", |entry| MutantsSpec::read(entry, &target, coverage.is_some()))?;
        let is_a_matrix = mutants.as_ref().is_some_and(|it| it.mode == MutationMode::Matrix);
        let campaign = Self {
            name: top.read("name", Entry::text)?.unwrap_or_else(|| "campaign".into()),
            seed: top.read("seed", |entry| entry.integer(0, u64::MAX))?.unwrap_or(0),
            script: top.read("script", Entry::string)?,
            include: top.paths("include")?,
            relations: top.read("relations", |entry| read_relations(entry, around))?.unwrap_or_default(),
            resources: top.read("resources", Resources::read)?.unwrap_or_default(),
            budget,
            shrink_steps: shrink_steps.unwrap_or(if is_network || schedule.is_some() {
                SHRINK_STEPS_FOR_DEAR_CALLS
            } else {
                DEFAULT_SHRINK_STEPS
            }),
            mutants: mutants.filter(MutantsSpec::names_any),
            compares_relations: is_a_matrix || coverage.map(|table| table.flag("paths")).transpose()? == Some(true),
            coverage: coverage.map(|table| table.paths("of")).transpose()?.unwrap_or_default(),
            criteria: coverage.filter(|_| is_network).cloned(),
            profile: coverage.map(|table| table.read("profile", Entry::string)).transpose()?.flatten(),
            fuzz: top.read("fuzz", Entry::table)?.filter(|_| discover.is_none()).cloned(),
            select: top.read("select", Entry::table)?.filter(|_| discover.is_none()).cloned(),
            written_relations: top.read("relations", Entry::table)?.cloned(),
            cores: of_target("cores").map(schedule::read_cores).transpose()?,
            false_alarms: noise::read_false_alarms(&top)?,
            schedule,
            discover,
            external,
            target,
            against,
            sources,
        };
        campaign.check_parts_fit(&top)?;
        schedule::check_locals(&campaign)?;
        noise::check_samples(&campaign, &top)?;
        Ok(campaign)
    }

    fn check_parts_fit(&self, top: &Table) -> Result<(), Problem> {
        if let (Some(strategy), Some(_)) = (&self.sources.strategy, &self.fuzz) {
            let problem = strategy.names[0].place.problem("[fuzz] chooses its own sources, and so takes no `strategy`");
            return Err(problem.help("remove one of the two"));
        }
        let add_relation = "add [relations.NAME], with a `followup` and an `expect`";
        if let Some(select) = self.select.as_ref().filter(|_| self.fuzz.is_some()) {
            return Err(select.place().problem("[select] and [fuzz] would both choose the groups").help("remove one"));
        }
        if !self.relations.is_empty() || self.discover.is_some() || self.external.is_some() {
            return Ok(());
        }
        let problem = match (top.get("mutants"), top.get("fuzz").or(top.get("select"))) {
            (Some(mutants), _) => mutants.key.place.problem("only a relation can kill a mutant, and there is none"),
            (_, Some(fuzz)) => {
                fuzz.key.place.problem(format!("[{}] chooses among relations, and there is none", fuzz.key.value))
            }
            _ if top.get("coverage").is_some() || self.against.is_some() => return Ok(()),
            _ => top.place().problem("the campaign has no relations, so it would check nothing"),
        };
        Err(problem.help(add_relation))
    }

    /// The names in `[relations]`, of those that run or not.
    pub fn relation_names(&self) -> impl Iterator<Item = &str> {
        self.written_relations.iter().flat_map(Table::entries).map(|entry| entry.key.value.as_str())
    }

    /// With only the `[relations.NAME]` tables of `text`, which may be composites of its own.
    pub fn with_relations(&self, text: &str) -> Result<Self, Problem> {
        let added = Table::parse(&Document::new("the new relations", text))?.read("relations", Entry::table)?.cloned();
        let Some(added) = added else { return Ok(Self { relations: Vec::new(), ..self.clone() }) };
        let mut all = self.written_relations.clone().unwrap_or_else(|| added.clone());
        all = all.without(&Vec::from_iter(added.entries().iter().map(|entry| entry.key.value.as_str())));
        all.overlay(added.clone());
        let around = Surroundings { has_labels: self.sources.labels.is_some(), has_rivals: true };
        let mut relations = RelationSpec::read_all(all.entries(), around)?;
        relations.retain(|relation| added.get(&relation.name).is_some());
        Ok(Self { relations, ..self.clone() })
    }

    /// Whether it has mutants that may be machine code, and so may read memory that they have not set.
    pub fn steadies_memory(&self) -> bool {
        self.mutants.is_some() && self.target.build.is_some()
    }

    /// For so many indices, if any relation has `samples`.
    pub(crate) fn noise(&self, count: u64) -> Option<Noise> {
        let sampled = self.relations.iter().filter(|relation| relation.is_sampled()).count() as u64;
        (sampled > 0).then_some(Noise { false_alarms: self.false_alarms, groups: count * sampled })
    }

    /// The target, and then those of `against`.
    pub fn targets(&self) -> impl Iterator<Item = &TargetSpec> {
        let rivals = self.against.iter().flat_map(|against| &against.rivals);
        [&self.target].into_iter().chain(rivals.map(|(_, spec)| spec))
    }

    /// Every expression, sources first.
    pub fn expressions(&self) -> Vec<&Expression> {
        let mut all = Vec::new();
        if let SourcesKind::Generate(generate) = &self.sources.kind {
            all.push(generate);
        }
        all.extend(self.sources.strategy.iter().flat_map(StrategySpec::expressions));
        all.extend(self.relations.iter().flat_map(RelationSpec::expressions));
        all.extend(self.against.as_ref().map(|against| &against.agree));
        all.extend(&self.cores);
        // Composites share those of their parts.
        let mut keys = std::collections::HashSet::new();
        all.retain(|expression| keys.insert(&expression.key));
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
        let sources = if let SourcesKind::File(path) = &self.sources.kind { Some(path) } else { None };
        let labels = self.sources.labels.as_ref().filter(|labels| labels.value != BY_FOLDER);
        let mutated = self.mutants.iter().flat_map(|mutants| mutants.of.iter().chain(&mutants.patches));
        let models = self.targets().filter_map(TargetSpec::model_file);
        self.script.iter().chain(models).chain(sources).chain(labels).chain(mutated).chain(&self.coverage).collect()
    }

    /// Likewise, where a folder stands for the files below it.
    pub fn named_cases(&self) -> Vec<&Placed<String>> {
        let sources = if let SourcesKind::Files(glob) = &self.sources.kind { Some(glob) } else { None };
        sources.into_iter().chain(&self.profile).collect()
    }

    /// The strings among the options of its tools' sources and relations, any of which may be a path.
    pub fn words_for_tools(&self) -> Vec<Placed<String>> {
        let of_sources = if let SourcesKind::Tool(usage) = &self.sources.kind { Some(usage) } else { None };
        let of_relations = self.relations.iter().filter_map(|relation| match &relation.kind {
            RelationKind::Tool(usage) => Some(usage),
            RelationKind::Written(_) | RelationKind::Composite(_) => None,
        });
        let entries = of_sources.into_iter().chain(of_relations).flat_map(|usage| usage.options.entries());
        entries.flat_map(|entry| entry.strings().unwrap_or_default()).collect()
    }

    /// The paths and globs of files or whole folders that must exist.
    pub fn named_trees(&self) -> Vec<&Placed<String>> {
        self.include.iter().chain(self.mutants.iter().flat_map(|mutants| &mutants.overlays)).collect()
    }
}

fn read_relations(entry: &Entry, around: Surroundings) -> Result<Vec<RelationSpec>, Problem> {
    let relations = entry.table()?.entries();
    if let Some(extra) = relations.get(MAX_RELATIONS) {
        return Err(extra.key.place.problem(format!("a campaign has at most {MAX_RELATIONS} relations")));
    }
    RelationSpec::read_all(relations, around)
}

fn read_budget(entry: &Entry) -> Result<(Budget, Option<u64>), Problem> {
    let table = entry.table()?;
    table.allow_only("[budget]", &["time", "findings", "shrink_steps"])?;
    let budget = Budget {
        time: table.read("time", Entry::duration)?,
        findings: table.read("findings", |entry| entry.integer(1, crate::tally::MAX_FINDINGS as u64))?,
    };
    Ok((budget, table.read("shrink_steps", |entry| entry.integer(0, 1_000_000))?))
}
