//! Finds what parts a table's cells.

use super::columns::is_numeral;
use super::header;
use super::rows::{self, Row};

const ROWS_TRIED: usize = 50;

/// How well one delimiter suits the first rows.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    /// A spreadsheet that writes those quotes no comma, not even in a header or a title.
    leaves_decimal_commas: bool,
    /// Those that it cuts, and to no more than the width of the header.
    even_rows: usize,
    width: usize,
}

impl Fit {
    fn of(text: &str, delimiter: u8) -> Option<Self> {
        let rows = rows::first(text, delimiter, ROWS_TRIED);
        let table = &rows[header::position(&rows)..];
        let width = Some(table.first()?.cells.len()).filter(|&width| width > 1)?;
        let even = table.iter().filter(|row| (2..=width).contains(&row.cells.len()));
        let (even_rows, mut cells) = (even.clone().count(), even.flat_map(|row| &row.cells));
        let leaves_decimal_commas =
            delimiter != b',' && 2 * even_rows > table.len() && cells.any(|it| it.contains(',') && is_numeral(it));
        Some(Self { leaves_decimal_commas, even_rows, width })
    }
}

/// A tie goes to the earlier of the `candidates`.
pub(super) fn likeliest(text: &str, candidates: &[u8]) -> Result<u8, String> {
    let best = candidates.iter().copied().rev().max_by_key(|&delimiter| Fit::of(text, delimiter)).unwrap_or(b',');
    let rivals = match candidates.iter().find(|&&other| needs_no_title(text, other, best)) {
        Some(&other) => [best, other],
        None if matches!(best, b',' | b';') && commas_and_semicolons_tie(text) => [b',', b';'],
        None => return Ok(best),
    };
    let [(one, this), (other, that)] = rivals.map(|delimiter| match delimiter {
        b',' => ("commas", "`sep=,`"),
        b';' => ("semicolons", "`sep=;`"),
        _ => ("tabs", "`sep=` and a tab"),
    });
    Err(format!("{one} and {other} could each part its cells; add a first line of {this} or {that}"))
}

fn commas_and_semicolons_tie(text: &str) -> bool {
    Fit::of(text, b',').zip(Fit::of(text, b';')).is_some_and(|(commas, semicolons)| {
        !semicolons.leaves_decimal_commas && semicolons.even_rows >= 2 && semicolons.even_rows == commas.even_rows
    })
}

/// Whether `other` cuts all rows alike, where `best` fits only by taking the first for a title.
fn needs_no_title(text: &str, other: u8, best: u8) -> bool {
    let [others, bests] = [other, best].map(|delimiter| rows::first(text, delimiter, ROWS_TRIED));
    let are_alike = |rows: &[Row]| rows.iter().all(|row| row.written > 1 && row.written == rows[0].written);
    header::position(&bests) > 0 && !are_alike(&bests) && are_alike(&others)
}
