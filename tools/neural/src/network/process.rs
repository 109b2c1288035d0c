//! Starts the process that holds a network, and packs and unpacks its batches.
//!
//! An empty request asks for `{engine, device, sites}`. Any other is `{inputs, scaling}`, or has a `tray` in place of
//! `inputs`, and its reply is `{outputs, layers, neurons, states}`. Inputs and outputs are a tensor whose first axis is
//! the batch, a dict of such, or a list. `layers` names the columns of `neurons`, and `states` is batch × time × units.
//! A torch module also takes `objective`, as weights for its outputs and neurons, and then adds the `gradient` of their sum.

use std::sync::Arc;

use morphgrid_engine::host::Halt;
use morphgrid_engine::message;
use morphgrid_engine::study::{Launch, Subject};
use morphgrid_engine::target::Target;
use morphgrid_engine::value::{Dtype, Tensor, Value};

use super::options::{MAX_BATCH, Options};
use super::{Calibration, Site};
use crate::mutants::Edit;
use crate::onnx::library::{self, EMBEDDED, RUNTIME};
use crate::scores::{as_tensor, class_of};

/// What a network is to show of its insides.
#[derive(Clone, Default)]
pub(crate) struct Taps {
    /// Empty for those that it finds itself.
    pub layers: Option<Vec<String>>,
    pub states: bool,
}

pub(super) fn start(site: &Site, subject: Subject<'_>, launch: &dyn Launch) -> Result<Box<dyn Target>, Halt> {
    let Site { options, resources, calibration, .. } = site;
    let (calibration, on_gpu) = (calibration.get(), resources.gpus > 0);
    // A mutant has them too, or its engine would fuse other operators and differ in the last bits for that alone.
    let taps = site.taps.clone();
    let mutation =
        subject.recipe.map(|recipe| message::decode(recipe.as_bytes())).transpose().map_err(std::io::Error::from)?;
    let edits: Vec<Edit> = options.quantize.map(Edit::everywhere).into_iter().chain(mutation).collect();
    let text = |text: Option<&str>| text.map_or(Value::Null, Value::from);
    let mut job = vec![
        ("gpu", Value::Bool(on_gpu)),
        // Beside a GPU, the cores are for making inputs.
        ("threads", Value::Int(if on_gpu { 1 } else { resources.cpus.into() })),
        ("layers", taps.layers.map_or(Value::Null, |names| names.iter().map(|name| name.as_str().into()).collect())),
        ("states", Value::Bool(taps.states)),
        ("output", text(options.output.as_deref())),
        ("edits", message::decode(&message::encode(&edits)).map_err(std::io::Error::from)?),
        ("batch", calibration.map_or(Value::Null, |it| Value::Int(it.batch as i64))),
    ];
    // The limit is for one input, and a large one is rarely in a large batch.
    let calls = calibration.map(|it| it.batch).or(options.batch).unwrap_or(MAX_BATCH).min(32) as u32;
    let Some((path, _)) = &options.onnx else {
        job.push(("function", options.name.as_str().into()));
        return launch.python("morphgrid_harness.networks.serving:load", Value::record(job), calls);
    };
    let library = choose_library(options, calibration, on_gpu, launch)?;
    job.push(("onnx", text(launch.place_of(path).to_str())));
    job.push(("library", text(library.as_ref().and_then(|library| library.to_str()))));
    launch.native(Value::record(job), calls, &if on_gpu { library::cuda_folders(launch) } else { Vec::new() })
}

/// Every worker uses the engine that the first one found, since two engines differ in their last bits.
fn choose_library(
    options: &Options,
    calibration: Option<&Calibration>,
    on_gpu: bool,
    launch: &dyn Launch,
) -> Result<Option<std::path::PathBuf>, Halt> {
    let pinned = calibration.map(|it| if it.engine.starts_with(RUNTIME) { RUNTIME } else { EMBEDDED });
    let wanted = pinned.or(options.engine);
    let library = if wanted == Some(EMBEDDED) { None } else { library::find(launch) };
    let (problem, help) = match (wanted, on_gpu) {
        _ if library.is_some() => return Ok(library),
        (Some(RUNTIME), _) if pinned.is_some() => {
            return Err(Halt::Machine(format!(
                "the campaign began on ONNX Runtime, which this worker lacks; requirements = [\"{RUNTIME}\"] brings it to all"
            )));
        }
        (Some(EMBEDDED), true) => (
            "the campaign asks for a GPU, which the embedded engine cannot use",
            "remove `engine`, or `gpus` from [resources]",
        ),
        (_, true) => (
            "the campaign asks for a GPU, which takes ONNX Runtime, and this worker has none",
            r#"add requirements = ["onnxruntime-gpu[cuda,cudnn]"] to [target], or set ORT_DYLIB_PATH"#,
        ),
        (Some(RUNTIME), _) => (
            "this worker has no ONNX Runtime",
            r#"add requirements = ["onnxruntime"] to [target], or set ORT_DYLIB_PATH"#,
        ),
        _ => return Ok(None),
    };
    Err(options.place.problem(problem).help(help).into())
}

