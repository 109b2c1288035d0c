//! Version 2 of Python's `marshal` format, which the interpreter reads and writes at the speed of C.

use std::sync::Arc;

use morphgrid_engine::value::{Dtype, MAX_DEPTH, Tensor, Value, too_deep};
use num_bigint::{BigInt, Sign};

/// Python's integers are written in digits of this many bits.
const DIGIT_BITS: u64 = 15;

const ROOM_AFTER_A_TENSOR: usize = 4 << 10;

/// A frame begins with its length in this many bytes.
pub(crate) const HEADER: usize = 8;

pub(crate) fn frame(message: &Value) -> Vec<u8> {
    let mut writer = Writer::new();
    writer.value(message);
    writer.finish()
}

/// Unlike JSON, it keeps every bit of a NaN.
pub(crate) fn write(value: &Value) -> Vec<u8> {
    let mut writer = Writer { bytes: Vec::new(), has_tensors: false };
    writer.value(value);
    writer.bytes
}

/// The frame for a batch: a byte for `itemise`, and `[packed, has_tensors, inputs]`. Packing each input
/// apart pays only for containers.
pub(super) fn batch_frame(inputs: &[Value], itemise: bool) -> Vec<u8> {
    let packed = matches!(inputs.first(), Some(Value::List(_) | Value::Dict(_)));
    let mut writer = Writer::new();
    writer.bytes.reserve(16 * inputs.len());
    writer.bytes.push(itemise.into());
    writer.counted(b'[', 3);
    writer.value(&Value::Bool(packed));
    let flag = writer.bytes.len();
    writer.value(&Value::Bool(false));
    writer.counted(b'[', inputs.len());
    for input in inputs {
        if packed { writer.packed(input) } else { writer.value(input) }
    }
    writer.bytes[flag] = if writer.has_tensors { b'T' } else { b'F' };
    writer.finish()
}

/// The inputs of a [`batch_frame`], without its header.
pub(crate) fn read_batch(frame: &[u8]) -> Result<Vec<Value>, String> {
    let mut reader = Reader(frame);
    let [.., packed, _, _] = reader.array::<9>()?;
    let inputs = (0..reader.count()?)
        .map(|_| if packed == b'T' { read(reader.take(1).and_then(|_tag| reader.blob())?) } else { reader.value(0) });
    inputs.collect()
}

/// The length of the frame that `received` begins with, if its header is there.
pub(super) fn frame_length(received: &[u8]) -> Option<u64> {
    received.first_chunk().map(|&header| u64::from_le_bytes(header))
}

struct Writer {
    bytes: Vec<u8>,
    has_tensors: bool,
}

impl Writer {
    fn new() -> Self {
        Self { bytes: vec![0; HEADER], has_tensors: false }
    }

    fn finish(mut self) -> Vec<u8> {
        let length = (self.bytes.len() - HEADER) as u64;
        self.bytes[..HEADER].copy_from_slice(&length.to_le_bytes());
        self.bytes
    }

    fn tagged(&mut self, tag: u8, content: &[u8]) {
        self.bytes.push(tag);
        self.bytes.extend_from_slice(content);
    }

    fn counted(&mut self, tag: u8, count: usize) {
        self.tagged(tag, &(count as u32).to_le_bytes());
    }

    fn blob(&mut self, tag: u8, content: &[u8]) {
        self.counted(tag, content.len());
        self.bytes.extend_from_slice(content);
    }

    /// Writes `value` as the content of a bytes object.
    fn packed(&mut self, value: &Value) {
        self.counted(b's', 0);
        let start = self.bytes.len();
        self.value(value);
        let length = (self.bytes.len() - start) as u32;
        self.bytes[start - 4..start].copy_from_slice(&length.to_le_bytes());
    }

    fn value(&mut self, value: &Value) {
        match value {
            Value::Null => self.bytes.push(b'N'),
            Value::Bool(flag) => self.bytes.push(if *flag { b'T' } else { b'F' }),
            Value::Int(int) => match i32::try_from(*int) {
                Ok(small) => self.tagged(b'i', &small.to_le_bytes()),
                Err(_) => self.long(&(*int).into()),
            },
            Value::BigInt(int) => self.long(int),
            Value::Float(float) => self.tagged(b'g', &float.to_le_bytes()),
            Value::Str(text) => self.blob(b'u', text.as_bytes()),
            Value::Bytes(bytes) => self.blob(b's', bytes),
            Value::List(items) => {
                self.counted(b'[', items.len());
                items.iter().for_each(|item| self.value(item));
            }
            Value::Dict(entries) => {
                self.bytes.push(b'{');
                entries.iter().flat_map(|(key, item)| [key, item]).for_each(|part| self.value(part));
                self.bytes.push(b'0');
            }
            Value::Tensor(tensor) => {
                self.has_tensors = true;
                // With room for what follows it, which would otherwise move all of it once more.
                self.bytes.reserve(tensor.data().len() + ROOM_AFTER_A_TENSOR);
                self.counted(b'(', 4);
                self.bytes.push(b'.');
                self.blob(b'u', tensor.dtype().name().as_bytes());
                self.value(&tensor.shape().iter().map(|&extent| Value::Int(extent as i64)).collect());
                self.blob(b's', tensor.data());
            }
        }
    }

    fn long(&mut self, int: &BigInt) {
        let count = int.bits().div_ceil(DIGIT_BITS);
        self.tagged(b'l', &(if int.sign() == Sign::Minus { -(count as i32) } else { count as i32 }).to_le_bytes());
        let (mut source, mut pending, mut pending_bits) = (int.iter_u32_digits(), 0u64, 0);
        for _ in 0..count {
            if pending_bits < DIGIT_BITS {
                pending |= u64::from(source.next().unwrap_or(0)) << pending_bits;
                pending_bits += 32;
            }
            self.bytes.extend_from_slice(&(pending as u16 & 0x7fff).to_le_bytes());
            (pending, pending_bits) = (pending >> DIGIT_BITS, pending_bits - DIGIT_BITS);
        }
    }
}

