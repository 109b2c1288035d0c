//! Resampling with a windowed sinc.

use std::f64::consts::PI;
use std::sync::LazyLock;

/// On each side of the kernel.
const ZERO_CROSSINGS: usize = 24;
const ENTRIES_PER_CROSSING: usize = 512;
/// The share of the band that is kept. The filter falls off in the rest.
const PASSBAND: f64 = 0.93;

/// Half of a sinc in a Blackman window, and zeros after it to interpolate toward.
static KERNEL: LazyLock<Vec<f32>> = LazyLock::new(|| {
    let entries = (1..ZERO_CROSSINGS * ENTRIES_PER_CROSSING).map(|entry| {
        let angle = PI * entry as f64 / ENTRIES_PER_CROSSING as f64;
        let outward = angle / ZERO_CROSSINGS as f64;
        (libm::sin(angle) / angle * (0.42 + 0.5 * libm::cos(outward) + 0.08 * libm::cos(2.0 * outward))) as f32
    });
    [1.0].into_iter().chain(entries).chain([0.0; 2]).collect()
});

/// `length` samples that are `step` of the old ones apart. Around the track is silence.
pub(crate) fn resample(track: &[f32], step: f64, length: usize) -> Vec<f32> {
    let (kernel, band) = (&**KERNEL, PASSBAND / step.max(1.0));
    let (reach, entries_per_sample) = (ZERO_CROSSINGS as f64 / band, band * ENTRIES_PER_CROSSING as f64);
    let samples = (0..length).map(|position| {
        let centre = position as f64 * step;
        let (first, end) = ((centre - reach + 1.0) as usize, (centre + reach + 1.0) as usize);
        let mut place = (first as f64 - centre) * entries_per_sample;
        let mut sum = 0.0;
        for sample in track.get(first..end.min(track.len())).unwrap_or_default() {
            let distance = place.abs() as f32;
            let entry = (distance as u32).min(kernel.len() as u32 - 2);
            let (near, far) = (kernel[entry as usize], kernel[entry as usize + 1]);
            sum += sample * (near + (far - near) * (distance - entry as f32));
            place += entries_per_sample;
        }
        sum * band as f32
    });
    samples.collect()
}
