//! Finds what parts a table's cells.

use super::columns::is_numeral;
use super::{header, rows};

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
    let fits = matches!(best, b',' | b';').then(|| Fit::of(text, b',').zip(Fit::of(text, b';'))).flatten();
    match fits {
        Some((commas, Fit { leaves_decimal_commas: false, even_rows: even_rows @ 2.., .. }))
            if commas.even_rows == even_rows =>
        {
            Err("commas and semicolons could each part its cells; add a first line of `sep=,` or `sep=;`".into())
        }
        _ => Ok(best),
    }
}
