//! LCOV's trace file. A probe is hit or not, so every count is 0 or 1.

use std::collections::BTreeMap;

use crate::{FileCoverage, Report};

/// `locate` says where a reader finds the file that has a given path in the result.
pub fn lcov(report: &Report, mut locate: impl FnMut(&str) -> String) -> String {
    let files = report.coverage.iter().flat_map(|coverage| &coverage.files);
    // The format has no escapes, and a line break in a name would begin another record.
    files.map(|file| record(file, &locate(&file.path).replace(char::is_control, "_"))).collect()
}

fn record(file: &FileCoverage, path: &str) -> String {
    fn with_hits<T: Copy + Ord>(covered: &[T], missing: &[T]) -> BTreeMap<T, u8> {
        covered.iter().map(|&it| (it, 1)).chain(missing.iter().map(|&it| (it, 0))).collect()
    }
    let lines = with_hits(&file.covered_lines, &file.missing_lines);
    let branches = Vec::from_iter(with_hits(&file.covered_branches, &file.missing_branches));

    let mut record = format!("TN:\nSF:{path}\n");
    for of_a_line in branches.chunk_by(|((a, _), _), ((b, _), _)| a == b) {
        for (number, ((line, _), hits)) in of_a_line.iter().enumerate() {
            let taken = if lines.get(line) == Some(&0) { "-".into() } else { hits.to_string() };
            record += &format!("BRDA:{line},0,{number},{taken}\n");
        }
    }
    record += &format!("BRF:{}\nBRH:{}\n", file.branches.total, file.branches.covered);
    record.extend(lines.iter().map(|(line, hits)| format!("DA:{line},{hits}\n")));
    record + &format!("LF:{}\nLH:{}\nend_of_record\n", file.lines.total, file.lines.covered)
}
