//! The `image.` transforms.

mod blur;
mod canvas;
mod frame;
mod light;
mod pixels;
mod warp;
mod weather;

pub(crate) use blur::blur;
pub(crate) use canvas::USUAL_SPANS;
pub(crate) use frame::{Frame, LONGEST_SIDE, to_interleaved, to_planes};
pub(crate) use light::{brightness, contrast, noise};
pub(crate) use pixels::{flip, occlude};
pub(crate) use warp::{rotate, scale, shear, translate};
pub(crate) use weather::{fog, rain};
