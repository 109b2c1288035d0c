//! How well a network or its mutant meets the labels, and what to say if it does so badly.

use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::lab::Lab;
use morphgrid_engine::tally::Executions;
use morphgrid_engine::target::{Answer, Pace, Reply, Target};
use morphgrid_engine::value::{Dtype, Value};

use crate::fuzz::{Case, Cases};
use crate::network::{Network, Scaling};
use crate::oracles::squared_error;
use crate::robustness::is_correct;
use crate::scores::{as_tensor, class_of, scores};
use crate::survey::spread;

const SOURCES_TO_VET_ON: u64 = 256;
/// Below this, other preprocessing is tried.
const DOUBTFUL_ACCURACY: f64 = 0.6;

fn share_of(trials: impl Iterator<Item = bool>) -> Option<f64> {
    let (hits, count) = trials.fold((0.0, 0.0), |(hits, count), hit| (hits + f64::from(hit), count + 1.0));
    (count > 0.0).then(|| hits / count)
}

pub(crate) fn accuracy(cases: &[Case]) -> Option<f64> {
    share_of(cases.iter().filter_map(|case| is_correct(case.output.as_ref()?, case.label.as_ref()?)))
}

pub(crate) fn mean_squared_error(cases: &[Case]) -> Option<f64> {
    let errors = cases.iter().filter_map(|case| squared_error(case.output.as_ref()?, case.label.as_ref()?));
    let errors: Vec<_> = errors.filter(|error| error.is_finite()).collect();
    (!errors.is_empty()).then(|| errors.iter().sum::<f64>() / errors.len() as f64)
}

/// The same cases with the outputs of `replies`.
fn answered(cases: &[Case], replies: Vec<Reply>) -> Vec<Case> {
    cases.iter().zip(replies).map(|(case, reply)| Case { output: Case::usable(&reply), ..case.clone() }).collect()
}

fn inputs(cases: &[Case]) -> Vec<Value> {
    cases.iter().map(|case| case.value.clone().unwrap_or(Value::Null)).collect()
}

/// A warning if few labels are met, which names the usual scaling that meets clearly more.
pub(crate) fn doubt_about_scaling(network: &Network, cases: &[Case]) -> Result<Option<String>, Halt> {
    let Some(own) = accuracy(cases).filter(|&own| own < DOUBTFUL_ACCURACY) else { return Ok(None) };
    let (inputs, mut best) = (inputs(cases), (own + 0.1, None));
    let by = |divide, mean: &[f32], std: &[f32]| Scaling { divide, mean: mean.into(), std: std.into() };
    let mut usual = vec![("no `divide`, `mean` or `std`", Scaling::default())];
    if inputs
        .first()
        .and_then(as_tensor)
        .is_some_and(|it| it.dtype() == Dtype::Uint8 || it.floats().iter().any(|&it| it > 2.0))
    {
        usual.extend([
            ("only divide = 255", by(Some(255.0), &[], &[])),
            ("divide = 255, mean = 0.5 and std = 0.5", by(Some(255.0), &[0.5], &[0.5])),
            (
                "divide = 255, mean = [0.485, 0.456, 0.406] and std = [0.229, 0.224, 0.225]",
                by(Some(255.0), &[0.485, 0.456, 0.406], &[0.229, 0.224, 0.225]),
            ),
        ]);
    }
    for (keys, scaling) in usual.iter().filter(|(_, scaling)| *scaling != network.site.options.scaling) {
        let other = accuracy(&answered(cases, network.call_scaled(&inputs, Pace::Everything, scaling)?)).unwrap_or(0.0);
        best = if other > best.0 { (other, Some(keys)) } else { best };
    }
    let advice = match best {
        (other, Some(keys)) => format!("with {keys} in [target] it is {:.0}%", 100.0 * other),
        _ => "check `divide`, `mean`, `std`, the layout, and the order of the labels".into(),
    };
    Ok(Some(format!(
        "accuracy on {} of the sources is only {:.0}%, which suggests wrong preprocessing; {advice}",
        cases.len(),
        100.0 * own
    )))
}

/// A mutant whose accuracy has collapsed would be caught by any test, and says nothing about the relations.
pub(crate) fn vet(
    known: &Cases,
    least: f64,
    lab: &Lab,
    original: &mut dyn Target,
    mutant: &mut dyn Target,
    host: &mut dyn Host,
) -> Result<(), Halt> {
    let mut before = known.get(
        spread(lab.distinct_sources(), SOURCES_TO_VET_ON),
        lab,
        original,
        host,
        &mut Executions::default(),
    )?;
    before.retain(|case| case.output.is_some());
    let first = mutant.call(&inputs(&before[..before.len().min(1)]), Pace::Everything)?;
    if let Some(Answer::Failed(failure)) = first.first().map(|reply| &reply.answer) {
        return Err(Halt::Unusable(format!("it cannot run: {}", failure.message.lines().next().unwrap_or_default())));
    }
    let after = answered(&before, mutant.call(&inputs(&before), Pace::Everything)?);
    let percent = |share: f64| format!("{:.1}%", 100.0 * share);
    let complaint = match accuracy(&before).filter(|&own| own > 0.0) {
        Some(own) => {
            let correct = |case: &Case| {
                case.output.as_ref().zip(case.label.as_ref()).and_then(|(it, label)| is_correct(it, label))
            };
            let left =
                share_of(after.iter().map(|case| correct(case) == Some(true))).filter(|&left| left < least * own);
            left.map(|left| format!("its accuracy falls from {} to {}", percent(own), percent(left)))
        }
        None => {
            let all: Vec<_> = before.iter().filter_map(|case| scores(case.output.as_ref()?)).flatten().collect();
            let span = all.iter().fold(f32::MIN, |a, &b| a.max(b)) - all.iter().fold(f32::MAX, |a, &b| a.min(b));
            let agrees = |a: &Value, b: &Value| match (class_of(a), squared_error(a, b)) {
                (Some(class), _) => class_of(b) == Some(class),
                (_, Some(error)) => error.sqrt() <= 0.1 * f64::from(span),
                _ => a == b,
            };
            let pairs = before.iter().zip(&after).map(|(a, b)| a.output.as_ref().zip(b.output.as_ref()));
            let left = share_of(pairs.map(|pair| pair.is_some_and(|(a, b)| agrees(a, b)))).filter(|&left| left < least);
            left.map(|left| format!("it agrees with the original on only {} of the sources", percent(left)))
        }
    };
    complaint.map_or(Ok(()), |why| Err(Halt::Unusable(why)))
}
