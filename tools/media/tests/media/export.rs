use morphgrid_engine::campaign::{Layout, Media};
use morphgrid_engine::value::{Dtype, Value};
use morphgrid_media::as_file;

use crate::fixtures::{speckles, tone};
use crate::support::*;

fn read_back(value: &Value, media: Media, keys: &str) -> Value {
    let (extension, file) = as_file(value, media).unwrap();
    cases(keys, &[(&format!("data/a.{extension}"), &file)]).unwrap().remove(0)
}

#[test]
fn bytes_and_sound_come_back_exactly() {
    let picture = bytes(&[3, 5, 6], &speckles(90));
    assert_eq!(read_back(&picture, Media::default(), ""), picture);
    let (picture, last) = (bytes(&[2, 5, 4], &speckles(40)), Media { layout: Some(Layout::Hwc), ..Media::default() });
    assert_eq!(read_back(&picture, last, "layout = 'hwc'\nchannels = 4"), picture);
    let sound = floats(&[2_000], &tone(100.0, 2_000));
    assert_eq!(read_back(&sound, Media { rate: Some(2_000), ..Media::default() }, "rate = 2000"), sound);
}

#[test]
fn floats_go_from_black_to_white_by_their_span() {
    let shown = |levels: [f32; 3]| numbers(&read_back(&floats(&[1, 3], &levels), Media::default(), "channels = 1"));
    assert_eq!(shown([0.0, 0.2, 0.5]), [0.0, 51.0, 128.0]);
    assert_eq!(shown([1.0, 20.4, f32::NAN]), [1.0, 20.0, 0.0]);
    assert_eq!(shown([-2.0, -1.0, 3.0]), [0.0, 51.0, 255.0]);
}

#[test]
fn what_is_no_picture_or_sound_gives_no_file() {
    let token_ids = typed(Dtype::Int64, &[1, 4], &[1.0; 4]);
    let others = ["text".into(), floats(&[4], &[0.0; 4]), bytes(&[0, 4], &[]), bytes(&[5, 5, 5], &[0; 125]), token_ids];
    for value in others {
        assert_eq!(as_file(&value, Media::default()), None, "{value}");
    }
    assert_eq!(as_file(&floats(&[2, 4], &[0.0; 8]), Media { rate: Some(8_000), ..Media::default() }), None);
}
