//! What `[target]` says about a network.

use morphgrid_engine::campaign::{Entry, Layout, Model, NetworkSpec};
use morphgrid_engine::files::Files;
use morphgrid_engine::host::Halt;
use morphgrid_engine::problem::{Place, Problem};
use morphgrid_engine::value::{Dtype, Tensor, Value};
use morphgrid_engine::vectors::{mapped, widened};

use crate::mutants::Operator;
use crate::onnx::graph::{self, Input};
use crate::onnx::library::{EMBEDDED, RUNTIME};

pub(super) const MAX_BATCH: usize = 4_096;

pub(crate) struct Options {
    /// The model's file or function, as the campaign wrote it.
    pub name: String,
    pub place: Place,
    /// For an ONNX model: its path in the upload, and what it takes.
    pub onnx: Option<(String, Vec<Input>)>,
    pub scaling: Scaling,
    pub batch: Option<usize>,
    pub engine: Option<&'static str>,
    pub output: Option<String>,
    pub quantize: Option<Operator>,
}

/// An input becomes (x / divide − mean) / std. The last two are one number, or one for each channel.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Scaling {
    pub divide: Option<f32>,
    pub mean: Vec<f32>,
    pub std: Vec<f32>,
}

impl Options {
    pub(crate) fn read(NetworkSpec { model, options }: &NetworkSpec, files: &dyn Files) -> Result<Self, Halt> {
        let (name, place, onnx) = match model {
            Model::Torch(function) => (function.value.to_string(), &function.place, None),
            Model::Onnx(path) => {
                let inputs = graph::inputs_of(files.read_named(path)?);
                let inputs = inputs.map_err(|why| path.place.problem(format!("cannot use {}: {why}", path.value)))?;
                (path.value.clone(), &path.place, Some((files.upload().resolve(&path.value), inputs)))
            }
        };
        let numbers = |key: &str, may_be_zero: bool| -> Result<Vec<f32>, Problem> {
            let Some(entry) = options.get(key) else { return Ok(Vec::new()) };
            let number = |entry: &Entry| match entry.number(-1e30, 1e30)? as f32 {
                0.0 if !may_be_zero => Err(entry.must_be("a number other than 0")),
                number => Ok(number),
            };
            let list = entry.list().ok().filter(|list| key != "divide" && !list.is_empty());
            list.unwrap_or(std::slice::from_ref(entry)).iter().map(number).collect()
        };
        let scaling = Scaling {
            divide: numbers("divide", false)?.pop(),
            mean: numbers("mean", true)?,
            std: numbers("std", false)?,
        };
        let engines = [("auto", None), (EMBEDDED, Some(EMBEDDED)), (RUNTIME, Some(RUNTIME))];
        let precisions = [("int8", Operator::Int8), ("float16", Operator::Float16)];
        let read = Self {
            name,
            place: place.clone(),
            onnx,
            scaling,
            batch: options.read("batch", |entry| Ok(entry.integer(1, MAX_BATCH as u64)? as usize))?,
            engine: options.read("engine", |entry| entry.choice(&engines))?.flatten(),
            output: options.read("output", Entry::word)?,
            quantize: options.read("quantize", |entry| entry.choice(&precisions))?,
        };
        let takes_no_floats =
            read.onnx.as_ref().is_some_and(|(_, inputs)| !matches!(&inputs[..], [it] if it.dtype.is_float()));
        match ["divide", "mean", "std"].iter().find_map(|key| options.get(key)).filter(|_| takes_no_floats) {
            Some(stray) => {
                let problem =
                    format!("`{}` needs a model with one input, of floats, and {} is not", stray.key.value, read.name);
                Err(stray.key.place.problem(problem).help("remove it").into())
            }
            None => Ok(read),
        }
    }

    /// The size of batch that the model cannot do without.
    pub(super) fn forced_batch(&self) -> Option<usize> {
        self.onnx.as_ref()?.1[0].batch.filter(|&size| size > 1)
    }
}

impl Scaling {
    pub(super) fn to_value(&self) -> Value {
        let floats = |numbers: &[f32]| numbers.iter().map(|&number| Value::Float(number.into())).collect();
        Value::from_iter([floats(self.divide.as_slice()), floats(&self.mean), floats(&self.std)])
    }

    pub(crate) fn from_value(value: Option<&Value>) -> Self {
        let part = |at: usize| value.and_then(|it| crate::scores::scores(it.as_list()?.get(at)?)).unwrap_or_default();
        Self { divide: part(0).pop(), mean: part(1), std: part(2) }
    }

    /// How many elements in a row belong to one channel, in one input of this shape. Nothing if no axis has as many
    /// channels as there are means.
    pub(super) fn run_length(&self, shape: &[usize]) -> Option<usize> {
        let (size, channels) = (shape.iter().product::<usize>(), self.mean.len().max(self.std.len()));
        let is_last = <[usize; 3]>::try_from(shape).map_or(true, |shape| Layout::of_shape(shape) == Some(Layout::Hwc));
        match shape {
            _ if [&self.mean, &self.std].iter().any(|numbers| numbers.len() > 1 && numbers.len() != channels) => None,
            _ if channels <= 1 => Some(size),
            [.., last] if *last == channels && is_last => Some(1),
            [first, ..] if *first == channels => Some(size / channels),
            _ => None,
        }
    }

    /// `inputs` holds one or more of this `shape`.
    pub(crate) fn apply(&self, inputs: &Tensor, shape: &[usize]) -> Vec<f32> {
        let divide = self.divide.unwrap_or(1.0);
        if inputs.dtype() == Dtype::Uint8 && self.mean.is_empty() && self.std.is_empty() {
            return mapped(inputs.data(), |byte| f32::from(byte) / divide);
        }
        let mut floats = inputs.floats();
        let at =
            |numbers: &[f32], run: usize, default| numbers.get(run % numbers.len().max(1)).copied().unwrap_or(default);
        let run_length = self.run_length(shape).unwrap_or(1).max(1);
        if run_length == 1 {
            // Channels take turns, so their numbers are repeated to a length that makes vector code.
            let length = 64 * self.mean.len().max(self.std.len()).max(1);
            let repeated = |numbers, default| Vec::from_iter((0..length).map(|it| at(numbers, it, default)));
            let (mean, std) = (repeated(&self.mean, 0.0), repeated(&self.std, 1.0));
            for block in floats.chunks_mut(length) {
                let elements = block.iter_mut().zip(&mean).zip(&std);
                widened(|| elements.for_each(|((it, mean), std)| *it = (*it / divide - mean) / std));
            }
            return floats;
        }
        for (position, run) in floats.chunks_mut(run_length).enumerate() {
            match (at(&self.mean, position, 0.0), at(&self.std, position, 1.0)) {
                (0.0, 1.0) => widened(|| run.iter_mut().for_each(|it| *it /= divide)),
                (mean, std) => widened(|| run.iter_mut().for_each(|it| *it = (*it / divide - mean) / std)),
            }
        }
        floats
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_channel_gets_its_own_mean_wherever_the_channels_are() {
        let scaling = Scaling { divide: Some(2.0), mean: vec![1.0, 2.0], std: vec![0.5] };
        let scaled = |shape: [usize; 4]| {
            scaling.apply(&Tensor::from_floats(Dtype::Uint8, shape.into(), &[8.0; 50]), &shape[1..])
        };
        assert_eq!(scaled([1, 2, 5, 5]), [[6.0; 25], [4.0; 25]].concat());
        assert_eq!(scaled([1, 5, 5, 2]), [6.0, 4.0].repeat(25));
        assert_eq!(scaling.run_length(&[3, 5, 5]), None);
    }
}
