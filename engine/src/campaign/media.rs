//! The keys of `[sources]` that say what pictures and sound are to be.

use serde::{Deserialize, Serialize};

use super::{Entry, Table};
use crate::problem::Problem;

pub(super) const KEYS: [&str; 5] = ["decode", "size", "channels", "layout", "rate"];
const LONGEST_SIDE: u64 = 8_192;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Media {
    /// Whether PNG, JPEG and WAV files become tensors, or else stay bytes.
    pub decode: bool,
    /// Height and width.
    pub size: Option<[usize; 2]>,
    pub channels: Option<usize>,
    pub layout: Option<Layout>,
    /// Samples a second.
    pub rate: Option<u32>,
}

/// Whether a picture's channels come first or last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Layout {
    Chw,
    Hwc,
}

impl Layout {
    pub fn named(name: &str) -> Option<Self> {
        [Self::Chw, Self::Hwc].into_iter().find(|layout| layout.name().eq_ignore_ascii_case(name))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Chw => "chw",
            Self::Hwc => "hwc",
        }
    }

    /// Channels are the end that has 1 to 4 of them. Where both ends have, they are the shorter, or else the first.
    pub fn of_shape([first, _, last]: [usize; 3]) -> Option<Self> {
        (first.min(last) <= 4).then_some(if first <= last { Self::Chw } else { Self::Hwc })
    }
}

impl Media {
    /// `by_default` says whether files are decoded where nothing is said.
    pub(super) fn read(table: &Table, by_default: bool) -> Result<Self, Problem> {
        let layout = |entry: &Entry| {
            Layout::named(&entry.text()?)
                .ok_or_else(|| entry.must_be(r#""chw" or "hwc""#).help("that is channels first, or channels last"))
        };
        let channels = |entry: &Entry| {
            let count = entry.integer(1, 4).ok().filter(|&count| count != 2);
            count.map(|count| count as usize).ok_or_else(|| entry.must_be("1 for grey, 3 for RGB or 4 for RGBA"))
        };
        let implied = ["size", "channels", "rate"].iter().any(|key| table.get(key).is_some());
        Ok(Self {
            decode: table.read("decode", Entry::boolean)?.unwrap_or(by_default || implied),
            size: table.read("size", read_size)?,
            channels: table.read("channels", channels)?,
            layout: table.read("layout", layout)?,
            rate: table.read("rate", |entry| Ok(entry.integer(1_000, 768_000)? as u32))?,
        })
    }
}

fn read_size(entry: &Entry) -> Result<[usize; 2], Problem> {
    let side = |entry: &Entry| Ok(entry.integer(1, LONGEST_SIDE)? as usize);
    match entry.list() {
        Ok([height, width]) => Ok([side(height)?, side(width)?]),
        Ok(_) => Err(entry.must_be("[height, width], or one number for a square")),
        Err(_) => Ok([side(entry)?; 2]),
    }
}
