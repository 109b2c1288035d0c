//! Inference and nothing else, as the peer that `bench/` holds the fuzzing loop against.

use std::path::Path;

use morphgrid_engine::value::Dtype;

use super::{Engine, Feed, Numbers, batching, graph};

/// A function that runs one batch of `size` inputs, made once beforehand, on ONNX Runtime if there is a `library`.
pub fn bare_inference(
    model: &Path,
    library: Option<&Path>,
    size: usize,
    on_gpu: bool,
) -> Result<impl FnMut() -> Result<(), String> + use<>, String> {
    let mut model = graph::load(model)?;
    let declared = model.graph.declared_inputs()?.swap_remove(0).shape.unwrap_or_default();
    let shape: Option<Vec<_>> = [Some(size)].into_iter().chain(declared).collect();
    let shape = shape.ok_or("the model leaves its input's shape open")?;
    batching::set_size(&mut model.graph, size);
    let engine = Engine::new(library, 1, on_gpu)?;
    let mut session = engine.compile(&model)?;
    let floats: Vec<_> = (0..shape.iter().product::<usize>()).map(|at| (at % 251) as f32 / 250.0).collect();
    Ok(move || {
        let _alive = &engine;
        let feed = Feed { dtype: Dtype::Float32, shape: shape.clone(), numbers: Numbers::Floats((&floats).into()) };
        session.run(vec![feed]).map(drop)
    })
}
