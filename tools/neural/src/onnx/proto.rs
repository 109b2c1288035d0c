//! The parts of ONNX's messages that we read or change. Whatever else a model needs is kept as bytes.

use bytes::Bytes;
use morphgrid_engine::value::{self, Dtype};
use prost::Message;

#[derive(Clone, PartialEq, Message)]
pub(super) struct Model {
    #[prost(int64, tag = "1")]
    pub ir_version: i64,
    #[prost(message, required, tag = "7")]
    pub graph: Graph,
    #[prost(bytes = "bytes", repeated, tag = "8")]
    pub operator_sets: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "25")]
    pub functions: Vec<Bytes>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub nodes: Vec<Node>,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(message, repeated, tag = "5")]
    pub constants: Vec<Tensor>,
    #[prost(message, repeated, tag = "11")]
    pub inputs: Vec<Port>,
    #[prost(message, repeated, tag = "12")]
    pub outputs: Vec<Port>,
    #[prost(bytes = "bytes", repeated, tag = "15")]
    pub sparse_constants: Vec<Bytes>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Node {
    #[prost(string, repeated, tag = "1")]
    pub inputs: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub outputs: Vec<String>,
    #[prost(string, tag = "3")]
    pub name: String,
    #[prost(string, tag = "4")]
    pub operator: String,
    #[prost(bytes = "bytes", repeated, tag = "5")]
    pub attributes: Vec<Bytes>,
    #[prost(string, tag = "7")]
    pub domain: String,
    #[prost(string, tag = "8")]
    pub overload: String,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Attribute {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(int64, optional, tag = "3")]
    pub integer: Option<i64>,
    #[prost(message, optional, tag = "5")]
    pub tensor: Option<Tensor>,
    #[prost(int32, tag = "20")]
    pub kind: i32,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Tensor {
    #[prost(int64, repeated, packed = "false", tag = "1")]
    pub shape: Vec<i64>,
    #[prost(int32, tag = "2")]
    pub element: i32,
    #[prost(float, repeated, tag = "4")]
    pub floats: Vec<f32>,
    #[prost(int32, repeated, tag = "5")]
    pub small_integers: Vec<i32>,
    #[prost(bytes = "bytes", repeated, tag = "6")]
    pub strings: Vec<Bytes>,
    #[prost(int64, repeated, tag = "7")]
    pub integers: Vec<i64>,
    #[prost(string, tag = "8")]
    pub name: String,
    #[prost(bytes = "bytes", optional, tag = "9")]
    pub raw: Option<Bytes>,
    #[prost(double, repeated, tag = "10")]
    pub doubles: Vec<f64>,
    #[prost(uint64, repeated, tag = "11")]
    pub unsigned: Vec<u64>,
    /// Where its data is, if that is in another file. Once this is emptied, the data counts as within.
    #[prost(message, repeated, tag = "13")]
    pub external: Vec<Pair>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Pair {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(string, tag = "2")]
    pub value: String,
}

/// An input or output of a graph.
#[derive(Clone, PartialEq, Message)]
pub(super) struct Port {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, optional, tag = "2")]
    pub kind: Option<Kind>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Kind {
    /// Absent for a sequence or a map.
    #[prost(message, optional, tag = "1")]
    pub tensor: Option<TensorKind>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct TensorKind {
    #[prost(int32, tag = "1")]
    pub element: i32,
    #[prost(message, optional, tag = "2")]
    pub shape: Option<Shape>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Shape {
    #[prost(message, repeated, tag = "1")]
    pub extents: Vec<Extent>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Extent {
    #[prost(int64, optional, tag = "1")]
    pub size: Option<i64>,
    #[prost(string, optional, tag = "2")]
    pub name: Option<String>,
}

const ELEMENTS: [(i32, Dtype); 12] = [
    (1, Dtype::Float32),
    (2, Dtype::Uint8),
    (3, Dtype::Int8),
    (4, Dtype::Uint16),
    (5, Dtype::Int16),
    (6, Dtype::Int32),
    (7, Dtype::Int64),
    (9, Dtype::Bool),
    (10, Dtype::Float16),
    (11, Dtype::Float64),
    (12, Dtype::Uint32),
    (13, Dtype::Uint64),
];

pub(super) fn dtype_of(element: i32) -> Option<Dtype> {
    ELEMENTS.iter().find(|(code, _)| *code == element).map(|(_, dtype)| *dtype)
}

impl Node {
    pub(super) fn new(operator: &str, inputs: &[&str], output: &str) -> Self {
        let inputs = inputs.iter().map(|&input| input.into()).collect();
        Self {
            operator: operator.into(),
            inputs,
            outputs: vec![output.into()],
            name: format!("{output}#node"),
            ..Self::default()
        }
    }

    pub(super) fn with(mut self, name: &str, integer: i64) -> Self {
        const INTEGER: i32 = 2;
        let attribute = Attribute { name: name.into(), integer: Some(integer), tensor: None, kind: INTEGER };
        self.attributes.push(attribute.encode_to_vec().into());
        self
    }

    pub(super) fn attribute(&self, name: &str) -> Option<Attribute> {
        self.attributes.iter().filter_map(|bytes| Attribute::decode(bytes.clone()).ok()).find(|it| it.name == name)
    }

    /// Empty if it has none there.
    pub(super) fn input(&self, position: usize) -> &str {
        self.inputs.get(position).map_or("", String::as_str)
    }

    pub(super) fn output(&self) -> &str {
        self.outputs.first().map_or("", String::as_str)
    }

    pub(super) fn is(&self, operators: &[&str]) -> bool {
        operators.contains(&self.operator.as_str())
    }
}

impl Tensor {
    pub(super) fn of(name: &str, tensor: &value::Tensor) -> Self {
        Self {
            name: name.into(),
            shape: tensor.shape().iter().map(|&extent| extent as i64).collect(),
            element: ELEMENTS.iter().find(|(_, dtype)| *dtype == tensor.dtype()).map_or(0, |(code, _)| *code),
            raw: Some(tensor.data().to_vec().into()),
            ..Self::default()
        }
    }

    pub(super) fn of_integers(name: &str, integers: &[i64]) -> Self {
        let data = integers.iter().flat_map(|integer| integer.to_le_bytes()).collect();
        Self::of(name, &value::Tensor::new(Dtype::Int64, vec![integers.len()], data).expect("the data fill the shape"))
    }

    /// For floats and 64-bit integers, which are all that we edit.
    pub(super) fn read(&self) -> Option<value::Tensor> {
        let dtype = dtype_of(self.element)?;
        let data = match (&self.raw, dtype) {
            (Some(raw), _) => raw.to_vec(),
            (_, Dtype::Float16) => self.small_integers.iter().flat_map(|&bits| (bits as u16).to_le_bytes()).collect(),
            (_, Dtype::Float32) => self.floats.iter().flat_map(|float| float.to_le_bytes()).collect(),
            (_, Dtype::Float64) => self.doubles.iter().flat_map(|float| float.to_le_bytes()).collect(),
            _ => self.integers.iter().flat_map(|integer| integer.to_le_bytes()).collect(),
        };
        value::Tensor::new(dtype, self.shape.iter().map(|&extent| extent as usize).collect(), data).ok()
    }

    /// The floats that it holds, whatever its shape says.
    pub(super) fn float_count(&self) -> usize {
        match (&self.raw, dtype_of(self.element)) {
            (Some(raw), Some(dtype)) => raw.len() / dtype.width(),
            _ => self.small_integers.len() + self.floats.len() + self.doubles.len(),
        }
    }

    pub(super) fn read_integers(&self) -> Option<Vec<i64>> {
        self.read()?.elements().map(|element| element.as_i64()).collect()
    }
}

impl Port {
    pub(super) fn tensor(&self) -> Option<&TensorKind> {
        self.kind.as_ref()?.tensor.as_ref()
    }

    pub(super) fn shape_mut(&mut self) -> Option<&mut Option<Shape>> {
        Some(&mut self.kind.as_mut()?.tensor.as_mut()?.shape)
    }
}
