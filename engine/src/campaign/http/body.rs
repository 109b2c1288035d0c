//! `query` and `body`.

use super::{Pattern, Piece, Slot};
use crate::campaign::Entry;
use crate::problem::Problem;

/// The names and values of a query or a form.
#[derive(Clone, Debug)]
pub enum Parameters {
    Named(Vec<(String, Pattern)>),
    /// The entries of the dict at this path in the input.
    OfField(Vec<String>),
}

/// By its `Content-Type`.
#[derive(Clone, Debug)]
pub enum Body {
    /// JSON once it is filled in. A placeholder inside a string is text, and any other is a value.
    Json(Pattern),
    Form(Parameters),
    WrittenForm(Pattern),
    Xml(Pattern),
    Plain(Pattern),
}

impl Parameters {
    pub(super) fn read(entry: &Entry) -> Result<Self, Problem> {
        if let Ok(table) = entry.table() {
            let values = table.entries().iter().flat_map(Entry::each);
            let named = values.map(|value| Ok((value.key.value.clone(), Pattern::of_scalar(value)?)));
            return Ok(Self::Named(named.collect::<Result<_, Problem>>()?));
        }
        match entry
            .string()
            .ok()
            .map(|written| Pattern::parse(&written))
            .transpose()?
            .as_ref()
            .and_then(Pattern::as_slot)
        {
            Some(Slot::Field(path)) => Ok(Self::OfField(path.clone())),
            _ => Err(entry
                .must_be("a table, or one placeholder for a dict")
                .help(r#"write { q = "{x.words}" } or "{x}""#)),
        }
    }

    pub(super) fn patterns(&self) -> Vec<&Pattern> {
        match self {
            Self::Named(named) => named.iter().map(|(_, value)| value).collect(),
            Self::OfField(_) => Vec::new(),
        }
    }
}

impl Body {
    pub(super) fn read(entry: &Entry, content_type: Option<&Pattern>) -> Result<Self, Problem> {
        let written_type =
            content_type.and_then(Pattern::as_literal).unwrap_or("application/json").to_ascii_lowercase();
        let media_type = written_type.split(';').next().unwrap_or_default().trim();
        let is_of = |format| media_type.rsplit(['/', '+']).next() == Some(format);
        let written = entry.string().ok().map(|written| Pattern::parse(&written)).transpose()?;
        Ok(match written {
            None if is_of("json") => Self::Json(as_json(entry)?),
            Some(written) if is_of("json") => Self::Json(checked_json(written, entry)?),
            Some(written) if is_of("x-www-form-urlencoded") && written.as_slot().is_none() => {
                Self::WrittenForm(written)
            }
            _ if is_of("x-www-form-urlencoded") => Self::Form(Parameters::read(entry)?),
            Some(written) if is_of("xml") => Self::Xml(written),
            Some(written) => Self::Plain(written),
            None => return Err(entry.must_be(&format!("a string, as it is sent as {media_type}"))),
        })
    }

    pub(super) fn patterns(&self) -> Vec<&Pattern> {
        match self {
            Self::Form(parameters) => parameters.patterns(),
            Self::Json(pattern) | Self::WrittenForm(pattern) | Self::Xml(pattern) | Self::Plain(pattern) => {
                vec![pattern]
            }
        }
    }
}

fn checked_json(written: Pattern, entry: &Entry) -> Result<Pattern, Problem> {
    // A digit is good both inside a string and as a value.
    let pieces = written.pieces().iter().map(|piece| if let Piece::Text(text) = piece { text.as_str() } else { "0" });
    match serde_json::from_str::<serde_json::Value>(&String::from_iter(pieces)) {
        Ok(_) => Ok(written),
        Err(_) => Err(entry
            .place()
            .problem("`body` is sent as JSON, and this is none")
            .help("write it as a table, or name its `Content-Type` in `headers`")),
    }
}

fn as_json(entry: &Entry) -> Result<Pattern, Problem> {
    let mut json = Pattern::default();
    write_json(entry, &mut json)?;
    Ok(json)
}

fn write_json(entry: &Entry, json: &mut Pattern) -> Result<(), Problem> {
    let (items, [open, close]) = match (entry.table(), entry.list()) {
        (Ok(table), _) => (table.entries(), ["{", "}"]),
        (_, Ok(items)) => (items, ["[", "]"]),
        _ => return write_scalar(entry, json),
    };
    json.push_text(open);
    for (position, item) in items.iter().enumerate() {
        json.push_text(if position == 0 { "" } else { "," });
        if open == "{" {
            json.push_text(&format!("\"{}\":", escaped(&item.key.value)));
        }
        write_json(item, json)?;
    }
    json.push_text(close);
    Ok(())
}

/// A string that is one placeholder takes the type of its value.
fn write_scalar(entry: &Entry, json: &mut Pattern) -> Result<(), Problem> {
    let scalar = Pattern::of_scalar(entry)?;
    let quote = if entry.string().is_ok() && scalar.as_slot().is_none() { "\"" } else { "" };
    json.push_text(quote);
    json.extend(scalar.pieces().iter().map(|piece| match piece {
        Piece::Text(text) => Piece::Text(escaped(text)),
        slot => slot.clone(),
    }));
    json.push_text(quote);
    Ok(())
}

fn escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].into()
}
