//! What `fuzz/` checks of the reading and editing of graphs.

use morphgrid_engine::campaign::Table;
use morphgrid_engine::message;
use morphgrid_engine::mutant::Change;
use morphgrid_engine::value::{Dtype, Tensor};
use prost::Message;

use super::{batching, edits, graph, taps};
use crate::mutants::{Edit, Operator, Options};

/// Takes a model through all that its process does before an engine sees it, with each of the `mutants`.
pub fn model(file: &[u8], mutants: &Table) {
    let Ok(mut model) = graph::parse(file.into()) else { return };
    assert_eq!(graph::parse(model.encode_to_vec()).unwrap().encode_to_vec(), model.encode_to_vec());
    drop(model.graph.declared_inputs());
    if model.graph.choose_outputs(None).is_err() {
        return;
    }
    taps::name_all_states(&mut model.graph);
    drop(taps::named(&model.graph, &["a"]));
    let (sites, taps) = (edits::sites(&model.graph), taps::find(&model.graph));
    let tapped = Tensor::from_floats(Dtype::Float32, vec![2, 1, 2, 3], &[0.0; 12]);
    taps.iter().for_each(|tap| drop(tap.read(&tapped, 2)));

    let listed = Options::read(mutants).unwrap().list(&sites, 0).into_iter().map(|mutant| match mutant.change {
        Change::Recipe(recipe) => message::decode(recipe.as_bytes()).unwrap(),
        other => panic!("{other:?}"),
    });
    for edit in listed.chain([Operator::Int8, Operator::Float16].map(Edit::everywhere)) {
        let mut graph = model.graph.clone();
        assert_eq!(edits::apply(&mut graph, &edit).is_ok(), !sites.is_empty());
        taps.iter().for_each(|tap| tap.expose(&mut graph));
        batching::set_size(&mut graph, 3);
        assert_eq!(graph.outputs.len(), model.graph.outputs.len() + taps.len());
    }
}
