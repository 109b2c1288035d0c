use morphgrid_engine::hash;
use morphgrid_engine::value::{Dtype, Tensor, Value};

use crate::fixtures::speckles;
use crate::support::*;

const EVERY_TRANSFORM: [&str; 13] = [
    "image.brightness(x, 17)",
    "image.contrast(x, 1.4)",
    "image.translate(x, 1.5, -0.25)",
    "image.scale(x, 1.2)",
    "image.shear(x, 0.2, -0.1)",
    "image.rotate(x, 13, fill = 7)",
    "image.flip(x)",
    "image.flip(x, 'vertical')",
    "image.blur(x, 0.8)",
    "image.noise(x, 9)",
    "image.fog(x, 0.6)",
    "image.rain(x, 0.6)",
    "image.occlude(x, 3, 4, fill = 200)",
];

fn flat(level: u8) -> Value {
    bytes(&[64, 64], &[level; 64 * 64])
}

#[test]
fn the_identity_parameter_keeps_every_bit() {
    let thirds: Vec<_> = (0..30).flat_map(|level| (f64::from(level) / 3.0).to_le_bytes()).collect();
    let x = Tensor::new(Dtype::Float64, vec![1, 5, 6], thirds).unwrap().into();
    let calls = "brightness(x,0) contrast(x,1) translate(x,0,0) scale(x,1) shear(x,0) rotate(x,0) rotate(x,-720) \
                 blur(x,0) noise(x,0) fog(x,0) rain(x,0) occlude(x,0) flip(image.flip(x))";
    for call in calls.split_whitespace() {
        assert_eq!(apply(&format!("image.{call}"), &x), x, "{call}");
    }
}

#[test]
fn brightness_is_clipped_to_the_type_or_to_the_usual_span() {
    assert_eq!(apply("image.brightness(x, 10.4)", &bytes(&[1, 2], &[5, 250])), bytes(&[1, 2], &[15, 255]));
    assert_eq!(apply("image.brightness(x, -10)", &bytes(&[1, 2], &[5, 250])), bytes(&[1, 2], &[0, 240]));
    let brighter =
        |dtype, levels: [f32; 2]| numbers(&apply("image.brightness(x, 0.75)", &typed(dtype, &[1, 2], &levels)));
    assert_eq!(brighter(Dtype::Float32, [0.0, 0.5]), [0.75, 1.0]);
    assert_eq!(brighter(Dtype::Float16, [2.0, 254.5]), [2.75, 255.0]);
    assert_eq!(brighter(Dtype::Float64, [-1.0, 1.0]), [-0.25, 1.75]);
    assert_eq!(brighter(Dtype::Int8, [-5.0, 127.0]), [-4.0, 127.0]);
    assert_eq!(brighter(Dtype::Uint16, [255.0, 65_535.0]), [256.0, 65_535.0]);
}

#[test]
fn contrast_turns_about_the_mean() {
    assert_eq!(apply("image.contrast(x, 2)", &bytes(&[1, 3], &[10, 20, 60])), bytes(&[1, 3], &[0, 10, 90]));
}

#[test]
fn geometry_goes_the_documented_way() {
    let x = bytes(&[3, 3], &[10, 20, 30, 40, 50, 60, 70, 80, 90]);
    for (call, wanted) in [
        ("rotate(x, 90)", [30, 60, 90, 20, 50, 80, 10, 40, 70]),
        ("rotate(x, 45)", [12, 36, 35, 22, 50, 78, 23, 64, 47]),
        ("translate(x, 1, -1, fill = 5)", [5, 40, 50, 5, 70, 80, 5, 5, 5]),
        ("translate(x, 0.5, 0)", [5, 15, 25, 20, 45, 55, 35, 75, 85]),
        ("scale(x, 2)", [30, 35, 40, 45, 50, 55, 60, 65, 70]),
        ("scale(x, 0.5)", [0, 0, 0, 0, 50, 0, 0, 0, 0]),
        ("shear(x, 1)", [0, 10, 20, 40, 50, 60, 80, 90, 0]),
        ("shear(x, 0, vertical = 1)", [0, 20, 60, 10, 50, 90, 40, 80, 0]),
        ("flip(x)", [30, 20, 10, 60, 50, 40, 90, 80, 70]),
        ("flip(x, axis = 'vertical')", [70, 80, 90, 40, 50, 60, 10, 20, 30]),
        ("occlude(x, 2, 5, top = -1, left = 1, fill = 300)", [10, 255, 255, 40, 50, 60, 70, 80, 90]),
    ] {
        assert_eq!(apply(&format!("image.{call}"), &x), bytes(&[3, 3], &wanted), "{call}");
    }
}

