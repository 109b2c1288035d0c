//! Typed arrays of any rank.

use std::borrow::Cow;

use super::Value;
use crate::vectors::mapped;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dtype {
    Bool,
    Int8,
    Int16,
    Int32,
    Int64,
    Uint8,
    Uint16,
    Uint32,
    Uint64,
    Float16,
    Float32,
    Float64,
}

/// Each type with numpy's name for it, and its kind and width as `.npy` spells them.
const DTYPES: [(Dtype, &str, &str); 12] = [
    (Dtype::Bool, "bool", "b1"),
    (Dtype::Int8, "int8", "i1"),
    (Dtype::Int16, "int16", "i2"),
    (Dtype::Int32, "int32", "i4"),
    (Dtype::Int64, "int64", "i8"),
    (Dtype::Uint8, "uint8", "u1"),
    (Dtype::Uint16, "uint16", "u2"),
    (Dtype::Uint32, "uint32", "u4"),
    (Dtype::Uint64, "uint64", "u8"),
    (Dtype::Float16, "float16", "f2"),
    (Dtype::Float32, "float32", "f4"),
    (Dtype::Float64, "float64", "f8"),
];

impl Dtype {
    pub fn named(name: &str) -> Result<Self, String> {
        DTYPES
            .iter()
            .find(|row| row.1 == name)
            .map(|row| row.0)
            .ok_or_else(|| format!("`{name}` is no tensor type; use one of {}", DTYPES.map(|row| row.1).join(", ")))
    }

    pub(crate) fn from_npy(code: &str) -> Option<Self> {
        DTYPES.iter().find(|row| row.2 == code).map(|row| row.0)
    }

    pub(crate) fn npy_code(self) -> &'static str {
        DTYPES[self as usize].2
    }

    pub fn is_float(self) -> bool {
        self >= Self::Float16
    }

    pub fn name(self) -> &'static str {
        DTYPES[self as usize].1
    }

    pub fn width(self) -> usize {
        usize::from(DTYPES[self as usize].2.as_bytes()[1] - b'0')
    }

    fn read(self, bytes: &[u8]) -> Value {
        let mut padded = [0; 8];
        padded[..bytes.len()].copy_from_slice(bytes);
        let bits = u64::from_le_bytes(padded);
        let spare = 64 - 8 * bytes.len();
        match self {
            Self::Bool => Value::Bool(bits != 0),
            Self::Int8 | Self::Int16 | Self::Int32 | Self::Int64 => Value::Int((bits << spare) as i64 >> spare),
            Self::Uint8 | Self::Uint16 | Self::Uint32 | Self::Uint64 => i128::from(bits).into(),
            Self::Float16 => Value::Float(half::f16::from_bits(bits as u16).to_f64()),
            Self::Float32 => Value::Float(f32::from_bits(bits as u32).into()),
            Self::Float64 => Value::Float(f64::from_bits(bits)),
        }
    }

    /// Its bytes, and after them some that mean nothing.
    fn nearest(self, number: f32) -> [u8; 8] {
        let (whole, spare) = (f64::from(number).round_ties_even(), 64 - 8 * self.width());
        let bits = match self {
            Self::Float16 => half::f16::from_f32(number).to_bits().into(),
            Self::Float32 => number.to_bits().into(),
            Self::Float64 => f64::from(number).to_bits(),
            Self::Bool => (number >= 0.5).into(),
            Self::Uint8 | Self::Uint16 | Self::Uint32 | Self::Uint64 => (whole as u64).min(u64::MAX >> spare),
            _ => (whole as i64).clamp(i64::MIN >> spare, i64::MAX >> spare) as u64,
        };
        bits.to_le_bytes()
    }

    fn write(self, item: &Value, data: &mut Vec<u8>) -> Option<()> {
        let bits = match (self, item) {
            (Self::Float16, _) => half::f16::from_f64(item.as_f64()?).to_bits().into(),
            (Self::Float32, _) => (item.as_f64()? as f32).to_bits().into(),
            (Self::Float64, _) => item.as_f64()?.to_bits(),
            (_, Value::Bool(flag)) => u64::from(*flag),
            (_, Value::Int(int)) => *int as u64,
            (_, Value::BigInt(int)) => u64::try_from(&**int).ok()?,
            _ => return None,
        };
        let bytes = &bits.to_le_bytes()[..self.width()];
        data.extend_from_slice(bytes);
        // Floats may round. An integer that does not read back was out of range.
        (self.is_float() || self.read(bytes) == *item).then_some(())
    }
}

/// Elements in row-major order and little-endian bytes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tensor {
    dtype: Dtype,
    shape: Vec<usize>,
    data: Vec<u8>,
}

/// numpy's own limit.
const MAX_RANK: usize = 64;

/// No data bounds the shape of a tensor without elements, and yet its rows are gone through.
const MAX_EMPTY_ROWS: usize = 1 << 20;

impl Tensor {
    pub fn new(dtype: Dtype, shape: Vec<usize>, data: Vec<u8>) -> Result<Self, String> {
        if shape.len() > MAX_RANK {
            return Err(format!("a tensor has at most {MAX_RANK} dimensions"));
        }
        let wanted = shape.iter().try_fold(dtype.width(), |bytes, &extent| bytes.checked_mul(extent));
        if wanted != Some(data.len()) {
            let (length, name) = (data.len(), dtype.name());
            return Err(format!("{length} bytes of data do not make a {name} tensor of shape {shape:?}"));
        }
        if data.is_empty() {
            check_empty(&shape)?;
        }
        Ok(Self { dtype, shape, data })
    }

