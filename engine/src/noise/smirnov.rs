//! The two-sample Kolmogorov–Smirnov test, on values of any type and with ties.

use super::Evidence;
use crate::value::Value;

/// Up to this product of the two sizes, the p-value is exact. Beyond it, its limit for large samples is close.
const MOST_EXACT: usize = 1_000_000;

pub(crate) fn test(a: &[Value], b: &[Value]) -> Result<Evidence, String> {
    let (n, m) = (a.len(), b.len());
    if n == 0 || m == 0 {
        return Err("needs lists that are not empty".into());
    }
    let mut pooled = Vec::from_iter(a.iter().map(|it| (it, true)).chain(b.iter().map(|it| (it, false))));
    pooled.sort_by(|x, y| x.0.order(y.0));
    // The two distribution functions can be compared only where a run of equal values ends.
    let (mut ends, mut widest, mut from_a) = (vec![false; n + m + 1], 0, 0);
    for (at, (value, is_from_a)) in pooled.iter().enumerate() {
        from_a += usize::from(*is_from_a);
        ends[at + 1] = pooled.get(at + 1).is_none_or(|next| value.order(next.0).is_ne());
        if ends[at + 1] {
            widest = widest.max(gap((from_a, at + 1 - from_a), (n, m)));
        }
    }
    let distance = widest as f64 / (n * m) as f64;
    let p = match widest {
        0 => 1.0,
        _ if n * m <= MOST_EXACT => chance_of_a_gap(widest, (n, m), &ends),
        _ => 2.0 * libm::exp(-2.0 * distance * distance * (n * m) as f64 / (n + m) as f64),
    };
    let least_p = (1..=n.min(m)).fold(2.0, |p, taken| p * taken as f64 / (n.max(m) + taken) as f64);
    let story = format!("the shares of values up to some point differ by {:.1}%", 100.0 * distance);
    Ok(Evidence { p, least_p, story })
}

/// Between the shares `i / n` and `j / m`, in units of `1 / (n m)`.
fn gap((i, j): (usize, usize), (n, m): (usize, usize)) -> usize {
    (i * m).abs_diff(j * n)
}

/// The chance that dealing the pooled values out at random opens a gap of `least` or more.
fn chance_of_a_gap(least: usize, (n, m): (usize, usize), ends: &[bool]) -> f64 {
    // For each `j`, the chance of getting to (i, j) with no such gap so far.
    let (mut row, mut total) = (vec![0.0; m + 1], 0.0);
    for i in 0..=n {
        for j in 0..=m {
            let left = (n + m + 1 - i - j) as f64;
            let by_a = row[j] * (n + 1 - i) as f64 / left;
            let by_b = j.checked_sub(1).map_or(0.0, |before| row[before] * (m - before) as f64 / left);
            row[j] = if i + j == 0 { 1.0 } else { by_a + by_b };
            if ends[i + j] && gap((i, j), (n, m)) >= least {
                total += std::mem::take(&mut row[j]);
            }
        }
    }
    total
}

#[cfg(test)]
mod tests {
    use super::*;

    fn evidence(a: &[i128], b: &[i128]) -> Evidence {
        let values = |numbers: &[i128]| Vec::from_iter(numbers.iter().map(|&it| Value::from(it)));
        test(&values(a), &values(b)).unwrap()
    }

    #[test]
    fn with_ties_the_p_value_is_the_share_of_dealings_that_are_as_far_apart() {
        let pooled = [0, 0, 1, 1, 1, 2, 3, 3, 4, 4, 4];
        let dealings = (0u32..1 << pooled.len()).filter(|mask| mask.count_ones() == 4).map(|mask| {
            let side = |bit| Vec::from_iter((0..pooled.len()).filter(|at| mask >> at & 1 == bit).map(|at| pooled[at]));
            let (a, b) = (side(1), side(0));
            let below = |values: &[i128], point| values.iter().filter(|&&it| it <= point).count();
            let widest = (0..5).map(|point| (below(&a, point) * 7).abs_diff(below(&b, point) * 4)).max().unwrap();
            (widest, evidence(&a, &b).p)
        });
        let dealings = Vec::from_iter(dealings);
        for (widest, p) in &dealings {
            let as_far = dealings.iter().filter(|(other, _)| other >= widest).count();
            assert!((p - as_far as f64 / dealings.len() as f64).abs() < 1e-12);
        }
    }

    #[test]
    fn samples_that_lie_wholly_apart_give_the_least_p_value() {
        let Evidence { p, least_p, .. } = evidence(&[1, 2, 3], &[4, 5, 6, 7, 8]);
        assert!((p - 2.0 / 56.0).abs() < 1e-15 && (least_p - p).abs() < 1e-15);
    }

    #[test]
    fn the_limit_takes_over_smoothly() {
        let p = |size| evidence(&Vec::from_iter(0..size), &Vec::from_iter(90..size + 90)).p;
        assert!((p(1001) / p(1000) - 1.0).abs() < 0.05);
    }
}
