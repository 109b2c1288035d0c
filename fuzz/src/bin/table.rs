//! The cells of a table, between `|` and line ends. Written as CSV, they are read as they were, or refused.

#![no_main]

use morphgrid_engine::sources::{CaseFile, read_cases};
use morphgrid_engine::value::Value;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let rows = text.lines().map(|line| {
        let mut cells = line.split('|').map(str::trim);
        [(); 3].map(|()| cells.next().unwrap_or_default())
    });
    let rows = Vec::from_iter(rows.filter(|row| row.iter().any(|cell| !cell.is_empty())));
    if text.contains(['\0', '\r']) {
        return;
    }
    for delimiter in [",", ";", "\t"] {
        let quoted = |cell: &str| {
            if cell.contains([delimiter.chars().next().unwrap(), '"']) {
                format!("\"{}\"", cell.replace('"', "\"\""))
            } else {
                cell.into()
            }
        };
        let lines = [&["a", "b", "c"]].into_iter().chain(&rows).map(|row| row.map(quoted).join(delimiter) + "\n");
        let file = String::from_iter(lines);
        let Ok(CaseFile { cases, .. }) = read_cases("f.csv", file.as_bytes()) else { continue };
        assert_eq!(cases.len(), rows.len(), "{file}");
        for (case, row) in cases.iter().zip(&rows) {
            for (name, cell) in ["a", "b", "c"].into_iter().zip(row) {
                match case.field(name).unwrap_or_else(|| panic!("{case} has no `{name}`, from {file}")) {
                    Value::Null => assert_eq!(*cell, ""),
                    Value::Str(read) => assert_eq!(&**read, *cell),
                    number => {
                        let written: f64 = cell.replace(',', ".").replace('−', "-").parse().unwrap();
                        assert!(number.as_f64() == Some(written) || written.is_nan(), "{cell} is {number}");
                    }
                }
            }
        }
    }
});
