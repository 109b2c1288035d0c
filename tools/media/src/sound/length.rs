//! Cutting and padding. They work on bytes, and so are exact for every type.

use morphgrid_engine::expr::Call;
use morphgrid_engine::value::{Tensor, Value};

use super::recording::{Recording, rate};
use crate::arguments::Arguments;

pub(crate) fn trim(call: &mut Call<'_>) -> Result<Value, String> {
    let (recording, rate) = (Recording::of(call)?, rate(call)?);
    let (start, end) = (call.amount("start", Some(0.0))?, call.amount("end", Some(0.0))?);
    let [skipped, dropped] = [start, end].map(|seconds| (seconds * rate).round() as usize);
    let length = recording.length.saturating_sub(skipped).saturating_sub(dropped);
    if length == 0 && recording.length > 0 {
        let seconds = recording.length as f64 / rate;
        return Err(format!("cutting off {start:?} s and {end:?} s leaves nothing of a sound of {seconds:.3} s"));
    }
    excerpt(&recording, skipped, length)
}

pub(crate) fn fit(call: &mut Call<'_>) -> Result<Value, String> {
    excerpt(&Recording::of(call)?, 0, call.whole("length")?.ok_or("it needs `length`")?)
}

/// What lies past the end is silence, which is all zero bytes in every type.
fn excerpt(recording: &Recording, start: usize, length: usize) -> Result<Value, String> {
    let (shape, dtype) = (recording.shape_with(length)?, recording.tensor.dtype());
    let mut data = vec![0; shape.iter().product::<usize>() * dtype.width()];
    if !data.is_empty() && !recording.tensor.data().is_empty() {
        let tracks = recording.tensor.data().chunks_exact(recording.length * dtype.width());
        let kept = length.min(recording.length - start) * dtype.width();
        for (made, track) in data.chunks_exact_mut(length * dtype.width()).zip(tracks) {
            made[..kept].copy_from_slice(&track[start * dtype.width()..][..kept]);
        }
    }
    Ok(Tensor::new(dtype, shape, data)?.into())
}
