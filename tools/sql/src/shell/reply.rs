//! Reads what a shell has printed for one query.

use morphgrid_engine::finding::{CRASH, Failure, TIMEOUT};
use morphgrid_engine::programs::{Heard, Stop};
use morphgrid_engine::text::{clipped, without_numbers};
use morphgrid_engine::value::Value;
use num_bigint::BigInt;

use crate::dialect::Dialect;

/// psql has no quoting that tells NULL from every string, so it is given control characters to print.
pub(super) const FIELD_SEPARATOR: char = '\x1f';
pub(super) const RECORD_SEPARATOR: char = '\x1e';
pub(super) const NULL: &str = "\x1d";

pub(crate) const INTERNAL_ERROR: &str = "internal-error";
pub(crate) const HANG: &str = "hang";

#[derive(Clone, Debug)]
pub(crate) enum Outcome {
    /// A list of lists.
    Rows(Value),
    /// By an error that any engine may give. It is the reason for a skip.
    Refused(String),
    /// With the finding's class.
    Failed(&'static str, Box<Failure>),
}

pub(super) fn read(heard: &Heard, dialect: Dialect, keeps_order: bool) -> Outcome {
    trouble(heard, dialect).unwrap_or_else(|| Outcome::Rows(rows(&heard.output, dialect, keeps_order)))
}

/// Of several errors, an internal one comes first.
pub(super) fn trouble(Heard { output, stop, .. }: &Heard, dialect: Dialect) -> Option<Outcome> {
    const INTERNAL: [&str; 5] =
        ["disk image is malformed", "malformed database schema", "INTERNAL Error", "FATAL Error", "XX00"];
    let ending = || &output[output.floor_char_boundary(output.len().saturating_sub(1_000))..];
    let failed = |class, kind, cause: Option<&str>, message: &str| {
        Some(Outcome::Failed(class, Box::new(Failure::new(kind, cause, message))))
    };
    match stop {
        Some(Stop::OutOfTime) => return failed(HANG, TIMEOUT, None, "the engine gave no answer in time"),
        Some(Stop::TooMuchOutput) => return Some(Outcome::Refused("too many rows".into())),
        Some(stop) => {
            return failed(
                CRASH,
                CRASH,
                Some(&stop.to_string()),
                format!("the shell ended with {stop}\n{}", ending()).trim_end(),
            );
        }
        None => {}
    }
    let errors = Vec::from_iter(errors(output, dialect));
    match errors.iter().find(|error| INTERNAL.iter().any(|words| error.contains(words))) {
        Some(error) => failed(INTERNAL_ERROR, CRASH, Some(&gist(error)), error),
        // psql starts with a code.
        None => errors.first().map(|error| Outcome::Refused(gist(error).trim_start_matches("N ").into())),
    }
}

/// Those outside of quotes, as a row may hold any words.
fn errors(output: &str, dialect: Dialect) -> impl Iterator<Item = &str> {
    /// SQLite writes its rows once it has this many bytes, and an error at once, which may then land inside a string.
    const BUFFERED: usize = 4_096;
    let mut is_inside = false;
    // Searching for a character is much quicker, and most outputs have none.
    let lines = output.contains(':').then(|| output.lines()).into_iter().flatten();
    lines.filter_map(move |line| {
        let toggles = |text: &str| text.matches('\'').count() % 2 == 1;
        let found = line.split_once(if dialect == Dialect::Sqlite { "near line " } else { " Error: " });
        let error = match (dialect, found.map(|(before, after)| (is_inside ^ toggles(before), after))) {
            (Dialect::Postgres, _) => line.strip_prefix("ERROR:  ").filter(|rest| rest.get(5..7) == Some(": ")),
            (Dialect::Duckdb, Some((false, _))) => Some(line),
            (Dialect::Sqlite, Some((false, after))) => after.split_once(": ").map(|(_, message)| message),
            (Dialect::Sqlite, Some(_)) if output.len() > BUFFERED => Some("its rows may hold an error"),
            _ => None,
        };
        is_inside ^= error.is_none() && toggles(line);
        error
    })
}

/// Without the values, so that errors of one cause are counted together.
fn gist(error: &str) -> String {
    let is_long = error.split(' ').count() > 7;
    let words = &error[..error.find(['"', '\'', '(']).filter(|&at| is_long && at > 24).unwrap_or(error.len())];
    clipped(without_numbers(words).trim_end_matches([' ', ':']), 90)
}

fn rows(output: &str, dialect: Dialect, keeps_order: bool) -> Value {
    let (mut lines, is_quoted) = (Vec::new(), dialect != Dialect::Postgres);
    match output.strip_suffix('\n') {
        Some(output) if is_quoted => lines.extend(split_outside_quotes(output, b'\n')),
        Some(output) => lines.extend(output.split(RECORD_SEPARATOR)),
        None => {}
    }
    if !keeps_order {
        lines.sort_unstable();
    }
    let (mut cells, mut last) = (Vec::new(), None::<(&str, Value)>);
    let rows = lines.into_iter().map(|line| {
        // A join repeats its rows many times over.
        if let Some((_, row)) = last.as_ref().filter(|(text, _)| *text == line) {
            return row.clone();
        }
        if is_quoted {
            cells.extend(split_outside_quotes(line, b',').map(quoted_cell));
        } else {
            cells.extend(
                line.split(FIELD_SEPARATOR).map(|cell| if cell == NULL { Value::Null } else { bare_cell(cell) }),
            );
        }
        last.insert((line, Value::List(cells.drain(..).collect()))).1.clone()
    });
    Value::List(rows.collect())
}

fn split_outside_quotes(text: &str, separator: u8) -> impl Iterator<Item = &str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let (text, mut is_inside) = (rest?, false);
        let end = text.bytes().position(|byte| {
            is_inside ^= byte == b'\'';
            byte == separator && !is_inside
        });
        rest = end.map(|end| &text[end + 1..]);
        Some(&text[..end.unwrap_or(text.len())])
    })
}

