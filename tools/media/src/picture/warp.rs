//! Affine transforms, with bilinear interpolation.

use morphgrid_engine::expr::Call;
use morphgrid_engine::value::Value;
use morphgrid_engine::vectors::widened;

use super::canvas::{Canvas, Fill, Picture};
use super::frame::Frame;
use crate::arguments::must_be;
use crate::levels::{greater, lesser};

/// Where a pixel of the result comes from: x and y, each as factors of its own x and y, and a shift.
/// Both count from the centre, and y runs down.
type Origin = [[f64; 3]; 2];

const IN_PLACE: Origin = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];

pub(crate) fn translate(call: &mut Call<'_>) -> Result<Value, String> {
    let (right, down) = (call.number("dx", Some(0.0))?, call.number("dy", Some(0.0))?);
    warped(call, [[1.0, 0.0, -right], [0.0, 1.0, -down]])
}

pub(crate) fn scale(call: &mut Call<'_>) -> Result<Value, String> {
    match call.number("factor", None)? {
        factor if factor > 0.0 => warped(call, [[1.0 / factor, 0.0, 0.0], [0.0, 1.0 / factor, 0.0]]),
        _ => Err(must_be("factor", "more than 0", call.value("factor")?)),
    }
}

/// One shear after the other, which keeps the area whatever the amounts.
pub(crate) fn shear(call: &mut Call<'_>) -> Result<Value, String> {
    let (across, up) = (call.number("amount", None)?, call.number("vertical", Some(0.0))?);
    warped(call, [[1.0 + across * up, across, 0.0], [up, 1.0, 0.0]])
}

pub(crate) fn rotate(call: &mut Call<'_>) -> Result<Value, String> {
    let degrees = call.number("degrees", None)? % 360.0;
    let (sin, cos) = libm::sincos(degrees.to_radians());
    // Quarter turns are exact.
    let (sin, cos) = if degrees % 90.0 == 0.0 { (sin.round(), cos.round()) } else { (sin, cos) };
    warped(call, [[cos, -sin, 0.0], [sin, cos, 0.0]])
}

fn warped(call: &Call<'_>, origin: Origin) -> Result<Value, String> {
    let picture = Picture::of(call)?;
    let fill = Fill::of(call, picture.frame)?;
    Ok(picture.painted(origin != IN_PLACE, |canvas| widened(|| warp(canvas, origin, &fill))))
}

/// A border of fill, one pixel wide before the picture and two after it, spares the tests for its edges.
const BORDER: usize = 3;

#[inline(always)]
fn warp(canvas: &mut Canvas, origin: Origin, fill: &Fill) {
    let Frame { channels, height, width, .. } = canvas.frame;
    let (area, stride) = (canvas.frame.area(), width + BORDER);
    let bordered_area = stride * (height + BORDER);
    let mut bordered = Vec::with_capacity(channels * bordered_area);
    for (channel, plane) in canvas.planes.chunks_exact(area).enumerate() {
        bordered.resize((channel + 1) * bordered_area, fill.level(channel, canvas.bounds));
        let rows = bordered[channel * bordered_area + stride + 1..].chunks_exact_mut(stride);
        rows.zip(plane.chunks_exact(width)).for_each(|(within, row)| within[..width].copy_from_slice(row));
    }

    let mut taps = Taps::new(width);
    for row in 0..height {
        taps.aim(canvas.frame, origin, row);
        for channel in 0..channels {
            let made = &mut canvas.planes[channel * area + row * width..][..width];
            taps.sample(&bordered[channel * bordered_area..][..bordered_area], stride, made);
        }
    }
}

/// Whole runs of this many pixels are vector code, with no slow remainder.
const LANES: usize = 8;

/// For each pixel of a run: the upper left of the four that it comes from, and how far it lies from that.
#[derive(Clone, Default)]
struct Run {
    corners: [u32; LANES],
    rightward: [f32; LANES],
    downward: [f32; LANES],
}

/// Those of one row.
struct Taps(Vec<Run>);

impl Taps {
    fn new(width: usize) -> Self {
        Self(vec![Run::default(); width.div_ceil(LANES)])
    }

    #[inline(always)]
    fn aim(&mut self, Frame { height, width, .. }: Frame, [of_x, of_y]: Origin, row: usize) {
        let (centre_x, centre_y) = ((width - 1) as f64 / 2.0, (height - 1) as f64 / 2.0);
        let line = |[by_x, by_y, shift]: [f64; 3], centre: f64| {
            ((by_y * (row as f64 - centre_y) - by_x * centre_x + shift + centre + 1.0) as f32, by_x as f32)
        };
        let ((first_x, step_x), (first_y, step_y)) = (line(of_x, centre_x), line(of_y, centre_y));
        let (last_x, last_y, stride) = ((width + 1) as f32, (height + 1) as f32, (width + BORDER) as u32);
        for (position, run) in self.0.iter_mut().enumerate() {
            for lane in 0..LANES {
                let (column, x, y);
                column = ((position * LANES) as i32 + lane as i32) as f32;
                (x, run.rightward[lane]) = split(first_x + step_x * column, last_x);
                (y, run.downward[lane]) = split(first_y + step_y * column, last_y);
                run.corners[lane] = y * stride + x;
            }
        }
    }

    #[inline(always)]
    fn sample(&self, bordered: &[f32], stride: usize, made: &mut [f32]) {
        let lower_rows = &bordered[stride..];
        let upper_rows = &bordered[..lower_rows.len()];
        for (made, Run { corners, rightward, downward }) in made.chunks_mut(LANES).zip(&self.0) {
            let (mut upper, mut lower, mut levels) = ([[0.0; 2]; LANES], [[0.0; 2]; LANES], [0.0; LANES]);
            for lane in 0..LANES {
                let pair = corners[lane] as usize..corners[lane] as usize + 2;
                upper[lane].copy_from_slice(&upper_rows[pair.clone()]);
                lower[lane].copy_from_slice(&lower_rows[pair]);
            }
            for lane in 0..LANES {
                let down = |side: usize| upper[lane][side] + (lower[lane][side] - upper[lane][side]) * downward[lane];
                levels[lane] = down(0) + (down(1) - down(0)) * rightward[lane];
            }
            match <&mut [f32; LANES]>::try_from(&mut *made) {
                Ok(whole) => *whole = levels,
                Err(_) => made.iter_mut().zip(levels).for_each(|(level, sampled)| *level = sampled),
            }
        }
    }
}

/// The whole part and the fraction of a coordinate, once that is within 0 and `last`. NaN counts as 0.
#[inline(always)]
fn split(coordinate: f32, last: f32) -> (u32, f32) {
    // Adding 2²³ leaves the nearest integer in the low bits. Unlike `floor` and `as`, that compiles to vector code.
    const SHIFT: f32 = 8_388_608.0;
    let within = lesser(greater(coordinate, 0.0), last);
    let nearest = within + SHIFT;
    let whole = nearest.to_bits() - u32::from(nearest - SHIFT > within) - SHIFT.to_bits();
    (whole, within - whole as i32 as f32)
}
