//! ONNX Runtime, loaded from a library that the worker has, on the processor or with CUDA.

use std::path::Path;

use half::f16;
use morphgrid_engine::value::{Dtype, Tensor};
use ort::environment::Environment;
use ort::ep::cuda::{CUDA, ConvAlgorithmSearch};
use ort::logging::LogLevel;
use ort::session::SessionInputValue;
use ort::value::{DynValue, TensorElementType, TensorRef};
use prost::Message;

use super::{Feed, Numbers, Session, proto};

const FOR_CUDA: &str = r#"requirements = ["onnxruntime-gpu[cuda,cudnn]"] installs one that can"#;

pub(super) struct Runtime {
    pub version: String,
    environment: Environment,
    threads: usize,
    on_gpu: bool,
}

impl Runtime {
    pub(super) fn load(library: &Path, threads: usize, on_gpu: bool) -> Result<Self, String> {
        // SAFETY: this process has started no other thread yet.
        unsafe { std::env::set_var("ORT_DISABLE_TELEMETRY", "1") };
        let unusable = |why: String| {
            let advice = r#"it must be version 1.17 or later; engine = "embedded" does without it"#;
            format!("ONNX Runtime at {} cannot be used: {why}\n{advice}", library.display())
        };
        let builder = ort::init_from(library).map_err(|error| unusable(error.to_string()))?;
        let environment = builder.with_telemetry(false).build().map_err(|error| unusable(error.to_string()))?;
        environment.set_log_level(LogLevel::Error);
        let real = library.canonicalize().unwrap_or_default();
        let version = real.to_string_lossy().rsplit_once(".so.").map(|(_, version)| version.into()).unwrap_or_default();
        Ok(Self { version, environment, threads, on_gpu })
    }

    pub(super) fn compile(&self, model: &proto::Model) -> Result<Box<dyn Session>, String> {
        fn said(error: impl ToString) -> String {
            error.to_string()
        }
        let mut builder = ort::session::Session::builder(&self.environment).map_err(said)?;
        builder =
            builder.with_intra_threads(self.threads).map_err(said)?.with_deterministic_compute(true).map_err(said)?;
        if self.on_gpu {
            // TF32 keeps 10 bits of each product, and timing the algorithms would choose others from run to run.
            let cuda = CUDA::default().with_tf32(false).with_conv_algorithm_search(ConvAlgorithmSearch::Heuristic);
            builder = builder.with_execution_providers([cuda.build().error_on_failure()]).map_err(|error| {
                format!("the campaign asks for a GPU, and this ONNX Runtime cannot use CUDA: {error}\n{FOR_CUDA}")
            })?;
        }
        let session = builder.commit_from_memory(&model.encode_to_vec());
        Ok(Box::new(session.map_err(|error| explained(&error.to_string()))?))
    }
}

/// CUDA first looks for its device as a model is loaded, and its words then come amid C++ signatures.
fn explained(error: &str) -> String {
    match error.find("CUDA failure").and_then(|start| error[start..].split(" ;").next()) {
        Some(failure) => format!("the campaign asks for a GPU, and ONNX Runtime cannot use it: {failure}"),
        None => format!(
            "{error}\nexport it with operators and an opset that this ONNX Runtime has, or run it as a `torch` target"
        ),
    }
}

impl Session for ort::session::Session {
    fn run(&mut self, inputs: Vec<Feed<'_>>) -> Result<Vec<Tensor>, String> {
        let inputs = inputs.iter().map(to_value).collect::<ort::Result<Vec<_>>>().map_err(|error| error.to_string())?;
        let outputs = Self::run(self, &inputs[..]).map_err(|error| error.to_string())?;
        outputs.values().map(|output| to_tensor(&output)).collect()
    }
}

fn to_value<'f>(Feed { dtype, shape, numbers }: &'f Feed<'_>) -> ort::Result<SessionInputValue<'f>> {
    macro_rules! tensor {
        ($numbers:expr, $convert:expr) => {
            ort::value::Tensor::from_array((&shape[..], Vec::from_iter($numbers.iter().copied().map($convert))))?.into()
        };
    }
    Ok(match (numbers, dtype) {
        (Numbers::Floats(floats), Dtype::Float16) => tensor!(floats, f16::from_f32),
        (Numbers::Floats(floats), Dtype::Float64) => tensor!(floats, f64::from),
        (Numbers::Floats(floats), _) => TensorRef::from_array_view((&shape[..], &floats[..]))?.into(),
        (Numbers::Integers(integers), Dtype::Bool) => tensor!(integers, |n| n != 0),
        (Numbers::Integers(integers), Dtype::Uint8) => tensor!(integers, |n| n as u8),
        (Numbers::Integers(integers), Dtype::Int8) => tensor!(integers, |n| n as i8),
        (Numbers::Integers(integers), Dtype::Int16) => tensor!(integers, |n| n as i16),
        (Numbers::Integers(integers), Dtype::Int32) => tensor!(integers, |n| n as i32),
        (Numbers::Integers(integers), _) => tensor!(integers, |n| n),
    })
}

fn to_tensor(value: &DynValue) -> Result<Tensor, String> {
    macro_rules! read {
        ($element:ty, $dtype:ident) => {{
            let (shape, numbers) = value.try_extract_tensor::<$element>().map_err(|error| error.to_string())?;
            let data = Vec::from_iter(numbers.iter().map(|number| number.to_le_bytes())).into_flattened();
            Tensor::new(Dtype::$dtype, shape.iter().map(|&extent| extent as usize).collect(), data)
        }};
    }
    match value.dtype().tensor_type() {
        Some(TensorElementType::Float16) => read!(f16, Float16),
        Some(TensorElementType::Float32) => read!(f32, Float32),
        Some(TensorElementType::Float64) => read!(f64, Float64),
        Some(TensorElementType::Uint8) => read!(u8, Uint8),
        Some(TensorElementType::Int8) => read!(i8, Int8),
        Some(TensorElementType::Int32) => read!(i32, Int32),
        Some(TensorElementType::Int64) => read!(i64, Int64),
        _ => Err(format!("one of its outputs is {}; choose another with `output`", value.dtype())),
    }
}
