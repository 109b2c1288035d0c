//! Signs that what is taken for a table's header is a title, with the header below it. None of them is proof.

use super::super::columns::is_numeral;
use super::super::header::{LONGEST_TITLE, TELLING_NUMBERS, has_a_number};
use super::super::rows::{self, Row};

const USUAL_NAMES: [&str; 12] =
    ["id", "name", "text", "input", "output", "expected", "value", "label", "word", "sentence", "date", "description"];

/// The row that may be the true header.
pub(super) fn header_below<'a>(taken: &Row, body: &'a [Row]) -> Option<&'a Row> {
    let (_, above_the_last) = body.split_last()?;
    let words = above_the_last.iter().take(LONGEST_TITLE).take_while(|row| !has_a_number(row));
    let mut rivals = words.zip(1..).map(|(row, next)| (row, &body[next..]));
    let names_are_rare = [taken].into_iter().chain(body).filter(|row| has_a_usual_name(row)).count() == 1;
    let reads_as_names = |row: &Row, below| {
        let names_every_column = row.cells.len() == taken.cells.len() && row.cells.iter().all(|cell| !cell.is_empty());
        names_every_column
            && if has_a_usual_name(row) {
                names_are_rare || heads_digits(row, below)
            } else {
                !has_a_usual_name(taken) && heads_digits(row, below)
            }
    };
    let rival = rivals.clone().find(|(row, below)| stands_apart(row, below) || reads_as_names(row, below));
    Some(rival.or_else(|| rivals.find(|(_, below)| reads_as_a_title(taken, below)))?.0)
}

fn stands_apart(row: &Row, below: &[Row]) -> bool {
    row.follows_an_empty_row && below.iter().all(|row| !row.follows_an_empty_row)
}

fn has_a_usual_name(row: &Row) -> bool {
    row.cells.iter().any(|cell| USUAL_NAMES.iter().any(|name| cell.eq_ignore_ascii_case(name)))
}

/// Whether some column has no digit in `row`, and below it only numbers, dates or codes.
fn heads_digits(row: &Row, below: &[Row]) -> bool {
    let has_a_digit = |cell: &str| cell.contains(|it: char| it.is_ascii_digit());
    (0..row.cells.len()).any(|position| {
        let mut filled = rows::filled(below, position);
        let is_telling = filled.clone().count() >= TELLING_NUMBERS || filled.clone().any(is_numeral);
        is_telling && !has_a_digit(row.cell(position)) && filled.all(has_a_digit)
    })
}

/// As `Stock, May`, `Exported:,May`, `# Stock` or `Stock,2024-05-01` do.
fn reads_as_a_title(taken: &Row, below: &[Row]) -> bool {
    let is_prose = taken.cells.len() > 1 && taken.is_spaced && below.iter().any(|row| !row.is_spaced);
    let is_no_name =
        |cell: &String| cell.ends_with(':') || cell.starts_with(|it: char| it.is_ascii_digit()) && !cell.contains('_');
    is_prose || taken.cell(0).starts_with("# ") || taken.cells.iter().any(is_no_name)
}
