//! CSV and TSV as spreadsheets save them and people type them. Each row becomes a dict by the header.

mod columns;
mod delimiter;
mod doubts;
mod header;
mod quotes;
mod rows;

use std::collections::HashSet;

use super::formats::CaseFile;
use crate::text::declared_delimiter;
use crate::value::Value;
use columns::DecimalMark;

/// Short rows are filled up, so a small file could otherwise stand for any number of cells.
const MOST_LEFT_OUT: usize = 10_000_000;
const MOST_WARNINGS: usize = 10;

/// `delimiters` are the candidates, the likeliest first.
pub(super) fn read(text: &str, delimiters: &[u8]) -> Result<CaseFile, String> {
    let (declared, text) = unwrapped(text);
    let delimiter = declared.map_or_else(|| delimiter::likeliest(&text, delimiters), Ok)?;
    let (rows, stray) = rows::all(&text, delimiter)?;
    let (title, table) = rows.split_at(header::position(&rows));
    let Some((header, body)) = table.split_first() else { return Ok(CaseFile::default()) };
    header::check(header, body, delimiter)?;
    // A cell that is written takes a byte at least.
    if header.cells.len().saturating_mul(body.len()) > text.len() + MOST_LEFT_OUT {
        return Err(format!("its rows are shorter than its header by more than the limit of {MOST_LEFT_OUT} cells"));
    }

    let mut warnings = Vec::from_iter(stray.into_iter().chain(doubts::of_the_layout(title, header, body, delimiter)));
    warnings.extend(doubts::of_the_last_rows(header, body));
    let (mark, mut names, mut columns) = (DecimalMark::of(body, delimiter)?, HashSet::new(), Vec::new());
    let has_decimal_commas = mark == DecimalMark::Comma && columns::numerals_with(',', body).next().is_some();
    for (position, name) in header.cells.iter().enumerate() {
        let cells: Vec<_> = body.iter().map(|row| (row.line, row.cell(position))).collect();
        if name.is_empty() && cells.iter().all(|(_, cell)| cell.is_empty()) {
            continue;
        }
        if !names.insert(name) {
            return Err(format!("the header on line {} names the column `{name}` twice", header.line));
        }
        let values = columns::read(&cells, mark).map_err(|why| format!("in the column `{name}`, {why}"))?;
        warnings.extend(doubts::of_a_column(name, &cells, &values, delimiter, has_decimal_commas));
        columns.push((Value::from(name.as_str()), values.into_iter()));
    }
    header::check_is_the_only_one(header, body)?;
    let mut next_row =
        || Value::Dict(columns.iter_mut().filter_map(|(name, values)| Some((name.clone(), values.next()?))).collect());
    if warnings.len() > MOST_WARNINGS {
        let more = warnings.drain(MOST_WARNINGS - 1..).count();
        warnings.push(format!("{more} more columns may be misread; `check` shows the cases"));
    }
    Ok(CaseFile { cases: body.iter().map(|_| next_row()).collect(), warnings })
}

/// The delimiter that it declares, and the table without that line or a Markdown fence. Lines keep their numbers.
fn unwrapped(text: &str) -> (Option<u8>, String) {
    let fenced = || {
        let unclosed = text.trim_end().strip_suffix("\n```")?;
        let opened = unclosed.trim_start().strip_prefix("```")?;
        Some((unclosed, &opened[opened.find('\n')?..]))
    };
    let (text, table) = fenced().unwrap_or((text, text));
    let (declared, table) = match declared_delimiter(table.trim_start_matches('\n')) {
        Some((delimiter, rest)) => (Some(delimiter), rest),
        None => (None, table),
    };
    (declared, "\n".repeat(text[..text.len() - table.len()].matches('\n').count()) + table)
}
