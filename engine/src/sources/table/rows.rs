//! Cuts a table's text into rows of cells.

pub(super) struct Row {
    pub line: u64,
    /// Without the empty ones at its end, and never none.
    pub cells: Vec<String>,
    /// How many it has with those.
    pub written: usize,
    /// Whether a space follows each delimiter.
    pub is_spaced: bool,
    pub follows_an_empty_row: bool,
}

impl Row {
    pub(super) fn cell(&self, position: usize) -> &str {
        self.cells.get(position).map_or("", String::as_str)
    }
}

pub(super) fn all(text: &str, delimiter: u8) -> Result<Vec<Row>, String> {
    let (tidy, unclosed) = with_quotes_at_the_edges(text, delimiter);
    match unclosed {
        Some(line) => Err(format!("a quote on line {line} is never closed")),
        None => Ok(cut(&tidy, delimiter).collect()),
    }
}

/// Enough to tell how the table is laid out.
pub(super) fn first(text: &str, delimiter: u8) -> Vec<Row> {
    const ENOUGH_ROWS: usize = 50;
    const ENOUGH_BYTES: usize = 1 << 20;
    let (tidy, _) = with_quotes_at_the_edges(&text[..text.floor_char_boundary(ENOUGH_BYTES)], delimiter);
    cut(&tidy, delimiter).take(ENOUGH_ROWS).collect()
}

/// The reader takes the quotes of `a, "b"` for part of the cell, and an unclosed one for the rest of the file. This
/// drops such spaces, and gives the line of such a quote.
fn with_quotes_at_the_edges(text: &str, delimiter: u8) -> (Vec<u8>, Option<usize>) {
    let (mut tidy, mut rest) = (Vec::with_capacity(text.len()), text.as_bytes());
    while !rest.is_empty() {
        let spaces = rest.iter().take_while(|&&byte| byte == b' ' && byte != delimiter).count();
        let mut quoted = 0;
        if rest.get(spaces) == Some(&b'"') {
            rest = &rest[spaces..];
            // A doubled quote closes the cell and opens it again.
            while rest.get(quoted) == Some(&b'"') {
                let Some(length) = memchr::memchr(b'"', &rest[quoted + 1..]) else {
                    let line = 1 + memchr::memchr_iter(b'\n', &tidy).count();
                    return (tidy, Some(line));
                };
                quoted += length + 2;
            }
        }
        let end = memchr::memchr2(delimiter, b'\n', &rest[quoted..]).map_or(rest.len(), |at| quoted + at + 1);
        tidy.extend_from_slice(&rest[..end]);
        rest = &rest[end..];
    }
    (tidy, None)
}

fn cut(text: &[u8], delimiter: u8) -> impl Iterator<Item = Row> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    let mut is_after_a_gap = false;
    builder.from_reader(text).into_byte_records().flatten().filter_map(move |record| {
        let mut cells: Vec<_> = record.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned()).collect();
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        // A record's position is where the one before it ended, and so before any empty lines.
        let position = record.position()?;
        let empty_lines = text.get(position.byte() as usize..)?.iter().take_while(|&&byte| byte == b'\n').count();
        let follows_an_empty_row = std::mem::replace(&mut is_after_a_gap, cells.is_empty()) || empty_lines > 0;
        let line = position.line() + empty_lines as u64;
        let is_spaced = record.iter().skip(1).all(|cell| cell.starts_with(b" "));
        (!cells.is_empty()).then(|| Row { line, cells, written: record.len(), is_spaced, follows_an_empty_row })
    })
}
