use morphgrid_engine::hash;
use morphgrid_engine::value::{Dtype, Value};

use crate::fixtures::tone;
use crate::support::*;

const RATE: u32 = 8_000;

const EVERY_TRANSFORM: [&str; 10] = [
    "noise(x, 10)",
    "volume(x, -3)",
    "speed(x, 0.1)",
    "speed(x, 10)",
    "pitch(x, 24)",
    "pitch(x, -3)",
    "trim(x)",
    "lowpass(x, 900)",
    "highpass(x, 900)",
    "fit(x, 5)",
];

fn try_audio(call: &str, x: &Value) -> Result<Value, String> {
    Transform::within(&format!("rate = {RATE}"), &[], &format!("audio.{call}")).of(x)
}

fn audio(call: &str, samples: &[f32]) -> Vec<f32> {
    numbers(&try_audio(call, &floats(&[samples.len()], samples)).unwrap())
}

fn hertz(samples: &[f32]) -> f32 {
    samples.windows(2).filter(|pair| pair[0] < 0.0 && pair[1] >= 0.0).count() as f32 * RATE as f32
        / samples.len() as f32
}

/// Against a [`tone`].
fn decibels(samples: &[f32]) -> f32 {
    20.0 * (rms(samples.iter().copied()) / 0.125_f32.sqrt()).log10()
}

#[test]
fn the_identity_parameter_keeps_every_bit() {
    let x = tone(440.0, RATE);
    for call in
        ["volume(x, 0)", "speed(x, 1)", "pitch(x, 0)", "trim(x)", "lowpass(x, 4000)", "highpass(x, 0)", "fit(x, 8000)"]
    {
        assert!(audio(call, &x) == x, "{call}");
    }
}

#[test]
fn volume_is_in_decibels_and_clips_at_full_scale() {
    assert_eq!(audio("volume(x, 20)", &[0.0625, -0.5]), [0.625, -1.0]);
    assert_eq!(audio("volume(x, 20)", &[2.0, -0.5]), [20.0, -5.0]);
    let int16 = |samples: [f32; 2]| typed(Dtype::Int16, &[2], &samples);
    assert_eq!(try_audio("volume(x, 20)", &int16([100.0, -9_000.0])), Ok(int16([1_000.0, -32_768.0])));
}

#[test]
fn noise_lies_the_ratio_below_the_signal() {
    let x = tone(440.0, RATE);
    let noise: Vec<_> = audio("noise(x, 20)", &x).iter().zip(&x).map(|(noisy, clean)| noisy - clean).collect();
    assert_near(decibels(&noise), -20.0, 0.3);
}

#[test]
fn speed_changes_the_length_and_keeps_the_pitch() {
    let two_notes = [tone(220.0, RATE), tone(330.0, RATE)].concat();
    for (factor, length) in [(0.8, 20_000), (1.25, 12_800), (2.0, 8_000)] {
        let made = audio(&format!("speed(x, {factor})"), &two_notes);
        assert_eq!(made.len(), length);
        assert_near(hertz(&made[..length / 2]), 220.0, 4.0);
        assert_near(hertz(&made[length / 2..]), 330.0, 4.0);
        assert_near(decibels(&made), 0.0, 0.2);
    }
}

#[test]
fn pitch_changes_the_pitch_and_keeps_the_length() {
    for (semitones, wanted) in [(12, 440.0), (-12, 110.0), (3, 261.6)] {
        let made = audio(&format!("pitch(x, {semitones})"), &tone(220.0, RATE));
        assert_eq!(made.len(), 8_000);
        assert_near(hertz(&made), wanted, 2.5);
        assert_near(decibels(&made), 0.0, 0.2);
    }
}

#[test]
fn filters_are_3_db_down_at_the_cutoff_and_24_an_octave_beyond() {
    for (call, passed, stopped) in [("lowpass(x, 200)", 50.0, 400.0), ("highpass(x, 200)", 800.0, 100.0)] {
        let gain = |hertz| decibels(&audio(call, &tone(hertz, RATE))[4_000..]);
        assert_near(gain(passed), 0.0, 0.1);
        assert_near(gain(200.0), -3.0, 0.1);
        assert_near(gain(stopped), -24.1, 0.3);
    }
}

#[test]
fn trim_and_fit_work_on_each_track() {
    let x = floats(&[2, 4], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]);
    assert_eq!(try_audio("trim(x, 1, 0.5, rate = 2)", &x), Ok(floats(&[2, 1], &[3.0, 7.0])));
    assert_eq!(try_audio("fit(x, 2)", &x), Ok(floats(&[2, 2], &[1.0, 2.0, 5.0, 6.0])));
    assert_eq!(try_audio("fit(x, 5)", &x), Ok(floats(&[2, 5], &[1.0, 2.0, 3.0, 4.0, 0.0, 5.0, 6.0, 7.0, 8.0, 0.0])));
}

#[test]
fn results_are_pinned_because_digests_depend_on_their_bits() {
    let made = EVERY_TRANSFORM.map(|call| audio(call, &tone(440.0, RATE)[..700])).concat();
    assert_eq!(hash::of_bytes(tensor(&floats(&[made.len()], &made)).data()), 7_158_162_671_439_320_990);
}

#[test]
fn empty_short_and_broken_sounds_keep_their_type_and_tracks() {
    let mut sounds = vec![floats(&[3, 0], &[]), floats(&[0, 9], &[]), floats(&[1, 40], &[f32::NAN; 40])];
    sounds.extend([0, 1, 3, 4, 9, 300].map(|length| typed(Dtype::Int16, &[2, length], &vec![9e3; 2 * length])));
    let huge = ["volume(x, 1e308)", "noise(x, -1e308)", "pitch(x, 1, 768000)", "speed(x, 2, 1)", "lowpass(x, 1e-300)"];
    for (call, x) in EVERY_TRANSFORM.iter().chain(&huge).flat_map(|call| sounds.iter().map(move |x| (call, x))) {
        let made = try_audio(call, x).unwrap_or_else(|why| panic!("{why}"));
        assert_eq!((tensor(&made).shape()[0], tensor(&made).dtype()), (tensor(x).shape()[0], tensor(x).dtype()));
    }
}

#[test]
fn a_bad_argument_is_named() {
    let x = floats(&[800], &[0.0; 800]);
    assert_refused(Transform::new("audio.pitch(x, 2)").of(&x), &["set `rate` in [sources]"]);
    for (call, why) in [
        ("volume(tensor([1], 'uint8'), 3)", "floats or of int16"),
        ("volume(tensor(1.0), 3)", "an axis for time"),
        ("speed(x, 0)", "`factor` must be from 0.1 to 10"),
        ("speed(x, 2, rate = 0)", "`rate` must be from 1 to 768000"),
        ("trim(x, 1e300, 1)", "leaves nothing of a sound of 0.100 s"),
        ("lowpass(x, 0)", "`hertz` must be more than 0"),
        ("highpass(x, 4000)", "`hertz` must be below 4000"),
        ("fit(x, 1.5)", "`length` must be a whole number"),
        ("fit(x, 1e300)", "limit of 64 MiB"),
    ] {
        assert_refused(try_audio(call, &x), &[why]);
    }
}
