//! CSV and TSV as spreadsheets save them and people type them. Each row becomes a dict by the header.

mod columns;
mod delimiter;
mod doubts;
mod header;
mod rows;

use std::collections::HashSet;

use crate::text::declared_delimiter;
use crate::value::Value;
use columns::DecimalMark;
pub(super) use doubts::doubts;

/// Short rows are filled up, so a small file could otherwise stand for any number of cells.
const MOST_LEFT_OUT: usize = 10_000_000;

/// `delimiters` are the candidates, the likeliest first.
pub(super) fn read(text: &str, delimiters: &[u8]) -> Result<Vec<Value>, String> {
    let (delimiter, text) = match declared_delimiter(text) {
        Some(declared) => declared,
        None => (delimiter::likeliest(text, delimiters)?, text),
    };
    let rows = rows::all(text, delimiter)?;
    let Some((header, body)) = rows[header::position(&rows)..].split_first() else { return Ok(Vec::new()) };
    header::check(header, body)?;
    // A cell that is written takes a byte at least.
    if header.cells.len().saturating_mul(body.len()) > text.len() + MOST_LEFT_OUT {
        return Err(format!("its rows are shorter than its header by more than the limit of {MOST_LEFT_OUT} cells"));
    }

    let (mark, mut names, mut columns) = (DecimalMark::of(body, delimiter)?, HashSet::new(), Vec::new());
    for (position, name) in header.cells.iter().enumerate() {
        let cells: Vec<_> = body.iter().map(|row| (row.line, row.cell(position))).collect();
        if name.is_empty() && cells.iter().all(|(_, cell)| cell.is_empty()) {
            continue;
        }
        if !names.insert(name) {
            return Err(format!("the header on line {} names the column `{name}` twice", header.line));
        }
        let values = columns::read(&cells, mark).map_err(|why| format!("in the column `{name}`, {why}"))?;
        columns.push((Value::from(name.as_str()), values.into_iter()));
    }
    header::check_is_the_only_one(header, body)?;
    let mut next_row =
        || Value::Dict(columns.iter_mut().filter_map(|(name, values)| Some((name.clone(), values.next()?))).collect());
    Ok(body.iter().map(|_| next_row()).collect())
}
