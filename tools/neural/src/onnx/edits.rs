//! Changes a graph's weights and layers, for mutants and quantised copies. `python/networks/edits.py` does the same
//! to a torch module.

use morphgrid_engine::draws::Streams;
use morphgrid_engine::value::{Dtype, Tensor};

use super::graph::Wiring;
use super::proto::{self, Graph, Node};
use super::taps::{ACTIVATIONS, RECURRENT};
use crate::mutants::{Edit, Operator, Site};

/// The graph is read before an engine has checked it, so it may have a cycle, or any number of axes.
const MOST_ADDITIONS: usize = 100;
const MOST_AXES: usize = 64;

/// A layer with weights, and where in the graph its parts are.
struct Layer {
    site: Site,
    weights: String,
    dtype: Dtype,
    /// Whether a neuron's weights are a column, and not a row.
    by_column: bool,
    /// The number of axes that follow the channels in its output.
    spatial_axes: usize,
    input: String,
    /// With its bias and normalisation.
    sum: String,
    activated: Option<String>,
}

pub(super) fn sites(graph: &Graph) -> Vec<Site> {
    layers(graph).into_iter().map(|layer| layer.site).collect()
}

fn layers(graph: &Graph) -> Vec<Layer> {
    let wiring = Wiring::of(graph);
    let weighted = graph.nodes.iter().filter(|node| node.is(&["Conv", "Gemm", "MatMul"]) || node.is(&RECURRENT));
    weighted.filter_map(|node| Layer::of(node, graph, &wiring)).collect()
}

impl Layer {
    fn of(node: &Node, graph: &Graph, wiring: &Wiring<'_>) -> Option<Self> {
        let reshape = wiring.maker(node.input(1)).filter(|maker| maker.is(&["Reshape"]));
        let weights = graph.constants.iter().find(|it| it.name == reshape.map_or(node.input(1), |it| it.input(0)))?;
        let shape = reshape.map_or(Some(weights.shape.clone()), |it| graph.constant(it.input(1))?.read_integers())?;
        let is_transposed = node.attribute("transB").is_some_and(|it| it.integer == Some(1));
        let (by_column, is_recurrent) = (node.is(&["Gemm", "MatMul"]) && !is_transposed, node.is(&RECURRENT));
        let (neurons, inputs) = match shape[..] {
            [directions, units, inputs] if is_recurrent => (directions.checked_mul(units)?, inputs),
            [inputs, neurons] if by_column => (neurons, inputs),
            [neurons, inputs, ..] if !by_column => (neurons, inputs),
            _ => return None,
        };
        let (neurons, count) = (usize::try_from(neurons).ok()?, weights.float_count());
        if count == 0 || !count.is_multiple_of(neurons) || shape.len() > MOST_AXES {
            return None;
        }
        let adds_a_constant = |next: &&Node| next.inputs.iter().filter(|input| wiring.carries_data(input)).count() == 1;
        let sums = std::iter::successors(Some(node.output()), |sum| {
            wiring.only_reader(sum, &["Add", "BatchNormalization"]).filter(adds_a_constant).map(Node::output)
        });
        let sum = sums.take(MOST_ADDITIONS).last()?;
        let activated = wiring.only_reader(sum, &ACTIVATIONS).map(|it| it.output().to_owned());
        let name = if node.name.is_empty() { node.outputs.iter().find(|it| !it.is_empty())? } else { &node.name };
        Some(Self {
            site: Site {
                name: name.clone(),
                neurons,
                is_recurrent,
                has_activation: activated.is_some(),
                keeps_its_shape: usize::try_from(inputs) == Ok(neurons) && !is_recurrent,
            },
            weights: weights.name.clone(),
            dtype: proto::dtype_of(weights.element).filter(|dtype| dtype.is_float())?,
            by_column,
            spatial_axes: if node.is(&["Conv"]) { shape.len() - 2 } else { 0 },
            input: node.input(0).into(),
            sum: sum.into(),
            activated,
        })
    }

