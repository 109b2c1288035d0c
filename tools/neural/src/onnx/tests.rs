//! Graphs that no engine would take, which are read before one has seen them.

use super::proto::{Extent, Graph, Kind, Node, Port, Shape, Tensor, TensorKind};
use super::{batching, edits, taps};

/// With the input `x`, and four floats `w` that claim to have `shape`.
fn graph(nodes: &[Node], shape: &[i64]) -> Graph {
    let batch = Shape { extents: vec![Extent { size: Some(1), name: None }] };
    let kind = Kind { tensor: Some(TensorKind { element: 1, shape: Some(batch) }) };
    let weights =
        Tensor { name: "w".into(), shape: shape.into(), element: 1, floats: vec![1.0; 4], ..Tensor::default() };
    let inputs = vec![Port { name: "x".into(), kind: Some(kind) }];
    Graph { nodes: nodes.into(), constants: vec![weights], inputs, ..Graph::default() }
}

#[test]
fn weights_that_do_not_fit_their_shape_make_no_site() {
    let neurons = |operator, shape: &[i64]| {
        edits::sites(&graph(&[Node::new(operator, &["x", "w"], "y")], shape)).first().map(|site| site.neurons)
    };
    assert_eq!(neurons("MatMul", &[1, 4]), Some(4));
    assert_eq!(neurons("MatMul", &[1, 1 << 40]), None);
    assert_eq!(neurons("MatMul", &[4, 0]), None);
    assert_eq!(neurons("LSTM", &[1 << 40, 1 << 40, 1]), None);
    assert_eq!(neurons("Conv", &[1; 70]), None);
}

#[test]
fn a_cycle_is_not_followed_for_ever() {
    let nodes = [Node::new("Gemm", &["x", "w"], "a"), Node::new("Add", &["a", "w"], "a")];
    assert_eq!(edits::sites(&graph(&nodes, &[2, 2])).len(), 1);
}

#[test]
fn a_node_may_lack_its_inputs() {
    let nodes = [Node::new("Relu", &[], "x"), Node::new("Mul", &["x", "w"], "y")];
    assert_eq!(taps::find(&graph(&nodes, &[4]))[0].tensor, "x");

    let mut reshaped = graph(&[Node::new("Reshape", &["x"], "y")], &[4]);
    reshaped.constants.push(Tensor::of_integers("", &[1]));
    batching::set_size(&mut reshaped, 2);
    assert_eq!(reshaped.nodes[0].inputs, ["x"]);
}
