//! Relations that search for a follow-up within a small distance of the source on which the highest score moves.

mod gradient;
mod neurons;
mod pixels;

use std::sync::Arc;

use morphgrid_engine::campaign::{Campaign, Layout, Model, NetworkSpec, RelationKind, Table, TargetKind, ToolUse};
use morphgrid_engine::draws::Draws;
use morphgrid_engine::finding::{ERROR, Failure};
use morphgrid_engine::group::{Group, Verdict};
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::problem::Problem;
use morphgrid_engine::relation::Relation;
use morphgrid_engine::target::Target;
use morphgrid_engine::value::{Tensor, Value};

use crate::scores::{class_of, range, scores};
use gradient::Ascent;
use pixels::PixelSearch;

const PREFIX: &str = "neural.";
const BY_PIXELS: &str = "neural.deepsearch";
const NAMES: [&str; 4] = [BY_PIXELS, "neural.deepxplore", "neural.dlfuzz", "neural.adapt"];
/// Of the range of an element.
const USUAL_EPSILON: f32 = 8.0 / 255.0;

pub(crate) fn offers(usage: &ToolUse) -> bool {
    usage.name.value.starts_with(PREFIX)
}

/// Whether any relation does, which is an error unless the target has them.
pub(crate) fn need_gradients(campaign: &Campaign) -> Result<bool, Problem> {
    let mut usages = campaign
        .relations
        .iter()
        .filter_map(|it| if let RelationKind::Tool(usage) = &it.kind { Some(usage) } else { None });
    match (usages.find(|usage| NAMES[1..].contains(&&*usage.name.value)), &campaign.target.kind) {
        (None, _) => Ok(false),
        (_, TargetKind::Network(NetworkSpec { model: Model::Torch(_), .. })) => Ok(true),
        (Some(usage), _) => {
            let problem = usage
                .name
                .place
                .problem(format!("`{}` needs gradients, which only a `torch` target has", usage.name.value));
            Err(problem.help(format!("`{BY_PIXELS}` searches any target")))
        }
    }
}

enum Method {
    Pixels(PixelSearch),
    Gradients(Ascent),
}

struct Search {
    name: String,
    /// How far any element may move, in its own units.
    epsilon: Option<f32>,
    method: Method,
}

pub(crate) fn relation(usage: &ToolUse) -> Option<Result<Box<dyn Relation>, Problem>> {
    let ToolUse { name, options } = usage;
    let read = |options: &Table| {
        let method = match name.value.as_str() {
            BY_PIXELS => Method::Pixels(PixelSearch::read(options)?),
            other if NAMES.contains(&other) => Method::Gradients(Ascent::read(other, options)?),
            other => {
                let problem = name.place.problem(format!("there is no relation `{other}`"));
                return Err(problem.suggest(other, NAMES, format!("choose from {}", NAMES.join(", "))));
            }
        };
        let epsilon = options.read("epsilon", |entry| Ok(entry.number(1e-9, 1e30)? as f32))?;
        Ok(Box::new(Search { name: name.value.clone(), epsilon, method }) as _)
    };
    offers(usage).then(|| read(options))
}

/// The search from one source.
struct Quest {
    source: Arc<Tensor>,
    origin: Vec<f32>,
    /// The source's.
    scores: Vec<f32>,
    epsilon: f32,
    range: (f32, f32),
    draws: Draws,
    queries: u64,
    /// The input that has come nearest to failing, or that fails.
    best: Value,
    best_margin: f32,
    /// Why the search could not go on.
    trouble: Option<String>,
}

impl Quest {
    /// The source with `change`, kept within the ball and the range, and rounded to its type.
    fn moved(&self, change: impl Iterator<Item = f32>) -> Value {
        let (least, most, reach) = (self.range.0, self.range.1, self.reach());
        let moved: Vec<_> = self
            .origin
            .iter()
            .zip(change)
            .map(|(own, by)| (own + by.clamp(-reach, reach)).clamp(least, most))
            .collect();
        Tensor::from_floats(self.source.dtype(), self.source.shape().into(), &moved).into()
    }

