//! Tests neural networks: ONNX and torch targets, neuron coverage, fuzzing in rounds, searches for failures, and
//! mutants of a model. Fuzzing and the pixel search serve any target that gives scores.

mod accuracy;
mod brief;
mod coverage;
mod fuzz;
mod mutants;
mod network;
mod onnx;
mod oracles;
mod robustness;
mod scores;
mod search;
mod study;
mod survey;

use std::sync::Arc;

use morphgrid_engine::campaign::{Campaign, ToolUse};
use morphgrid_engine::expr::Builtin;
use morphgrid_engine::files::Files;
use morphgrid_engine::host::Halt;
use morphgrid_engine::relation::Relation;
use morphgrid_engine::study::Study;
use morphgrid_engine::tool::{Scene, Server, Tool};
use morphgrid_engine::value::Value;

pub use onnx::bare::bare_inference;
#[cfg(fuzzing)]
pub use onnx::fuzzing;
pub use scores::{as_numbers, class_of};

pub struct Neural;

macro_rules! embedded {
    ($($path:literal),+) => { &[$(($path, include_str!(concat!("../python/", $path)))),+] };
}

impl Tool for Neural {
    fn builtins(&self) -> &'static [Builtin] {
        &oracles::BUILTINS
    }

    fn relation(&self, usage: &ToolUse, _scene: &Scene<'_>) -> Option<Result<Box<dyn Relation>, Halt>> {
        search::relation(usage).map(|read| Ok(read?))
    }

    fn study(&self, campaign: &Campaign, files: &Arc<dyn Files>) -> Option<Result<Arc<dyn Study>, Halt>> {
        study::is_needed_by(campaign).then(|| Ok(Arc::new(study::NeuralStudy::new(campaign, &**files)?) as _))
    }

    fn serve(&self, job: &Value) -> Option<Result<Server, String>> {
        job.field("onnx").map(|_| onnx::server::start(job))
    }

    fn python_files(&self) -> &'static [(&'static str, &'static str)] {
        embedded!["networks/__init__.py", "networks/edits.py", "networks/serving.py", "networks/taps.py"]
    }
}
