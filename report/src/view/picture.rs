//! Finds the values that are pictures: image files, and grids of numbers.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use morphgrid_engine::value::{Dtype, Tensor, Value};
use serde_json::{Value as Json, json};

const LARGEST_FILE: usize = 4 << 20;
/// A smaller grid is read more easily as numbers.
const LEAST_SIDE: usize = 8;
/// A larger one is shown by every *n*th pixel.
const LONGEST_SIDE: usize = 256;
/// Of a list or dict, only the first items are searched for a picture.
const ITEMS_SEARCHED: usize = 8;

/// Never SVG, which can hold scripts.
pub(super) fn format_of(file: &[u8]) -> Option<&'static str> {
    match file {
        [0x89, b'P', b'N', b'G', ..] => Some("png"),
        [0xff, 0xd8, 0xff, ..] => Some("jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("webp"),
        [b'B', b'M', _, _, _, _, 0, 0, 0, 0, ..] => Some("bmp"),
        _ => None,
    }
}

enum Picture {
    Url(String),
    /// Three numbers for each pixel.
    Pixels {
        width: usize,
        height: usize,
        levels: Vec<f64>,
        is_bytes: bool,
    },
}

/// A grid shares its scale with its `partner`, or else a change of brightness would not show.
pub(super) fn of(value: &Value, partner: Option<&Value>) -> Option<Json> {
    let (width, height, levels, is_bytes) = match find(value)? {
        Picture::Url(url) => return Some(json!({"url": url})),
        Picture::Pixels { width, height, levels, is_bytes } => (width, height, levels, is_bytes),
    };
    let beside = match partner.and_then(find) {
        Some(Picture::Pixels { levels, .. }) => levels,
        _ => Vec::new(),
    };
    let finite = levels.iter().chain(&beside).filter(|level| level.is_finite());
    let (black, white) = match finite.fold((0.0, 0.0), |(least, most), level| (level.min(least), level.max(most))) {
        (0.0, ..=1.0) => (0.0, 1.0),
        _ if is_bytes => (0.0, 255.0),
        range => range,
    };
    let rgb: Vec<_> = levels.iter().map(|level| (255.0 * (level - black) / (white - black)).round() as u8).collect();
    Some(json!({"width": width, "height": height, "rgb": BASE64.encode(rgb)}))
}

fn find(value: &Value) -> Option<Picture> {
    itself(value).or_else(|| match value {
        Value::List(items) => items.iter().take(ITEMS_SEARCHED).find_map(itself),
        Value::Dict(entries) => entries.iter().take(ITEMS_SEARCHED).find_map(|(_, item)| itself(item)),
        _ => None,
    })
}

fn itself(value: &Value) -> Option<Picture> {
    let tensor = match value {
        Value::Bytes(file) if file.len() <= LARGEST_FILE => {
            return Some(Picture::Url(format!("data:image/{};base64,{}", format_of(file)?, BASE64.encode(file))));
        }
        Value::Tensor(tensor) => Cow::Borrowed(&**tensor),
        Value::List(rows) if rows.first()?.as_list().is_some() => {
            Cow::Owned(Tensor::from_nested(Dtype::Float32, value).ok()?)
        }
        _ => return None,
    };
    pixels(&tensor)
}

fn pixels(tensor: &Tensor) -> Option<Picture> {
    let shape: Vec<_> = tensor.shape().iter().copied().filter(|&extent| extent != 1).collect();
    // The steps to the next row, column and channel.
    let (height, width, [down, across, deeper]) = match shape[..] {
        [height, width] => (height, width, [width, 1, 0]),
        [height, width, channels @ (3 | 4)] => (height, width, [width * channels, channels, 1]),
        [3 | 4, height, width] => (height, width, [width, 1, height * width]),
        _ => return None,
    };
    let stride = height.max(width).div_ceil(LONGEST_SIDE).max(1);
    if height.min(width) / stride < LEAST_SIDE {
        return None;
    }
    let places = (0..height).step_by(stride).flat_map(|row| {
        let channels = move |column| (0..3).map(move |channel| row * down + column * across + channel * deeper);
        (0..width).step_by(stride).flat_map(channels)
    });
    let levels = places.map(|at| match tensor.element(at) {
        Value::Bool(is_set) => f64::from(is_set),
        number => number.as_f64().unwrap_or_default(),
    });
    Some(Picture::Pixels {
        width: width.div_ceil(stride),
        height: height.div_ceil(stride),
        levels: levels.collect(),
        is_bytes: tensor.dtype() == Dtype::Uint8,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grid(shape: &[usize], level: impl Fn(usize) -> u8) -> Value {
        Tensor::new(Dtype::Uint8, shape.into(), (0..shape.iter().product()).map(level).collect()).unwrap().into()
    }

    fn rgb(value: &Value) -> Vec<u8> {
        BASE64.decode(of(value, None).unwrap()["rgb"].as_str().unwrap()).unwrap()
    }

    #[test]
    fn channels_may_come_first_or_last() {
        let red = [200, 0, 0].repeat(8 * 9);
        assert_eq!(rgb(&grid(&[8, 9, 3], |at| if at % 3 == 0 { 200 } else { 0 })), red);
        assert_eq!(rgb(&grid(&[1, 3, 8, 9], |at| if at < 8 * 9 { 200 } else { 0 })), red);
        assert_eq!(rgb(&grid(&[8, 9], |_| 7)), [7; 8 * 9 * 3]);
    }

    #[test]
    fn what_is_no_picture_stays_text() {
        let svg = Value::Bytes(b"<svg onload='alert(1)'/>"[..].into());
        for value in [grid(&[1_000], |_| 0), grid(&[3, 3], |_| 0), grid(&[9, 9, 9], |_| 0), grid(&[0, 9], |_| 0), svg] {
            assert_eq!(of(&value, None), None);
        }
    }
}
