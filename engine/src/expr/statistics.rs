//! The built-ins that compare samples.

use anyhow::{Context, anyhow};
use starlark::environment::GlobalsBuilder;
use starlark::eval::Evaluator;
use starlark::starlark_module;
use starlark::values::{Heap, Value as Star};

use super::bridge::to_value;
use super::builtins::items;
use super::random::Stream;
use crate::noise::welch::{self, Claim, Mean};
use crate::noise::{Evidence, smirnov};
use crate::value::Value;

#[starlark_module]
pub(super) fn register(builder: &mut GlobalsBuilder) {
    fn same_mean<'v>(a: Star<'v>, b: Star<'v>, eval: &mut Evaluator<'v, '_, '_>) -> anyhow::Result<bool> {
        passes("same_mean", eval, |heap| welch::test(mean(a, heap)?, mean(b, heap)?, Claim::Equal))
    }

    fn not_greater<'v>(a: Star<'v>, b: Star<'v>, eval: &mut Evaluator<'v, '_, '_>) -> anyhow::Result<bool> {
        passes("not_greater", eval, |heap| welch::test(mean(a, heap)?, mean(b, heap)?, Claim::NotGreater))
    }

    fn same_distribution<'v>(a: Star<'v>, b: Star<'v>, eval: &mut Evaluator<'v, '_, '_>) -> anyhow::Result<bool> {
        passes("same_distribution", eval, |heap| smirnov::test(&values(a, heap)?, &values(b, heap)?))
    }
}

fn passes<'v>(
    name: &str,
    evaluator: &Evaluator<'v, '_, '_>,
    test: impl FnOnce(Heap<'v>) -> Result<Evidence, String>,
) -> anyhow::Result<bool> {
    let misplaced = || format!("{name}() belongs in the `expect` of a relation that has `samples`");
    let stream = evaluator.extra.and_then(|extra| extra.downcast_ref::<Stream>()).with_context(misplaced)?;
    let mut testing = stream.testing.borrow_mut();
    testing.as_mut().with_context(misplaced)?.passes(name, || test(evaluator.heap())).map_err(|why| anyhow!(why))
}

fn values<'v>(sample: Star<'v>, heap: Heap<'v>) -> Result<Vec<Value>, String> {
    let values = items(sample, heap).and_then(|items| items.into_iter().map(|item| to_value(item, heap)).collect());
    values.map_err(|error| error.to_string())
}

/// True and False count as 1 and 0, so that the mean of such a sample is a share.
fn number(value: &Value) -> Option<f64> {
    if let Value::Bool(flag) = value { Some(f64::from(u8::from(*flag))) } else { value.as_f64() }
}

fn mean<'v>(sample: Star<'v>, heap: Heap<'v>) -> Result<Mean, String> {
    if let Some(known) = to_value(sample, heap).ok().as_ref().and_then(Value::as_f64) {
        return Ok(Mean::exactly(known));
    }
    let unfit = |value: &Value| format!("compares numbers, and a sample is {}", value.preview(80));
    let numbers: Result<Vec<_>, _> =
        values(sample, heap)?.iter().map(|it| number(it).ok_or_else(|| unfit(it))).collect();
    Mean::of(&numbers?)
}
