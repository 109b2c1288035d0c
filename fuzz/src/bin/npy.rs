//! A `.npy` file.

#![no_main]

use morphgrid_engine::campaign::Encoding;
use morphgrid_engine::sources::{npy, read_case, read_cases};
use morphgrid_engine::value::{Tensor, Value};
use morphgrid_fuzz::check_value;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let read = |file: &[u8]| read_case("f.npy", file, Encoding::Json);
    let Ok(value @ Value::Tensor(tensor)) = &read(file) else { return };
    check_value(value);
    assert_eq!(read_cases("f.npy", file).map_or(0, |read| read.cases.len()), tensor.row_count());
    assert_eq!(read(&[&npy::header(tensor.dtype(), tensor.shape()), tensor.data()].concat()).as_ref(), Ok(value));
    let listed = Tensor::from_nested(tensor.dtype(), &tensor.to_nested()).unwrap();
    assert!(Value::from(listed).order(value).is_eq());
});
