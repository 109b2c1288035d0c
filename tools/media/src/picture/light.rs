//! Transforms that change each level by itself.

use morphgrid_engine::expr::Call;
use morphgrid_engine::value::Value;
use morphgrid_engine::vectors::widened;

use super::canvas::Picture;
use crate::arguments::Arguments;
use crate::gaussian;
use crate::levels::{mean, narrowed};

pub(crate) fn brightness(call: &mut Call<'_>) -> Result<Value, String> {
    let (picture, delta) = (Picture::of(call)?, narrowed(call.number("delta", None)?));
    Ok(picture
        .painted(delta != 0.0, |canvas| widened(|| canvas.colours().iter_mut().for_each(|level| *level += delta))))
}

pub(crate) fn contrast(call: &mut Call<'_>) -> Result<Value, String> {
    let (picture, factor) = (Picture::of(call)?, narrowed(call.amount("factor", None)?));
    Ok(picture.painted(factor != 1.0, |canvas| {
        let mean = mean(canvas.colours(), |level| level) as f32;
        canvas.colours().iter_mut().for_each(|level| *level = mean + (*level - mean) * factor);
    }))
}

pub(crate) fn noise(call: &mut Call<'_>) -> Result<Value, String> {
    let (picture, sigma) = (Picture::of(call)?, narrowed(call.amount("sigma", None)?));
    // Drawn even if it is not needed, so that later draws keep their places as `sigma` shrinks.
    let mut stream = call.draws.fork();
    Ok(picture.painted(sigma != 0.0, |canvas| gaussian::add(canvas.colours(), sigma, &mut stream)))
}
