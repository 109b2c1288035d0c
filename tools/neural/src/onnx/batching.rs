//! Sets a graph to one size of batch.

use super::graph::Wiring;
use super::proto::{Extent, Graph, Tensor};

/// A graph that was fixed to 1 may not survive this. The caller finds that out by comparing outputs.
pub(super) fn set_size(graph: &mut Graph, size: usize) {
    let mut was_one = false;
    for first in graph.inputs.iter_mut().filter_map(|input| input.shape_mut()?.as_mut()?.extents.first_mut()) {
        was_one |= first.size == Some(1);
        *first = Extent { size: Some(size as i64), name: None };
    }
    graph.outputs.iter_mut().filter_map(|output| output.shape_mut()).for_each(|shape| *shape = None);
    if was_one && size > 1 {
        widen_reshapes(graph, size);
    }
}

/// An exporter writes the batch into each constant shape, as its leading 1.
fn widen_reshapes(graph: &mut Graph, size: usize) {
    let wiring = Wiring::of(graph);
    let reshapes = graph
        .nodes
        .iter()
        .enumerate()
        .filter(|(_, it)| it.is(&["Reshape"]) && it.inputs.len() > 1 && wiring.carries_data(it.input(0)));
    let shapes = reshapes.filter_map(|(at, node)| Some((at, graph.constant(node.input(1))?.read_integers()?)));
    for (at, mut shape) in shapes.filter(|(_, shape)| shape.first() == Some(&1)).collect::<Vec<_>>() {
        shape[0] = size as i64;
        let name = format!("{}#shape", graph.nodes[at].output());
        graph.constants.push(Tensor::of_integers(&name, &shape));
        graph.nodes[at].inputs[1] = name;
    }
}
