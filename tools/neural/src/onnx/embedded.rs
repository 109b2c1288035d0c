//! The engine that is part of this binary: rten, on the processor.

use std::sync::Arc;

use morphgrid_engine::value::{Dtype, Tensor};
use prost::Message;
use rten::{LoadErrorKind, ModelOptions, RunOptions, ThreadPool, Value};
use rten_tensor::prelude::*;

use super::{Feed, Numbers, Session, proto};

const ADVICE: &str =
    r#"ONNX Runtime may run it: set engine = "onnxruntime" and requirements = ["onnxruntime"] in [target]"#;

pub(super) struct Embedded(Arc<ThreadPool>);

struct Loaded {
    model: rten::Model,
    threads: Arc<ThreadPool>,
}

impl Embedded {
    pub(super) fn new(threads: usize) -> Self {
        Self(Arc::new(ThreadPool::with_num_threads(threads)))
    }

    pub(super) fn compile(&self, model: &proto::Model) -> Result<Box<dyn Session>, String> {
        let bytes = model.encode_to_vec();
        let loaded = self.0.run(|| ModelOptions::with_all_ops().prepack_weights(true).load(bytes));
        let model = loaded.map_err(|error| match error.kind() {
            LoadErrorKind::OperatorInvalid => {
                format!("the embedded engine does not support an operator: {error}\n{ADVICE}")
            }
            _ => format!("the embedded engine cannot load it: {error}\n{ADVICE}"),
        })?;
        Ok(Box::new(Loaded { model, threads: self.0.clone() }))
    }
}

impl Session for Loaded {
    fn run(&mut self, inputs: Vec<Feed<'_>>) -> Result<Vec<Tensor>, String> {
        let inputs = self.model.input_ids().iter().zip(inputs).map(|(&id, feed)| Ok((id, to_value(feed)?.into())));
        let options = RunOptions::default().with_thread_pool(Some(self.threads.clone()));
        let outputs = self.model.run(inputs.collect::<Result<_, String>>()?, self.model.output_ids(), Some(options));
        outputs.map_err(|error| error.to_string())?.into_iter().map(to_tensor).collect()
    }
}

/// It computes in 32 bits, whatever the model says.
fn to_value(Feed { dtype, shape, numbers }: Feed<'_>) -> Result<Value, String> {
    fn narrowed<T: TryFrom<i64>>(integers: Vec<i64>) -> Result<Vec<T>, String> {
        let narrow =
            |integer| T::try_from(integer).map_err(|_| format!("{integer} is too large for the embedded engine"));
        integers.into_iter().map(narrow).collect()
    }
    let made = match (numbers, dtype) {
        (Numbers::Floats(floats), _) => Value::from_shape(shape, floats.into_owned()).ok(),
        (Numbers::Integers(integers), Dtype::Uint8) => Value::from_shape(shape, narrowed::<u8>(integers)?).ok(),
        (Numbers::Integers(integers), Dtype::Int8) => Value::from_shape(shape, narrowed::<i8>(integers)?).ok(),
        (Numbers::Integers(integers), _) => Value::from_shape(shape, narrowed::<i32>(integers)?).ok(),
    };
    made.ok_or_else(|| "an input does not fill its shape".into())
}

fn to_tensor(value: Value) -> Result<Tensor, String> {
    match value {
        Value::FloatTensor(it) => Ok(Tensor::from_floats(Dtype::Float32, it.shape().into(), &it.to_slice())),
        Value::Int32Tensor(it) => {
            Tensor::new(Dtype::Int64, it.shape().into(), it.iter().flat_map(|&n| i64::from(n).to_le_bytes()).collect())
        }
        Value::Int8Tensor(it) => Tensor::new(Dtype::Int8, it.shape().into(), it.iter().map(|&n| n as u8).collect()),
        Value::UInt8Tensor(it) => Tensor::new(Dtype::Uint8, it.shape().into(), it.to_vec()),
        _ => Err("one of its outputs is not a tensor; choose another with `output`".into()),
    }
}
