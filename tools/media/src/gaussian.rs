//! Normal noise from a table of quantiles, which spares a logarithm and a cosine for each number.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};
use std::sync::LazyLock;

use morphgrid_engine::draws::Draws;

const BITS: usize = 12;
const LEVELS: usize = 1 << BITS;

/// Equally likely, with a variance of 1. The outermost are 3.67 from zero.
static QUANTILES: LazyLock<[f32; LEVELS]> = LazyLock::new(|| {
    let mut quantile = 0.0;
    let upper = (0..LEVELS / 2).map(|level| {
        let share_above_half = (level as f64 + 0.5) / LEVELS as f64;
        // Newton's method, from the quantile before.
        for _ in 0..6 {
            let density = libm::exp(-0.5 * quantile * quantile) / TAU.sqrt();
            quantile += (share_above_half - 0.5 * libm::erf(quantile * FRAC_1_SQRT_2)) / density;
        }
        quantile
    });
    let upper: Vec<f64> = upper.collect();
    let deviation = (upper.iter().map(|quantile| quantile * quantile).sum::<f64>() / upper.len() as f64).sqrt();
    std::array::from_fn(|level| (upper[level / 2] / if level % 2 == 0 { deviation } else { -deviation }) as f32)
});

/// `stream` is a forked one.
pub(crate) fn add(numbers: &mut [f32], sigma: f32, stream: &mut Draws) {
    let quantiles = &*QUANTILES;
    let mut add_from_one_word = |numbers: &mut [f32]| {
        let word = stream.word();
        for (position, number) in numbers.iter_mut().enumerate() {
            *number += sigma * quantiles[(word >> (position * BITS)) as usize % LEVELS];
        }
    };
    let (chunks, rest) = numbers.as_chunks_mut::<{ 64 / BITS }>();
    chunks.iter_mut().for_each(|chunk| add_from_one_word(chunk));
    add_from_one_word(rest);
}
