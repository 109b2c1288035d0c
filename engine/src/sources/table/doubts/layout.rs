//! Signs that a table's header, rows or cells are not where they were taken to be.

use super::super::columns::is_numeral;
use super::super::header::LONGEST_TITLE;
use super::super::rows::{ENOUGH_ROWS, Row};
use super::title;

const WORDS_FOR_A_TOTAL: [&str; 4] = ["total", "totals", "grand total", "sum"];

pub fn of_the_layout(title: &[Row], header: &Row, body: &[Row], delimiter: u8) -> impl Iterator<Item = String> {
    let top = &body[..body.len().min(ENOUGH_ROWS)];
    let of_the_header = uncut_rows(header, top)
        .or_else(|| cut_numbers(header, top, delimiter))
        .or_else(|| case_for_a_header(header, top))
        .or_else(|| title_for_a_header(header, top));
    let of_the_end = total(body).or_else(|| note_below(body));
    [passed_over(title, header), of_the_header, joined_rows(header, body, delimiter), of_the_end].into_iter().flatten()
}

/// A title is told by its looks, so none is dropped without a word.
fn passed_over(title: &[Row], header: &Row) -> Option<String> {
    let line = title.first().map(|_| header.line)?;
    Some(format!("line {line} is taken for the header, and what stands above it is passed over as a title"))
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
    let names = name.split_whitespace().count();
    let is_a_row = |cell: &str| cell.split_whitespace().count() == names && cell.split_whitespace().any(is_numeral);
    let mark = match name.contains('|') {
        true => stands_within('|').then_some('|'),
        false => (names > 1 && cells().all(is_a_row)).then_some(' '),
    };
    Some(format!(
        "each row is read as one cell, though it has {:?}; put commas between the cells if it has several",
        mark?
    ))
}

/// As in `Price, net` above `1,5`.
fn cut_numbers(header: &Row, body: &[Row], delimiter: u8) -> Option<String> {
    let is_one_number = |row: &Row| !row.is_spaced && is_numeral(&row.cells.join(","));
    let mut cut = body.iter().filter(|row| row.cells.len() > 1).peekable();
    (delimiter == b',' && header.cells.len() == 2 && header.is_spaced && cut.peek().is_some() && cut.all(is_one_number))
        .then(|| "its commas are taken to part two columns; if they mark decimals, add a first line of `sep=;`".into())
}

fn case_for_a_header(header: &Row, body: &[Row]) -> Option<String> {
    let is_a_year = |cell: &str| cell.parse().is_ok_and(|year: u16| (1800..2200).contains(&year));
    let resembles_its_column = |&(position, name): &(usize, &String)| {
        let filled = || body.iter().map(move |row| row.cell(position)).filter(|cell| !cell.is_empty());
        let is_a_number_too = is_numeral(name) && filled().next().is_some() && filled().all(is_numeral);
        is_a_number_too && (!is_a_year(name) || filled().all(is_a_year)) || filled().any(|cell| cell == name)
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

/// Where no cell is quoted, a quote that opens one text and another that ends a later one enclose the rows between.
fn joined_rows(header: &Row, body: &[Row], delimiter: u8) -> Option<String> {
    let holds_rows = |cell: &String| {
        let line_ends = cell.matches('\n').count();
        line_ends > 0 && cell.matches('\t').count() == line_ends * (header.cells.len() - 1)
    };
    let line = body.iter().find(|row| delimiter == b'\t' && row.cells.iter().any(holds_rows))?.line;
    Some(format!("a quote on line {line} makes one cell of lines that look like rows"))
}

fn total(body: &[Row]) -> Option<String> {
    let label = body.last()?.cell(0).trim_end_matches(':');
    WORDS_FOR_A_TOTAL
        .iter()
        .any(|word| label.eq_ignore_ascii_case(word))
        .then(|| format!("the last row, `{label}`, is taken for a case like any other"))
}

/// The last few rows have one cell where all others have more, or stand below the only empty row.
fn note_below(body: &[Row]) -> Option<String> {
    let first_lone = body.iter().position(|row| row.cells.len() == 1);
    let lone = first_lone.filter(|&first| first > 0 && body[first..].iter().all(|row| row.cells.len() == 1));
    let mut gaps = (1..body.len()).filter(|&position| body[position].follows_an_empty_row);
    let apart = gaps.next().filter(|_| gaps.next().is_none() && !body[0].follows_an_empty_row);
    let first = apart.or(lone).filter(|first| body.len() - first <= LONGEST_TITLE)?;
    Some(format!("line {} is taken for a case; remove it if it begins a note or another table", body[first].line))
}