pub(crate) fn read(bytes: &[u8]) -> Result<Value, String> {
    Reader(bytes).value(0)
}

struct Reader<'a>(&'a [u8]);

const CUT_SHORT: &str = "the reply is cut short";

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8], String> {
        self.0.split_off(..length).ok_or_else(|| CUT_SHORT.into())
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], String> {
        let (array, rest) = self.0.split_first_chunk().ok_or(CUT_SHORT)?;
        self.0 = rest;
        Ok(*array)
    }

    fn count(&mut self) -> Result<usize, String> {
        Ok(u32::from_le_bytes(self.array()?) as usize)
    }

    fn blob(&mut self) -> Result<&'a [u8], String> {
        let length = self.count()?;
        self.take(length)
    }

    fn items(&mut self, count: usize, depth: usize) -> Result<Vec<Value>, String> {
        let mut items = Vec::with_capacity(count.min(self.0.len()).min(1 << 16));
        for _ in 0..count {
            // A batch's answers are often floats, which are read here without a call.
            match self.0.split_first_chunk::<9>() {
                Some((&[b'g', ref bits @ ..], rest)) if depth < MAX_DEPTH => {
                    items.push(Value::Float(f64::from_le_bytes(*bits)));
                    self.0 = rest;
                }
                _ => items.push(self.value(depth + 1)?),
            }
        }
        Ok(items)
    }

    fn value(&mut self, depth: usize) -> Result<Value, String> {
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        Ok(match self.array::<1>()?[0] {
            b'N' => Value::Null,
            b'T' => Value::Bool(true),
            b'F' => Value::Bool(false),
            b'i' => Value::Int(i32::from_le_bytes(self.array()?).into()),
            b'l' => self.long()?,
            b'g' => Value::Float(f64::from_le_bytes(self.array()?)),
            b'u' | b't' => str::from_utf8(self.blob()?)
                .map_err(|_| "a string holds a lone surrogate, which UTF-8 cannot carry")?
                .into(),
            b's' => Value::Bytes(self.blob()?.into()),
            tag @ (b'[' | b'(' | b'<' | b'>') => {
                let count = self.count()?;
                if tag == b'(' && count == 4 && self.0.first() == Some(&b'.') {
                    self.take(1)?;
                    return self.tensor()?.ok_or("it holds an Ellipsis, which is not a value")?;
                }
                let mut items = self.items(count, depth)?;
                if matches!(tag, b'<' | b'>') {
                    items.sort_by(Value::order);
                }
                Value::List(items.into())
            }
            b'{' => self.dict(depth)?,
            b'y' => return Err("a complex number is not a value; return [z.real, z.imag] from a wrapper".into()),
            _ => return Err("it holds an object that is not a value".into()),
        })
    }

    /// Nothing if what follows is not the rest of one.
    fn tensor(&mut self) -> Result<Option<Result<Value, String>>, String> {
        // Only a string and a list of numbers may stand here, so no depth is allowed for more.
        let (dtype, shape) = (self.value(MAX_DEPTH)?, self.value(MAX_DEPTH - 1)?);
        let (Value::Str(dtype), Value::List(shape), b"s") = (dtype, shape, self.take(1)?) else {
            return Ok(None);
        };
        let (shape, data) = (shape.iter().map(|extent| extent.as_i64()?.try_into().ok()), self.blob()?.to_vec());
        let tensor = |shape| Dtype::named(&dtype).and_then(|dtype| Tensor::new(dtype, shape, data)).map(Value::from);
        Ok(shape.collect::<Option<_>>().map(tensor))
    }

    fn dict(&mut self, depth: usize) -> Result<Value, String> {
        let mut entries = Vec::new();
        while self.0.first() != Some(&b'0') {
            let key = self.value(depth + 1)?;
            if !key.is_key() {
                return Err(format!("a dict's keys must be strings or integers, and one is {}", key.preview(40)));
            }
            entries.push((key, self.value(depth + 1)?));
        }
        self.take(1)?;
        Ok(Value::Dict(Arc::from(entries)))
    }

    fn long(&mut self) -> Result<Value, String> {
        let count = i32::from_le_bytes(self.array()?);
        let (mut words, mut pending, mut pending_bits) = (Vec::new(), 0u64, 0);
        for digit in self.take(2 * count.unsigned_abs() as usize)?.chunks_exact(2) {
            pending |= u64::from(u16::from_le_bytes([digit[0], digit[1]])) << pending_bits;
            pending_bits += DIGIT_BITS;
            if pending_bits >= 32 {
                words.push(pending as u32);
                (pending, pending_bits) = (pending >> 32, pending_bits - 32);
            }
        }
        words.push(pending as u32);
        Ok(BigInt::new(if count < 0 { Sign::Minus } else { Sign::Plus }, words).into())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn integers_of_any_size_come_back(bytes: Vec<u8>) {
            let int = Value::from(BigInt::from_signed_bytes_le(&bytes));
            prop_assert_eq!(read(&frame(&int)[HEADER..]), Ok(int));
        }

        #[test]
        fn a_reply_that_is_cut_short_is_an_error(text: String, cut: prop::sample::Index) {
            let whole = frame(&Value::record([("a", [text.as_str().into(), Value::Float(0.5), Value::Int(i64::MIN)].into_iter().collect())]));
            prop_assert!(read(&whole[HEADER..][..cut.index(whole.len() - HEADER)]).is_err());
        }
    }
}
