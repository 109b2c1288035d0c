//! Finds what parts a table's cells, and refuses a table that two delimiters suit about as well.

use super::columns::is_numeral;
use super::header::{self, LONGEST_TITLE};
use super::rows::{self, Row};

/// A doubt that decides by itself. A lesser one takes a second.
const GRAVE: usize = 2;

/// The first rows, as one delimiter would cut them.
struct Reading {
    delimiter: u8,
    header_line: u64,
    /// It has a header only below lines that could not be passed over as a title.
    is_strained: bool,
    /// The header has a space after each delimiter, as a sentence would.
    is_prose: bool,
    /// In its numbers, while any comma in its header has a space after it.
    leaves_decimal_commas: bool,
    uncut_title_lines: usize,
    /// Those that it does not cut, or cuts wider than the header.
    odd_rows: usize,
}

impl Reading {
    fn of(text: &str, delimiter: u8) -> Option<Self> {
        let rows = rows::first(text, delimiter);
        let is_cut = |row: &Row| row.cells.len() > 1;
        let usual = header::position(&rows);
        let is_strained = !is_cut(rows.get(usual)?);
        let above_the_last = rows[..rows.len() - 1].iter();
        let position = if is_strained { above_the_last.take(LONGEST_TITLE + 1).position(is_cut)? } else { usual };
        let (title, table) = rows.split_at(position);
        let even = table.iter().filter(|row| row.written > 1 && row.cells.len() <= table[0].cells.len());
        let (even_rows, mut cells) = (even.clone().count(), even.flat_map(|row| &row.cells));
        Some(Self {
            delimiter,
            header_line: table[0].line,
            is_strained,
            is_prose: table[0].is_spaced,
            leaves_decimal_commas: delimiter != b','
                && table[0].cells.iter().all(|name| name.matches(',').count() == name.matches(", ").count())
                && 2 * even_rows > table.len()
                && cells.any(|cell| cell.contains(',') && is_numeral(cell)),
            uncut_title_lines: title.iter().filter(|row| row.written == 1).count(),
            odd_rows: table.len() - even_rows,
        })
    }

    fn doubts(&self) -> usize {
        let lesser = self.uncut_title_lines + usize::from(self.is_prose) + usize::from(!self.leaves_decimal_commas);
        GRAVE * (self.odd_rows + usize::from(self.is_strained)) + lesser
    }

    /// In words, and as a line that declares it.
    fn names(&self) -> (&'static str, &'static str) {
        match self.delimiter {
            b',' => ("commas", "`sep=,`"),
            b';' => ("semicolons", "`sep=;`"),
            _ => ("tabs", "`sep=` and a tab"),
        }
    }
}

/// A table of one column gets the first of the `candidates`.
pub(super) fn likeliest(text: &str, candidates: &[u8]) -> Result<u8, String> {
    let mut readings = Vec::from_iter(candidates.iter().filter_map(|&delimiter| Reading::of(text, delimiter)));
    if readings.iter().all(|reading| reading.is_strained && reading.uncut_title_lines > 0) {
        return Ok(candidates[0]);
    }
    // Whoever writes `a, b` between cells does not write `1,5` there.
    if readings.iter().any(|reading| reading.leaves_decimal_commas) {
        readings.retain(|reading| !(reading.delimiter == b',' && reading.is_prose));
    }
    readings.sort_by_key(Reading::doubts);
    match &readings[..] {
        [best, rival, ..] if rival.doubts() < best.doubts() + GRAVE => {
            let ((one, this), (other, that)) = (best.names(), rival.names());
            let line = best.header_line.max(rival.header_line);
            Err(format!(
                "{one} and {other} could each part the cells of line {line}; add a first line of {this} or {that}"
            ))
        }
        _ => Ok(readings[0].delimiter),
    }
}