    /// Rounding must not carry an integer past epsilon.
    fn reach(&self) -> f32 {
        if self.source.dtype().is_float() { self.epsilon } else { libm::floorf(self.epsilon) }
    }

    /// Counts a query, and gives its margin.
    fn note(&mut self, input: &Value, scores: &[f32]) -> f32 {
        let margin = crate::scores::margin(&self.scores, scores);
        self.queries += 1;
        if margin < self.best_margin {
            (self.best, self.best_margin) = (input.clone(), margin);
        }
        margin
    }

    fn is_over(&self) -> bool {
        self.best_margin < 0.0 || self.trouble.is_some()
    }

    /// Channels, height and width, and the steps between the elements along each. Sound is one row.
    fn grid(&self) -> ([usize; 3], [usize; 3]) {
        let width = self.source.shape().last().map_or(1, |&last| last.max(1));
        match *self.source.shape() {
            [height, width, channels] if Layout::of_shape([height, width, channels]) == Some(Layout::Hwc) => {
                ([channels, height, width], [1, width * channels, channels])
            }
            [.., height, _] => ([self.origin.len() / (height * width), height, width], [height * width, width, 1]),
            _ => ([1, 1, width], [0, 0, 1]),
        }
    }
}

impl Search {
    fn quest(&self, group: &mut Group) -> Result<Quest, String> {
        let source = match &group.sources[0] {
            Value::Tensor(source) if source.size() > 0 => source.clone(),
            other => return Err(format!("its source must be a tensor, and is {}", other.preview(60))),
        };
        let scores = scores(&group.source_outputs[0]).filter(|scores| scores.len() > 1);
        let scores = scores.ok_or_else(|| {
            format!("it needs scores for several classes, and got {}", group.source_outputs[0].preview(60))
        })?;
        let range = range(&source);
        Ok(Quest {
            origin: source.floats(),
            epsilon: self.epsilon.unwrap_or(USUAL_EPSILON * (range.1 - range.0) * (1.0 + f32::EPSILON)),
            best: Value::Tensor(source.clone()),
            best_margin: f32::INFINITY,
            draws: group.draws.fork(),
            queries: 0,
            trouble: None,
            source,
            scores,
            range,
        })
    }

    fn fail(&self, group: &mut Group, why: &str) {
        group.fail(Failure::new(ERROR, Some(&self.name), format!("{}: {why}", self.name)));
    }
}

impl Relation for Search {
    fn search(&self, groups: &mut [Group], target: &mut dyn Target, host: &mut dyn Host) -> Result<(), Halt> {
        let (mut searching, mut quests) = (Vec::new(), Vec::new());
        for group in groups.iter_mut().filter(|group| group.is_open()) {
            match self.quest(group) {
                Ok(quest) => {
                    quests.push(quest);
                    searching.push(group);
                }
                Err(why) => self.fail(group, &why),
            }
        }
        match &self.method {
            _ if quests.is_empty() => {}
            Method::Pixels(search) => search.run(&mut quests, target)?,
            Method::Gradients(ascent) => ascent.run(&mut quests, target, host)?,
        }
        for (group, quest) in searching.into_iter().zip(quests) {
            group.notes_mut().queries += quest.queries;
            group.followups = vec![quest.best];
            quest.trouble.inspect(|why| self.fail(group, why));
        }
        Ok(())
    }

    fn judge(&self, groups: &mut [Group], _host: &mut dyn Host) -> Result<(), Halt> {
        for group in groups.iter_mut().filter(|group| group.is_open()) {
            let holds = class_of(&group.followup_outputs[0]) == class_of(&group.source_outputs[0]);
            group.verdict = Some(if holds { Verdict::Held } else { Verdict::Violated { cause: None } });
        }
        Ok(())
    }
}
