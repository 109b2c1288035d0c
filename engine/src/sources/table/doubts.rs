//! What a table may well mean otherwise than it was read, though it can be right as it stands.

use super::columns::is_numeral;
use super::rows::Row;
use super::title;
use crate::value::Value;

const WORDS_FOR_A_TOTAL: [&str; 4] = ["total", "totals", "grand total", "sum"];
const MOST_DOUBTS: usize = 5;

/// `table` has the header and the first rows. `rows` are all that were read: dicts with the same columns.
pub(super) fn of(table: &[Row], rows: &[Value]) -> Vec<String> {
    let Some(Value::Dict(last)) = rows.last() else { return Vec::new() };
    let mostly_numbers = last.iter().enumerate().filter_map(|(position, (name, _))| {
        let cells =
            rows.iter().filter_map(|row| if let Value::Dict(cells) = row { cells[position].1.as_str() } else { None });
        strings_for_numbers(name.as_str()?, cells)
    });
    let label = last.first().and_then(|(_, cell)| cell.as_str()).map(|cell| cell.trim_end_matches(':'));
    let total = label
        .filter(|label| WORDS_FOR_A_TOTAL.iter().any(|word| label.eq_ignore_ascii_case(word)))
        .map(|label| format!("the last row, `{label}`, is taken for a case like any other"));
    let title = title_above_uncut_rows(rows).or_else(|| title_for_a_header(table));
    title.into_iter().chain(total).chain(mostly_numbers).take(MOST_DOUBTS).collect()
}

fn title_for_a_header(table: &[Row]) -> Option<String> {
    let (taken, body) = table.split_first()?;
    let (taken, rival) = (taken.line, title::header_below(taken, body)?.line);
    Some(format!(
        "line {taken} is taken for the header, and line {rival} for a case; remove any title above the header"
    ))
}

fn strings_for_numbers<'a>(name: &str, cells: impl Iterator<Item = &'a str> + Clone) -> Option<String> {
    let mut others = cells.clone().filter(|cell| !is_numeral(cell));
    let are_all_wide = others.clone().all(|cell| is_numeral(&narrowed(cell)));
    let first = others.next().filter(|_| are_all_wide || cells.count() > 2 * (1 + others.count()))?;
    let first = Value::from(first).preview(40);
    Some(format!("the column `{name}` is mostly numbers, but is read as strings, since it has {first}"))
}

/// With ASCII in the place of its full-width forms, which East Asian keyboards type.
fn narrowed(cell: &str) -> String {
    let narrow = |it: char| if ('！'..='～').contains(&it) { char::from((it as u32 - 0xfee0) as u8) } else { it };
    cell.chars().map(narrow).collect()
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
