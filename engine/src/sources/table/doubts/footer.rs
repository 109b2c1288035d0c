//! Signs that a table's last rows are totals or notes, and no cases.

use super::super::columns::{is_numeral, number_with_a_comma};
use super::super::header::TELLING_NUMBERS;
use super::super::rows::Row;

const LONGEST_FOOTER: usize = 5;
const WORDS_FOR_A_TOTAL: &[&str] = &[
    "total",
    "totals",
    "grand total",
    "total result",
    "sum",
    "average",
    "summe",
    "gesamt",
    "gesamtergebnis",
    "totale",
    "totaal",
    "suma",
    "итого",
    "合計",
    "合计",
];

pub fn of_the_last_rows(header: &Row, body: &[Row]) -> Option<String> {
    let mut last = body.len().saturating_sub(LONGEST_FOOTER).max(1)..body.len();
    // pandas writes its index first, and gives it no name.
    let first = usize::from(header.cell(0).is_empty() && body.iter().all(|row| is_numeral(row.cell(0))));
    let labelled = last.find(|&at| header.cells.len() > first + 1 && is_a_total(&body[at], &body[..at], first));
    if let Some(total) = labelled.or_else(|| bare_sums(body)) {
        return Some(format!("line {} is taken for a case; remove it if it is a total", body[total].line));
    }
    let note = standing_apart(body).or_else(|| cut_short(header, body))?;
    Some(format!("line {} is taken for a case; remove it if it begins a note or another table", body[note].line))
}

fn is_a_total(row: &Row, above: &[Row], first_column: usize) -> bool {
    let label = row.cells.iter().skip(first_column).find(|cell| !cell.is_empty());
    label.is_some_and(|label| WORDS_FOR_A_TOTAL.contains(&label.trim_end_matches(':').to_lowercase().as_str()))
        || !is_numeral(row.cell(first_column))
            && (first_column + 1..row.cells.len()).any(|position| sums_up(row, above, position))
}

/// The last row, if each of its numbers is the sum of its column, as a spreadsheet's AutoSum leaves it.
fn bare_sums(body: &[Row]) -> Option<usize> {
    let (last, above) = body.split_last()?;
    let mut numbers = (0..last.cells.len()).filter(|&position| is_numeral(last.cell(position))).peekable();
    (numbers.peek().is_some() && numbers.all(|position| sums_up(last, above, position))).then_some(above.len())
}

fn sums_up(row: &Row, above: &[Row], position: usize) -> bool {
    let number = |row: &Row| number_with_a_comma(row.cell(position))?.as_f64();
    let terms = above.iter().filter_map(number).filter(|&term| term != 0.0);
    number(row).is_some_and(|total| {
        (terms.clone().sum::<f64>() - total).abs() < 1e-9 * total.abs() && terms.count() >= TELLING_NUMBERS
    })
}

/// The first of the rows below the only empty one, if they are few, or each has one cell where the table has more.
fn standing_apart(body: &[Row]) -> Option<usize> {
    let mut gaps = (1..body.len()).filter(|&position| body[position].follows_an_empty_row);
    let first = gaps.next().filter(|_| gaps.next().is_none() && !body.iter().all(|row| row.follows_an_empty_row))?;
    let are_lone = body[first - 1].cells.len() > 1 && body[first..].iter().all(|row| row.cells.len() == 1);
    (are_lone || body.len() - first <= LONGEST_FOOTER).then_some(first)
}

/// The first of the last rows, if they alone lack cells. A spreadsheet fills a note up with delimiters.
fn cut_short(header: &Row, body: &[Row]) -> Option<usize> {
    let named = header.cells.len();
    let is_short = |row: &Row| {
        row.written < named || row.cells.len() == 1 && (named > 2 || named == 2 && row.cell(0).contains(": "))
    };
    body.iter().position(is_short).filter(|&first| first > 0 && body[first..].iter().all(is_short))
}
