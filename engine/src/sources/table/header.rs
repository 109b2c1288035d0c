//! Tells a table's header from a title above it, and refuses a table in which that is in doubt.

use super::columns::{is_numeral, number};
use super::rows::{self, ENOUGH_ROWS, Row};

pub(super) const LONGEST_TITLE: usize = 5;
/// Fewer numbers than this below a word may well be text.
pub(super) const TELLING_NUMBERS: usize = 3;

fn is_a_number(cell: &str) -> bool {
    is_numeral(cell) || number(cell).is_some()
}

pub(super) fn has_a_number(row: &Row) -> bool {
    row.cells.iter().any(|cell| is_a_number(cell))
}

/// Whether some column has a word in `row`, and below it enough numbers and nothing else.
fn heads_numbers(row: &Row, below: &[Row]) -> bool {
    let holds_numbers = |position| {
        let mut filled = rows::filled(below, position);
        filled.clone().take(TELLING_NUMBERS).count() == TELLING_NUMBERS && filled.all(is_numeral)
    };
    !has_a_number(row) && (0..row.cells.len()).any(|position| !row.cell(position).is_empty() && holds_numbers(position))
}

/// Whether `name` is a number, and so could be one of the `cells`. A year can head what is not years.
pub(super) fn is_like_its_column<'a>(name: &str, mut cells: impl Iterator<Item = &'a str>) -> bool {
    let is_a_year = |cell: &str| cell.parse().is_ok_and(|year: u16| (1800..2200).contains(&year));
    is_a_number(name) && (!is_a_year(name) || cells.all(is_a_year))
}

/// Whether most of some column is numbers or dates, in rows wider than the title: a stray delimiter makes few such.
fn is_a_table_of_numbers(title_width: usize, header: &Row, body: &[Row]) -> bool {
    let is_a_date = |cell: &str| cell.split(['-', '/', '.']).filter(|part| part.parse::<u16>().is_ok()).count() == 3;
    let columns = || header.cells.iter().enumerate().map(|(position, name)| (name, rows::filled(body, position)));
    let wider = body.iter().filter(|row| row.written > title_width).count();
    2 * wider >= body.len()
        && !columns().any(|(name, cells)| is_a_date(name) || is_like_its_column(name, cells))
        && columns()
            .any(|(_, cells)| 2 * cells.clone().filter(|it| is_a_number(it) || is_a_date(it)).count() > cells.count())
}

/// A spreadsheet fills the lines of a title up with delimiters.
fn is_filled_up(title: &[Row], header: &Row, body: &[Row]) -> bool {
    title.iter().all(|row| row.cells.len() == 1 && row.written == header.cells.len())
        && !has_a_number(header)
        && 2 * body.iter().filter(|row| row.cells.len() > 1).count() > body.len()
}

/// A title is narrower than the header, or stands apart from it. In a table of text alone it must be both, or else be
/// filled up, since it could be the header of a ragged column.
pub(super) fn position(rows: &[Row]) -> usize {
    let rows = &rows[..rows.len().min(ENOUGH_ROWS)];
    let is_below_a_title = |&position: &usize| {
        let (title, header, body) = (&rows[..position], &rows[position], &rows[position + 1..]);
        let title_width = title.iter().map(|row| row.cells.len()).max().unwrap_or(0);
        let is_wider = title_width < header.cells.len();
        let has_numbers = || is_a_table_of_numbers(title_width, header, body);
        match (is_wider, header.follows_an_empty_row) {
            (true, true) => !body.is_empty() && (title.len() > 1 || !body[0].follows_an_empty_row || has_numbers()),
            (true, false) => has_numbers() || is_filled_up(title, header, body),
            (false, true) => !body.is_empty() && !body[0].follows_an_empty_row && heads_numbers(header, body),
            (false, false) => false,
        }
    };
    (1..rows.len().min(LONGEST_TITLE + 1)).find(is_below_a_title).unwrap_or(0)
}

/// As pandas heads an index and columns that have no names: `,0,1,2`.
pub(super) fn numbers_its_columns(header: &Row) -> bool {
    header.cell(0).is_empty() && header.cells[1..].iter().enumerate().all(|(at, name)| name.parse() == Ok(at))
}

pub(super) fn check(header: &Row, body: &[Row], delimiter: u8) -> Result<(), String> {
    let (line, named) = (header.line, header.cells.len());
    if let Some(long) = body.iter().find(|row| row.cells.len() > named) {
        let advice = match named {
            1 if is_numeral(&long.cells.join(",")) => "; if its commas mark decimals, add a first line of `sep=;`",
            1 if header.cells[0].contains('|') => "; if `|` parts its cells, add a first line of `sep=|`",
            1 if delimiter == b',' => {
                "; remove the header if it is only a title, or add a first line of `sep=;` if each line is one cell"
            }
            1 => "; remove the header if it is only a title, or else quote the cells",
            _ => "; name every column, and quote any cell that holds the delimiter",
        };
        let (long, found) = (long.line, long.cells.len());
        return Err(format!("line {long} has {found} cells, but the header on line {line} names {named}{advice}"));
    }
    let mut cells = [header].into_iter().chain(body).flat_map(|row| &row.cells);
    if !numbers_its_columns(header) && cells.all(|cell| cell.is_empty() || is_numeral(cell)) {
        return Err(format!("line {line} holds numbers where the names of the columns should be; add a header"));
    }
    if let Some(repeat) = body.iter().find(|row| named > 1 && row.cells == header.cells) {
        return Err(format!("line {} repeats the header; remove it", repeat.line));
    }
    if let Some(fence) = body.iter().find(|row| named > 1 && row.cells == ["```"]) {
        return Err(format!("line {} ends a Markdown block; keep only the table within it", fence.line));
    }
    match body.split_last() {
        Some((last, above)) if named > 1 && last.cells.len() == 1 && heads_numbers(last, above) => Err(format!(
            "line {} holds only `{}`, below a column of numbers; remove it if it is a note",
            last.line, last.cells[0]
        )),
        _ => Ok(()),
    }
}

/// A stand-in for a number in the first row would look the same, so the columns are to be read first.
pub(super) fn check_is_the_only_one(Row { line, .. }: &Row, body: &[Row]) -> Result<(), String> {
    let words = body.iter().take(LONGEST_TITLE).take_while(|row| !has_a_number(row)).count();
    if let Some(second) = body[..words].last().filter(|row| heads_numbers(row, &body[words..])) {
        return Err(format!(
            "lines {line} and {} could each be the header, as only numbers follow; remove any title or line of units, \
             or use JSON Lines if these are strings",
            second.line
        ));
    }
    Ok(())
}
