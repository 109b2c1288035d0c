//! Butterworth filters of the fourth order, each as two biquads.

use std::f64::consts::{FRAC_PI_8, TAU};

use morphgrid_engine::expr::Call;
use morphgrid_engine::value::Value;

use super::recording::{Recording, rate};
use crate::arguments::{Arguments, must_be};

#[derive(Clone, Copy)]
enum Pass {
    Low,
    High,
}

pub(crate) fn lowpass(call: &mut Call<'_>) -> Result<Value, String> {
    let (recording, cutoff) = (Recording::of(call)?, call.number("hertz", None)? / rate(call)?);
    if cutoff <= 0.0 {
        return Err(must_be("hertz", "more than 0", call.value("hertz")?));
    }
    recording.edited_in_place(cutoff < 0.5, |track| filter(track, Pass::Low, cutoff))
}

pub(crate) fn highpass(call: &mut Call<'_>) -> Result<Value, String> {
    let (recording, rate) = (Recording::of(call)?, rate(call)?);
    let cutoff = call.amount("hertz", None)? / rate;
    if cutoff >= 0.5 {
        return Err(must_be("hertz", &format!("below {}, which is half the rate", rate / 2.0), call.value("hertz")?));
    }
    recording.edited_in_place(cutoff > 0.0, |track| filter(track, Pass::High, cutoff))
}

/// `cutoff` is in cycles a sample.
fn filter(track: &mut [f32], pass: Pass, cutoff: f64) {
    let (sin, cos) = libm::sincos(TAU * cutoff);
    for pole_angle in [FRAC_PI_8, 3.0 * FRAC_PI_8] {
        let damping = sin * libm::cos(pole_angle);
        let (outer, middle) = match pass {
            Pass::Low => ((1.0 - cos) / 2.0, 1.0 - cos),
            Pass::High => ((1.0 + cos) / 2.0, -1.0 - cos),
        };
        let [outer, middle, back_one, back_two] =
            [outer, middle, -2.0 * cos, 1.0 - damping].map(|coefficient| coefficient / (1.0 + damping));
        let (mut next, mut after_next) = (0.0, 0.0);
        for sample in track.iter_mut() {
            let input = f64::from(*sample);
            let output = outer * input + next;
            (next, after_next) = (middle * input - back_one * output + after_next, outer * input - back_two * output);
            *sample = output as f32;
        }
    }
}
