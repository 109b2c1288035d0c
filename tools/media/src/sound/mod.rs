//! The `audio.` transforms.

mod filter;
mod length;
mod loudness;
mod recording;
mod resample;
mod stretch;

pub(crate) use filter::{highpass, lowpass};
pub(crate) use length::{fit, trim};
pub(crate) use loudness::{noise, volume};
pub(crate) use recording::HIGHEST_RATE;
pub(crate) use resample::resample;
pub(crate) use stretch::{pitch, speed};
