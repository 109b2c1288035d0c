//! A file of cases, or one case, under each extension of text.

#![no_main]

use morphgrid_engine::campaign::Encoding;
use morphgrid_engine::sources::{read_case, read_cases};
use morphgrid_fuzz::check_value;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let clean = str::from_utf8(file).ok().filter(|text| !text.contains(['\0', '\r', '\u{feff}']));
    for name in ["f.csv", "f.tsv", "f.jsonl", "f.json", "f.txt"] {
        let cases = read_cases(name, file);
        cases.iter().flat_map(|read| &read.cases).take(2).for_each(check_value);
        // As Windows saves it.
        if let Some(text) = clean {
            let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
            assert_eq!(read_cases(name, &Vec::from_iter(saved.encode_utf16().flat_map(u16::to_le_bytes))), cases);
        }
    }
    for wanted in [Encoding::Json, Encoding::Text, Encoding::Lines] {
        drop(read_case("f.json", file, wanted));
    }
});
