//! A value in JSON.

#![no_main]

use morphgrid_engine::message;
use morphgrid_engine::value::Value;
use morphgrid_fuzz::check_value;

libfuzzer_sys::fuzz_target!(|json: &str| {
    let read = Value::from_json(json);
    if let Ok(stored) = message::decode::<Value>(json.as_bytes()) {
        assert!(read.as_ref().unwrap().is_identical(&stored));
    }
    read.iter().for_each(check_value);
});
