//! Arguments and environment values with `{input}` and `{x.NAME}` in them.

use std::borrow::Cow;

use serde::Serialize;

use crate::problem::{Placed, Problem};
use crate::value::Value;

#[derive(Clone, Debug, Serialize)]
pub struct Template(Vec<Part>);

#[derive(Clone, Debug, PartialEq, Serialize)]
enum Part {
    Text(String),
    InputFile,
    /// The input itself, or a field some levels down in it.
    Field(Vec<String>),
}

impl Template {
    pub(super) fn literal(text: String) -> Self {
        Self(vec![Part::Text(text)])
    }

    pub(super) fn parse(written: &Placed<String>) -> Result<Self, Problem> {
        let whole = written.value.as_str();
        let (mut parts, mut text, mut rest) = (Vec::new(), String::new(), whole);
        while let Some(brace) = rest.find(['{', '}']) {
            text.push_str(&rest[..brace]);
            rest = &rest[brace..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                text.push_str(&rest[..1]);
                rest = &rest[2..];
                continue;
            }
            let length = rest.find('}').map_or(1, |close| close + 1);
            let inner = rest[..length].strip_prefix('{').and_then(|open| open.strip_suffix('}'));
            let part = match inner.map(|inner| inner.split('.').collect::<Vec<_>>()).as_deref() {
                Some(["input"]) => Part::InputFile,
                Some(["x", path @ ..]) => Part::Field(path.iter().map(|&name| name.to_owned()).collect()),
                _ => {
                    let start = whole.len() - rest.len();
                    let problem = written
                        .place
                        .within(whole, start..start + length)
                        .problem(format!("`{}` is no placeholder", &rest[..length]));
                    return Err(problem.help("use {input} or {x.NAME}, and write {{ and }} for plain braces"));
                }
            };
            parts.extend([Part::Text(std::mem::take(&mut text)), part]);
            rest = &rest[length..];
        }
        parts.push(Part::Text(text + rest));
        Ok(Self(parts))
    }

    /// The text, if it has no placeholder.
    pub fn as_literal(&self) -> Option<&str> {
        match self.0.as_slice() {
            [Part::Text(text)] => Some(text),
            _ => None,
        }
    }

    pub fn names_input_file(&self) -> bool {
        self.0.contains(&Part::InputFile)
    }

    /// Strings stand as they are, and other values as JSON.
    pub fn fill(&self, input: &Value, input_file: &str) -> Result<String, String> {
        let filled = self.0.iter().map(|part| match part {
            Part::Text(text) => Ok(Cow::from(text)),
            Part::InputFile => Ok(input_file.into()),
            Part::Field(path) => match path.iter().try_fold(input, |value, name| step(value, name)) {
                Some(Value::Str(text)) if text.contains('\0') => {
                    Err("an argument cannot hold a NUL character".to_owned())
                }
                Some(Value::Str(text)) => Ok(Cow::from(&**text)),
                Some(other) => Ok(other.to_json().into()),
                None => Err(format!("the input has no field for {{x.{}}}", path.join("."))),
            },
        });
        filled.collect()
    }
}

fn step<'a>(value: &'a Value, name: &str) -> Option<&'a Value> {
    value.field(name).or_else(|| value.as_list()?.get(name.parse::<usize>().ok()?))
}
