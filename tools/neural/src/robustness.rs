//! Counts how sources stand up to their follow-ups.

use morphgrid_engine::draws::Number;
use morphgrid_engine::finding::ERROR;
use morphgrid_engine::group::{Group, Verdict};
use morphgrid_engine::measures::{FailingGroup, Robustness};
use morphgrid_engine::value::Value;

use crate::scores::{as_numbers, class_of, distance, scores};

/// Nothing unless the label is a class, and the output gives one.
pub(crate) fn is_correct(output: &Value, label: &Value) -> Option<bool> {
    match (output, label) {
        (Value::Str(output), Value::Str(label)) => Some(output == label),
        (_, Value::Float(label)) if label.fract() == 0.0 => Some(class_of(output)? == *label as i64),
        // Several numbers are a class only if they single one out.
        (_, Value::Tensor(_) | Value::List(_)) if scores(label)?.iter().any(|&it| it != 0.0 && it != 1.0) => None,
        _ => Some(class_of(output)? == class_of(label)?),
    }
}

pub(crate) fn count_source(case: u64, output: Option<&Value>, label: Option<&Value>, measured: &mut Robustness) {
    measured.tried.insert(case);
    if let Some(is_correct) = output.zip(label).and_then(|(output, label)| is_correct(output, label)) {
        measured.labelled.insert(case);
        if is_correct {
            measured.correct.insert(case);
        }
    }
}

pub(crate) fn count_group(case: u64, relation: u64, group: &Group, measured: &mut Robustness) {
    measured.queries += group.notes().queries + group.followup_outputs.len() as u64;
    // An expression that fails says nothing about the target.
    if group.verdict.as_ref().and_then(Verdict::finding).is_none_or(|(kind, _)| kind == ERROR) {
        return;
    }
    measured.failing.insert(case);
    measured.failing_groups += 1;
    let draws = group.draws.numbers().map(|numbers| numbers.map(Number::to_value).collect());
    measured.keep_failure(case, FailingGroup { index: group.index, relation, draws });
    if let Some(distortion) = distortion(group) {
        measured.distortion_sum = measured.distortion_sum.saturating_add((f64::from(distortion) * 1e6) as u64);
        measured.distortions += 1;
    }
}

/// The largest change, over the source's largest element.
fn distortion(group: &Group) -> Option<f32> {
    let numbers = |value| as_numbers(value, group.sources.first()?, group.notes().label.is_some());
    let followup = group.followups.first().filter(|_| !group.fails_on_a_source())?;
    let (source, followup) = (numbers(group.sources.first()?)?, numbers(followup)?);
    let largest = source.floats().iter().fold(0.0, |largest, it| it.abs().max(largest));
    Some(distance(&source, &followup)?.1 / largest).filter(|share| share.is_finite())
}

/// A list of scores does not show at a glance which is the highest.
pub(crate) fn explain(group: &mut Group) {
    let highest = |outputs: &[Value]| outputs.first().filter(|it| it.as_i64().is_none()).and_then(class_of);
    if let (Some(before), Some(after), Some(Verdict::Violated { .. })) =
        (highest(&group.source_outputs), highest(&group.followup_outputs), &group.verdict)
        && before != after
    {
        group.remark(&format!("the highest score moves from {before} to {after}"));
    }
}