/// Inputs can share a batch if they agree in this: the name, type and shape of each tensor. Empty for text and the like.
pub(super) type Form = Vec<(String, String, Vec<usize>)>;

fn tensors(input: &Value) -> Vec<&Tensor> {
    match input {
        Value::Dict(named) => named.iter().map(|(_, it)| as_tensor(it)).collect::<Option<_>>().unwrap_or_default(),
        other => as_tensor(other).into_iter().collect(),
    }
}

pub(super) fn form(input: &Value) -> Form {
    let name = |at: usize| if let Value::Dict(named) = input { named[at].0.to_string() } else { String::new() };
    tensors(input).iter().enumerate().map(|(at, it)| (name(at), it.dtype().name().into(), it.shape().into())).collect()
}

pub(super) fn has_form(input: &Value, wanted: &Form) -> bool {
    match (input, &wanted[..]) {
        (Value::Tensor(tensor), [(name, dtype, shape)]) => {
            name.is_empty() && tensor.dtype().name() == dtype && tensor.shape() == shape
        }
        _ => form(input) == *wanted,
    }
}

/// Inputs of one form as a batch of `size`, which copies of the last fill up.
pub(super) fn stack(inputs: &[&Value], size: usize) -> Value {
    let rows = || (0..size).map(|row| inputs[row.min(inputs.len() - 1)]);
    match inputs[0] {
        Value::Tensor(first) => {
            let mut data = Vec::with_capacity(size * first.data().len());
            rows().filter_map(as_tensor).for_each(|row| data.extend_from_slice(row.data()));
            Tensor::new(first.dtype(), [&[size], first.shape()].concat(), data).expect("they have one form").into()
        }
        first @ Value::Dict(named) if !tensors(first).is_empty() => {
            let column = |at: usize| {
                rows().filter_map(move |row| if let Value::Dict(named) = row { Some(&named[at].1) } else { None })
            };
            Value::Dict(
                named
                    .iter()
                    .enumerate()
                    .map(|(at, (name, _))| (name.clone(), stack(&Vec::from_iter(column(at)), size)))
                    .collect(),
            )
        }
        _ => rows().cloned().collect(),
    }
}

/// One input's share of a batch of `size`. A batch of one may have lost its first axis.
pub(super) fn row(batch: &Value, at: usize, size: usize) -> Option<Value> {
    match batch {
        Value::Tensor(tensor) if tensor.row_count() == size => tensor.row(at),
        Value::List(items) if items.len() == size => Some(items[at].clone()),
        Value::Dict(named) => Some(Value::Dict(
            named.iter().map(|(name, it)| Some((name.clone(), row(it, at, size)?))).collect::<Option<_>>()?,
        )),
        whole => (size == 1).then(|| whole.clone()),
    }
}

/// What [`crate::coverage::Sample`] reads: the class, the neurons and the states, in one row.
pub(super) fn inner(reply: &Value, output: &Value, at: usize) -> Option<Arc<Tensor>> {
    let bytes = |key: &str| {
        let tensor = as_tensor(reply.field(key)?).filter(|it| it.dtype() == Dtype::Float32 && it.size() > 0)?;
        tensor.data().chunks(tensor.data().len() / tensor.row_count()).nth(at)
    };
    let neurons = bytes("neurons")?;
    let data =
        [&(class_of(output).unwrap_or(0) as f32).to_le_bytes(), neurons, bytes("states").unwrap_or_default()].concat();
    Tensor::new(Dtype::Float32, vec![data.len() / 4], data).ok().map(Arc::new)
}
