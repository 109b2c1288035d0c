//! The `[fuzz]` table.

use morphgrid_engine::campaign::{Campaign, Code, Entry, MAX_COUNT, RelationSpec, Table, TargetKind};
use morphgrid_engine::problem::{Placed, Problem};

use crate::coverage::Criterion;

pub(super) const MAX_SEEDS: u64 = 10_000;
const KEYS: [&str; 10] = ["groups", "guide", "select", "seeds", "seeding", "steps", "affine", "l0", "linf", "round"];
/// These move things about, so that comparing element by element says nothing.
const AFFINE: [&str; 9] = [
    "image.translate",
    "image.scale",
    "image.shear",
    "image.rotate",
    "image.flip",
    "audio.speed",
    "audio.pitch",
    "audio.trim",
    "audio.fit",
];

/// Which follow-ups join the queue.
#[derive(Clone)]
pub(super) enum Guidance {
    /// Some at random.
    None,
    /// Those that come nearer to failing than their source has before.
    Margin,
    /// Those that cover something new.
    Coverage(Placed<Criterion>),
}

/// Which entries of the queue are taken further.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Selection {
    Uniform,
    Recent,
    Rare,
    Cluster,
    Frontier,
}

#[derive(Clone)]
pub(crate) struct Options {
    pub(super) groups: u64,
    pub(super) guidance: Guidance,
    pub(super) selection: Selection,
    pub(super) seeds: u64,
    pub(super) seeks_diversity: bool,
    /// The longest chain.
    pub(super) steps: usize,
    /// By relation.
    pub(super) affine: Vec<bool>,
    /// A chain is valid if it changes less than this share of the elements, or none by this share of their range.
    pub(super) l0: f64,
    pub(super) linf: f64,
    pub(super) shortest_round: Option<u64>,
}

impl Options {
    pub(crate) fn read(table: &Table, campaign: &Campaign) -> Result<Self, Problem> {
        table.allow_only("[fuzz]", &KEYS)?;
        if let Some(wide) = campaign.relations.iter().find(|it| it.written().is_some_and(|it| it.sources > 1)) {
            let problem =
                table.place().problem(format!("[fuzz] changes one source at a time, and {} takes several", wide.name));
            return Err(problem.help("move that relation into a campaign of its own"));
        }
        let guidance = table.read("guide", |entry| read_guidance(entry, campaign))?.unwrap_or(Guidance::Margin);
        let selections = [
            ("frontier", Selection::Frontier),
            ("uniform", Selection::Uniform),
            ("recent", Selection::Recent),
            ("rare", Selection::Rare),
            ("cluster", Selection::Cluster),
        ];
        // The control learns nothing at all from its outputs.
        let usual = if matches!(guidance, Guidance::None) { Selection::Uniform } else { Selection::Frontier };
        let groups = table.read("groups", |entry| entry.integer(1, MAX_COUNT))?;
        Ok(Self {
            groups: groups.unwrap_or(if campaign.budget.time.is_some() { MAX_COUNT } else { 10_000 }),
            guidance,
            selection: table.read("select", |entry| entry.choice(&selections))?.unwrap_or(usual),
            seeds: table.read("seeds", |entry| entry.integer(1, MAX_SEEDS))?.unwrap_or(MAX_SEEDS),
            seeks_diversity: table
                .read("seeding", |it| it.choice(&[("random", false), ("diverse", true)]))?
                .unwrap_or(false),
            steps: table.read("steps", |entry| entry.integer(1, 100))?.unwrap_or(8) as usize,
            affine: match table.read("affine", Entry::strings)? {
                Some(named) => read_affine(&named, &campaign.relations)?,
                None => campaign.relations.iter().map(calls_an_affine_transform).collect(),
            },
            l0: table.read("l0", Entry::share)?.unwrap_or(0.02),
            linf: table.read("linf", Entry::share)?.unwrap_or(0.2),
            shortest_round: table.read("round", |entry| entry.integer(1, 1 << 24))?,
        })
    }

    /// The bounds are measured from an affine relation's follow-up, so nothing else that it does is held to them.
    pub(crate) fn warnings(&self, campaign: &Campaign) -> Vec<String> {
        let affine =
            campaign.relations.iter().zip(&self.affine).filter(|&(_, &is_affine)| is_affine && self.linf < 1.0);
        let warnings = affine.filter_map(|(relation, _)| {
            let other = transforms(relation).into_iter().find(|name| !AFFINE.contains(name))?;
            Some(format!(
                "{} is an affine step, so its `{other}` is not held to `l0` and `linf`; \
                 give that a relation of its own, and [fuzz] chains the two",
                relation.name
            ))
        });
        warnings.collect()
    }

    pub(crate) fn criterion(&self) -> Option<&Placed<Criterion>> {
        if let Guidance::Coverage(criterion) = &self.guidance { Some(criterion) } else { None }
    }
}

fn read_guidance(entry: &Entry, campaign: &Campaign) -> Result<Guidance, Problem> {
    let name = entry.string()?;
    match name.value.as_str() {
        "none" => Ok(Guidance::None),
        "margin" => Ok(Guidance::Margin),
        _ => {
            let criterion = Criterion::read(&name, &["margin", "none"])?;
            if !matches!(campaign.target.kind, TargetKind::Network(_)) {
                return Err(name
                    .place
                    .problem("only an `onnx` or `torch` target has neurons")
                    .help(r#"write "margin""#));
            }
            Ok(Guidance::Coverage(Placed { value: criterion, place: name.place }))
        }
    }
}

fn read_affine(named: &[Placed<String>], relations: &[RelationSpec]) -> Result<Vec<bool>, Problem> {
    let names = || relations.iter().map(|relation| relation.name.as_str());
    if let Some(Placed { value, place }) = named.iter().find(|it| names().all(|name| name != it.value)) {
        return Err(place.problem(format!("there is no relation `{value}`")).suggest(
            value,
            names(),
            "name relations here",
        ));
    }
    Ok(names().map(|name| named.iter().any(|it| it.value == name)).collect())
}

fn calls_an_affine_transform(relation: &RelationSpec) -> bool {
    transforms(relation).iter().any(|name| AFFINE.contains(name))
}

/// Those of pictures and sound that its expressions name.
fn transforms(relation: &RelationSpec) -> Vec<&str> {
    let expressions = relation.written().into_iter().flat_map(|written| written.expressions());
    let texts = expressions.filter_map(|it| if let Code::Starlark(text) = &it.code { Some(&text.value) } else { None });
    let names = texts.flat_map(|text| text.split(|it: char| !it.is_alphanumeric() && !"._".contains(it)));
    names.filter(|name| name.starts_with("image.") || name.starts_with("audio.")).collect()
}
