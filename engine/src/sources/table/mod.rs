//! CSV and TSV as spreadsheets save them and people type them. Each row becomes a dict by the header.

mod columns;
mod delimiter;
mod doubts;
mod header;
mod rows;
mod title;

use std::collections::HashSet;

use crate::text::declared_delimiter;
use crate::value::Value;
use columns::DecimalMark;

/// Short rows are filled up, so a small file could otherwise stand for any number of cells.
const MOST_LEFT_OUT: usize = 10_000_000;

/// `delimiters` are the candidates, the likeliest first.
pub(super) fn read(text: &str, delimiters: &[u8]) -> Result<Vec<Value>, String> {
    let (delimiter, text) = unwrapped(text, delimiters)?;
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

/// What may not be meant as it was read, in the `cases` that `read` gave for the same arguments.
pub(super) fn doubts(text: &str, delimiters: &[u8], cases: &[Value]) -> Vec<String> {
    let Ok((delimiter, text)) = unwrapped(text, delimiters) else { return Vec::new() };
    let rows = rows::first(text, delimiter);
    doubts::of(&rows[header::position(&rows)..], cases)
}

/// The delimiter, and the text that it cuts. Lines keep their numbers.
fn unwrapped<'a>(text: &'a str, delimiters: &[u8]) -> Result<(u8, &'a str), String> {
    let text = within_a_markdown_fence(text).unwrap_or(text);
    declared_delimiter(text).map_or_else(|| Ok((delimiter::likeliest(text, delimiters)?, text)), Ok)
}

fn within_a_markdown_fence(text: &str) -> Option<&str> {
    let opened = text.strip_prefix("```")?;
    opened[opened.find('\n')?..].trim_end().strip_suffix("\n```")
}
