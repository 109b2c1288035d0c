//! Cuts a table's text into rows of cells.

use super::quotes;

/// To tell how the table is laid out.
pub(super) const ENOUGH_ROWS: usize = 50;

pub(super) struct Row {
    pub line: u64,
    /// Without the empty ones at its end, and never none: a lone column's `""` stays.
    pub cells: Vec<String>,
    /// How many it has with those.
    pub written: usize,
    /// Whether a space follows each delimiter.
    pub is_spaced: bool,
    pub follows_an_empty_row: bool,
    /// Between tabs.
    pub has_a_quoted_tab: bool,
}

impl Row {
    pub(super) fn cell(&self, position: usize) -> &str {
        self.cells.get(position).map_or("", String::as_str)
    }
}

/// The cells of a column that are not empty.
pub(super) fn filled(rows: &[Row], position: usize) -> impl Iterator<Item = &str> + Clone {
    rows.iter().map(move |row| row.cell(position)).filter(|cell| !cell.is_empty())
}

/// Many programs write tabs and never quote. Where a quote shows that, all quotes are text, and a warning says why.
pub(super) fn all(text: &str, delimiter: u8) -> Result<(Vec<Row>, Option<String>), String> {
    let (tidy, stray) = quotes::at_the_edges(text, delimiter);
    let unquoted = |why: String| {
        let warning = format!("quotes are read as text, since {why}; use JSON Lines if they enclose cells");
        (cut(text.as_bytes(), delimiter, Quotes::AreText).collect(), Some(warning))
    };
    if let Some(stray) = stray {
        let why = format!("one on line {} encloses no cell", stray.line);
        return if delimiter == b'\t' { Ok(unquoted(why)) } else { Err(stray.refusal()) };
    }
    let mut rows = Vec::from_iter(cut(&tidy, delimiter, Quotes::Enclose));
    if rows.iter().all(|row| row.written == 1) && text.contains("\n\"\"") {
        rows = cut(&tidy, delimiter, Quotes::KeepEmptyCells).skip_while(|row| row.cell(0).is_empty()).collect();
    }
    Ok(match rows.iter().find(|row| row.has_a_quoted_tab) {
        Some(row) if has_even_tabs(text) && !has_an_indented_line(row) => {
            unquoted(format!("those on line {} would enclose a tab, and every line has as many tabs", row.line))
        }
        _ => (rows, None),
    })
}

/// As code in a cell has.
fn has_an_indented_line(row: &Row) -> bool {
    row.cells.iter().any(|cell| cell.contains("\n\t"))
}

fn has_even_tabs(text: &str) -> bool {
    let mut tabs = text.lines().filter(|line| !line.is_empty()).map(|line| line.matches('\t').count());
    tabs.next().is_some_and(|first| tabs.all(|count| count == first))
}

pub(super) fn first(text: &str, delimiter: u8) -> Vec<Row> {
    const ENOUGH_BYTES: usize = 1 << 20;
    let (tidy, _) = quotes::at_the_edges(&text[..text.floor_char_boundary(ENOUGH_BYTES)], delimiter);
    cut(&tidy, delimiter, Quotes::Enclose).take(ENOUGH_ROWS).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Quotes {
    AreText,
    Enclose,
    /// They also tell an empty cell from an empty row, as pandas and Python's `csv` write a lone column.
    KeepEmptyCells,
}

fn cut(text: &[u8], delimiter: u8, quotes: Quotes) -> impl Iterator<Item = Row> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).quoting(quotes != Quotes::AreText).has_headers(false).flexible(true);
    let mut is_after_a_gap = false;
    builder.from_reader(text).into_byte_records().flatten().filter_map(move |record| {
        let mut cells: Vec<_> = record.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned()).collect();
        // A record's position is where the one before it ended, and so before any empty lines.
        let position = record.position()?;
        let rest = text.get(position.byte() as usize..)?;
        let empty_lines = rest.iter().take_while(|&&byte| byte == b'\n').count();
        let fewest = usize::from(quotes == Quotes::KeepEmptyCells && rest.get(empty_lines) == Some(&b'"'));
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(fewest, |last| last + 1));
        let follows_an_empty_row = std::mem::replace(&mut is_after_a_gap, cells.is_empty()) || empty_lines > 0;
        let line = position.line() + empty_lines as u64;
        let is_spaced = record.iter().skip(1).all(|cell| cell.starts_with(b" "));
        let has_a_quoted_tab = delimiter == b'\t' && record.as_slice().contains(&delimiter);
        let written = record.len();
        (!cells.is_empty()).then_some(Row { line, cells, written, is_spaced, follows_an_empty_row, has_a_quoted_tab })
    })
}
