//! The values that pass between expressions, targets and reports.

mod compare;
mod display;
mod json;
mod tensor;

use std::sync::Arc;

use num_bigint::BigInt;
use num_traits::ToPrimitive;

pub use compare::Tolerance;
pub use tensor::{Dtype, Tensor};

/// How deeply lists and dicts may nest. Every decoder enforces it, so code may recurse on values.
pub const MAX_DEPTH: usize = 100;

/// The largest input or output of one call.
pub const MAX_BYTES: usize = 64 << 20;

/// An immutable value that is cheap to clone. `==` is exact in type and bits.
#[derive(Clone, Debug)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i64),
    /// Only integers that do not fit `Int`.
    BigInt(Arc<BigInt>),
    Float(f64),
    Str(Arc<str>),
    Bytes(Arc<[u8]>),
    List(Arc<[Value]>),
    /// Entries in insertion order. The keys are distinct, and pass [`Value::is_key`].
    Dict(Arc<[(Value, Value)]>),
    Tensor(Arc<Tensor>),
}

impl Value {
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "None",
            Self::Bool(_) => "bool",
            Self::Int(_) | Self::BigInt(_) => "int",
            Self::Float(_) => "float",
            Self::Str(_) => "string",
            Self::Bytes(_) => "bytes",
            Self::List(_) => "list",
            Self::Dict(_) => "dict",
            Self::Tensor(_) => "tensor",
        }
    }

    pub fn is_key(&self) -> bool {
        matches!(self, Self::Str(_) | Self::Int(_) | Self::BigInt(_))
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Str(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        match self {
            Self::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn as_i64(&self) -> Option<i64> {
        match self {
            Self::Int(int) => Some(*int),
            _ => None,
        }
    }

    /// Any number, as the nearest float.
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Int(int) => Some(*int as f64),
            Self::BigInt(int) => int.to_f64(),
            Self::Float(float) => Some(*float),
            _ => None,
        }
    }

    pub fn to_bigint(&self) -> Option<BigInt> {
        match self {
            Self::Int(int) => Some((*int).into()),
            Self::BigInt(int) => Some((**int).clone()),
            _ => None,
        }
    }

    /// A dict's entry under a string key.
    pub fn field(&self, name: &str) -> Option<&Value> {
        let Self::Dict(entries) = self else {
            return None;
        };
        entries.iter().find(|(key, _)| key.as_str() == Some(name)).map(|(_, value)| value)
    }

    /// A dict with the given string keys, which must be distinct.
    pub fn record<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        Self::Dict(fields.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }

    /// Adds a copy to a list. A number is written straight into its place: the processor stalls on a copy that goes by
    /// way of the stack, for longer than a quick target takes.
    #[inline(always)]
    pub fn push_onto(&self, list: &mut Vec<Self>) {
        match *self {
            Self::Float(float) => list.push(Self::Float(float)),
            Self::Int(int) => list.push(Self::Int(int)),
            _ => list.push(self.clone()),
        }
    }

    #[inline]
    pub fn holds_nan(&self) -> bool {
        match self {
            Self::Float(float) => float.is_nan(),
            Self::Int(_) => false,
            _ => self.has_nan_inside(),
        }
    }

    fn has_nan_inside(&self) -> bool {
        match self {
            Self::List(items) => items.iter().any(Self::holds_nan),
            Self::Dict(entries) => entries.iter().any(|(_, value)| value.holds_nan()),
            Self::Tensor(tensor) => tensor.holds_nan(),
            _ => false,
        }
    }

    /// Refuses a value that is too large or too deep for a decoder to take.
    pub fn check_limits(&self) -> Result<(), String> {
        match self.size_within(MAX_DEPTH) {
            None => Err(too_deep()),
            Some(size) if size > MAX_BYTES => {
                Err(format!("the value is larger than the limit of {} MiB", MAX_BYTES >> 20))
            }
            Some(_) => Ok(()),
        }
    }

    /// Roughly the bytes that it takes to store or send.
    pub fn size(&self) -> usize {
        self.size_within(usize::MAX).unwrap_or(usize::MAX)
    }

    fn size_within(&self, levels: usize) -> Option<usize> {
        let inner = |item: &Self| {
            if matches!(item, Self::Int(_) | Self::Float(_)) && levels > 0 {
                Some(8)
            } else {
                item.size_within(levels.checked_sub(1)?)
            }
        };
        let content = match self {
            Self::BigInt(int) => int.bits() as usize / 8,
            Self::Str(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::List(items) => items.iter().map(inner).sum::<Option<_>>()?,
            Self::Dict(entries) => {
                entries.iter().map(|(key, value)| Some(inner(key)? + inner(value)?)).sum::<Option<_>>()?
            }
            Self::Tensor(tensor) => tensor.data().len(),
            _ => 0,
        };
        Some(8 + content)
    }
}

impl From<BigInt> for Value {
    fn from(int: BigInt) -> Self {
        int.to_i64().map_or_else(|| Self::BigInt(Arc::new(int)), Self::Int)
    }
}

impl From<i128> for Value {
    fn from(int: i128) -> Self {
        i64::try_from(int).map_or_else(|_| Self::BigInt(Arc::new(int.into())), Self::Int)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Str(text.into())
    }
}

impl From<Tensor> for Value {
    fn from(tensor: Tensor) -> Self {
        Self::Tensor(Arc::new(tensor))
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        Self::List(items.into_iter().collect())
    }
}

/// Why a decoder stopped at [`MAX_DEPTH`].
pub fn too_deep() -> String {
    format!("the value nests deeper than the limit of {MAX_DEPTH} levels, or contains itself")
}
