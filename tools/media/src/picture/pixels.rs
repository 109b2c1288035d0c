//! Transforms that move or replace whole pixels. They work on bytes, and so are exact for every type.

use std::ops::Range;

use morphgrid_engine::expr::Call;
use morphgrid_engine::value::{Tensor, Value};

use super::canvas::{Fill, Picture, bounds};
use super::frame::Frame;
use crate::arguments::Arguments;

#[derive(Clone, Copy)]
enum Axis {
    Horizontal,
    Vertical,
}

pub(crate) fn flip(call: &mut Call<'_>) -> Result<Value, String> {
    let picture = Picture::of(call)?;
    let axis = call.one_of("axis", &[("horizontal", Axis::Horizontal), ("vertical", Axis::Vertical)])?;
    if picture.is_empty() {
        return Ok(picture.unchanged());
    }
    let (pixel, Picture { tensor, frame }) = (pixel_bytes(&picture), picture);
    let (piece, pieces) = match axis.unwrap_or(Axis::Horizontal) {
        Axis::Horizontal => (pixel, frame.width),
        Axis::Vertical => (pixel * frame.width, frame.height),
    };
    let mut data = tensor.data().to_vec();
    for run in data.chunks_exact_mut(piece * pieces) {
        run.reverse();
        if piece > 1 {
            run.chunks_exact_mut(piece).for_each(<[u8]>::reverse);
        }
    }
    Ok(Tensor::new(tensor.dtype(), tensor.shape().to_vec(), data)?.into())
}

pub(crate) fn occlude(call: &mut Call<'_>) -> Result<Value, String> {
    let picture = Picture::of(call)?;
    let (frame, fill) = (picture.frame, Fill::of(call, picture.frame)?);
    let height = call.amount("height", None)?;
    let width = call.amount("width", Some(height))?;
    let (rows, columns) = (placed(call, "top", height, frame.height)?, placed(call, "left", width, frame.width)?);
    if picture.is_empty() {
        return Ok(picture.unchanged());
    }

    let (tensor, dtype) = (&picture.tensor, picture.tensor.dtype());
    let bounds = bounds(dtype, &if dtype.is_float() { tensor.floats() } else { Vec::new() });
    let levels: Vec<_> = (0..frame.channels).map(|channel| fill.level(channel, bounds)).collect();
    let (levels, pixel) = (Tensor::from_floats(dtype, vec![frame.channels], &levels), pixel_bytes(&picture));
    let mut data = tensor.data().to_vec();
    for (plane, colour) in data.chunks_exact_mut(frame.area() * pixel).zip(levels.data().chunks_exact(pixel)) {
        let patch = colour.repeat(columns.len());
        for row in rows.clone() {
            plane[(row * frame.width + columns.start) * pixel..][..patch.len()].copy_from_slice(&patch);
        }
    }
    Ok(Tensor::new(dtype, tensor.shape().to_vec(), data)?.into())
}

/// What a box of `size` hides of a `side`. Unless the argument `start` places it, it is drawn to lie within.
fn placed(call: &mut Call<'_>, start: &str, size: f64, side: usize) -> Result<Range<usize>, String> {
    let size = size.round();
    let start = match call.given(start) {
        Some(_) => call.number(start, None)?.round(),
        None => call.draws.index(side.saturating_sub(size as usize) + 1) as f64,
    };
    Ok((start as usize).min(side)..((start + size) as usize).min(side))
}

/// From one pixel of a row to the next.
fn pixel_bytes(Picture { tensor, frame: frame @ Frame { channels, .. } }: &Picture) -> usize {
    tensor.dtype().width() * if frame.is_interleaved() { *channels } else { 1 }
}
