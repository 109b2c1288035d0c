//! Arguments and environment values with placeholders in them, such as `{input}` and `{x.NAME}`.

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
    /// One of a table's own, such as `{shard}`.
    Named(&'static str),
}

impl Template {
    pub(super) fn literal(text: String) -> Self {
        Self(vec![Part::Text(text)])
    }

    pub(super) fn parse(written: &Placed<String>) -> Result<Self, Problem> {
        Self::parse_with(written, "{input} or {x.NAME}", |inner| match inner.split('.').collect::<Vec<_>>()[..] {
            ["input"] => Some(Part::InputFile),
            ["x", ref path @ ..] => Some(Part::Field(path.iter().map(|&name| name.to_owned()).collect())),
            _ => None,
        })
    }

    /// With `names` as its only placeholders.
    pub(super) fn parse_named(written: &Placed<String>, names: &[&'static str]) -> Result<Self, Problem> {
        let offered = format!("one of {{{}}}", names.join("}, {"));
        Self::parse_with(written, &offered, |inner| names.iter().find(|&&name| name == inner).copied().map(Part::Named))
    }

    fn parse_with(
        written: &Placed<String>,
        offered: &str,
        part: impl Fn(&str) -> Option<Part>,
    ) -> Result<Self, Problem> {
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
            let Some(part) = inner.and_then(&part) else {
                let start = whole.len() - rest.len();
                let problem = written
                    .place
                    .within(whole, start..start + length)
                    .problem(format!("`{}` is no placeholder", &rest[..length]));
                return Err(problem.help(format!("use {offered}, and write {{{{ and }}}} for plain braces")));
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

    pub(super) fn names(&self, placeholder: &'static str) -> bool {
        self.0.contains(&Part::Named(placeholder))
    }

    /// For one whose placeholders are a table's own.
    pub fn fill_named(&self, value_of: impl Fn(&str) -> String) -> String {
        let filled = self.0.iter().map(|part| match part {
            Part::Text(text) => text.clone(),
            Part::Named(name) => value_of(name),
            Part::InputFile | Part::Field(_) => String::new(),
        });
        filled.collect()
    }

    /// Strings stand as they are, and other values as JSON.
    pub fn fill(&self, input: &Value, input_file: &str) -> Result<String, String> {
        let filled = self.0.iter().map(|part| match part {
            Part::Text(text) => Ok(Cow::from(text)),
            Part::InputFile => Ok(input_file.into()),
            Part::Named(name) => Err(format!("{{{name}}} has no value here")),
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
