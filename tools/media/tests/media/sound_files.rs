use morphgrid_engine::task::Replay;
use morphgrid_engine::value::Value;

use crate::fixtures::*;
use crate::support::*;

fn read(keys: &str, file: &[u8]) -> Result<Value, String> {
    Ok(cases(keys, &[("data/a.wav", file), ("data/notes.txt", b"")])?.remove(0))
}

#[test]
fn every_depth_gives_floats_within_full_scale() {
    let wanted = Ok(floats(&[3], &[-1.0, 0.0, 0.5]));
    for bits in [8, 16, 24, 32] {
        assert_eq!(read("", &wav(pcm(bits, 1), &[-1 << (bits - 1), 0, 1 << (bits - 2)])), wanted, "{bits}");
    }
    assert_eq!(read("", &float_wav(8_000, &[-1.5, 0.0, 0.5])), wanted);

    let mut padded = wav(pcm(32, 1), &[i32::MIN, 0, 1 << 30]);
    let valid_bits = 38;
    assert_eq!(std::mem::replace(&mut padded[valid_bits], 24), 32);
    assert_eq!(read("", &padded), wanted);
}

#[test]
fn channels_are_averaged() {
    assert_eq!(read("", &wav(pcm(16, 2), &[16_384, 0, -16_384, -16_384])), Ok(floats(&[2], &[0.25, -0.5])));
}

#[test]
fn an_odd_sized_tag_and_the_unknown_length_of_a_pipe_are_read() {
    let file = wav(pcm(16, 1), &[16_384, 0]);
    let piped = [&file[..36], b"LIST\x03\0\0\0abc\0data\xFF\xFF\xFF\xFF", &file[44..]].concat();
    assert_eq!(read("", &piped), Ok(floats(&[2], &[0.5, 0.0])));
}

#[test]
fn resampling_keeps_a_tone_and_drops_one_that_the_rate_cannot_hold() {
    let resampled =
        |hertz, from, to: u32| numbers(&read(&format!("rate = {to}"), &float_wav(from, &tone(hertz, from))).unwrap());
    for (from, to) in [(22_050, 8_000), (8_000, 11_025)] {
        let made = resampled(1_000.0, from, to);
        assert_eq!(made.len(), to as usize);
        made.iter()
            .zip(tone(1_000.0, to))
            .take(7_900)
            .skip(100)
            .for_each(|(made, true_one)| assert_near(*made, true_one, 2e-4));
    }
    assert_near(rms(resampled(4_300.0, 22_050, 8_000)[100..7_900].iter().copied()), 0.0, 2e-4);
}

#[test]
fn transforms_take_the_rate_that_the_files_have() {
    let campaign = "files = '*.wav'\ndecode = true\n[relations.it]\nfollowup = 'audio.trim(x, 0.25)'\nexpect = 'True'";
    let lab = lab(campaign, &[("a.wav", &float_wav(2_000, &tone(100.0, 2_000)))]).unwrap();
    assert_eq!(tensor(&followup(&lab, Replay::default()).unwrap()).shape(), [1_500]);
}

#[test]
fn files_of_two_rates_need_one_to_be_set() {
    let files: [Named<'_>; 2] =
        [("data/a.wav", &float_wav(8_000, &[0.0; 8])), ("data/b.wav", &float_wav(4_000, &[0.0; 4]))];
    assert_refused(
        cases("", &files),
        &["data/b.wav has 4000", "data/a.wav has 8000", "add `rate = 8000` to [sources]"],
    );
    assert_eq!(cases("rate = 8000", &files), Ok(vec![floats(&[8], &[0.0; 8]); 2]));
}

#[test]
fn a_file_that_cannot_be_read_is_named_with_the_mend() {
    let good = wav(pcm(16, 1), &[1; 30]);
    let mu_law = [&good[..20], &[7], &good[21..]].concat();
    for (name, file, why, mend) in [
        ("data/b.mp3", &b"ID3"[..], "MP3 format", "convert it to WAV"),
        ("data/b.wav", b"fLaC", "FLAC format", "convert it to WAV"),
        ("data/b.wav", &good[..60], "cut short", "save it again"),
        ("data/b.wav", &mu_law, "cannot be read", "save it as PCM"),
        ("data/b.wav", &float_wav(8_000, &[]), "no samples", "remove it"),
        ("data/b.wav", &float_wav(8_000, &[0.0, f32::NAN]), "NaN", "remove it"),
        ("data/b.wav", &float_wav(1, &[0.0; 3_000]), "64 MiB", "lower `rate`"),
    ] {
        assert_refused(cases("rate = 8000", &[("data/a.wav", &good), (name, file)]), &[name, why, mend]);
    }
}

#[test]
fn a_damaged_file_gives_sound_or_is_named() {
    for file in [wav(pcm(16, 2), &[9; 8]), float_wav(8_000, &[0.5; 4])].iter().flat_map(|file| damaged(file)) {
        match read("rate = 16000", &file) {
            Ok(sound) => assert!(numbers(&sound).iter().all(|sample| sample.abs() <= 1.0)),
            Err(why) => assert!(why.starts_with("data/a.wav "), "{why}"),
        }
    }
}
