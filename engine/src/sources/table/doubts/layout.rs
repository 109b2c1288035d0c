//! Signs that a table's header or cells are not where they were taken to be.

use super::super::columns::is_numeral;
use super::super::header::{is_like_its_column, numbers_its_columns};
use super::super::rows::{self, ENOUGH_ROWS, Row};
use super::title;

pub fn of_the_layout(title: &[Row], header: &Row, body: &[Row], delimiter: u8) -> impl Iterator<Item = String> {
    let top = &body[..body.len().min(ENOUGH_ROWS)];
    let of_the_header = uncut_rows(header, top)
        .or_else(|| cut_numbers(header, top, delimiter))
        .or_else(|| case_for_a_header(header, top))
        .or_else(|| title_for_a_header(header, top));
    let of_the_header = of_the_header.filter(|_| !numbers_its_columns(header));
    [passed_over(title, header), of_the_header, rule_for_a_case(body), joined_cells(body)].into_iter().flatten()
}

/// A title is told by its looks, so none is dropped without a word.
fn passed_over(title: &[Row], header: &Row) -> Option<String> {
    let line = title.first().map(|_| header.line)?;
    Some(format!(
        "line {line} is taken for the header, and what stands above it is passed over as a title; if that is the \
         header, name every column in it"
    ))
}

fn uncut_rows(header: &Row, body: &[Row]) -> Option<String> {
    let [name] = &header.cells[..] else { return None };
    let cells = || body.iter().map(|row| row.cell(0));
    let stands_within = |mark: char| cells().all(|cell| cell.trim_matches(mark).contains(mark));
    // Among text alone, a title without a delimiter looks like the header of a single column.
    if let Some(mark) = [';', '\t'].into_iter().find(|&mark| stands_within(mark)) {
        return Some(format!(
            "each row is read as one cell, though it has {mark:?}; remove the header if it is only a title"
        ));
    }
    if name.contains('|') && stands_within('|') {
        return Some("each row is read as one cell; if `|` parts its cells, add a first line of `sep=|`".into());
    }
    let names = name.split_whitespace().count();
    let is_a_row = |cell: &str| {
        let numerals = cell.split_whitespace().filter(|word| is_numeral(word)).count();
        cell.split_whitespace().count() == names && (numerals > 1 || numerals == 1 && name.contains("  "))
    };
    cells().all(is_a_row).then(|| "each row is read as one cell; if spaces part its cells, put commas there".into())
}

/// As in `Price, net` above `1,5`.
fn cut_numbers(header: &Row, body: &[Row], delimiter: u8) -> Option<String> {
    let is_one_number = |row: &Row| !row.is_spaced && is_numeral(&row.cells.join(","));
    let mut cut = body.iter().filter(|row| row.cells.len() > 1).peekable();
    (delimiter == b',' && header.cells.len() == 2 && header.is_spaced && cut.peek().is_some() && cut.all(is_one_number))
        .then(|| "its commas are taken to part two columns; if they mark decimals, add a first line of `sep=;`".into())
}

fn case_for_a_header(header: &Row, body: &[Row]) -> Option<String> {
    let cells = |position| rows::filled(body, position);
    let heads_numbers = |&position: &usize| cells(position).next().is_some() && cells(position).all(is_numeral);
    // Years are names where there are several, but `rent,2000` is as likely a case.
    let has_one_column_of_numbers = (0..header.cells.len()).filter(heads_numbers).count() == 1;
    let resembles_its_column = |&(position, name): &(usize, &String)| {
        let is_one_of_them = has_one_column_of_numbers && is_numeral(name) || is_like_its_column(name, cells(position));
        is_one_of_them && heads_numbers(&position) || cells(position).any(|cell| cell == name)
    };
    let (_, name) = header.cells.iter().enumerate().find(resembles_its_column)?;
    Some(format!(
        "line {} is taken for the header, though its `{name}` is like the cells below; add a header if it is a case",
        header.line
    ))
}

fn title_for_a_header(header: &Row, body: &[Row]) -> Option<String> {
    let (taken, rival) = (header.line, title::header_below(header, body)?.line);
    Some(format!(
        "line {taken} is taken for the header, and line {rival} for a case; remove any title above the header, or add \
         a header if it has none"
    ))
}

/// Database shells draw one below the header.
fn rule_for_a_case(body: &[Row]) -> Option<String> {
    let is_a_rule = |cell: &String| cell.starts_with("--") && cell.chars().all(|it| matches!(it, '-' | '+' | ' '));
    let line = body.first().filter(|row| row.cells.iter().all(is_a_rule))?.line;
    Some(format!("line {line} is taken for a case; remove it if it only underlines the header"))
}

/// Where no cell is quoted, a quote that opens one text and another that ends a later one enclose all between.
fn joined_cells(body: &[Row]) -> Option<String> {
    let line = body.iter().find(|row| row.has_a_quoted_tab)?.line;
    Some(format!(
        "quotes on line {line} enclose a tab, so it is read as part of a cell; use JSON Lines if they are text"
    ))
}
