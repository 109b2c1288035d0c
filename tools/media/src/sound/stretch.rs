//! Tempo apart from pitch, by overlapping pieces whose waveforms are alike (WSOLA).

use std::f64::consts::PI;

use morphgrid_engine::expr::Call;
use morphgrid_engine::value::Value;

use super::recording::{Recording, rate};
use super::resample::resample;
use crate::arguments::Arguments;

/// How long one piece fades into the next.
const HOP_SECONDS: f64 = 0.016;
/// How far a piece may lie from its place: half a period of 50 Hz.
const LEEWAY_SECONDS: f64 = 0.010;
/// The first pass of the search tries this many places a second.
const COARSE_RATE: f64 = 8_000.0;

pub(crate) fn speed(call: &mut Call<'_>) -> Result<Value, String> {
    let (recording, factor, rate) = (Recording::of(call)?, call.within("factor", 0.1..=10.0)?, rate(call)?);
    let length = scaled(recording.length, 1.0 / factor);
    recording.edited(factor != 1.0, length, |track| stretch(track, length, rate))
}

pub(crate) fn pitch(call: &mut Call<'_>) -> Result<Value, String> {
    let (recording, semitones, rate) = (Recording::of(call)?, call.within("semitones", -24.0..=24.0)?, rate(call)?);
    let (length, ratio) = (recording.length, libm::exp2(semitones / 12.0));
    recording
        .edited(ratio != 1.0, length, |track| resample(&stretch(track, scaled(length, ratio), rate), ratio, length))
}

fn scaled(length: usize, factor: f64) -> usize {
    ((length as f64 * factor).round() as usize).max(1)
}

fn stretch(track: &[f32], length: usize, rate: f64) -> Vec<f32> {
    let hop = ((HOP_SECONDS * rate) as usize).min(track.len() / 4);
    let pace = track.len() as f64 / length as f64;
    if hop == 0 {
        // Too short to have a pitch.
        return (0..length).map(|position| track[((position as f64 * pace) as usize).min(track.len() - 1)]).collect();
    }
    let (leeway, stride) = ((LEEWAY_SECONDS * rate) as usize, ((rate / COARSE_RATE) as usize).max(1));
    let fade: Vec<_> = (0..hop).map(|step| (0.5 - 0.5 * libm::cos(PI * step as f64 / hop as f64)) as f32).collect();
    let last_start = track.len() - 2 * hop;

    let (mut made, mut start) = (track[..hop].to_vec(), 0);
    while made.len() < length {
        let going_on = &track[start + hop..][..hop];
        // Near the end, the search keeps its width by looking further back.
        let latest = ((made.len() as f64 * pace) as usize + leeway).min(last_start);
        let earliest = latest.saturating_sub(2 * leeway);
        let place = ((made.len() as f64 * pace) as usize).min(latest);
        let coarse = most_alike(track, going_on, place, (earliest..=latest).step_by(stride));
        let around = coarse.saturating_sub(stride - 1).max(earliest)..=(coarse + stride - 1).min(latest);
        start = most_alike(track, going_on, coarse, around);
        let faded = going_on.iter().zip(&track[start..]).zip(&fade);
        made.extend(faded.map(|((old, new), share)| old + (new - old) * share));
    }
    made.truncate(length);
    made
}

/// The start of the piece that differs least from `wanted`. In a tie, as in silence, it is `preferred`.
fn most_alike(track: &[f32], wanted: &[f32], preferred: usize, starts: impl Iterator<Item = usize>) -> usize {
    let scored = |start: usize| (difference(wanted, &track[start..][..wanted.len()]), start);
    starts.map(scored).fold(scored(preferred), |best, other| if other.0 < best.0 { other } else { best }).1
}

/// The sum of squares, in lanes so that it compiles to vector code.
fn difference(one: &[f32], other: &[f32]) -> f32 {
    let ((ones, one_rest), (others, other_rest)) = (one.as_chunks::<8>(), other.as_chunks::<8>());
    let squared = |one: f32, other: f32| (one - other) * (one - other);
    let mut lanes = [0.0; 8];
    for (one, other) in ones.iter().zip(others) {
        for lane in 0..8 {
            lanes[lane] += squared(one[lane], other[lane]);
        }
    }
    lanes.into_iter().chain(one_rest.iter().zip(other_rest).map(|(&one, &other)| squared(one, other))).sum()
}
