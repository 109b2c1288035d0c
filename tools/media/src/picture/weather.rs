//! Fog and rain: a pale veil whose opacity differs from pixel to pixel.

use morphgrid_engine::draws::Draws;
use morphgrid_engine::expr::Call;
use morphgrid_engine::value::Value;

use super::canvas::{Canvas, Picture};
use super::frame::Frame;
use crate::arguments::Arguments;

/// The veil's colour, as a share of white.
const PALE: f32 = 0.9;

pub(crate) fn fog(call: &mut Call<'_>) -> Result<Value, String> {
    let (picture, density) = (Picture::of(call)?, call.within("density", 0.0..=1.0)? as f32);
    let mut stream = call.draws.fork();
    Ok(picture.painted(density > 0.0, |canvas| {
        let mut opacity = vec![0.4 * density; canvas.frame.area()];
        for (cells, share) in [(2, 0.35), (5, 0.17), (11, 0.08)] {
            add_clouds(&mut opacity, canvas.frame, cells, share * density, &mut stream);
        }
        veil(canvas, &opacity);
    }))
}

pub(crate) fn rain(call: &mut Call<'_>) -> Result<Value, String> {
    let (picture, density) = (Picture::of(call)?, call.within("density", 0.0..=1.0)?);
    let (slant, mut stream) = (call.draws.float(-0.4, 0.4), call.draws.fork());
    Ok(picture.painted(density > 0.0, |canvas| veil(canvas, &streaks(canvas.frame, density, slant, &mut stream))))
}

fn veil(canvas: &mut Canvas, opacity: &[f32]) {
    let pale = PALE * canvas.white();
    for plane in canvas.colours().chunks_exact_mut(opacity.len()) {
        plane.iter_mut().zip(opacity).for_each(|(level, opacity)| *level += (pale - *level) * opacity);
    }
}

/// Value noise from 0 to `most`, with `cells` along the longer side.
fn add_clouds(opacity: &mut [f32], Frame { height, width, .. }: Frame, cells: usize, most: f32, stream: &mut Draws) {
    let eased = |pixel: usize| {
        let position = (pixel as f32 + 0.5) * cells as f32 / height.max(width) as f32;
        let cell = (position as usize).min(cells - 1);
        let part = position - cell as f32;
        (cell, part * part * (3.0 - 2.0 * part))
    };
    let columns: Vec<_> = (0..width).map(eased).collect();
    let mut lines = Vec::with_capacity((cells + 1) * width);
    for _ in 0..=cells {
        let knots: Vec<_> = (0..=cells).map(|_| most * stream.unit() as f32).collect();
        lines.extend(columns.iter().map(|&(cell, part)| knots[cell] + (knots[cell + 1] - knots[cell]) * part));
    }
    for (row, opacity) in opacity.chunks_exact_mut(width).enumerate() {
        let (cell, part) = eased(row);
        for ((opacity, above), below) in
            opacity.iter_mut().zip(&lines[cell * width..]).zip(&lines[(cell + 1) * width..])
        {
            *opacity += above + (below - above) * part;
        }
    }
}

/// A higher density adds streaks to those of a lower one. `slant` is pixels rightward for each downward.
fn streaks(frame: Frame, density: f64, slant: f64, stream: &mut Draws) -> Vec<f32> {
    const COVER_OF_A_DOWNPOUR: f64 = 0.3;
    let (height, width) = (frame.height as f64, frame.width as f64);
    let (length, thickness) = ((height / 12.0).max(4.0), (frame.height.min(frame.width) / 300).max(1));
    let count = (density * COVER_OF_A_DOWNPOUR * (height + length) * width / (length * thickness as f64)).ceil();
    let mut opacity = vec![0.0; frame.area()];
    for _ in 0..count as usize {
        let (middle, top) = (stream.unit() * width, stream.unit() * (height + length) - length);
        let (bottom, strength) = (top + length * (0.6 + 0.8 * stream.unit()), 0.3 + 0.4 * stream.unit() as f32);
        for row in top as usize..(bottom as usize).min(frame.height) {
            let left = middle + slant * (row as f64 - (top + bottom) / 2.0);
            if left < 0.0 {
                continue;
            }
            // The first and the last pixel share what one would get.
            let (first, part) = (left as usize, (left - (left as usize) as f64) as f32);
            let pixels = opacity[row * frame.width..][..frame.width].iter_mut().skip(first);
            for (offset, opacity) in pixels.take(thickness + 1).enumerate() {
                let cover = if offset == 0 {
                    1.0 - part
                } else if offset == thickness {
                    part
                } else {
                    1.0
                };
                *opacity += (1.0 - *opacity) * strength * cover;
            }
        }
    }
    opacity
}