    /// `change` gets the weights as one row for each neuron.
    fn reweigh(&self, graph: &mut Graph, change: impl FnOnce(&mut [Vec<f32>])) {
        let Some(constant) = graph.constants.iter_mut().find(|constant| constant.name == self.weights) else { return };
        let Some(tensor) = constant.read() else { return };
        let (mut numbers, neurons) = (tensor.floats(), self.site.neurons);
        let width = numbers.len() / neurons;
        let place = |neuron: usize, at: usize| if self.by_column { at * neurons + neuron } else { neuron * width + at };
        let mut rows: Vec<Vec<_>> =
            (0..neurons).map(|neuron| (0..width).map(|at| numbers[place(neuron, at)]).collect()).collect();
        change(&mut rows);
        for (neuron, row) in rows.into_iter().enumerate() {
            row.into_iter().enumerate().for_each(|(at, weight)| numbers[place(neuron, at)] = weight);
        }
        *constant = proto::Tensor::of(&self.weights, &Tensor::from_floats(self.dtype, tensor.shape().into(), &numbers));
    }

    fn multiply(&self, graph: &mut Graph, tensor: &str, neurons: &[usize], factor: f32) {
        let factors: Vec<_> =
            (0..self.site.neurons).map(|it| if neurons.contains(&it) { factor } else { 1.0 }).collect();
        let shape = [factors.len()].into_iter().chain(std::iter::repeat_n(1, self.spatial_axes)).collect();
        let name = format!("{tensor}#factors");
        graph.constants.push(proto::Tensor::of(&name, &Tensor::from_floats(self.dtype, shape, &factors)));
        graph.interpose(Node::new("Mul", &[&name], tensor));
    }
}

pub(super) fn apply(graph: &mut Graph, edit: &Edit) -> Result<(), String> {
    let (layers, mut draws) = (layers(graph), Streams::of_sources(edit.seed).at(0));
    let Some(layer) = layers.get(edit.site) else { return Err("it has no layer with weights to change".into()) };
    let output = layer.activated.as_ref().unwrap_or(&layer.sum);
    match edit.operator {
        Operator::Int8 => {
            layers.iter().for_each(|layer| layer.reweigh(graph, |rows| rows.iter_mut().for_each(|row| to_int8(row))))
        }
        Operator::Float16 => {
            let halve = |weight: &mut f32| *weight = half::f16::from_f32(*weight).to_f32();
            layers.iter().for_each(|layer| layer.reweigh(graph, |rows| rows.iter_mut().flatten().for_each(halve)));
        }
        Operator::WeightFuzzing => layer.reweigh(graph, |rows| {
            let (width, count) = (rows[0].len(), rows.len() * rows[0].len());
            let spread = (rows.iter().flatten().map(|&it| f64::from(it * it)).sum::<f64>() / count as f64).sqrt();
            for _ in 0..(edit.ratio * count as f64).ceil() as usize {
                let at = draws.index(count);
                rows[at / width][at % width] += (spread * draws.normal()) as f32;
            }
        }),
        Operator::WeightShuffling => layer.reweigh(graph, |rows| {
            for row in edit.neurons.iter().map(|&neuron| neuron % layer.site.neurons) {
                (1..rows[row].len()).for_each(|at| rows[row].swap(at, draws.index(at + 1)));
            }
        }),
        Operator::NeuronBlocking => layer.multiply(graph, output, &edit.neurons, 0.0),
        Operator::NeuronInversion => layer.multiply(graph, &layer.sum, &edit.neurons, -1.0),
        Operator::NeuronSwitching => {
            let (mut order, name) = (Vec::from_iter(0..layer.site.neurons as i64), format!("{output}#order"));
            edit.neurons.as_chunks().0.iter().for_each(|&[a, b]| order.swap(a, b));
            graph.constants.push(proto::Tensor::of_integers(&name, &order));
            graph.interpose(
                Node::new("Gather", &[&name], output).with("axis", if layer.spatial_axes > 0 { 1 } else { -1 }),
            );
        }
        Operator::LayerRemoval => bypass(graph, &layer.input, output),
        Operator::ActivationRemoval => bypass(graph, &layer.sum, output),
    }
    Ok(())
}

/// Rounds to 255 levels around zero, with a scale for each neuron.
fn to_int8(row: &mut [f32]) {
    let step = row.iter().fold(f32::MIN_POSITIVE, |widest, weight| widest.max(weight.abs())) / 127.0;
    row.iter_mut().for_each(|weight| *weight = (*weight / step).round_ties_even() * step);
}

fn bypass(graph: &mut Graph, from: &str, to: &str) {
    graph
        .nodes
        .iter_mut()
        .filter(|node| node.output() == to)
        .for_each(|node| *node = Node::new("Identity", &[from], to));
}
