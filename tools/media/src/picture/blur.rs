//! Gaussian blur, along the rows and then along the columns. Beyond its edges a picture repeats them.

use std::iter::repeat_n;

use morphgrid_engine::expr::Call;
use morphgrid_engine::value::Value;
use morphgrid_engine::vectors::widened;

use super::canvas::Picture;
use super::frame::Frame;
use crate::arguments::Arguments;

/// The time that it takes grows with sigma.
const MOST_SIGMA: f64 = 100.0;
/// Below this, a neighbour's weight is lost in rounding.
const LEAST_SIGMA: f64 = 0.1;

pub(crate) fn blur(call: &mut Call<'_>) -> Result<Value, String> {
    let (picture, sigma) = (Picture::of(call)?, call.within("sigma", 0.0..=MOST_SIGMA)?);
    Ok(picture.painted(sigma >= LEAST_SIGMA, |canvas| {
        let (frame, weights) = (canvas.frame, weights(sigma));
        widened(|| blur_planes(canvas.colours(), frame, &weights));
    }))
}

/// From the centre outward.
fn weights(sigma: f64) -> Vec<f32> {
    let radius = (3.0 * sigma).ceil() as u32;
    let bell: Vec<_> = (0..=radius).map(|step| libm::exp(-f64::from(step * step) / (2.0 * sigma * sigma))).collect();
    let total = 2.0 * bell.iter().sum::<f64>() - bell[0];
    bell.iter().map(|weight| (weight / total) as f32).collect()
}

#[inline(always)]
fn blur_planes(planes: &mut [f32], frame: Frame, weights: &[f32]) {
    let (Frame { height, width, .. }, radius) = (frame, weights.len() - 1);
    let stride = width + 2 * radius;
    let mut padded = Vec::with_capacity(stride * (height + 2 * radius));
    let mut across = vec![0.0; stride * height - 2 * radius];
    for plane in planes.chunks_exact_mut(frame.area()) {
        // All rows go through one long loop. What it makes of the padding between them is not used.
        padded.clear();
        for row in plane.chunks_exact(width) {
            padded.extend(repeat_n(row[0], radius));
            padded.extend_from_slice(row);
            padded.extend(repeat_n(row[width - 1], radius));
        }
        convolve(&padded, 1, weights, &mut across);

        padded.clear();
        for row in 0..height + 2 * radius {
            padded.extend_from_slice(&across[row.saturating_sub(radius).min(height - 1) * stride..][..width]);
        }
        convolve(&padded, width, weights, plane);
    }
}

/// Neighbours are `step` apart in `padded`, which has those of the first and the last of `blurred` too.
#[inline(always)]
fn convolve(padded: &[f32], step: usize, weights: &[f32], blurred: &mut [f32]) {
    // Stays in the nearest cache for all the weights.
    const BLOCK: usize = 2_048;
    for (position, block) in blurred.chunks_mut(BLOCK).enumerate() {
        let centre = position * BLOCK + (weights.len() - 1) * step;
        for (sum, level) in block.iter_mut().zip(&padded[centre..]) {
            *sum = weights[0] * level;
        }
        for (distance, weight) in weights.iter().enumerate().skip(1) {
            let (before, after) = (&padded[centre - distance * step..], &padded[centre + distance * step..]);
            for ((sum, before), after) in block.iter_mut().zip(before).zip(after) {
                *sum += weight * (before + after);
            }
        }
    }
}
