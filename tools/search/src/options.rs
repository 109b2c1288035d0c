//! The names of strategies and methods, and the keys that belong to each.

use morphgrid_engine::campaign::{Campaign, Entry, SourcesKind, StrategySpec, TargetKind};
use morphgrid_engine::problem::{Placed, Problem};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Boundary,
    Adaptive,
    Partition,
    Iterative,
    Search,
    Concolic,
    WeakMutation,
}

const KINDS: [(&str, Kind); 7] = [
    ("boundary", Kind::Boundary),
    ("adaptive", Kind::Adaptive),
    ("partition", Kind::Partition),
    ("iterative", Kind::Iterative),
    ("search", Kind::Search),
    ("concolic", Kind::Concolic),
    ("weak-mutation", Kind::WeakMutation),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    Relaxation,
    AlternatingVariable,
    QuasiNewton,
    Annealing,
    Genetic,
    Hybrid,
}

pub(crate) const METHODS: [(&str, Method); 6] = [
    ("relaxation", Method::Relaxation),
    ("avm", Method::AlternatingVariable),
    ("quasi-newton", Method::QuasiNewton),
    ("annealing", Method::Annealing),
    ("genetic", Method::Genetic),
    ("hybrid", Method::Hybrid),
];

const OWNERS: [(&str, Kind); 6] = [
    ("method", Kind::Search),
    ("goal", Kind::Search),
    ("depth", Kind::Iterative),
    ("categories", Kind::Partition),
    ("constraints", Kind::Partition),
    ("combine", Kind::Partition),
];

pub(crate) struct Options {
    pub kinds: Vec<Placed<Kind>>,
    /// None is the whole portfolio.
    pub methods: Option<Vec<Method>>,
    /// Lines to be passed in this order, each with its file as the campaign writes it, if it names one.
    pub goal: Vec<Placed<(Option<String>, u32)>>,
    pub depth: u64,
    /// How many categories' choices are to be combined in every way.
    pub strength: usize,
}

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        KINDS.iter().find(|(_, kind)| *kind == self).map_or("", |(name, _)| name)
    }

    pub(crate) fn instruments(self) -> bool {
        matches!(self, Self::Search | Self::Concolic | Self::WeakMutation)
    }
}

impl Options {
    pub(crate) fn read(campaign: &Campaign, spec: &StrategySpec) -> Result<Self, Problem> {
        let kinds = spec.names.iter().map(|name| read_kind(name, campaign)).collect::<Result<Vec<_>, _>>()?;
        for (key, owner) in OWNERS.into_iter().filter(|(_, owner)| kinds.iter().all(|kind| kind.value != *owner)) {
            if let Some(stray) = spec.table.get(key) {
                let problem = stray.key.place.problem(format!("`{key}` belongs to the strategy `{}`", owner.name()));
                return Err(problem.help("remove it, or add that to `strategy`"));
            }
        }
        let (table, strengths) = (&spec.table, [("each", 1), ("pairwise", 2), ("all", usize::MAX)]);
        let methods = table.read("method", |entry| entry.each().iter().map(|it| it.choice(&METHODS)).collect())?;
        let options = Self {
            methods: methods.filter(|methods: &Vec<_>| !methods.is_empty()),
            goal: table.read("goal", |entry| entry.each().iter().map(read_line).collect())?.unwrap_or_default(),
            depth: table.read("depth", |entry| entry.integer(1, 1_000))?.unwrap_or(4),
            strength: table.read("combine", |entry| entry.choice(&strengths))?.unwrap_or(2),
            kinds,
        };
        if let Some(empty) = table.get("goal").filter(|_| options.goal.is_empty()) {
            return Err(empty.must_be("a line, or a list of lines").help("name one, or remove it"));
        }
        let seeks_branches = |kind: &&Placed<Kind>| matches!(kind.value, Kind::Search | Kind::Concolic);
        match options.kinds.iter().find(seeks_branches) {
            Some(kind) if campaign.coverage.is_empty() && options.goal.iter().all(|line| line.value.0.is_none()) => {
                let problem =
                    kind.place.problem(format!("`{}` needs to know whose branches to seek", kind.value.name()));
                Err(problem.help(r#"add [coverage], with of = ["file.py"]"#))
            }
            _ => Ok(options),
        }
    }
}

fn read_kind(Placed { value: name, place }: &Placed<String>, campaign: &Campaign) -> Result<Placed<Kind>, Problem> {
    let names = || ["random"].into_iter().chain(KINDS.iter().map(|(name, _)| *name));
    let Some(&(_, kind)) = KINDS.iter().find(|(known, _)| known == name) else {
        let all = format!("write one of {}", Vec::from_iter(names()).join(", "));
        return Err(place.problem(format!("there is no strategy `{name}`")).suggest(name, names(), all));
    };
    let (problem, help) = match kind {
        Kind::Iterative if campaign.relations.is_empty() => ("needs a relation to make follow-ups", "add one"),
        Kind::Iterative => return Ok(Placed { value: kind, place: place.clone() }),
        _ if !matches!(campaign.sources.kind, SourcesKind::Generate(_)) => {
            ("varies the draws of `generate`, and these sources have none", "only `iterative` suits them")
        }
        Kind::WeakMutation if campaign.mutants.is_none() => {
            ("needs mutants", r#"add [mutants], with of = ["file.py"]"#)
        }
        Kind::Concolic if !matches!(campaign.target.kind, TargetKind::Python(_)) || campaign.target.build.is_some() => {
            ("takes a `python` target without a `build`", "`search` serves C as well")
        }
        _ => return Ok(Placed { value: kind, place: place.clone() }),
    };
    Err(place.problem(format!("`{name}` {problem}")).help(help))
}

fn read_line(entry: &Entry) -> Result<Placed<(Option<String>, u32)>, Problem> {
    let malformed = || entry.must_be("a line, or a list of lines").help(r#"write "file.py:17""#);
    let word = entry.word().map_err(|_| malformed())?;
    let (file, line) = word.rsplit_once(':').map_or((None, &*word), |(file, line)| (Some(file.to_owned()), line));
    Ok(Placed { value: (file, line.trim().parse().map_err(|_| malformed())?), place: entry.place().clone() })
}
