//! CSV and TSV as spreadsheets save them. Each row becomes a dict by the header.

use crate::value::Value;

struct Row {
    line: u64,
    cells: Vec<String>,
}

/// `delimiters` are the candidates, the likeliest first.
pub(super) fn read(text: &str, delimiters: &[u8]) -> Result<Vec<Value>, String> {
    // Excel names the delimiter in a first line of its own.
    let (declared, text) = match text.strip_prefix("sep=").map(str::as_bytes) {
        Some([delimiter, b'\n', ..]) => (Some(*delimiter), &text[5..]),
        _ => (None, text),
    };
    let delimiter = declared.unwrap_or_else(|| likeliest_delimiter(text, delimiters));
    let rows = rows(text, delimiter).collect::<Result<Vec<_>, _>>()?;
    // The reader takes all that follows an unclosed quote for one cell, a further row included.
    if self::rows(&format!("{text}\n."), delimiter).count() == rows.len() {
        return Err(format!("a quote on line {} is never closed", rows.last().map_or(1, |row| row.line)));
    }
    let Some((header, body)) = rows[header_position(&rows)..].split_first() else { return Ok(Vec::new()) };
    if let Some(long) = body.iter().find(|row| row.cells.len() > header.cells.len()) {
        let (found, named) = (long.cells.len(), header.cells.len());
        return Err(format!(
            "line {} has {found} cells, but the header on line {} names {named}",
            long.line, header.line
        ));
    }

    if delimiter == b';' {
        check_one_decimal_mark(body)?;
    }

    let mut columns: Vec<(&str, Vec<Value>)> = Vec::new();
    for (position, name) in header.cells.iter().enumerate() {
        let cells: Vec<_> =
            body.iter().map(|row| (row.line, row.cells.get(position).map_or("", String::as_str))).collect();
        if name.is_empty() && cells.iter().all(|(_, cell)| cell.is_empty()) {
            continue;
        }
        if columns.iter().any(|(earlier, _)| earlier == name) {
            return Err(format!("the header on line {} names the column `{name}` twice", header.line));
        }
        columns
            .push((name, column(&cells, delimiter == b';').map_err(|why| format!("in the column `{name}`, {why}"))?));
    }
    if columns
        .iter()
        .all(|(name, values)| number(name).is_some() && values.iter().all(|value| value.as_str().is_none()))
    {
        return Err(format!(
            "line {} holds numbers where the names of the columns should be; add a header",
            header.line
        ));
    }
    Ok((0..body.len())
        .map(|row| Value::record(columns.iter().map(|(name, values)| (*name, values[row].clone()))))
        .collect())
}

/// The rows that hold anything, without the empty cells at their ends.
fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Result<Row, String>> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
    let rows = builder.from_reader(text.as_bytes()).into_records().map(|record| {
        let record = record.map_err(|error| error.to_string())?;
        let mut cells: Vec<_> = record.iter().map(str::to_owned).collect();
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        Ok(Row { line: record.position().map_or(0, csv::Position::line), cells })
    });
    rows.filter(|row: &Result<Row, String>| !row.as_ref().is_ok_and(|row| row.cells.is_empty()))
}

/// The delimiter that cuts the most of the first rows to the width of the header.
fn likeliest_delimiter(text: &str, delimiters: &[u8]) -> u8 {
    let evenness = |&delimiter: &u8| {
        let rows: Vec<_> = rows(text, delimiter).take(50).flatten().collect();
        let table = &rows[header_position(&rows)..];
        let width = table.first().map_or(0, |header| header.cells.len());
        let even = table.iter().filter(|row| row.cells.len() <= width).count();
        (width > 1).then_some((even, width))
    };
    delimiters.iter().copied().rev().max_by_key(evenness).unwrap_or(b',')
}

/// Passes over a title: lines of one cell, above a wider table that has numbers, though none in its
/// first line. In a table of text alone, nothing tells a title from the header of one ragged column.
fn header_position(rows: &[Row]) -> usize {
    const LONGEST_TITLE: usize = 5;
    let first_wide = rows.iter().take(LONGEST_TITLE + 1).position(|row| row.cells.len() > 1);
    first_wide
        .filter(|&position| {
            let (header, body) = (&rows[position], &rows[position + 1..]);
            let has_number = |row: &Row| row.cells.iter().any(|cell| number(&cell.replace(',', ".")).is_some());
            !has_number(header) && body.iter().any(|row| row.cells.len() > 1 && has_number(row))
        })
        .unwrap_or(0)
}

fn number(cell: &str) -> Option<Value> {
    Value::from_number(&cell.replace('−', "-"))
}

/// Where some numbers have decimal commas, `1.200` may well be twelve hundred.
fn check_one_decimal_mark(body: &[Row]) -> Result<(), String> {
    let cells = || body.iter().flat_map(|row| row.cells.iter().map(|cell| (row.line, cell)));
    let is_number_with =
        |mark: char, cell: &str| cell.contains(mark) && number(&cell.replace([',', '.'], "")).is_some();
    let is_grouped =
        |cell: &str| cell.split(',').next().unwrap_or_default().split('.').skip(1).all(|group| group.len() == 3);
    match cells().find(|(_, cell)| is_number_with('.', cell) && is_grouped(cell)) {
        Some((line, cell)) if cells().any(|(_, cell)| is_number_with(',', cell)) => Err(format!(
            "the table has decimal commas, so the point in `{cell}` on line {line} could mark thousands; save numbers without separators"
        )),
        _ => Ok(()),
    }
}

/// Numbers if every filled cell is one, else strings. Empty cells are null.
fn column(cells: &[(u64, &str)], decimal_comma: bool) -> Result<Vec<Value>, String> {
    let read = |parse: &dyn Fn(&str) -> Option<Value>| {
        cells
            .iter()
            .map(|(_, cell)| if cell.is_empty() { Some(Value::Null) } else { parse(cell) })
            .collect::<Option<Vec<_>>>()
    };
    // "Nan" and "Inf" are numbers only in the company of others.
    let has_digits = cells.iter().any(|(_, cell)| cell.contains(|character: char| character.is_ascii_digit()));
    if !has_digits {
        return Ok(read(&|cell| Some(cell.into())).unwrap_or_default());
    }
    if let Some(numbers) = read(&number) {
        return Ok(numbers);
    }
    let with_comma = read(&|cell| number(&cell.replacen(',', ".", 1)).filter(|_| !cell.contains('.')));
    if let Some(numbers) = with_comma.filter(|_| decimal_comma) {
        return Ok(numbers);
    }
    if read(&|cell| number(&cell.replace([',', '.'], "")).filter(|_| looks_grouped(cell))).is_some()
        && let Some((line, cell)) = cells.iter().find(|(_, cell)| cell.contains(','))
    {
        return Err(format!(
            "`{cell}` on line {line} looks like a number whose comma could mark decimals or thousands; \
             save numbers with a decimal point and no separators, or use JSON Lines if these are strings"
        ));
    }
    Ok(read(&|cell| Some(cell.into())).unwrap_or_default())
}

/// Whether `cell` has at most one comma, or commas only between groups of three digits.
fn looks_grouped(cell: &str) -> bool {
    let whole = cell.split('.').next().unwrap_or_default();
    cell.matches(',').count() <= 1 || whole.split(',').skip(1).all(|group| group.len() == 3)
}
