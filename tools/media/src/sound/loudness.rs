//! Transforms that are measured in decibels.

use morphgrid_engine::expr::Call;
use morphgrid_engine::value::Value;

use super::recording::Recording;
use crate::gaussian;
use crate::levels::{mean, narrowed};

pub(crate) fn volume(call: &mut Call<'_>) -> Result<Value, String> {
    let (recording, gain) = (Recording::of(call)?, gain(call.number("db", None)?));
    recording.edited_in_place(gain != 1.0, |track| track.iter_mut().for_each(|sample| *sample *= gain))
}

pub(crate) fn noise(call: &mut Call<'_>) -> Result<Value, String> {
    let (recording, share) = (Recording::of(call)?, gain(-call.number("snr_db", None)?));
    let mut stream = call.draws.fork();
    recording.edited_in_place(share != 0.0, |track| {
        let loudness = mean(track, |sample| sample * sample).sqrt();
        gaussian::add(track, narrowed(loudness * f64::from(share)), &mut stream);
    })
}

/// Of the amplitude.
fn gain(decibels: f64) -> f32 {
    narrowed(libm::pow(10.0, decibels / 20.0))
}
