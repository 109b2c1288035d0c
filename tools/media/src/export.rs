//! Tensors as files that people and their programs can open.

use std::io::Cursor;

use hound::{SampleFormat, WavSpec, WavWriter};
use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};
use morphgrid_engine::campaign::Media;
use morphgrid_engine::value::{Dtype, Tensor, Value};

use crate::levels::Span;
use crate::picture::{Frame, USUAL_SPANS, to_interleaved};

/// The extension and the contents, if `value` is a picture, or sound of a known rate.
pub fn as_file(value: &Value, media: Media) -> Option<(&'static str, Vec<u8>)> {
    let Value::Tensor(tensor) = value else { return None };
    match (tensor.shape(), media.rate) {
        ([_], Some(rate)) if tensor.dtype().is_float() => Some(("wav", wav(tensor, rate).ok()?)),
        // One or two channels of sound are no picture.
        ([1 | 2, _], Some(_)) => None,
        (shape, _) => Some(("png", png(tensor, Frame::of(shape, media.layout).ok()?)?)),
    }
}

fn wav(tensor: &Tensor, sample_rate: u32) -> hound::Result<Vec<u8>> {
    let spec = WavSpec { channels: 1, sample_rate, bits_per_sample: 32, sample_format: SampleFormat::Float };
    let mut file = Cursor::new(Vec::new());
    let mut writer = WavWriter::new(&mut file, spec)?;
    tensor.floats().into_iter().try_for_each(|sample| writer.write_sample(sample))?;
    writer.finalize()?;
    Ok(file.into_inner())
}

fn png(tensor: &Tensor, frame: Frame) -> Option<Vec<u8>> {
    use ExtendedColorType::{L8, La8, Rgb8, Rgba8};
    let colour = *[L8, La8, Rgb8, Rgba8].get(frame.channels.checked_sub(1)?).filter(|_| frame.area() > 0)?;
    let levels = match tensor.dtype() {
        Dtype::Uint8 => tensor.data().to_vec(),
        dtype if dtype.is_float() => to_bytes(tensor.floats()),
        _ => return None,
    };
    let pixels = if frame.is_interleaved() { levels } else { to_interleaved(&levels, frame.channels) };
    let mut file = Vec::new();
    PngEncoder::new(&mut file).write_image(&pixels, frame.width as u32, frame.height as u32, colour).ok()?;
    Some(file)
}

/// Levels of no usual span, such as normalised ones, are stretched from black to white.
fn to_bytes(levels: Vec<f32>) -> Vec<u8> {
    let span = Span::of(&levels.iter().copied().filter(|level| level.is_finite()).collect::<Vec<_>>());
    let Span { low, high } = span.fitting(&USUAL_SPANS).unwrap_or(span);
    levels.iter().map(|level| ((level - low) / (high - low) * 255.0 + 0.5) as u8).collect()
}
