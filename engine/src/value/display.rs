//! Values written as a person would type them in an expression.

use std::fmt::{self, Display, Write};

use super::{Tensor, Value};

impl Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => out.write_str("None"),
            Self::Bool(flag) => out.write_str(if *flag { "True" } else { "False" }),
            Self::Int(int) => write!(out, "{int}"),
            Self::BigInt(int) => write!(out, "{int}"),
            Self::Float(float) if float.is_nan() => out.write_str("nan"),
            Self::Float(float) => write!(out, "{float:?}"),
            Self::Str(text) => write!(out, "{text:?}"),
            Self::Bytes(bytes) => write!(out, "b\"{}\"", bytes.escape_ascii()),
            Self::List(items) => sequence(out, '[', items.iter(), ']', |out, item| write!(out, "{item}")),
            Self::Dict(entries) => {
                sequence(out, '{', entries.iter(), '}', |out, (key, value)| write!(out, "{key}: {value}"))
            }
            Self::Tensor(tensor) => {
                out.write_str("tensor(")?;
                rows(out, tensor)?;
                write!(out, ", {:?})", tensor.dtype().name())
            }
        }
    }
}

/// Row by row, so that the preview of a huge tensor stops early.
fn rows(out: &mut fmt::Formatter<'_>, tensor: &Tensor) -> fmt::Result {
    if tensor.shape().is_empty() {
        return write!(out, "{}", tensor.element(0));
    }
    sequence(out, '[', tensor.rows(), ']', |out, row| match row {
        Value::Tensor(inner) => rows(out, &inner),
        number => write!(out, "{number}"),
    })
}

fn sequence<T>(
    out: &mut fmt::Formatter<'_>,
    open: char,
    items: impl Iterator<Item = T>,
    close: char,
    write_item: impl Fn(&mut fmt::Formatter<'_>, T) -> fmt::Result,
) -> fmt::Result {
    out.write_char(open)?;
    for (position, item) in items.enumerate() {
        if position > 0 {
            out.write_str(", ")?;
        }
        write_item(out, item)?;
    }
    out.write_char(close)
}

/// Refuses text past its room, which stops the formatting of a huge value early.
struct Bounded {
    text: String,
    room: usize,
}

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for character in text.chars() {
            self.room = self.room.checked_sub(1).ok_or(fmt::Error)?;
            self.text.push(character);
        }
        Ok(())
    }
}

impl Value {
    /// The displayed value, cut after `width` characters.
    pub fn preview(&self, width: usize) -> String {
        let mut bounded = Bounded { text: String::new(), room: width };
        if write!(bounded, "{self}").is_err() {
            bounded.text.push('…');
        }
        bounded.text
    }
}
