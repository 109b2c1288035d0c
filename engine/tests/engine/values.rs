use morphgrid_engine::message;
use morphgrid_engine::value::{Dtype, MAX_DEPTH, Tensor, Value};
use num_bigint::BigInt;
use proptest::prelude::*;

use crate::support::{json, seeded};

fn any_value() -> impl Strategy<Value = Value> {
    let key = prop_oneof![
        any::<i64>().prop_map(Value::Int),
        "[$a-c]{0,2}|\\$float|\\$dict".prop_map(|text| text.as_str().into())
    ];
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::Bool),
        (-3..3i64).prop_map(Value::Int),
        (any::<i128>(), 0..200usize).prop_map(|(int, shift)| (BigInt::from(int) << shift).into()),
        any::<u64>().prop_map(f64::from_bits).prop_map(|float| Value::Float(if float.is_nan() {
            f64::NAN
        } else {
            float
        })),
        prop::sample::select(vec![0.0, -0.0, 1.0, 1e300, f64::INFINITY, f64::NEG_INFINITY, f64::NAN])
            .prop_map(Value::Float),
        ".*".prop_map(|text| text.as_str().into()),
        any::<Vec<u8>>().prop_map(|bytes| Value::Bytes(bytes.into())),
        any::<[u8; 8]>().prop_map(|bytes| Tensor::new(Dtype::Int16, vec![2, 2], bytes.into()).unwrap().into()),
    ];
    leaf.prop_recursive(3, 24, 4, move |inner| {
        let distinct = |mut entries: Vec<(Value, Value)>| {
            entries.sort_by(|a, b| b.0.order(&a.0));
            entries.dedup_by(|a, b| a.0 == b.0);
            Value::Dict(entries.into())
        };
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from_iter),
            prop::collection::vec((key.clone(), inner), 0..4).prop_map(distinct)
        ]
    })
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn every_value_survives_json_exactly(value in any_value()) {
        prop_assert!(json(&value.to_json()).is_identical(&value), "{}", value.to_json());
        prop_assert_eq!(message::decode::<Value>(&message::encode(&value)).unwrap(), value);
    }

    #[test]
    fn the_order_is_total(a in any_value(), b in any_value(), c in any_value()) {
        prop_assert_eq!(a.order(&b), b.order(&a).reverse());
        prop_assert!(!(a.order(&b).is_le() && b.order(&c).is_le()) || a.order(&c).is_le());
    }
}

#[test]
fn what_json_lacks_is_a_one_key_object() {
    assert_eq!(Value::Float(f64::NEG_INFINITY).to_json(), r#"{"$float":"-inf"}"#);
    assert_eq!(Value::Bytes([1, 2].into()).to_json(), r#"{"$bytes":"AQI="}"#);
    assert_eq!(Value::Dict([(Value::Int(1), Value::Float(2.0))].into()).to_json(), r#"{"$dict":[[1,2.0]]}"#);
    let tensor = json(r#"{"$tensor": {"dtype": "uint8", "shape": [2], "data": [1, 2]}}"#);
    assert_eq!(tensor.to_json(), r#"{"$tensor":{"dtype":"uint8","shape":[2],"data":"AQI="}}"#);
}

#[test]
fn pythons_bare_floats_are_read_but_not_inside_strings() {
    assert_eq!(json(r#"[NaN, -Infinity, "NaN \" NaN"]"#).to_string(), r#"[nan, -inf, "NaN \" NaN"]"#);
}

#[test]
fn the_deepest_value_passes_between_processes_and_a_deeper_one_is_refused() {
    let nested = |levels| (0..levels).fold(Value::Null, |inner, _| Value::Dict([(Value::Int(0), inner)].into()));
    assert_eq!(message::decode::<Value>(&message::encode(&nested(MAX_DEPTH))).unwrap(), nested(MAX_DEPTH));
    assert!(nested(MAX_DEPTH).check_limits().is_ok() && nested(MAX_DEPTH + 1).check_limits().is_err());
    assert!(message::decode::<Value>("[".repeat(1 << 20).as_bytes()).unwrap_err().to_string().contains("limit of 100"));
}

#[test]
fn the_deepest_value_is_read_from_json_and_a_deeper_one_is_told_the_limit() {
    let deepest = (0..MAX_DEPTH).fold(Value::Null, |inner, _| Value::Dict([(Value::Int(0), inner)].into()));
    assert_eq!(json(&deepest.to_json()), deepest);
    assert!(Value::from_json(&"[".repeat(1_000)).unwrap_err().contains("limit of 100"));
}

#[test]
fn a_long_integer_keeps_every_digit() {
    let digits = format!("-9{}{}", "0".repeat(6_000), "1234567".repeat(1_001));
    assert_eq!(json(&digits), digits.parse::<BigInt>().unwrap().into());
}

#[test]
fn a_tensor_without_elements_cannot_have_any_shape() {
    let empty = |shape: &[usize]| Tensor::new(Dtype::Int8, shape.into(), Vec::new());
    assert!(empty(&[1 << 20, 0]).is_ok() && empty(&[0, 1 << 20, 1 << 20]).is_ok());
    assert!(empty(&[1 << 20, 2, 0]).unwrap_err().contains("at most 1048576 empty rows"));
    assert!(empty(&[0, usize::MAX]).unwrap_err().contains("too large"));
}