#[test]
fn a_fill_may_be_a_colour() {
    let x = bytes(&[1, 2, 3], &[9; 6]);
    for call in ["translate(x, 1, 0", "occlude(x, 1, top = 0, left = 0"] {
        let made = apply(&format!("image.{call}, fill = [1, 2, 3], layout = 'hwc')"), &x);
        assert_eq!(made, bytes(&[1, 2, 3], &[1, 2, 3, 9, 9, 9]));
    }
}

#[test]
fn blur_spreads_a_point_into_a_gaussian_and_leaves_a_flat_picture() {
    let mut point = [0.0; 15 * 17];
    point[7 * 17 + 8] = 1.0;
    for (position, level) in numbers(&apply("image.blur(x, 1.5)", &floats(&[15, 17], &point))).into_iter().enumerate() {
        let square = ((position / 17) as f32 - 7.0).powi(2) + ((position % 17) as f32 - 8.0).powi(2);
        assert_near(level, (-square / 4.5).exp() / (4.5 * std::f32::consts::PI), 1e-4);
    }
    assert_eq!(apply("image.blur(x, 30)", &flat(200)), flat(200));
}

#[test]
fn noise_is_normal_with_the_sigma_asked_for() {
    let noise = numbers(&apply("image.noise(x, 2)", &floats(&[200, 200], &[-1.0; 40_000])));
    let noise = || noise.iter().map(|level| level + 1.0);
    assert_near(mean(noise()), 0.0, 0.04);
    assert_near(rms(noise()), 2.0, 0.03);
    assert_near(mean(noise().map(|level| f32::from(level.abs() > 4.0))), 0.0455, 0.004);
    assert_near(mean(noise().zip(noise().skip(1)).map(|(one, next)| one * next)), 0.0, 0.08);
}

#[test]
fn weather_grows_with_its_density_and_is_uneven() {
    for weather in ["fog", "rain"] {
        let [light, heavy] =
            [0.2, 0.8].map(|density| numbers(&apply(&format!("image.{weather}(x, {density})"), &flat(20))));
        assert!(light.iter().zip(&heavy).all(|(light, heavy)| 20.0 <= *light && light <= heavy && *heavy <= 230.0));
        assert!(mean(heavy.iter().copied()) > mean(light.iter().copied()) + 10.0, "{weather}");
        assert!(heavy.iter().any(|level| (level - heavy[0]).abs() > 10.0), "{weather}");
    }
    let dim = numbers(&apply("image.fog(x, 1)", &floats(&[8, 8], &[0.1; 64])));
    assert!(dim.iter().all(|level| (0.4..=0.9).contains(level)), "{dim:?}");
}

#[test]
fn a_drawn_box_lies_within_the_picture_and_shrinks_to_its_corner() {
    let occlude = Transform::new("image.occlude(x, 30)");
    for index in 0..20 {
        assert_eq!(numbers(&occlude.at(index, &flat(9)).unwrap()).iter().filter(|level| **level == 0.0).count(), 900);
    }
    assert_eq!(occlude.mildest(&flat(9)), apply("image.occlude(x, 30, 30, 0, 0)", &flat(9)));
}

#[test]
fn random_transforms_follow_the_groups_draws() {
    for call in ["noise(x, 5)", "fog(x, 0.5)", "rain(x, 0.5)", "occlude(x, 4)"] {
        let transform = Transform::new(&format!("image.{call}"));
        assert_eq!(transform.at(1, &flat(99)), transform.at(1, &flat(99)), "{call}");
        assert_ne!(transform.at(1, &flat(99)), transform.at(2, &flat(99)), "{call}");
    }
}

#[test]
fn both_layouts_and_a_batch_of_one_give_the_same_picture() {
    let interleaved = |planes: &[u8]| Vec::from_iter((0..planes.len()).map(|at| planes[at % 3 * 63 + at / 3]));
    let planes = speckles(3 * 7 * 9);
    for expression in EVERY_TRANSFORM {
        let made = apply(expression, &bytes(&[3, 7, 9], &planes));
        let made = tensor(&made).data();
        assert_ne!(made, planes, "{expression}");
        assert_eq!(apply(expression, &bytes(&[7, 9, 3], &interleaved(&planes))), bytes(&[7, 9, 3], &interleaved(made)));
        assert_eq!(apply(expression, &bytes(&[1, 3, 7, 9], &planes)), bytes(&[1, 3, 7, 9], made));
    }
}

