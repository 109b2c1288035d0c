//! Under `[select]`, how the violation rate of each relation varies with its draws.

use morphgrid_engine::selection::{BINS, Chosen, Draw, Rate};
use morphgrid_engine::task::{Plan, RelationPlan};
use serde::{Deserialize, Serialize};

use crate::text::percent;

/// These four are part of the result, and so public for good.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Selection {
    pub strategy: String,
    /// Whether the relations' counts, and those of the bins, lean toward what is violated.
    pub biased: bool,
    pub relations: Vec<Selected>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Selected {
    pub name: String,
    /// The groups that were chosen at random.
    pub unbiased: Rate,
    pub parameters: Vec<Parameter>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    pub bins: Vec<Bin>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bin {
    pub low: f64,
    pub high: f64,
    pub groups: u64,
    pub violated: u64,
}

impl Selection {
    pub(crate) fn new(strategy: &str, plan: &Plan, counted: &morphgrid_engine::selection::Selection) -> Self {
        let blank = Chosen::default();
        let selected = |(position, relation): (u64, &RelationPlan)| {
            let Chosen { blindly, draws } = counted.relations.get(&position).unwrap_or(&blank);
            let parameter = |(at, Draw { low, high, bins }): (usize, &Draw)| {
                let edge = |bin: usize| low * (1.0 - bin as f64 / BINS as f64) + high * (bin as f64 / BINS as f64);
                let bins = bins.iter().enumerate().map(|(bin, it)| Bin {
                    low: edge(bin),
                    high: edge(bin + 1),
                    groups: it.groups,
                    violated: it.violated,
                });
                let name = relation.draws.get(at);
                Parameter { name: name.cloned().unwrap_or_else(|| format!("draw {}", at + 1)), bins: bins.collect() }
            };
            Selected {
                name: relation.name.clone(),
                unbiased: *blindly,
                parameters: draws.iter().enumerate().map(parameter).collect(),
            }
        };
        Self {
            strategy: strategy.into(),
            biased: strategy != "uniform",
            relations: (0..).zip(&plan.relations).map(selected).collect(),
        }
    }

    pub(crate) fn warning(&self) -> Option<String> {
        let mut blindly = Rate::default();
        self.relations.iter().for_each(|relation| blindly.add(relation.unbiased));
        let unbiased = blindly
            .share()
            .map(|share| format!("; of the groups that it chose at random, {} were violated", percent(share)));
        self.biased.then(|| {
            format!(
                "the rates of violation are biased, as the {} seeks out what fails{}",
                self.strategy,
                unbiased.unwrap_or_default()
            )
        })
    }
}

impl Parameter {
    /// None for a bin without groups.
    pub(crate) fn rates(&self) -> impl Iterator<Item = Option<f64>> {
        self.bins.iter().map(|bin| Rate { groups: bin.groups, violated: bin.violated }.share())
    }
}

/// To three digits.
pub(crate) fn rounded(number: f64) -> String {
    format!("{number:.2e}")
        .parse::<f64>()
        .map_or_else(|_| number.to_string(), |it| if it.abs() < 1e7 { it.to_string() } else { format!("{it:e}") })
}
