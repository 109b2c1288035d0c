//! One PNG or JPEG file: its header, and then its pixels, upright and in 8 bits.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{DynamicImage, GrayImage, ImageDecoder, ImageError, ImageFormat, ImageReader, RgbImage, RgbaImage};

use super::folder::Fault;
use crate::picture::LONGEST_SIDE;

const MOST_PIXELS: u64 = 8_192 * 8_192;

pub(super) struct Photo<'a> {
    decoder: Box<dyn ImageDecoder + 'a>,
    orientation: Orientation,
    /// Height and width, once it is upright.
    pub size: [usize; 2],
}

impl<'a> Photo<'a> {
    pub fn open(file: &'a [u8]) -> Result<Self, Fault> {
        let format = match image::guess_format(file) {
            Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg)) => format,
            Ok(other) => return Err(Fault::foreign(&format!("{other:?}").to_uppercase(), "PNG or JPEG")),
            Err(_) if file.get(4..8) == Some(b"ftyp") => return Err(Fault::foreign("HEIC", "PNG or JPEG")),
            Err(_) if file.starts_with(b"version https://git-lfs") => {
                return Err(Fault::new("is a Git LFS pointer, and no picture", "fetch it with `git lfs pull`"));
            }
            Err(_) => return Err(Fault::damaged("holds neither a PNG nor a JPEG picture")),
        };
        let mut decoder = ImageReader::with_format(Cursor::new(file), format).into_decoder().map_err(unreadable)?;
        let (width, height) = decoder.dimensions();
        if u64::from(width) * u64::from(height) > MOST_PIXELS || width.max(height) as usize > LONGEST_SIDE {
            let limits = format!("the limits are {MOST_PIXELS} pixels and {LONGEST_SIDE} a side");
            return Err(Fault::new(
                format!("is {height} pixels high and {width} wide, and {limits}"),
                "save it smaller",
            ));
        }
        if !has_its_end(file, format) {
            return Err(Fault::damaged("is cut short"));
        }
        let orientation = decoder.orientation().map_err(unreadable)?;
        use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
        let is_on_its_side = matches!(orientation, Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH);
        let size = if is_on_its_side { [width, height] } else { [height, width] }.map(|side| side as usize);
        Ok(Self { decoder: Box::new(decoder), orientation, size })
    }

    /// With 1, 3 or 4 `channels`.
    pub fn decode(self, channels: usize) -> Result<DynamicImage, Fault> {
        let stored = DynamicImage::from_decoder(self.decoder).map_err(unreadable)?;
        let (width, height, colour) = (stored.width(), stored.height(), stored.color());
        let mut levels = stored.into_bytes();
        if colour.bytes_per_pixel() > colour.channel_count() {
            let narrowed = |&bytes| ((u32::from(u16::from_ne_bytes(bytes)) + 128) / 257) as u8;
            levels = levels.as_chunks().0.iter().map(narrowed).collect();
        }
        let levels = converted(levels, colour.channel_count().into(), channels);
        let made = match channels {
            1 => GrayImage::from_raw(width, height, levels).map(DynamicImage::from),
            3 => RgbImage::from_raw(width, height, levels).map(DynamicImage::from),
            _ => RgbaImage::from_raw(width, height, levels).map(DynamicImage::from),
        };
        let mut made = made.ok_or_else(|| Fault::damaged("has fewer pixels than its header says"))?;
        made.apply_orientation(self.orientation);
        Ok(made)
    }
}

fn unreadable(error: ImageError) -> Fault {
    Fault::damaged(format!("cannot be read: {}", error.to_string().trim_end()))
}

/// Without this, the JPEG decoder would fill the rest of a broken download with grey.
fn has_its_end(file: &[u8], format: ImageFormat) -> bool {
    if format == ImageFormat::Png {
        return file.windows(4).rev().any(|name| name == b"IEND");
    }
    const START_OF_SCAN: u8 = 0xDA;
    const END_OF_IMAGE: [u8; 2] = [0xFF, 0xD9];
    // The segments before the first scan may hold a thumbnail, which has an end of its own.
    let mut rest = &file[2..];
    while let [0xFF, marker @ 0xC0..=0xFE, high, low, ..] = *rest
        && marker != START_OF_SCAN
    {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    rest.windows(2).rev().any(|marker| marker == END_OF_IMAGE)
}

/// As Pillow's `convert` does: alpha is dropped or opaque, and grey is ITU-R 601 luma.
fn converted(levels: Vec<u8>, stored: usize, wanted: usize) -> Vec<u8> {
    if stored == wanted {
        return levels;
    }
    let pixels = levels.chunks_exact(stored).map(|pixel| match *pixel {
        [red, green, blue, alpha] => [red, green, blue, alpha],
        [red, green, blue] => [red, green, blue, u8::MAX],
        [grey, alpha] => [grey, grey, grey, alpha],
        _ => [pixel[0], pixel[0], pixel[0], u8::MAX],
    });
    let luma = |[red, green, blue, _]: [u32; 4]| ((19_595 * red + 38_470 * green + 7_471 * blue + 32_768) >> 16) as u8;
    match wanted {
        1 => pixels.map(|pixel| luma(pixel.map(u32::from))).collect(),
        3 => pixels.flat_map(|[red, green, blue, _]| [red, green, blue]).collect(),
        _ => pixels.flatten().collect(),
    }
}
