//! Snaps a measured number to a simple one: a small fraction of 1, π, √2 or the like.

use std::f64::consts::{E, LN_2, LN_10, PI, SQRT_2};

/// Each as an expression, and as a sentence has it.
const UNITS: [(f64, &str, &str); 8] = [
    (1.0, "", ""),
    (PI, "math.pi", "π"),
    (SQRT_2, "math.sqrt(2)", "√2"),
    (LN_2, "math.log(2)", "ln 2"),
    (E, "math.e", "e"),
    (1.732_050_807_568_877_2, "math.sqrt(3)", "√3"),
    (LN_10, "math.log(10)", "ln 10"),
    (LN_2 / LN_10, "math.log10(2)", "lg 2"),
];
const DENOMINATORS: [i64; 6] = [1, 2, 3, 4, 6, 10];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Constant {
    pub value: f64,
    above: i64,
    below: i64,
    unit: usize,
}

impl Constant {
    pub(super) fn near(measured: f64, within: f64) -> Option<Self> {
        let fractions = DENOMINATORS.into_iter().flat_map(|below| (0..UNITS.len()).map(move |unit| (below, unit)));
        fractions.into_iter().find_map(|(below, unit)| {
            let above = (measured / UNITS[unit].0 * below as f64).round();
            let (value, most) =
                (above * UNITS[unit].0 / below as f64, if (below, unit) == (1, 0) { 1e6 } else { 12.0 });
            let is_near = (value - measured).abs() <= within * measured.abs().max(1.0) && above.abs() <= most;
            is_near.then_some(Self { value, above: above as i64, below, unit })
        })
    }

    pub(super) fn abs(self) -> Self {
        Self { value: self.value.abs(), above: self.above.abs(), ..self }
    }

    /// How much of a mouthful it is.
    pub(super) fn complexity(self) -> i64 {
        i64::from(self.above.abs() > 1) + i64::from(self.above.abs() > 2) + self.below.min(3) - 1
            + self.unit.min(2) as i64
    }

    /// As an expression, or for a sentence. It must not be negative.
    pub(super) fn text(self, is_code: bool) -> String {
        let (_, code, prose) = UNITS[self.unit];
        let above = match (self.above, if is_code { code } else { prose }) {
            (above, "") => above.to_string(),
            (1, unit) => unit.into(),
            (above, unit) => format!("{above}{}{unit}", if is_code { " * " } else { "" }),
        };
        if self.below == 1 { above } else { format!("{above}{}{}", if is_code { " / " } else { "/" }, self.below) }
    }

    /// Times something.
    pub(super) fn times(self, factor: &str, is_code: bool) -> String {
        match (self.above, self.below, self.unit) {
            _ if factor.is_empty() => self.text(is_code),
            (1, 1, 0) => factor.into(),
            (1, below, 0) => format!("{factor}{}{below}", if is_code { " / " } else { "/" }),
            _ => format!("{}{}{factor}", self.text(is_code), if is_code { " * " } else { " " }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_simple_snaps() {
        let text = |measured| Constant::near(measured, 1e-7).map(|it| it.text(true));
        assert_eq!(
            [text(PI / 2.0 + 1e-9), text(0.75), text(360.0)],
            ["math.pi / 2", "3 / 4", "360"].map(|it| Some(it.into()))
        );
        assert_eq!(text(0.123_456), None);
    }
}
