//! ONNX models: reading and editing their graphs, and running them in a process of their own.

pub(crate) mod bare;
mod batching;
mod edits;
mod embedded;
#[cfg(fuzzing)]
pub mod fuzzing;
pub(crate) mod graph;
pub(crate) mod library;
mod proto;
mod runtime;
pub(crate) mod server;
mod taps;
#[cfg(test)]
mod tests;
mod trays;

use std::borrow::Cow;
use std::path::Path;

use morphgrid_engine::value::{Dtype, Tensor};

/// A graph that is ready to run.
trait Session {
    /// Takes a batch for each input and gives one for each output, both in the graph's order.
    fn run(&mut self, inputs: Vec<Feed<'_>>) -> Result<Vec<Tensor>, String>;
}

struct Feed<'a> {
    /// The one that the model takes.
    dtype: Dtype,
    shape: Vec<usize>,
    numbers: Numbers<'a>,
}

enum Numbers<'a> {
    Floats(Cow<'a, [f32]>),
    Integers(Vec<i64>),
}

enum Engine {
    Embedded(embedded::Embedded),
    Runtime(runtime::Runtime),
}

impl Engine {
    /// ONNX Runtime if there is a `library`.
    fn new(library: Option<&Path>, threads: usize, on_gpu: bool) -> Result<Self, String> {
        Ok(match library {
            Some(library) => Self::Runtime(runtime::Runtime::load(library, threads, on_gpu)?),
            None => Self::Embedded(embedded::Embedded::new(threads)),
        })
    }

    fn name(&self) -> String {
        match self {
            Self::Embedded(_) => library::EMBEDDED.into(),
            Self::Runtime(runtime) => format!("{} {}", library::RUNTIME, runtime.version).trim_end().into(),
        }
    }

    fn compile(&self, model: &proto::Model) -> Result<Box<dyn Session>, String> {
        match self {
            Self::Embedded(embedded) => embedded.compile(model),
            Self::Runtime(runtime) => runtime.compile(model),
        }
    }
}
