//! Answers the requests that `network/process.rs` describes, for an ONNX model.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;

use morphgrid_engine::message;
use morphgrid_engine::tool::Server;
use morphgrid_engine::value::{Dtype, Tensor, Value};

use super::graph::{self, Input};
use super::taps::{self, Axes, Tap};
use super::trays::Trays;
use super::{Engine, Feed, Numbers, Session, batching, edits, proto};
use crate::network::Scaling;
use crate::scores::as_tensor;

struct Model {
    model: proto::Model,
    inputs: Vec<Input>,
    /// The model's own outputs come first, and then one for each tap.
    output_names: Vec<String>,
    taps: Vec<Tap>,
    with_states: bool,
    engine: Engine,
    /// By the size of their batch.
    sessions: HashMap<usize, Box<dyn Session>>,
}

pub(crate) fn start(job: &Value) -> Result<Server, String> {
    let text = |key: &str| job.field(key).and_then(Value::as_str);
    let (is_set, on_gpu) =
        (|key| job.field(key) == Some(&Value::Bool(true)), job.field("gpu") == Some(&Value::Bool(true)));
    let mut model = graph::load(Path::new(text("onnx").unwrap_or_default()))?;
    let graph = &mut model.graph;
    graph.choose_outputs(text("output"))?;
    taps::name_all_states(graph);
    let (sites, output_names) = (edits::sites(graph), graph.outputs.iter().map(|port| port.name.clone()).collect());
    let taps = match job.field("layers").and_then(Value::as_list) {
        None => Vec::new(),
        Some([]) => taps::find(graph),
        Some(names) => taps::named(graph, &names.iter().filter_map(Value::as_str).collect::<Vec<_>>())?,
    };
    for edit in job.field("edits").and_then(Value::as_list).unwrap_or_default() {
        edits::apply(graph, &message::decode(&message::encode(edit)).map_err(|error| error.to_string())?)?;
    }
    taps.iter().for_each(|tap| tap.expose(graph));

    let threads = job.field("threads").and_then(Value::as_i64).unwrap_or(1) as usize;
    let engine = Engine::new(text("library").map(Path::new), threads, on_gpu)?;
    let description = Value::record([
        ("engine", engine.name().as_str().into()),
        ("device", if on_gpu { "cuda" } else { "cpu" }.into()),
        ("sites", message::decode(&message::encode(&sites)).map_err(|error| error.to_string())?),
    ]);
    let (inputs, with_states) = (graph.declared_inputs()?, is_set("states"));
    let mut model = Model { model, inputs, output_names, taps, with_states, engine, sessions: HashMap::new() };
    // An operator that the engine lacks then stops the campaign, and does not fail its groups.
    let first_size = job.field("batch").and_then(Value::as_i64).map(|size| size as usize);
    model.session(first_size.or(model.inputs[0].batch).unwrap_or(1))?;
    let mut trays = Trays::default();
    Ok(Box::new(move |request| match (request.field("inputs"), request.field("tray")) {
        (Some(inputs), _) => model.run(model.feeds(inputs, &Scaling::from_value(request.field("scaling")))?),
        (_, Some(tray)) => {
            let (shape, floats) = trays.read(tray)?;
            model.run(vec![Feed { dtype: model.inputs[0].dtype, shape, numbers: Numbers::Floats(floats.into()) }])
        }
        _ => Ok(description.clone()),
    }))
}

impl Model {
    fn session(&mut self, size: usize) -> Result<&mut dyn Session, String> {
        Ok(&mut **match self.sessions.entry(size) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => {
                let mut model = self.model.clone();
                batching::set_size(&mut model.graph, size);
                slot.insert(self.engine.compile(&model)?)
            }
        })
    }

    fn feeds(&self, given: &Value, scaling: &Scaling) -> Result<Vec<Feed<'static>>, String> {
        let feed = |input: &Input| match (as_tensor(given), given.field(&input.name).and_then(as_tensor)) {
            (Some(only), _) => Ok(feed(only, input.dtype, scaling)),
            (_, Some(named)) => Ok(feed(named, input.dtype, &Scaling::default())),
            _ => Err(format!("it needs the input `{}`", input.name)),
        };
        self.inputs.iter().map(feed).collect()
    }

    fn run(&mut self, feeds: Vec<Feed<'_>>) -> Result<Value, String> {
        let size = feeds[0].shape[0];
        let mut outputs = self.session(size)?.run(feeds)?;
        let tapped = outputs.split_off(self.output_names.len());
        let outputs = match <[Tensor; 1]>::try_from(outputs) {
            Ok([only]) => only.into(),
            Err(several) => {
                Value::record(self.output_names.iter().map(String::as_str).zip(several.into_iter().map(Value::from)))
            }
        };
        let mut fields = vec![("outputs", outputs)];
        fields.extend(self.neurons(&tapped, size)?);
        Ok(Value::record(fields))
    }

    fn neurons(&self, tapped: &[Tensor], size: usize) -> Result<Vec<(&'static str, Value)>, String> {
        let layers = self.taps.iter().zip(tapped).map(|(tap, tensor)| tap.read(tensor, size));
        let layers = layers.collect::<Result<Vec<_>, _>>()?;
        let mut neurons = Vec::with_capacity(size * layers.iter().map(|(.., channels)| channels).sum::<usize>());
        for row in 0..size {
            for &(ref numbers, positions, channels) in &layers {
                let (start, mut lines) =
                    (neurons.len(), numbers[row * positions * channels..].chunks(channels).take(positions));
                neurons.extend_from_slice(lines.next().unwrap_or_default());
                if positions > 1 {
                    lines.for_each(|line| neurons[start..].iter_mut().zip(line).for_each(|(sum, more)| *sum += more));
                    neurons[start..].iter_mut().for_each(|sum| *sum /= positions as f32);
                }
            }
        }
        let floats = |shape, numbers: &[f32]| Value::from(Tensor::from_floats(Dtype::Float32, shape, numbers));
        let named = self.taps.iter().zip(&layers);
        let widths =
            named.clone().map(|(tap, it)| Value::from_iter([tap.tensor.as_str().into(), Value::Int(it.2 as i64)]));
        let mut fields =
            vec![("layers", widths.collect()), ("neurons", floats(vec![size, neurons.len() / size], &neurons))];
        let states = named.rev().find(|(tap, _)| self.with_states && tap.axes == Axes::Recurrent);
        fields.extend(states.map(|(_, (numbers, time, units))| ("states", floats(vec![size, *time, *units], numbers))));
        Ok(fields)
    }
}

fn feed(given: &Tensor, dtype: Dtype, scaling: &Scaling) -> Feed<'static> {
    let numbers = match (dtype.is_float(), given.dtype()) {
        (true, _) => Numbers::Floats(scaling.apply(given, &given.shape()[1..]).into()),
        (_, Dtype::Uint8 | Dtype::Bool) => Numbers::Integers(given.data().iter().map(|&byte| byte.into()).collect()),
        _ => Numbers::Integers(given.elements().map(|element| element.as_i64().unwrap_or(i64::MAX)).collect()),
    };
    Feed { dtype, shape: given.shape().into(), numbers }
}
