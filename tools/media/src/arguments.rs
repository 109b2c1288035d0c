//! Checked arguments that several transforms take.

use std::ops::RangeInclusive;
use std::sync::Arc;

use morphgrid_engine::expr::Call;
use morphgrid_engine::value::Value;

pub(crate) trait Arguments {
    fn within(&self, name: &str, allowed: RangeInclusive<f64>) -> Result<f64, String>;

    /// Zero or more.
    fn amount(&self, name: &str, default: Option<f64>) -> Result<f64, String>;

    /// Zero or more, if it is given. One too large for the type is its largest.
    fn whole(&self, name: &str) -> Result<Option<usize>, String>;

    fn text(&self, name: &str) -> Result<Arc<str>, String>;

    /// What the name that is given stands for.
    fn one_of<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>, String>;
}

impl Arguments for Call<'_> {
    fn within(&self, name: &str, allowed: RangeInclusive<f64>) -> Result<f64, String> {
        match self.number(name, None)? {
            number if allowed.contains(&number) => Ok(number),
            _ => Err(must_be(name, &format!("from {} to {}", allowed.start(), allowed.end()), self.value(name)?)),
        }
    }

    fn amount(&self, name: &str, default: Option<f64>) -> Result<f64, String> {
        match self.number(name, default)? {
            number if number >= 0.0 => Ok(number),
            _ => Err(must_be(name, "0 or more", self.value(name)?)),
        }
    }

    fn whole(&self, name: &str) -> Result<Option<usize>, String> {
        let Some(value) = self.given(name) else { return Ok(None) };
        let whole = value.as_f64().filter(|number| *number >= 0.0 && number.fract() == 0.0);
        whole.map(|whole| Some(whole as usize)).ok_or_else(|| must_be(name, "a whole number, 0 or more", value))
    }

    fn text(&self, name: &str) -> Result<Arc<str>, String> {
        match self.value(name)? {
            Value::Str(text) => Ok(text.clone()),
            other => Err(format!("`{name}` must be a string, and is of type `{}`", other.type_name())),
        }
    }

    fn one_of<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>, String> {
        let Some(value) = self.given(name) else { return Ok(None) };
        let chosen = choices.iter().find(|(known, _)| value.as_str().is_some_and(|it| it.eq_ignore_ascii_case(known)));
        chosen.map(|&(_, choice)| Some(choice)).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|(known, _)| format!("{known:?}")).collect();
            must_be(name, &names.join(" or "), value)
        })
    }
}

pub(crate) fn must_be(name: &str, wanted: &str, given: &Value) -> String {
    format!("`{name}` must be {wanted}, and is {}", given.preview(40))
}
