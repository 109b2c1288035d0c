//! Affine transforms, with bilinear interpolation.

use morphgrid_engine::expr::Call;
use morphgrid_engine::value::Value;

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
    Ok(picture.painted(origin != IN_PLACE, |canvas| warp(canvas, origin, &fill)))
}

/// A border of fill, one pixel wide before the picture and two after it, spares the tests for its edges.
const BORDER: usize = 3;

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

/// For each pixel of one row: the upper left of the four that it comes from, and how far it lies from that.
struct Taps {
    corners: Vec<u32>,
    rightward: Vec<f32>,
    downward: Vec<f32>,
}

impl Taps {
    fn new(width: usize) -> Self {
        Self { corners: vec![0; width], rightward: vec![0.0; width], downward: vec![0.0; width] }
    }

    fn aim(&mut self, Frame { height, width, .. }: Frame, [of_x, of_y]: Origin, row: usize) {
        let (centre_x, centre_y) = ((width - 1) as f64 / 2.0, (height - 1) as f64 / 2.0);
        let line = |[by_x, by_y, shift]: [f64; 3], centre: f64| {
            ((by_y * (row as f64 - centre_y) - by_x * centre_x + shift + centre + 1.0) as f32, by_x as f32)
        };
        let ((first_x, step_x), (first_y, step_y)) = (line(of_x, centre_x), line(of_y, centre_y));
        let (last_x, last_y, stride) = ((width + 1) as f32, (height + 1) as f32, (width + BORDER) as u32);
        let taps = self.corners.iter_mut().zip(&mut self.rightward).zip(&mut self.downward);
        for (column, ((corner, rightward), downward)) in taps.enumerate() {
            let column = column as i32 as f32;
            let (x, y);
            (x, *rightward) = split(first_x + step_x * column, last_x);
            (y, *downward) = split(first_y + step_y * column, last_y);
            *corner = y * stride + x;
        }
    }

    fn sample(&self, bordered: &[f32], stride: usize, made: &mut [f32]) {
        let lower_rows = &bordered[stride..];
        let upper_rows = &bordered[..lower_rows.len()];
        let taps = self.corners.iter().zip(&self.rightward).zip(&self.downward);
        for (level, ((&corner, rightward), downward)) in made.iter_mut().zip(taps) {
            let pair = corner as usize..corner as usize + 2;
            let (upper, lower) = (&upper_rows[pair.clone()], &lower_rows[pair]);
            let [left, right] = [0, 1].map(|side| upper[side] + (lower[side] - upper[side]) * downward);
            *level = left + (right - left) * rightward;
        }
    }
}

/// The whole part and the fraction of a coordinate, once that is within 0 and `last`. NaN counts as 0.
fn split(coordinate: f32, last: f32) -> (u32, f32) {
    // Adding 2²³ leaves the nearest integer in the low bits. Unlike `floor` and `as`, that compiles to vector code.
    const SHIFT: f32 = 8_388_608.0;
    let within = lesser(greater(coordinate, 0.0), last);
    let nearest = within + SHIFT;
    let whole = nearest.to_bits() - u32::from(nearest - SHIFT > within) - SHIFT.to_bits();
    (whole, within - whole as i32 as f32)
}
