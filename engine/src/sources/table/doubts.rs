//! What a table may well mean otherwise than it was read, though it can be right as it stands.

use super::columns::is_numeral;
use crate::value::Value;

const WORDS_FOR_A_TOTAL: [&str; 4] = ["total", "totals", "grand total", "sum"];
const MOST_DOUBTS: usize = 5;

/// `rows` are what was read from `text`: dicts that all have the same columns.
pub(in crate::sources) fn doubts(text: &str, rows: &[Value]) -> Vec<String> {
    let Some(Value::Dict(last)) = rows.last() else { return Vec::new() };
    let mostly_numbers = last.iter().enumerate().filter_map(|(position, (name, _))| {
        let cells =
            rows.iter().filter_map(|row| if let Value::Dict(cells) = row { cells[position].1.as_str() } else { None });
        let mut others = cells.clone().filter(|cell| !is_numeral(cell));
        let first = others.next().filter(|_| cells.count() > 2 * (1 + others.count()))?;
        let (name, first) = (name.as_str()?, Value::from(first).preview(40));
        Some(format!("the column `{name}` is mostly numbers, but is read as strings, since it has {first}"))
    });
    let label = last.first().and_then(|(_, cell)| cell.as_str()).map(|cell| cell.trim_end_matches(':'));
    let total = label
        .filter(|label| WORDS_FOR_A_TOTAL.iter().any(|word| label.eq_ignore_ascii_case(word)))
        .map(|label| format!("the last row, `{label}`, is taken for a case like any other"));
    let title = title_for_a_header(text, &rows[0]).or_else(|| title_above_uncut_rows(rows));
    title.into_iter().chain(total).chain(mostly_numbers).take(MOST_DOUBTS).collect()
}

/// Among text alone, a title with an empty row below it looks just like a header with one.
fn title_for_a_header(text: &str, first: &Value) -> Option<String> {
    let Value::Dict(cells) = first else { return None };
    let lines = text.lines().map(|line| line.trim_matches(|it: char| it.is_whitespace() || ",;\"".contains(it)));
    let lines = Vec::from_iter(lines.skip_while(|line| line.is_empty()).take(4));
    let (name, &[top, "", next, further]) = (cells.first()?.0.as_str()?, &lines[..]) else { return None };
    let is_in_doubt = top.starts_with(name)
        && !(next.is_empty() || next.starts_with(name) || further.is_empty())
        && cells.iter().all(|(_, cell)| cell.as_str().is_some());
    is_in_doubt.then(|| format!("{} is taken for the header; remove it if it is a title", Value::from(top).preview(40)))
}

/// Among text alone, a title without a delimiter looks like the header of a single column.
fn title_above_uncut_rows(rows: &[Value]) -> Option<String> {
    let all_have = |delimiter: &&str| {
        rows.iter().all(|row| match row {
            Value::Dict(cells) if cells.len() == 1 => cells[0].1.as_str().is_some_and(|cell| cell.contains(delimiter)),
            _ => false,
        })
    };
    let delimiter = [";", "\t"].into_iter().find(all_have)?;
    Some(format!("each row is read as one cell, though it has {delimiter:?}; remove the header if it is only a title"))
}