fn quoted_cell(cell: &str) -> Value {
    let within = |start: &str, end: &str| cell.strip_prefix(start)?.strip_suffix(end);
    match cell.as_bytes() {
        [b'\'', .., b'\''] if cell[1..cell.len() - 1].contains('\'') => {
            cell[1..cell.len() - 1].replace("''", "'").as_str().into()
        }
        [b'\'', .., b'\''] => cell[1..cell.len() - 1].into(),
        [b'x' | b'X', b'\'', digits @ .., b'\''] => {
            let byte = |pair| u8::from_str_radix(std::str::from_utf8(pair).unwrap_or_default(), 16).unwrap_or_default();
            Value::Bytes(digits.chunks(2).map(byte).collect())
        }
        b"NULL" => Value::Null,
        b"true" | b"false" => Value::Bool(cell == "true"),
        _ => within("unistr('", "')")
            .map_or_else(|| bare_cell(cell), |text| unescaped(&text.replace("''", "'")).as_str().into()),
    }
}

/// SQLite 3.50 and later write control characters as `\u000a`.
fn unescaped(text: &str) -> String {
    let (mut out, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('\\') {
        let code = after.strip_prefix('u').and_then(|it| char::from_u32(u32::from_str_radix(it.get(..4)?, 16).ok()?));
        out.push_str(before);
        out.push(code.unwrap_or('\\'));
        rest = if code.is_some() { &after[5..] } else { after.strip_prefix('\\').unwrap_or(after) };
    }
    out + rest
}

/// NaN stays a string: in SQL it is a value like any other, and equals itself whatever its sign.
fn bare_cell(cell: &str) -> Value {
    let digits = cell.strip_prefix('-').unwrap_or(cell);
    let is_a_number = match digits.as_bytes() {
        [b'0', b'0'..=b'9', ..] => false,
        [b'0'..=b'9', ..] => true,
        _ => matches!(digits, "Inf" | "inf" | "Infinity"),
    };
    let integer = || cell.parse().map(Value::Int).ok();
    let large =
        || digits.bytes().all(|it| it.is_ascii_digit()).then(|| cell.parse::<BigInt>().ok().map(Value::from))?;
    let number = is_a_number.then(|| integer().or_else(large).or_else(|| cell.parse().map(Value::Float).ok()));
    number.flatten().unwrap_or_else(|| if digits == "nan" { digits } else { cell }.into())
}
