//! Signs that a column is not read as the numbers or strings that it holds.

use super::super::columns::{is_grouped, is_numeral, number};
use crate::value::Value;

/// What stands around a number in accounts and in the reports of laboratories.
const SIGNS: &str = "()<>=≤≥~±-−%$€£¥₹* ";

/// `values` are what was made of the `cells`.
pub fn of_a_column(
    name: &str,
    cells: &[(u64, &str)],
    values: &[Value],
    delimiter: u8,
    has_decimal_commas: bool,
) -> Option<String> {
    let filled = Vec::from_iter(cells.iter().map(|&(_, cell)| cell).filter(|cell| !cell.is_empty()));
    let doubt = match values.iter().any(|value| value.as_str().is_some()) {
        true => strings_for_numbers(&filled),
        false => lost_zero(&filled)
            .or_else(|| marks_for_thousands(&filled, delimiter))
            .or_else(|| point_beside_commas(&filled).filter(|_| has_decimal_commas)),
    };
    Some(format!("the column `{name}` {}", doubt?))
}

fn strings_for_numbers(cells: &[&str]) -> Option<String> {
    let (numerals, others): (Vec<&str>, Vec<&str>) = cells.iter().partition(|cell| is_numeral(cell));
    let is_separated = |cell: &&&str| number(cell).is_none();
    let first = *others.first().or_else(|| numerals.iter().find(is_separated))?;
    let are_all_wide = others.iter().all(|cell| is_numeral(&narrowed(cell)));
    let may_be_a_stand_in = numerals.len() > 1 && others.iter().all(|cell| *cell == first);
    let are_all_dressed = !numerals.is_empty() && others.iter().all(|cell| is_a_dressed_number(cell));
    (are_all_wide || are_all_dressed || may_be_a_stand_in || numerals.len() > others.len())
        .then(|| format!("has numbers, but is read as strings, since it has {}", Value::from(first).preview(40)))
}

/// As `(12.50)`, `<0.01` and India's `12,50,000` are.
fn is_a_dressed_number(cell: &str) -> bool {
    let bare = cell.trim_matches(|it| SIGNS.contains(it));
    is_numeral(bare) || number(&bare.replace(',', "")).is_some() && bare.starts_with(|it: char| it.is_ascii_digit())
}

/// With ASCII in the place of its full-width forms, which East Asian keyboards type.
fn narrowed(cell: &str) -> String {
    let narrow = |it: char| if ('！'..='～').contains(&it) { char::from((it as u32 - 0xfee0) as u8) } else { it };
    cell.chars().map(narrow).collect()
}

fn lost_zero(cells: &[&str]) -> Option<String> {
    let is_a_code = |cell: &&&str| matches!(cell.as_bytes(), [b'0', b'0'..=b'9', ..]);
    let code = Value::from(*cells.iter().find(is_a_code)?).preview(40);
    Some(format!("is read as numbers, so {code} loses its leading zero; use JSON Lines if these are strings"))
}

/// Where commas mark decimals, `10.2020` is a month and `1.10` a version.
fn point_beside_commas(cells: &[&str]) -> Option<String> {
    let first = Value::from(*cells.iter().find(|cell| cell.contains('.'))?).preview(40);
    Some(format!(
        "is read as numbers, though {first} has a point where others have decimal commas; use JSON Lines if these are strings"
    ))
}

/// As in `950` and `1.200`, since whoever writes three decimals throughout also writes `950.000`. Beside semicolons,
/// such a point is in doubt by itself, and between commas it is not.
fn marks_for_thousands(cells: &[&str], delimiter: u8) -> Option<String> {
    let (marked, whole): (Vec<&str>, Vec<&str>) = cells.iter().partition(|cell| cell.contains(['.', ',']));
    let first = marked.first().filter(|_| delimiter != b',')?;
    let mark = if first.contains('.') { '.' } else { ',' };
    let is_below_a_thousand = |cell: &&str| cell.parse::<i16>().is_ok_and(|number| number.unsigned_abs() < 1000);
    let could_be = marked.iter().all(|cell| is_grouped(cell, mark)) && whole.iter().all(is_below_a_thousand);
    (could_be && (!whole.is_empty() || (delimiter, mark) == (b';', '.')))
        .then(|| format!("is read with decimals, though the mark in `{first}` could part thousands"))
}
