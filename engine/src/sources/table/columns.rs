//! Reads a column as numbers or as strings, and refuses one that could be read in two ways.

use std::net::Ipv4Addr;

use super::rows::Row;
use crate::value::Value;

/// What programs write for a number that they lack.
const STAND_INS: &[&str] = &[
    "na", "n/a", "n.a.", "#n/a", "#div/0!", "#value!", "#num!", "#ref!", "null", "none", "\\N", "-", "--", "–", "—",
    ".", "?",
];
/// These mark thousands in some languages, and stand in no text that is only digits besides.
const UNBREAKABLE_SPACES: [char; 3] = ['\u{a0}', '\u{202f}', '\u{2009}'];
const MARKS: [char; 5] = [',', '.', ' ', '\'', '’'];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    /// Semicolons part the cells where commas mark decimals. Between tabs, or beside decimal points, some number has
    /// to show it.
    pub(super) fn of(body: &[Row], delimiter: u8) -> Result<Self, String> {
        let numerals = |mark| numerals_with(mark, body);
        let shows_decimals = |mark| numerals(mark).any(|(_, cell)| !is_grouped(cell, mark));
        let has_commas = numerals(',').next().is_some();
        let may_be_commas = match delimiter {
            b';' => shows_decimals(',') || !has_commas || !shows_decimals('.'),
            b'\t' => shows_decimals(','),
            _ => false,
        };
        if !may_be_commas {
            return Ok(Self::Point);
        }
        match numerals('.').find(|(_, cell)| is_grouped(cell, '.')) {
            Some((line, cell)) if has_commas || !shows_decimals('.') => Err(format!(
                "the point in `{cell}` on line {line} could mark thousands, as it does beside semicolons and decimal \
                 commas; if it does, save numbers without separators, and if not, with commas between the cells"
            )),
            _ => Ok(Self::Comma),
        }
    }
}

/// Each comes with its line.
pub(super) fn numerals_with(mark: char, body: &[Row]) -> impl Iterator<Item = (u64, &str)> {
    let cells = body.iter().flat_map(|row| row.cells.iter().map(|cell| (row.line, cell.as_str())));
    cells.filter(move |(_, cell)| cell.contains(mark) && is_numeral(cell))
}

pub(super) fn number(cell: &str) -> Option<Value> {
    if cell.is_ascii() {
        return Value::from_number(cell);
    }
    Value::from_number(&cell.replace('−', "-").replace(UNBREAKABLE_SPACES, ""))
}

pub(super) fn number_with_a_comma(cell: &str) -> Option<Value> {
    number(&cell.replacen(',', ".", 1))
}

/// Whether it is a number in some language's spelling.
pub(super) fn is_numeral(cell: &str) -> bool {
    let is_grouped_by = |mark| is_grouped(cell, mark) && number_with_a_comma(&cell.replace(mark, "")).is_some();
    cell.contains(|it: char| it.is_ascii_digit())
        && (number_with_a_comma(cell).is_some() || MARKS.into_iter().any(is_grouped_by))
}

/// Whether `mark` parts its digits in threes, before any decimals. `192.168.178.100` is taken for an address.
pub(super) fn is_grouped(cell: &str, mark: char) -> bool {
    let whole = cell.trim_start_matches(['-', '+', '−']).split(|it| it != mark && matches!(it, ',' | '.')).next();
    whole.and_then(|whole| whole.split_once(mark)).is_some_and(|(first, rest)| {
        let is_three_digits = |group: &str| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit());
        (1..=3).contains(&first.len()) && !first.starts_with('0') && rest.split(mark).all(is_three_digits)
    }) && cell.parse::<Ipv4Addr>().is_err()
}

/// Numbers if every filled cell is one, else strings. Empty cells are null. Each cell comes with its line.
pub(super) fn read(cells: &[(u64, &str)], mark: DecimalMark) -> Result<Vec<Value>, String> {
    let all_by = |parse: &dyn Fn(&str) -> Option<Value>| -> Option<Vec<_>> {
        cells.iter().map(|(_, cell)| if cell.is_empty() { Some(Value::Null) } else { parse(cell) }).collect()
    };
    let parse = if mark == DecimalMark::Comma { number_with_a_comma } else { number };
    // "Nan" and "Inf" are numbers only in the company of others.
    if cells.iter().any(|(_, cell)| is_numeral(cell)) {
        if let Some(numbers) = all_by(&parse) {
            return Ok(numbers);
        }
        let others: Vec<_> = cells.iter().filter(|(_, cell)| !cell.is_empty() && parse(cell).is_none()).collect();
        check_not_meant_as_numbers(&others, cells.iter().any(|(_, cell)| parse(cell).is_some()))?;
    }
    Ok(all_by(&|cell| Some(cell.into())).unwrap_or_default())
}

/// `others` are the cells that keep a column from being numbers. Digits in threes alone may be telephone numbers.
fn check_not_meant_as_numbers(others: &[&(u64, &str)], has_plain_numbers: bool) -> Result<(), String> {
    let stands_in = |cell: &str| STAND_INS.iter().any(|word| cell.eq_ignore_ascii_case(word));
    let is_telling = |cell: &str| has_plain_numbers || stands_in(cell) || cell.contains(',');
    let are_all_numerals = others.iter().all(|(_, cell)| stands_in(cell) || is_numeral(cell));
    let Some((line, cell)) = others.iter().find(|(_, cell)| are_all_numerals && is_telling(cell)) else {
        return Ok(());
    };
    let (what, advice) = match cell.contains(',') {
        _ if stands_in(cell) => ("stands among numbers", "leave the cell empty"),
        true => (
            "looks like a number whose comma could mark decimals or thousands",
            "save numbers with a decimal point and no separators",
        ),
        false => ("looks like a number with separators", "save numbers without them"),
    };
    Err(format!("`{cell}` on line {line} {what}; {advice}, or use JSON Lines if these are strings"))
}
