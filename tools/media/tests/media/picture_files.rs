use image::ExtendedColorType::{L8, L16, La8, Rgb8, Rgba8};
use morphgrid_engine::campaign::{Layout, Media};
use morphgrid_engine::value::Value;

use crate::fixtures::*;
use crate::support::*;

fn read(keys: &str, file: &[u8]) -> Result<Value, String> {
    Ok(cases(keys, &[("data/a.png", file)])?.remove(0))
}

#[test]
fn a_picture_is_rgb_with_its_channels_first_unless_asked_otherwise() {
    let file = png(Rgb8, [1, 2], &[1, 2, 3, 4, 5, 6]);
    assert_eq!(read("", &file), Ok(bytes(&[3, 1, 2], &[1, 4, 2, 5, 3, 6])));
    assert_eq!(read("layout = 'hwc'", &file), Ok(bytes(&[1, 2, 3], &[1, 2, 3, 4, 5, 6])));
    let media = lab("files = 'a.png'\ndecode = true", &[("a.png", &file)]).unwrap().setting().media();
    assert_eq!((media.layout, media.channels), (Some(Layout::Chw), Some(3)));
}

#[test]
fn colours_are_converted_as_pillow_does() {
    let pixel = |channels: usize, colour, levels: &[u8]| {
        tensor(&read(&format!("channels = {channels}"), &png(colour, [1, 1], levels)).unwrap()).data().to_vec()
    };
    assert_eq!(pixel(1, Rgb8, &[200, 100, 50]), [124]);
    assert_eq!(pixel(3, Rgba8, &[200, 100, 50, 0]), [200, 100, 50]);
    assert_eq!(pixel(3, L8, &[7]), [7, 7, 7]);
    assert_eq!(pixel(1, La8, &[255, 9]), [255]);
    assert_eq!(pixel(4, La8, &[7, 9]), [7, 7, 7, 9]);
    assert_eq!(pixel(4, Rgb8, &[1, 2, 3]), [1, 2, 3, 255]);
}

#[test]
fn sixteen_bits_are_scaled_to_eight() {
    let levels = [0_u16, 200, 32_896, 65_535].map(u16::to_ne_bytes).concat();
    assert_eq!(read("channels = 1", &png(L16, [1, 4], &levels)), Ok(bytes(&[1, 1, 4], &[0, 1, 128, 255])));
}

#[test]
fn exif_turns_a_picture_upright_whatever_its_extension_says() {
    for encode in [turned_png, turned_jpeg] {
        let file = encode(6, L8, [2, 3], &[0, 50, 100, 150, 200, 250]);
        let (upright, _) = for_model(&[1, 3, 2], Media::default(), &file).unwrap();
        assert_eq!(tensor(&upright).shape(), [1, 3, 2]);
        for (level, wanted) in numbers(&upright).into_iter().zip([150.0, 0.0, 200.0, 50.0, 250.0, 100.0]) {
            assert_near(level, wanted, 2.0);
        }
    }
}

#[test]
fn size_crops_the_centre_and_averages_what_it_shrinks() {
    let level = |column| if (12..24).contains(&column) { column as u8 % 2 * 200 } else { 255 };
    let stripes: Vec<_> = (0..12 * 36).map(|at| level(at % 36)).collect();
    let small = read("size = 3\nchannels = 1", &png(L8, [12, 36], &stripes)).unwrap();
    assert_eq!(tensor(&small).shape(), [1, 3, 3]);
    numbers(&small).into_iter().for_each(|level| assert_near(level, 100.0, 8.0));
    assert_eq!(read("size = [4, 5]", &png(L8, [1, 60_000], &[9; 60_000])), Ok(bytes(&[3, 4, 5], &[9; 60])));
}

#[test]
fn the_model_decides_channels_and_layout_unless_the_campaign_does() {
    let file = png(Rgb8, [6, 8], &speckles(144));
    for (wanted, shape, layout) in [
        (&[1, 6, 8][..], &[1, 6, 8][..], Layout::Chw),
        (&[6, 8, 3], &[6, 8, 3], Layout::Hwc),
        (&[0, 0, 4], &[6, 8, 4], Layout::Hwc),
        (&[6, 8, 0], &[6, 8, 3], Layout::Hwc),
        (&[0, 0, 0], &[3, 6, 8], Layout::Chw),
        (&[6, 8], &[6, 8], Layout::Chw),
        (&[48], &[1, 6, 8], Layout::Chw),
        (&[144], &[3, 6, 8], Layout::Chw),
    ] {
        let (picture, media) = for_model(wanted, Media::default(), &file).unwrap();
        assert_eq!((tensor(&picture).shape(), media.layout), (shape, Some(layout)), "{wanted:?}");
    }
    let declared = Media { layout: Some(Layout::Hwc), channels: Some(1), ..Media::default() };
    assert_eq!(tensor(&for_model(&[3, 6, 8], declared, &file).unwrap().0).shape(), [6, 8, 1]);
}

