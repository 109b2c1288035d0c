//! Signs that a column is not read as the numbers or strings that it holds.

use super::super::columns::{is_grouped, is_numeral};
use crate::value::Value;

/// `values` are what was made of the `cells`.
pub fn of_a_column(name: &str, cells: &[(u64, &str)], values: &[Value]) -> Option<String> {
    let filled = Vec::from_iter(cells.iter().map(|&(_, cell)| cell).filter(|cell| !cell.is_empty()));
    let doubt = match values.iter().any(|value| value.as_str().is_some()) {
        true => strings_for_numbers(&filled),
        false => lost_zero(&filled).or_else(|| points_for_thousands(&filled)),
    };
    Some(format!("the column `{name}` {}", doubt?))
}

fn strings_for_numbers(cells: &[&str]) -> Option<String> {
    let (numerals, others): (Vec<&str>, Vec<&str>) = cells.iter().partition(|cell| is_numeral(cell));
    let first = *others.first()?;
    let are_all_wide = others.iter().all(|cell| is_numeral(&narrowed(cell)));
    let may_be_a_stand_in = numerals.len() > 1 && others.iter().all(|cell| *cell == first);
    (are_all_wide || may_be_a_stand_in || numerals.len() > others.len())
        .then(|| format!("has numbers, but is read as strings, since it has {}", Value::from(first).preview(40)))
}

/// With ASCII in the place of its full-width forms, which East Asian keyboards type.
fn narrowed(cell: &str) -> String {
    let narrow = |it: char| if ('！'..='～').contains(&it) { char::from((it as u32 - 0xfee0) as u8) } else { it };
    cell.chars().map(narrow).collect()
}

fn lost_zero(cells: &[&str]) -> Option<String> {
    let is_a_code =
        |cell: &&&str| cell.len() > 1 && cell.starts_with('0') && cell.bytes().all(|it| it.is_ascii_digit());
    let code = Value::from(*cells.iter().find(is_a_code)?).preview(40);
    Some(format!("is read as numbers, so {code} loses its leading zero; use JSON Lines if these are strings"))
}

/// As in `950` and `1.200`. Whoever writes three decimals throughout also writes `950.000`.
fn points_for_thousands(cells: &[&str]) -> Option<String> {
    let (pointed, whole): (Vec<&str>, Vec<&str>) = cells.iter().partition(|cell| cell.contains('.'));
    let is_below_a_thousand = |cell: &&str| cell.parse::<i16>().is_ok_and(|number| number.unsigned_abs() < 1000);
    let could_be = pointed.iter().all(|cell| is_grouped(cell, '.')) && whole.iter().all(is_below_a_thousand);
    let first = pointed.first().filter(|_| could_be && !whole.is_empty())?;
    Some(format!("is read with decimal points, though that in `{first}` could mark thousands"))
}
