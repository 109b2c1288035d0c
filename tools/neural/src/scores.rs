//! Reads outputs as scores for classes, and inputs as points that lie some way apart.

use std::borrow::Cow;

use morphgrid_engine::value::{Dtype, Tensor, Value};

/// The numbers of an output. Of several named outputs, the one that is named as scores are, or the only one that has
/// more than one number; nothing where that leaves a doubt.
pub(crate) fn scores(output: &Value) -> Option<Vec<f32>> {
    match output {
        Value::Tensor(tensor) => Some(tensor.floats()),
        Value::List(items) => items.iter().map(|item| Some(item.as_f64()? as f32)).collect(),
        Value::Dict(named) => {
            let all: Vec<_> = named
                .iter()
                .filter_map(|(name, output)| Some((name.to_string().to_lowercase(), scores(output)?)))
                .collect();
            let vectors: Vec<_> = all.iter().filter(|(_, scores)| scores.len() > 1).collect();
            let by_name =
                ["logit", "prob", "score"].iter().find_map(|word| vectors.iter().find(|(name, _)| name.contains(word)));
            match (by_name, &vectors[..]) {
                (Some((_, scores)), _) | (_, [(_, scores)]) => Some(scores.clone()),
                (_, []) => Some(all.iter().flat_map(|(_, scores)| scores).copied().collect()),
                _ => None,
            }
        }
        number => Some(vec![number.as_f64()? as f32]),
    }
    .filter(|scores: &Vec<f32>| !scores.is_empty())
}

/// The first of the highest, leaving out one position.
pub(crate) fn highest(scores: &[f32], but: Option<usize>) -> usize {
    let others = scores.iter().enumerate().filter(|&(at, _)| Some(at) != but);
    others.reduce(|best, next| if next.1 > best.1 { next } else { best }).map_or(0, |(at, _)| at)
}

/// The class that an output or a label stands for: an integer itself, or the position of the highest score.
pub fn class_of(value: &Value) -> Option<i64> {
    match value {
        Value::Int(class) => Some(*class),
        Value::Tensor(class) if class.size() == 1 => class.element(0).as_i64(),
        Value::Tensor(scores) => (scores.size() > 1).then(|| highest(&scores.as_floats(), None) as i64),
        _ => scores(value).filter(|scores| scores.len() > 1).map(|scores| highest(&scores, None) as i64),
    }
}

/// How far `now` is from failing where the source gave `original`: the lead of that class over the next, or for a
/// single number, the negated change.
pub(crate) fn margin(original: &[f32], now: &[f32]) -> f32 {
    let margin = match (original, now) {
        ([original], [now]) => -(now - original).abs(),
        _ if original.len() != now.len() => 0.0,
        _ => {
            let class = highest(original, None);
            let (own, next) = (now[class], now[highest(now, Some(class))]);
            // Probabilities all lie near 0 or 1, and only their logarithms tell how near.
            let are_shares = now.iter().all(|&score| score >= 0.0) && (now.iter().sum::<f32>() - 1.0).abs() < 1e-3;
            let log = |share: f32| libm::logf(share.max(f32::MIN_POSITIVE));
            if are_shares { log(own) - log(next) } else { own - next }
        }
    };
    if margin.is_nan() { 0.0 } else { margin }
}

/// The least and the most that the elements of such an input can be.
pub(crate) fn range(input: &Tensor) -> (f32, f32) {
    if input.dtype() == Dtype::Uint8 {
        return (0.0, 255.0);
    }
    let (least, most) = input.as_floats().iter().fold((0f32, 0f32), |(least, most), &it| (least.min(it), most.max(it)));
    let usual = [(0.0, 1.0), (-1.0, 1.0), (0.0, 255.0)];
    usual.into_iter().find(|&(low, high)| low <= least && most <= high).unwrap_or((least, most))
}

/// How many elements differ (L0), and by how much at most (L∞). Nothing for tensors of different shapes.
pub(crate) fn distance(a: &Tensor, b: &Tensor) -> Option<(usize, f32)> {
    if a.shape() != b.shape() {
        return None;
    }
    if (a.dtype(), b.dtype()) == (Dtype::Uint8, Dtype::Uint8) {
        let (mut changed, mut widest) = (0, 0);
        // In blocks that a byte can count, so that it all stays in byte-wide vector code.
        for (a, b) in a.data().chunks(224).zip(b.data().chunks(224)) {
            let mut in_block = 0u8;
            for (&a, &b) in a.iter().zip(b) {
                widest = widest.max(a.saturating_sub(b) | b.saturating_sub(a));
                in_block += u8::from(a != b);
            }
            changed += usize::from(in_block);
        }
        return Some((changed, widest.into()));
    }
    let (a, b) = (a.as_floats(), b.as_floats());
    let gaps = a.iter().zip(&*b).map(|(a, b)| (a - b).abs());
    Some(gaps.fold((0, 0.0), |(changed, widest), gap| (changed + usize::from(gap != 0.0), gap.max(widest))))
}

pub(crate) fn squared_distance(a: &[f32], b: &[f32]) -> f32 {
    // Eight sums side by side are vector code, and still the same on every platform.
    let (mut sums, (a_blocks, a_rest), (b_blocks, b_rest)) = ([0f32; 8], a.as_chunks::<8>(), b.as_chunks::<8>());
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        (0..8).for_each(|lane| sums[lane] += (a[lane] - b[lane]) * (a[lane] - b[lane]));
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| (a - b) * (a - b)).sum::<f32>()
}

/// A tensor, a list of numbers, or a row of them in the order of the columns of `like`, less any label.
pub fn as_numbers<'v>(value: &'v Value, like: &Value, has_labels: bool) -> Option<Cow<'v, Tensor>> {
    let list = match (value, like) {
        (Value::Tensor(tensor), _) => return Some(Cow::Borrowed(tensor)),
        (Value::Dict(_), Value::Dict(columns)) => {
            let names = columns.iter().map(|(name, _)| name.as_str());
            let features = names.filter(|name| name.is_none_or(|name| is_a_feature(name, has_labels)));
            features.map(|name| value.field(name?).cloned()).collect::<Option<_>>()?
        }
        _ => value.as_list().map(|_| value.clone())?,
    };
    Tensor::from_nested(Dtype::Float32, &list).ok().map(Cow::Owned)
}

pub(crate) fn is_a_feature(column: &str, has_labels: bool) -> bool {
    !(has_labels && column.eq_ignore_ascii_case("label"))
}

pub(crate) fn as_tensor(value: &Value) -> Option<&Tensor> {
    if let Value::Tensor(tensor) = value { Some(tensor) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_margin_is_the_lead_of_the_sources_class() {
        assert_eq!(margin(&[0.0, 5.0, 1.0], &[1.0, 4.0, 3.5]), 0.5);
        assert_eq!(margin(&[0.0, 5.0, 1.0], &[6.0, 4.0, 3.5]), -2.0);
        assert_eq!(margin(&[3.0], &[1.0]), -2.0);
        assert!((margin(&[0.9, 0.1], &[0.8, 0.2]) - 4f32.ln()).abs() < 1e-6);
    }

    #[test]
    fn distance_counts_changed_elements_and_the_widest_change() {
        for dtype in [Dtype::Uint8, Dtype::Float32] {
            let tensor = |numbers: [f32; 4]| Tensor::from_floats(dtype, vec![2, 2], &numbers);
            assert_eq!(distance(&tensor([0.0, 9.0, 200.0, 7.0]), &tensor([3.0, 9.0, 100.0, 7.0])), Some((2, 100.0)));
        }
    }
}
