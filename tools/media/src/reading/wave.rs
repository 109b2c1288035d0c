//! One WAV file: its header, and then its samples as one track.

use std::io::{Chain, Cursor, Read};

use hound::{SampleFormat, WavReader};

use super::folder::Fault;
use crate::levels::Span;
use crate::sound::HIGHEST_RATE;

const MOST_FRAMES: usize = 1 << 27;

/// A program that writes to a pipe cannot go back to put in the length, and leaves at least this.
const LENGTH_NOT_KNOWN: usize = 0x7FFF_0000;

pub(super) struct Wave<'a> {
    reader: WavReader<Chain<Cursor<Vec<u8>>, &'a [u8]>>,
    pub rate: u32,
    /// The samples in each channel.
    pub frames: usize,
}

impl<'a> Wave<'a> {
    pub fn open(file: &'a [u8]) -> Result<Self, Fault> {
        let (format, data) = chunks(file)?;
        let mut format = format.to_vec();
        // Where fewer bits are valid than are stored, they are the high ones. `hound` would take the low ones.
        if let Some(valid_bits) = format.get_mut(18..20) {
            valid_bits.fill(0);
        }
        let length = |chunk: &[u8]| (chunk.len() as u32).to_le_bytes();
        let header = [b"RIFF\0\0\0\0WAVEfmt ", &length(&format)[..], &format, b"data", &length(data)].concat();
        let reader = WavReader::new(Cursor::new(header).chain(data)).map_err(unreadable)?;
        let (rate, frames) = (reader.spec().sample_rate, reader.duration() as usize);
        if !(1..=HIGHEST_RATE).contains(&rate) {
            let what = format!("has {rate} samples a second, and the limits are 1 and {HIGHEST_RATE}");
            return Err(Fault::damaged(what));
        }
        match frames {
            0 => Err(Fault::damaged("has no samples")),
            1..=MOST_FRAMES => Ok(Self { reader, rate, frames }),
            _ => Err(Fault::new(format!("has {frames} samples, and the limit is {MOST_FRAMES}"), "cut it shorter")),
        }
    }

    /// The mean of its channels, from -1 to 1.
    pub fn decode(mut self) -> Result<Vec<f32>, Fault> {
        let spec = self.reader.spec();
        let mut track = vec![0.0; self.frames];
        match spec.sample_format {
            SampleFormat::Float => mix(&mut track, spec.channels, self.reader.samples::<f32>()),
            SampleFormat::Int => {
                let unit = libm::ldexpf(1.0, 1 - i32::from(spec.bits_per_sample));
                mix(&mut track, spec.channels, self.reader.samples::<i32>().map(|sample| Ok(sample? as f32 * unit)))
            }
        }
        .map_err(unreadable)?;
        if let Some(position) = track.iter().position(|sample| !sample.is_finite()) {
            return Err(Fault::damaged(format!("has NaN or an infinity as its sample {position}")));
        }
        Span::FULL_SCALE.clip(&mut track);
        Ok(track)
    }
}

fn mix(track: &mut [f32], channels: u16, mut samples: impl Iterator<Item = hound::Result<f32>>) -> hound::Result<()> {
    for mixed in track {
        *mixed = samples.by_ref().take(channels.into()).sum::<hound::Result<f32>>()? / f32::from(channels);
    }
    Ok(())
}

/// The format and the samples. `hound` is given just those, as it trips over odd-sized tags and unknown lengths.
fn chunks(file: &[u8]) -> Result<(&[u8], &[u8]), Fault> {
    let mut rest = match file {
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'A', b'V', b'E', rest @ ..] => rest,
        [b'I', b'D', b'3', ..] | [0xFF, 0xE0..=0xFF, ..] => return Err(Fault::foreign("MP3", "WAV")),
        [b'f', b'L', b'a', b'C', ..] => return Err(Fault::foreign("FLAC", "WAV")),
        [b'O', b'g', b'g', b'S', ..] => return Err(Fault::foreign("OGG", "WAV")),
        _ => return Err(Fault::new("holds no WAV sound", "convert it to WAV, or remove it")),
    };
    let mut format = None;
    while let Some((&[name @ .., a, b, c, d], body)) = rest.split_first_chunk::<8>() {
        let length = u32::from_le_bytes([a, b, c, d]) as usize;
        match (&name, format, body.get(..length)) {
            (b"fmt ", _, chunk) => format = chunk,
            (b"data", Some(format), Some(data)) => return Ok((format, data)),
            (b"data", Some(format), None) if length >= LENGTH_NOT_KNOWN => return Ok((format, body)),
            _ => {}
        }
        rest = body.get(length.next_multiple_of(2)..).unwrap_or_default();
    }
    Err(Fault::damaged("is cut short"))
}

fn unreadable(error: hound::Error) -> Fault {
    Fault::new(format!("cannot be read: {error}"), "save it as PCM of 8, 16, 24 or 32 bits, or as 32-bit floats")
}