#[test]
fn results_are_pinned_because_digests_depend_on_their_bits() {
    let x = typed(Dtype::Float32, &[3, 7, 9], &numbers(&bytes(&[189], &speckles(189))));
    let made = EVERY_TRANSFORM.map(|expression| tensor(&apply(expression, &x)).data().to_vec());
    assert_eq!(hash::of_bytes(&made.concat()), 5_570_467_983_358_502_564);
}

#[test]
fn the_layout_is_the_argument_or_else_the_campaigns() {
    let x = bytes(&[5, 5, 5], &speckles(125));
    assert_refused(Transform::new("image.flip(x)").of(&x), &["[5, 5, 5]", "layout = \"chw\"", "[sources]"]);
    let [first, last] = ["chw", "hwc"].map(|layout| apply(&format!("image.flip(x, layout = '{layout}')"), &x));
    assert_ne!(first, last);
    assert_eq!(Transform::within("layout = 'hwc'", &[], "image.flip(x)").of(&x), Ok(last));
    assert_eq!(Transform::within("layout = 'hwc'", &[], "image.flip(x, layout = 'chw')").of(&x), Ok(first));
}

#[test]
fn light_and_weather_leave_alpha_alone() {
    let levels = speckles(4 * 36);
    for call in ["brightness(x, 30)", "contrast(x, 2)", "blur(x, 1)", "noise(x, 9)", "fog(x, 1)", "rain(x, 1)"] {
        let made = apply(&format!("image.{call}"), &bytes(&[4, 6, 6], &levels));
        let (colours, alpha) = tensor(&made).data().split_at(3 * 36);
        assert!(colours != &levels[..3 * 36] && alpha == &levels[3 * 36..], "{call}");
    }
}

#[test]
fn odd_pictures_and_huge_arguments_keep_the_shape_and_type() {
    let pictures = [
        bytes(&[0, 0], &[]),
        bytes(&[3, 0, 7], &[]),
        bytes(&[0, 5, 7], &[]),
        bytes(&[1, 1], &[9]),
        bytes(&[9, 1], &speckles(9)),
        typed(Dtype::Bool, &[1, 9], &[1.0; 9]),
        typed(Dtype::Int64, &[2, 2], &[-1e18, 0.0, 5.0, 1e18]),
        floats(&[2, 2], &[f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX]),
        floats(&[1, 2], &[f32::NAN; 2]),
    ];
    let huge = "brightness(x,-1e308) contrast(x,1e308) translate(x,1e308,-1e308,1e308) scale(x,5e-324) scale(x,1e308) \
                shear(x,1e308,1e308) rotate(x,1e308) blur(x,100) blur(x,5e-324) noise(x,1e308) fog(x,5e-324) rain(x,1) \
                occlude(x,1e308) occlude(x,1e308,1e308,-1e308,1e308)";
    let huge = huge.split_whitespace().map(|call| format!("image.{call}"));
    for expression in huge.chain(EVERY_TRANSFORM.map(String::from)) {
        let transform = Transform::new(&expression);
        for x in &pictures {
            let made = transform.of(x).unwrap_or_else(|why| panic!("{why}"));
            assert_eq!((tensor(&made).shape(), tensor(&made).dtype()), (tensor(x).shape(), tensor(x).dtype()));
        }
    }
}

#[test]
fn a_bad_argument_is_named() {
    for (call, why) in [
        ("rotate([[1]], 5)", "`x` must be a tensor"),
        ("rotate(x[0], 5)", "shape [64] is not one picture"),
        ("rotate(x)", "it needs `degrees`"),
        ("rotate(x, float('nan'))", "`degrees` must be a finite number"),
        ("rotate(x, 5, fill = [1, 2])", "`fill` must be a number, or a list of 1"),
        ("rotate(x, 5, layout = 'nchw')", "`layout` must be \"chw\" or \"hwc\""),
        ("scale(x, 0)", "`factor` must be more than 0"),
        ("blur(x, 1e9)", "`sigma` must be from 0 to 100"),
        ("noise(x, -1)", "`sigma` must be 0 or more"),
        ("fog(x, 50)", "`density` must be from 0 to 1, and is 50"),
        ("flip(x, 1)", "`axis` must be \"horizontal\" or \"vertical\""),
    ] {
        assert_refused(Transform::new(&format!("image.{call}")).of(&flat(0)), &[why]);
    }
    assert_refused(Transform::new("image.blur(x, 1)").of(&bytes(&[70_000, 1], &[0; 70_000])), &["limit of 65535"]);
}
