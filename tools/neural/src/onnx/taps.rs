//! Finds a graph's neurons, and makes outputs of them.

use std::borrow::Cow;

use morphgrid_engine::text;
use morphgrid_engine::value::Tensor;

use super::graph::Wiring;
use super::proto::{Graph, Node, Port};

pub(super) const ACTIVATIONS: [&str; 16] = [
    "Relu",
    "LeakyRelu",
    "PRelu",
    "ThresholdedRelu",
    "Elu",
    "Selu",
    "Celu",
    "Gelu",
    "Mish",
    "Swish",
    "HardSwish",
    "Sigmoid",
    "HardSigmoid",
    "Tanh",
    "Softplus",
    "Clip",
];
pub(super) const RECURRENT: [&str; 3] = ["LSTM", "GRU", "RNN"];
const SPATIAL: [&str; 6] =
    ["Conv", "ConvTranspose", "MaxPool", "AveragePool", "GlobalAveragePool", "InstanceNormalization"];
/// These leave the channels where they are.
const IN_PLACE: [&str; 14] = [
    "Add",
    "Sub",
    "Mul",
    "Div",
    "Erf",
    "BatchNormalization",
    "Dropout",
    "Identity",
    "Concat",
    "Cast",
    "Pad",
    "Gather",
    "QuantizeLinear",
    "DequantizeLinear",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Axes {
    /// Batch, channels, and then positions.
    ChannelsFirst,
    /// Batch, any positions, and then channels.
    ChannelsLast,
    /// Time, directions, batch, units.
    Recurrent,
}

#[derive(Clone)]
pub(super) struct Tap {
    pub tensor: String,
    pub axes: Axes,
}

/// Every activation's output, every recurrent layer's states, and the model's outputs before any softmax.
pub(super) fn find(graph: &Graph) -> Vec<Tap> {
    let wiring = Wiring::of(graph);
    let working = || graph.nodes.iter().filter(|node| node.outputs.iter().any(|output| wiring.carries_data(output)));
    let mut tensors: Vec<_> = working().filter_map(|node| activation(node, &wiring)).collect();
    if tensors.is_empty() {
        tensors.extend(working().filter(|node| node.is(&["Conv", "Gemm", "MatMul"])).map(Node::output));
    }
    for output in &graph.outputs {
        let softmax = wiring.maker(&output.name).filter(|node| node.is(&["Softmax", "LogSoftmax"]));
        let is_a_class =
            output.tensor().and_then(|it| super::proto::dtype_of(it.element)).is_some_and(|it| !it.is_float());
        tensors.extend((!is_a_class).then(|| softmax.map_or(&*output.name, |node| node.input(0))));
    }
    let mut seen = std::collections::HashSet::new();
    tensors.into_iter().filter(|tensor| seen.insert(*tensor)).map(|tensor| Tap::of(tensor, &wiring)).collect()
}

/// SiLU and GELU are often spelt out, as the input times some function of it. Their output is that product.
fn activation<'g>(node: &'g Node, wiring: &Wiring<'g>) -> Option<&'g str> {
    let gate = if node.is(&["Erf", "Tanh"]) { wiring.only_reader(node.output(), &["Add"]) } else { Some(node) };
    let product = gate.and_then(|gate| wiring.only_reader(gate.output(), &["Mul"]));
    match product {
        Some(product) if node.is(&["Erf", "Tanh"]) => {
            let halved = wiring.only_reader(product.output(), &["Mul"]);
            Some(halved.unwrap_or(product).output())
        }
        Some(product) if node.is(&ACTIVATIONS) && product.inputs.iter().any(|it| it == node.input(0)) => {
            Some(product.output())
        }
        _ => (node.is(&ACTIVATIONS) || node.is(&RECURRENT)).then(|| node.output()),
    }
}

pub(super) fn named(graph: &Graph, names: &[&str]) -> Result<Vec<Tap>, String> {
    let wiring = Wiring::of(graph);
    let tap = |&name: &&str| {
        let of_node = || graph.nodes.iter().find(|node| node.name == name).map(Node::output);
        let tensor = wiring.maker(name).map(|_| name).or_else(of_node).ok_or_else(|| {
            let known = graph.nodes.iter().flat_map(|node| &node.outputs).map(String::as_str);
            let found = || find(graph).into_iter().map(|tap| tap.tensor).collect::<Vec<_>>().join(", ");
            let advice = text::nearest(name, known).map(|near| format!("did you mean `{near}`?"));
            let advice =
                advice.unwrap_or_else(|| format!("without it, the layers are {}", text::clipped(&found(), 600)));
            format!("[coverage] `layers` names `{name}`, which is no tensor or node of it; {advice}")
        })?;
        Ok(Tap::of(tensor, &wiring))
    };
    names.iter().map(tap).collect()
}

/// A recurrent node need not name its states, and then they cannot be asked for.
pub(super) fn name_all_states(graph: &mut Graph) {
    for (at, node) in graph.nodes.iter_mut().enumerate().filter(|(_, node)| node.is(&RECURRENT)) {
        node.outputs.iter_mut().take(1).filter(|name| name.is_empty()).for_each(|name| *name = format!("states{at}"));
    }
}

impl Tap {
    fn of(tensor: &str, wiring: &Wiring<'_>) -> Self {
        let upstream = std::iter::successors(wiring.maker(tensor), |node| {
            wiring.maker(node.inputs.iter().find(|input| wiring.carries_data(input))?)
        });
        let axes = match upstream.take(1_000).find(|node| !node.is(&IN_PLACE) && !node.is(&ACTIVATIONS)) {
            Some(node) if node.is(&SPATIAL) => Axes::ChannelsFirst,
            Some(node) if node.is(&RECURRENT) && node.output() == tensor => Axes::Recurrent,
            _ => Axes::ChannelsLast,
        };
        Self { tensor: tensor.into(), axes }
    }

    /// Adds it to the outputs. Feature maps are averaged inside the graph, and so never leave their device.
    pub(super) fn expose(&self, graph: &mut Graph) {
        let name = format!("{}#tap{}", self.tensor, graph.outputs.len());
        let operator = if self.axes == Axes::ChannelsFirst { "GlobalAveragePool" } else { "Identity" };
        graph.nodes.push(Node::new(operator, &[&self.tensor], &name));
        graph.outputs.push(Port { name, kind: None });
    }

    /// As batch, positions and channels, with the last two extents.
    pub(super) fn read<'t>(&self, tapped: &'t Tensor, batch: usize) -> Result<(Cow<'t, [f32]>, usize, usize), String> {
        let (numbers, shape) = (tapped.as_floats(), tapped.shape());
        match (self.axes, shape) {
            _ if numbers.is_empty() => Err(format!("the layer `{}` is empty", self.tensor)),
            (Axes::Recurrent, &[time, directions, rows, units]) if rows == batch => {
                let (numbers, lines) = (&numbers, time * directions);
                let of_row = |row| (0..lines).flat_map(move |line| &numbers[(line * batch + row) * units..][..units]);
                Ok((Vec::from_iter((0..batch).flat_map(of_row).copied()).into(), time, directions * units))
            }
            (Axes::ChannelsLast, &[rows, .., channels]) | (Axes::ChannelsFirst, &[rows, channels, ..])
                if rows == batch =>
            {
                let positions = numbers.len() / batch / channels;
                Ok((numbers, positions, channels))
            }
            (Axes::ChannelsLast, &[rows]) if rows == batch => Ok((numbers, 1, 1)),
            _ => Err(format!(
                "the layer `{}` has shape {shape:?}, whose first axis is not the batch; choose others with `layers` in [coverage]",
                self.tensor
            )),
        }
    }
}
