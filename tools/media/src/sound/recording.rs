//! A transform's sound: tracks that lie along the last axis of a tensor.

use std::sync::Arc;

use morphgrid_engine::expr::Call;
use morphgrid_engine::value::{Dtype, MAX_BYTES, Tensor, Value};

use crate::MOST_TENSOR_BYTES;
use crate::arguments::Arguments;
use crate::levels::Span;

pub(crate) const HIGHEST_RATE: u32 = 768_000;

/// Samples a second.
pub(super) fn rate(call: &Call<'_>) -> Result<f64, String> {
    if call.given("rate").is_some() {
        return call.within("rate", 1.0..=HIGHEST_RATE.into());
    }
    let unknown =
        "the number of samples a second is not known; set `rate` in [sources], or pass it, as in rate = 16000";
    call.setting.media().rate.map(f64::from).ok_or_else(|| unknown.into())
}

pub(super) struct Recording {
    pub tensor: Arc<Tensor>,
    /// The samples in each track.
    pub length: usize,
}

impl Recording {
    pub fn of(call: &Call<'_>) -> Result<Self, String> {
        let tensor = call.tensor("x")?;
        if !tensor.dtype().is_float() && tensor.dtype() != Dtype::Int16 {
            return Err(format!(
                "sound must be a tensor of floats or of int16, and `x` is of {}",
                tensor.dtype().name()
            ));
        }
        let length = *tensor.shape().last().ok_or("`x` is a single number, and needs an axis for time")?;
        Ok(Self { tensor, length })
    }

    /// Its shape with tracks of another length, if that is not too much for a value.
    pub fn shape_with(&self, length: usize) -> Result<Vec<usize>, String> {
        let mut shape = self.tensor.shape().to_vec();
        shape.pop();
        shape.push(length);
        match shape.iter().try_fold(self.tensor.dtype().width(), |bytes, &extent| bytes.checked_mul(extent)) {
            Some(bytes) if bytes <= MOST_TENSOR_BYTES => Ok(shape),
            _ => Err(format!("a result of shape {shape:?} is larger than the limit of {} MiB", MAX_BYTES >> 20)),
        }
    }

    /// Skips `edit` if it would change nothing. It takes a track that is not empty, and gives one of `length`.
    pub fn edited(self, changes: bool, length: usize, edit: impl FnMut(&[f32]) -> Vec<f32>) -> Result<Value, String> {
        if !changes || self.length == 0 {
            return Ok(Value::Tensor(self.tensor));
        }
        let (shape, dtype, samples) = (self.shape_with(length)?, self.tensor.dtype(), self.tensor.floats());
        let mut made: Vec<_> = samples.chunks_exact(self.length).flat_map(edit).collect();
        if dtype.is_float() {
            Span::of(&samples).fitting(&[Span::FULL_SCALE]).unwrap_or(Span::ANY).clip(&mut made);
        }
        Ok(Tensor::from_floats(dtype, shape, &made).into())
    }

    pub fn edited_in_place(self, changes: bool, mut edit: impl FnMut(&mut [f32])) -> Result<Value, String> {
        let length = self.length;
        self.edited(changes, length, |track| {
            let mut track = track.to_vec();
            edit(&mut track);
            track
        })
    }
}