    /// Builds a tensor from evenly nested lists of numbers.
    pub fn from_nested(dtype: Dtype, nested: &Value) -> Result<Self, String> {
        let mut shape = Vec::new();
        let mut first = Some(nested);
        while let Some(items) = first.and_then(Value::as_list) {
            shape.push(items.len());
            first = items.first();
        }
        let mut data = Vec::new();
        flatten(dtype, nested, &shape, &mut data)?;
        Self::new(dtype, shape, data)
    }

    /// Integers are rounded to the nearest, and kept within their type. `numbers` must fill the shape.
    pub fn from_floats(dtype: Dtype, shape: Vec<usize>, numbers: &[f32]) -> Self {
        let data = match dtype {
            Dtype::Uint8 => mapped(numbers, to_byte),
            Dtype::Float32 => Vec::from_iter(numbers.iter().map(|number| number.to_le_bytes())).into_flattened(),
            _ => numbers.iter().flat_map(|&number| dtype.nearest(number).into_iter().take(dtype.width())).collect(),
        };
        Self::new(dtype, shape, data).expect("the numbers fill the shape")
    }

    /// Every element, as the nearest `f32`.
    pub fn floats(&self) -> Vec<f32> {
        match self.dtype {
            Dtype::Uint8 | Dtype::Bool => mapped(&self.data, f32::from),
            Dtype::Float32 => self.data.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect(),
            _ => self.elements().map(|element| element.as_f64().unwrap_or_default() as f32).collect(),
        }
    }

    /// Likewise, and without a copy where they lie so already.
    pub fn as_floats(&self) -> Cow<'_, [f32]> {
        let is_native = self.dtype == Dtype::Float32 && cfg!(target_endian = "little");
        bytemuck::try_cast_slice(&self.data).ok().filter(|_| is_native).map_or_else(|| self.floats().into(), Cow::from)
    }

    /// The number of elements.
    pub fn size(&self) -> usize {
        self.data.len() / self.dtype.width()
    }

    pub fn dtype(&self) -> Dtype {
        self.dtype
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn data(&self) -> &[u8] {
        &self.data
    }

    /// The length of the first axis.
    pub fn row_count(&self) -> usize {
        self.shape.first().copied().unwrap_or(0)
    }

    pub fn elements(&self) -> impl Iterator<Item = Value> + '_ {
        self.data.chunks_exact(self.dtype.width()).map(|bytes| self.dtype.read(bytes))
    }

    /// By its position in row-major order.
    pub fn element(&self, position: usize) -> Value {
        self.dtype.read(&self.data[position * self.dtype.width()..][..self.dtype.width()])
    }

    /// One step along the first axis: a number for a vector, else a tensor of one rank less.
    pub fn row(&self, index: usize) -> Option<Value> {
        if index >= self.row_count() {
            return None;
        }
        let stride = self.data.len() / self.row_count();
        let bytes = &self.data[index * stride..][..stride];
        Some(match &self.shape[1..] {
            [] => self.dtype.read(bytes),
            shape => Self { dtype: self.dtype, shape: shape.to_vec(), data: bytes.to_vec() }.into(),
        })
    }

    pub fn rows(&self) -> impl Iterator<Item = Value> + '_ {
        (0..).map_while(|index| self.row(index))
    }

    pub fn to_nested(&self) -> Value {
        if self.shape.is_empty() {
            return self.dtype.read(&self.data);
        }
        self.rows()
            .map(|row| match row {
                Value::Tensor(inner) => inner.to_nested(),
                number => number,
            })
            .collect()
    }

    pub(super) fn holds_nan(&self) -> bool {
        match self.dtype {
            Dtype::Float32 => self.data.as_chunks().0.iter().any(|&bytes| f32::from_le_bytes(bytes).is_nan()),
            dtype => dtype.is_float() && self.elements().any(|element| element.holds_nan()),
        }
    }
}

fn check_empty(shape: &[usize]) -> Result<(), String> {
    let room = shape.iter().try_fold(1isize, |room, &extent| room.checked_mul(extent.max(1).try_into().ok()?));
    if room.is_none() {
        return Err(format!("the shape {shape:?} is too large for any tensor"));
    }
    if shape.iter().take_while(|&&extent| extent > 0).product::<usize>() > MAX_EMPTY_ROWS {
        return Err(format!("a tensor has at most {MAX_EMPTY_ROWS} empty rows, and this one's shape is {shape:?}"));
    }
    Ok(())
}

/// Adding 2²³ leaves the nearest integer in the low bits. Unlike `round` and `as`, that compiles to vector code.
#[inline]
fn to_byte(number: f32) -> u8 {
    let within = if number > 0.0 { if number < 255.0 { number } else { 255.0 } } else { 0.0 };
    (within + 8_388_608.0).to_bits() as u8
}

fn flatten(dtype: Dtype, nested: &Value, shape: &[usize], data: &mut Vec<u8>) -> Result<(), String> {
    match (shape.split_first(), nested.as_list()) {
        (None, None) => dtype
            .write(nested, data)
            .ok_or_else(|| format!("{} does not fit the type {}", nested.preview(40), dtype.name())),
        (Some((&extent, inner)), Some(items)) if items.len() == extent => {
            items.iter().try_for_each(|item| flatten(dtype, item, inner, data))
        }
        _ => Err("a tensor's rows must all have the same length".into()),
    }
}
