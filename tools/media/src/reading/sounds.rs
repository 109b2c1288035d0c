//! Sound as tensors of one rate.

use morphgrid_engine::campaign::Media;
use morphgrid_engine::host::Halt;
use morphgrid_engine::value::{Dtype, MAX_BYTES, Tensor};

use super::folder::{Fault, Format, Listing};
use super::wave::Wave;
use crate::MOST_TENSOR_BYTES;
use crate::levels::Span;
use crate::sound::resample;

const MOST_SAMPLES: u64 = (MOST_TENSOR_BYTES / size_of::<f32>()) as u64;

pub(super) struct Sounds {
    rate: u32,
    /// The file that `rate` is from, if the campaign sets none.
    rate_from: Option<String>,
}

impl Sounds {
    pub fn new(media: Media, listing: &Listing) -> Result<Self, Halt> {
        Ok(match media.rate {
            Some(rate) => Self { rate, rate_from: None },
            None => {
                Self { rate: listing.read(0, |file| Ok(Wave::open(file)?.rate))?, rate_from: Some(listing.name(0)) }
            }
        })
    }

    /// The samples that it is to have.
    fn length_for(&self, wave: &Wave<'_>) -> Result<usize, Fault> {
        let rate = self.rate;
        if let Some(first) = self.rate_from.as_ref().filter(|_| wave.rate != rate) {
            let what = format!("has {} samples a second, but {first} has {rate}", wave.rate);
            return Err(Fault::new(
                what,
                format!("add `rate = {rate}` to [sources], or the rate that the target takes"),
            ));
        }
        match (wave.frames as u64 * u64::from(rate)).div_ceil(wave.rate.into()) {
            length @ ..=MOST_SAMPLES => Ok(length as usize),
            length => Err(Fault::new(
                format!(
                    "comes to {length} samples, which is more than the limit of {} MiB for a value",
                    MAX_BYTES >> 20
                ),
                "cut it shorter, or set a lower `rate` in [sources]",
            )),
        }
    }
}

impl Format for Sounds {
    fn inspect(&self, file: &[u8]) -> Result<u64, Fault> {
        // About how much dearer a resampled sample is than one that is only read.
        const RESAMPLING: usize = 10;
        let wave = Wave::open(file)?;
        Ok((self.length_for(&wave)?.max(wave.frames) * if wave.rate == self.rate { 1 } else { RESAMPLING }) as u64)
    }

    fn decode(&self, file: &[u8]) -> Result<Tensor, Fault> {
        let wave = Wave::open(file)?;
        let (length, stored_rate) = (self.length_for(&wave)?, wave.rate);
        let mut track = wave.decode()?;
        if stored_rate != self.rate {
            track = resample(&track, f64::from(stored_rate) / f64::from(self.rate), length);
            Span::FULL_SCALE.clip(&mut track);
        }
        Ok(Tensor::from_floats(Dtype::Float32, vec![length], &track))
    }

    fn media(&self, declared: Media) -> Media {
        Media { rate: Some(self.rate), ..declared }
    }
}
