//! Welch's t-test between two means, and the binomial test between a share and a number.

use special::Beta;

use super::Evidence;

/// With fewer, the test leans too much on the values being normal.
const LEAST_VALUES: usize = 10;

/// Means that differ by no more than this share of their size differ by rounding.
const ROUNDING: f64 = 1e-9;

/// An estimate of a mean, or a number that is known exactly.
#[derive(Clone, Copy)]
pub(crate) struct Mean {
    value: f64,
    standard_error: f64,
    count: f64,
    /// How many of its values are 1, if the rest are 0.
    ones: Option<f64>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Claim {
    Equal,
    NotGreater,
}

impl Mean {
    pub(crate) fn exactly(value: f64) -> Self {
        Self { value, standard_error: 0.0, count: f64::INFINITY, ones: None }
    }

    pub(crate) fn of(values: &[f64]) -> Result<Self, String> {
        if values.len() < LEAST_VALUES {
            return Err(format!("needs {LEAST_VALUES} values or more, and got {}; raise `samples`", values.len()));
        }
        let count = values.len() as f64;
        let value = values.iter().map(|it| it / count).sum::<f64>();
        // This neither overflows nor underflows, as a sum of squares would.
        let spread = values.iter().fold(0.0, |norm, it| libm::hypot(norm, it - value));
        let ones = values.iter().all(|&it| it == 0.0 || it == 1.0).then(|| values.iter().sum());
        Ok(Self { value, standard_error: spread / (count * (count - 1.0)).sqrt(), count, ones })
    }
}

pub(crate) fn test(a: Mean, b: Mean, claim: Claim) -> Result<Evidence, String> {
    let (gap, error) = (a.value - b.value, libm::hypot(a.standard_error, b.standard_error));
    if !gap.is_finite() || !error.is_finite() {
        return Err("needs finite numbers".into());
    }
    let (excess, sides) = if claim == Claim::Equal { (gap.abs(), 2.0) } else { (gap, 1.0) };
    let p = if excess <= ROUNDING * a.value.abs().max(b.value.abs()) {
        1.0
    } else if let Some(tail) = binomial_tail(a, b).or(binomial_tail(b, a)) {
        sides * tail
    } else if error == 0.0 {
        0.0
    } else {
        let weight = |mean: Mean| (mean.standard_error / error).powi(4) / (mean.count - 1.0);
        sides * chance_above(excess / error, 1.0 / (weight(a) + weight(b)))
    };
    let apart =
        if error > 0.0 { format!(", which is {:.1} standard errors apart", excess / error) } else { String::new() };
    let story = format!("the means are {} and {}{apart}", short(a), short(b));
    Ok(Evidence { p, least_p: 0.0, story })
}

/// The chance that a share strays so far to that side of a `known` one. The t-test is far too quick on a rare event.
fn binomial_tail(share: Mean, known: Mean) -> Option<f64> {
    let ones = share.ones.filter(|_| known.count.is_infinite() && known.value > 0.0 && known.value < 1.0)?;
    let (hits, chance) =
        if share.value > known.value { (ones, known.value) } else { (share.count - ones, 1.0 - known.value) };
    let misses = share.count - hits + 1.0;
    Some(chance.inc_beta(hits, misses, hits.ln_beta(misses)))
}

/// The tail of Student's distribution beyond a positive `t`.
fn chance_above(t: f64, freedom: f64) -> f64 {
    (freedom / (freedom + t * t)).inc_beta(freedom / 2.0, 0.5, (freedom / 2.0).ln_beta(0.5)) / 2.0
}

fn short(mean: Mean) -> String {
    format!("{:?}", format!("{:.5e}", mean.value).parse().unwrap_or(mean.value))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn p(a: &[f64], b: &[f64], claim: Claim) -> f64 {
        test(Mean::of(a).unwrap(), Mean::of(b).unwrap(), claim).unwrap().p
    }

    /// The figures are those of scipy's `ttest_ind` with `equal_var=False`, and of its `ttest_1samp`.
    #[test]
    fn it_agrees_with_scipy_at_any_scale() {
        for scale in [1.0, 1e-200, 1e200] {
            let a = Vec::from_iter((0..10).map(|it| f64::from(it * it) * scale));
            let b = Vec::from_iter((0..15).map(|it| f64::from(it) * scale));
            assert!((p(&a, &b, Claim::Equal) - 0.040226336913).abs() < 1e-9);
            assert!((p(&a, &b, Claim::NotGreater) - 0.040226336913 / 2.0).abs() < 1e-9);
            assert_eq!(p(&b, &a, Claim::NotGreater), 1.0);
            let known = test(Mean::of(&b).unwrap(), Mean::exactly(3.0 * scale), Claim::Equal).unwrap();
            assert!((known.p - 0.003796687040).abs() < 1e-9);
        }
    }

    #[test]
    fn with_many_values_the_tail_is_the_normal_one() {
        for t in [0.1, 2.0, 6.0] {
            assert!((chance_above(t, 2e5) / (libm::erfc(t / 2f64.sqrt()) / 2.0) - 1.0).abs() < 0.01);
        }
    }

    #[test]
    fn a_share_is_held_to_a_number_exactly() {
        let p = |values: &[f64], known| test(Mean::of(values).unwrap(), Mean::exactly(known), Claim::Equal).unwrap().p;
        assert!((p(&[0.0; 100], 0.01) - 2.0 * 0.99f64.powi(100)).abs() < 1e-12);
        assert!((p(&[[1.0; 9].as_slice(), &[0.0]].concat(), 0.5) - 2.0 * 11.0 / 1024.0).abs() < 1e-12);
    }

    #[test]
    fn constant_samples_differ_only_beyond_rounding() {
        assert_eq!(p(&[0.3; 10], &[0.1 + 0.2; 11], Claim::Equal), 1.0);
        assert!(p(&[0.3; 10], &[0.31; 10], Claim::Equal) < 1e-30);
    }
}
