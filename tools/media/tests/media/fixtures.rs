//! Pictures and sounds, and files of them.

use std::io::Cursor;

use hound::{Sample, SampleFormat, WavSpec, WavWriter};
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};

/// Levels with no symmetry.
pub fn speckles(count: usize) -> Vec<u8> {
    (0..count).map(|position| ((position * position * 31 + position * 57) % 251) as u8).collect()
}

/// One second, at half of full scale.
pub fn tone(hertz: f64, rate: u32) -> Vec<f32> {
    let phase = |position| std::f64::consts::TAU * hertz * f64::from(position) / f64::from(rate);
    (0..rate).map(|position| 0.5 * libm::sin(phase(position)) as f32).collect()
}

pub fn png(colour: ExtendedColorType, size: [u32; 2], levels: &[u8]) -> Vec<u8> {
    turned_png(1, colour, size, levels)
}

pub fn turned_png(orientation: u8, colour: ExtendedColorType, size: [u32; 2], levels: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    encode(PngEncoder::new(&mut file), orientation, colour, size, levels);
    file
}

pub fn turned_jpeg(orientation: u8, colour: ExtendedColorType, size: [u32; 2], levels: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    encode(JpegEncoder::new_with_quality(&mut file, 100), orientation, colour, size, levels);
    file
}

fn encode(mut encoder: impl ImageEncoder, orientation: u8, colour: ExtendedColorType, size: [u32; 2], levels: &[u8]) {
    let exif = [&b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0"[..], &[orientation], &[0; 7]].concat();
    encoder.set_exif_metadata(exif).unwrap();
    encoder.write_image(levels, size[1], size[0], colour).unwrap();
}

pub fn wav<S: Sample + Copy>(spec: WavSpec, samples: &[S]) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    let mut writer = WavWriter::new(&mut file, spec).unwrap();
    samples.iter().for_each(|&sample| writer.write_sample(sample).unwrap());
    writer.finalize().unwrap();
    file.into_inner()
}

pub fn pcm(bits_per_sample: u16, channels: u16) -> WavSpec {
    WavSpec { channels, sample_rate: 8_000, bits_per_sample, sample_format: SampleFormat::Int }
}

pub fn float_wav(sample_rate: u32, samples: &[f32]) -> Vec<u8> {
    wav(WavSpec { sample_rate, sample_format: SampleFormat::Float, ..pcm(32, 1) }, samples)
}

/// Copies of `file` that are each cut at one byte, or have that byte changed.
pub fn damaged(file: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    (0..file.len()).flat_map(|at| {
        let changed = |byte| [&file[..at], &[byte], &file[at + 1..]].concat();
        [file[..at].to_vec(), changed(0), changed(0xFF), changed(file[at] ^ 0x11)]
    })
}
