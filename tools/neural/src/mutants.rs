//! Mutants of a trained model, after DeepMutation: they change its weights, neurons and layers, and need no retraining.

use morphgrid_engine::campaign::Table;
use morphgrid_engine::draws::{Draws, Streams};
use morphgrid_engine::message;
use morphgrid_engine::mutant::{Change, Mutant, Spot};
use morphgrid_engine::problem::Problem;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Operator {
    WeightFuzzing,
    WeightShuffling,
    NeuronBlocking,
    NeuronInversion,
    NeuronSwitching,
    LayerRemoval,
    ActivationRemoval,
    /// These two make no mutants, but a quantised copy.
    Int8,
    Float16,
}

const OPERATORS: [(&str, Operator); 7] = [
    ("weight_fuzzing", Operator::WeightFuzzing),
    ("weight_shuffling", Operator::WeightShuffling),
    ("neuron_blocking", Operator::NeuronBlocking),
    ("neuron_inversion", Operator::NeuronInversion),
    ("neuron_switching", Operator::NeuronSwitching),
    ("layer_removal", Operator::LayerRemoval),
    ("activation_removal", Operator::ActivationRemoval),
];

/// A layer with weights, as a network's process describes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Site {
    pub name: String,
    pub neurons: usize,
    pub is_recurrent: bool,
    pub has_activation: bool,
    pub keeps_its_shape: bool,
}

/// What a network's process is to change as it loads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Edit {
    pub operator: Operator,
    /// By its position among the sites.
    pub site: usize,
    /// For switching, in pairs.
    pub neurons: Vec<usize>,
    pub ratio: f64,
    pub seed: u64,
}

impl Edit {
    pub(crate) fn everywhere(operator: Operator) -> Self {
        Self { operator, site: 0, neurons: Vec::new(), ratio: 1.0, seed: 0 }
    }
}

pub(crate) struct Options {
    operators: Vec<(&'static str, Operator)>,
    /// For each operator.
    count: usize,
    /// The share of a layer's weights or neurons that a mutant changes.
    ratio: f64,
    /// As a share of the original's.
    pub min_accuracy: f64,
}

impl Options {
    pub(crate) fn read(table: &Table) -> Result<Self, Problem> {
        let mut operators = OPERATORS.to_vec();
        if let Some(entry) = table.get("operators").filter(|entry| entry.text().ok().as_deref() != Some("all")) {
            let named = entry.list().unwrap_or(std::slice::from_ref(entry)).iter().map(|it| it.choice(&OPERATORS));
            let named = named.collect::<Result<Vec<_>, _>>()?;
            operators.retain(|(_, operator)| named.contains(operator));
        }
        Ok(Self {
            operators,
            count: table.read("count", |entry| entry.integer(1, 10_000))?.unwrap_or(5) as usize,
            ratio: table.read("ratio", |entry| entry.number(1e-9, 1.0))?.unwrap_or(0.05),
            min_accuracy: table.read("min_accuracy", |entry| entry.share())?.unwrap_or(0.9),
        })
    }

    /// Each operator goes round the layers that suit it, in an order that is drawn. No two mutants are the same.
    pub(crate) fn list(&self, sites: &[Site], seed: u64) -> Vec<Mutant> {
        let mut mutants: Vec<Mutant> = Vec::new();
        for &(name, operator) in &self.operators {
            let streams = Streams::of_relation(seed, &format!("mutants.{name}"));
            let suited = (0..sites.len()).filter(|&site| sites[site].suits(operator)).collect();
            let suited = shuffled(suited, sites.len(), &mut streams.at(u64::MAX));
            let first = mutants.len();
            for (turn, &site) in suited.iter().cycle().take(self.count).enumerate() {
                let edit = self.edit(operator, site, &sites[site], &mut streams.at(turn as u64));
                let (diff, is_drawn) = (describe(&edit, &sites[site]), edit.seed != 0);
                if is_drawn || mutants[first..].iter().all(|known| known.diff != diff) {
                    let id = format!("{name}:{}:{}", sites[site].name, turn / suited.len() + 1);
                    let change = Change::Recipe(String::from_utf8_lossy(&message::encode(&edit)).into());
                    mutants.push(Mutant::new(id, name, change, diff, Spot::default()));
                }
            }
        }
        mutants
    }

    fn edit(&self, operator: Operator, position: usize, site: &Site, draws: &mut Draws) -> Edit {
        let share = (self.ratio * site.neurons as f64).ceil() as usize;
        let count = match operator {
            Operator::NeuronSwitching => share.next_multiple_of(2).min(site.neurons / 2 * 2),
            Operator::WeightShuffling | Operator::NeuronBlocking | Operator::NeuronInversion => share,
            _ => 0,
        };
        let mut neurons = shuffled((0..site.neurons).collect(), count, draws);
        let run = if operator == Operator::NeuronSwitching { 2 } else { count.max(1) };
        neurons.chunks_mut(run).for_each(<[_]>::sort_unstable);
        let is_drawn = matches!(operator, Operator::WeightFuzzing | Operator::WeightShuffling);
        let seed = if is_drawn { draws.int(1, u32::MAX.into()) as u64 } else { 0 };
        Edit { operator, site: position, neurons, ratio: self.ratio, seed }
    }
}

impl Site {
    fn suits(&self, operator: Operator) -> bool {
        match operator {
            Operator::LayerRemoval => self.keeps_its_shape,
            Operator::ActivationRemoval => self.has_activation,
            Operator::NeuronSwitching => !self.is_recurrent && self.neurons > 1,
            Operator::NeuronBlocking | Operator::NeuronInversion => !self.is_recurrent,
            _ => true,
        }
    }
}

/// The first `count` of a shuffle.
pub(crate) fn shuffled<T>(mut items: Vec<T>, count: usize, draws: &mut Draws) -> Vec<T> {
    for position in 0..count.min(items.len()) {
        let other = position + draws.index(items.len() - position);
        items.swap(position, other);
    }
    items.truncate(count);
    items
}

/// In place of a diff.
fn describe(Edit { operator, neurons, ratio, .. }: &Edit, site: &Site) -> String {
    let listed = |neurons: &[usize], joint| neurons.iter().map(usize::to_string).collect::<Vec<_>>().join(joint);
    let which =
        format!("neuron{} {} of {}", if neurons.len() == 1 { "" } else { "s" }, listed(neurons, ", "), site.neurons);
    let change = match operator {
        Operator::WeightFuzzing => format!("Gaussian noise is added to {:.3} of the weights", ratio),
        Operator::WeightShuffling => format!("the weights of {which} are shuffled"),
        Operator::NeuronBlocking => format!("the output of {which} is 0"),
        Operator::NeuronInversion => format!("the sum of {which} changes its sign"),
        Operator::NeuronSwitching => {
            format!(
                "neurons {} change places",
                Vec::from_iter(neurons.chunks(2).map(|pair| listed(pair, " and "))).join(", ")
            )
        }
        Operator::LayerRemoval => "the input passes through as it is".into(),
        _ => "there is no activation".into(),
    };
    format!("in {}, {change}\n", site.name)
}