#[test]
fn a_size_that_the_model_does_not_take_is_refused_with_the_one_that_it_does() {
    let file = png(L8, [6, 8], &[0; 48]);
    for wanted in [&[1, 28, 28][..], &[28, 28, 3], &[28, 28], &[784]] {
        assert_refused(for_model(wanted, Media::default(), &file), &["a.png", "add `size = [28, 28]` to [sources]"]);
        let sized = |side| for_model(wanted, Media { size: Some([side; 2]), ..Media::default() }, &file);
        assert_refused(sized(32), &["write `size = [28, 28]`"]);
        assert_eq!(tensor(&sized(28).unwrap().0).size(), wanted.iter().product::<usize>());
    }
}

#[test]
fn other_files_are_passed_over_and_indices_go_round_the_pictures() {
    let [dark, light] = [1, 2].map(|level| png(L8, [1, 1], &[level]));
    let files: [Named<'_>; 4] = [
        ("data/Thumbs.db", b"\0"),
        ("data/a.PNG", &dark),
        ("data/b.png", &light),
        ("data/labels.csv", b"file,label\nb.png,7\na.PNG,3\n"),
    ];
    let lab = lab("files = 'data'\nchannels = 1\nlabels = 'data/labels.csv'", &files).unwrap();
    let made = lab.make_sources(1..4, &mut Bare).unwrap();
    assert_eq!(Vec::from_iter(made.iter().flat_map(|case| numbers(&case.sources[0]))), [2.0, 1.0, 2.0]);
    assert_eq!((lab.opened().file_of(3), lab.opened().label_of(3)), (Some("data/b.png"), Some(&Value::Int(7))));
}

#[test]
fn files_are_left_to_the_engine_without_decode_or_without_pictures() {
    let file = png(L8, [1, 1], &[1]);
    let made = lab("files = 'a.png'", &[("a.png", &file)]).unwrap().make_sources(0..1, &mut Bare).unwrap();
    assert_eq!(made[0].sources, [Value::Bytes(file.into())]);
    assert_eq!(cases("", &[("data/a.txt", b"words")]), Ok(vec!["words".into()]));
}

#[test]
fn a_file_that_cannot_be_read_is_named_with_the_mend() {
    let (good, jpeg) = (png(L8, [30, 30], &speckles(900)), turned_jpeg(1, L8, [30, 30], &speckles(900)));
    let mut huge = jpeg.clone();
    let frame = huge.windows(2).position(|marker| marker == [0xFF, 0xC0]).unwrap();
    huge[frame + 5..][..4].fill(0xF0);
    let mut flipped = good.clone();
    flipped[good.len() / 2] ^= 0xFF;
    for (name, file, why, mend) in [
        ("data/b.webp", &b"RIFF"[..], "WEBP format", "convert it to PNG or JPEG"),
        ("data/b.png", b"GIF89a", "GIF format", "convert it to PNG or JPEG"),
        ("data/b.png", b"", "is empty", "remove it"),
        ("data/b.jpg", b"<html>", "neither a PNG nor a JPEG", "remove it"),
        ("data/b.png", b"version https://git-lfs.github.com/spec/v1", "pointer", "git lfs pull"),
        ("data/b.png", &good[..good.len() - 40], "cut short", "save it again"),
        ("data/b.jpg", &jpeg[..jpeg.len() - 40], "cut short", "save it again"),
        ("data/b.png", &flipped, "cannot be read", "save it again"),
        ("data/b.jpg", &huge, "61680 pixels high", "save it smaller"),
        ("data/b.wav", b"RIFF", "data/a.png is a picture", "narrow `files`"),
    ] {
        assert_refused(cases("", &[("data/a.png", &good), (name, file)]), &[name, why, mend]);
    }
    assert_refused(read("size = 8192", &good), &["64 MiB", "smaller `size`"]);
}

#[test]
fn a_damaged_file_gives_a_picture_or_is_named() {
    for encode in [turned_png, turned_jpeg] {
        for file in damaged(&encode(6, Rgb8, [4, 4], &speckles(48))) {
            match for_model(&[3, 4, 4], Media::default(), &file) {
                Ok((picture, _)) => assert_eq!(tensor(&picture).shape(), [3, 4, 4]),
                Err(why) => assert!(why.starts_with("a.png "), "{why}"),
            }
        }
    }
}
