//! The checks that expressions make on a network's outputs.

use morphgrid_engine::expr::{Builtin, Call};
use morphgrid_engine::value::Value;

use crate::scores::{class_of, scores};

/// Under this key the setting holds the target's mean squared error on its sources.
pub(crate) const MEASURED_ERROR: &str = "neural.mse";

pub(crate) static BUILTINS: [Builtin; 2] = [
    Builtin { name: "same_label", parameters: &["a", "b"], run: same_label },
    Builtin { name: "bounded_error", parameters: &["output", "label", "factor", "mse"], run: bounded_error },
];

fn same_label(call: &mut Call<'_>) -> Result<Value, String> {
    let (a, b) = (call.value("a")?, call.value("b")?);
    if let (Value::Str(a), Value::Str(b)) = (a, b) {
        return Ok(Value::Bool(a == b));
    }
    let class = |value: &Value| {
        class_of(value).ok_or_else(|| {
            let shown = value.preview(60);
            let advice = match value {
                Value::Dict(_) => "choose the scores with `output` in [target]",
                _ => "compare a single score with its threshold, or a measurement with `close` or `bounded_error`",
            };
            format!("{shown} is neither a class nor scores for several; {advice}")
        })
    };
    Ok(Value::Bool(class(a)? == class(b)?))
}

/// DeepTest's oracle: the squared error stays within a multiple of the mean on the sources.
fn bounded_error(call: &mut Call<'_>) -> Result<Value, String> {
    let error = squared_error(call.value("output")?, call.value("label")?);
    let error = error.ok_or("`output` and `label` must be numbers, and as many of them")?;
    let measured = call.setting.recall::<f64>(MEASURED_ERROR).map(|mean| *mean);
    if measured.is_none() && call.given("mse").is_none() {
        return Err("it needs `mse`, or a network with `labels` in [sources] on which to measure that".into());
    }
    Ok(Value::Bool(error <= call.number("factor", Some(5.0))? * call.number("mse", measured)?))
}

pub(crate) fn squared_error(output: &Value, label: &Value) -> Option<f64> {
    let (output, label) = scores(output).zip(scores(label)).filter(|(a, b)| a.len() == b.len())?;
    let squares = output.iter().zip(&label).map(|(a, b)| f64::from(a - b) * f64::from(a - b));
    Some(squares.sum::<f64>() / output.len() as f64)
}
