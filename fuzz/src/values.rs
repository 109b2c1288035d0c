//! What must hold of every value that a decoder gives.

use std::cmp::Ordering;

use morphgrid_engine::corpus::Corpus;
use morphgrid_engine::message;
use morphgrid_engine::value::Value;

pub fn check_value(value: &Value) {
    value.check_limits().unwrap();
    assert_eq!(value.order(value), Ordering::Equal);
    assert!(!value.to_string().is_empty());

    let json = value.to_json();
    let stored = Corpus::read(&Corpus::from_iter([value.clone()]).write()).unwrap().cases().next().unwrap();
    for again in [Value::from_json(&json).unwrap(), message::decode(json.as_bytes()).unwrap(), stored] {
        assert_eq!(again.to_json(), json);
        // JSON has one NaN for all.
        assert!(value.holds_nan() || again.is_identical(value), "{json}");
    }
}
