//! A map of the input and an equation of the outputs, as expressions and as a sentence.

use super::algebra::Monomial;
use super::constants::Constant;
use crate::draft::{Change, Claim, Strength, TOLERANCE};
use crate::shape::Slot;

/// To `factor` times the input, plus `offset`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Map {
    pub factor: Constant,
    pub offset: Constant,
}

pub(super) type Terms = Vec<(Constant, Monomial)>;

/// The positive terms come first.
fn sum(mut terms: Vec<(Constant, String)>, is_code: bool) -> String {
    terms.retain(|(coefficient, _)| coefficient.value != 0.0);
    terms.sort_by_key(|(coefficient, _)| coefficient.value < 0.0);
    let signed = terms.iter().enumerate().map(|(at, (coefficient, factor))| {
        let sign = [["", "-"], [" + ", " - "]][usize::from(at > 0)][usize::from(coefficient.value < 0.0)];
        format!("{sign}{}", coefficient.abs().times(factor, is_code))
    });
    Some(String::from_iter(signed)).filter(|text| !text.is_empty()).unwrap_or_else(|| "0".into())
}

impl Map {
    fn text(self, of: &str, is_code: bool) -> String {
        sum(vec![(self.factor, of.into()), (self.offset, String::new())], is_code)
    }

    fn name(self, terms: &Terms) -> &'static str {
        let is_unchanged = matches!(&terms[..], [(_, _), (other, source)] if other.value == -1.0 && *source == [0]);
        match (self.factor.value, self.offset.value) {
            _ if terms.iter().any(|(_, monomial)| monomial.len() > 1 || monomial.contains(&2)) => "identity",
            (1.0, _) if is_unchanged => "period",
            (1.0, _) => "step",
            (-1.0, 0.0) => {
                if is_unchanged {
                    "even"
                } else {
                    "odd"
                }
            }
            (-1.0, _) => "reflect",
            _ => "stretch",
        }
    }
}

pub(super) fn draft(maps: &[Map], terms: &Terms, slot: &Slot<'_>, scale: Option<f64>) -> (Change, Claim) {
    let it = slot.of("x");
    let sides = |is_code: bool| {
        let output = |run: usize| match run {
            0 if is_code => "fx".into(),
            0 => format!("f({it})"),
            _ if !is_code => format!("f({})", maps[run - 1].text(&it, false)),
            _ if maps.len() == 1 => "fy".into(),
            _ => format!("fys[{}]", run - 1),
        };
        let product = |monomial: &Monomial| match monomial[..] {
            [a, b] if a == b && !is_code => format!("{}²", output(a)),
            _ => Vec::from_iter(monomial.iter().map(|&run| output(run))).join(if is_code { " * " } else { " " }),
        };
        // A single output that leads stands alone, so that the relation says what it is.
        let is_left = |at: usize| if terms[0].1.len() == 1 { at == 0 } else { terms[at].0.value > 0.0 };
        let moved = |coefficient: Constant| Constant::near(-coefficient.value, 1e-12).unwrap_or(coefficient);
        let side = |left: bool| {
            let own = terms.iter().enumerate().filter(|(at, _)| is_left(*at) == left);
            sum(
                own.map(|(_, (it, monomial))| (if left { *it } else { moved(*it) }, product(monomial))).collect(),
                is_code,
            )
        };
        (side(true), side(false))
    };
    let ((left, right), (said, of)) = (sides(true), sides(false));
    let degree = terms.iter().map(|(_, monomial)| monomial.len()).max().unwrap_or(1);
    let change = Change {
        name: format!("{}{}", maps[0].name(terms), slot.suffix()),
        phrase: if slot.key.is_some() { "With all else the same," } else { "For every input," }.into(),
        followups: maps.iter().map(|map| slot.replaced(map.text(&it, true))).collect(),
        // What follows for any factor or offset follows for these.
        within: ["scale", "shift"]
            .iter()
            .filter(|_| maps.len() == 1)
            .zip([maps[0].offset.value == 0.0 && maps[0].factor.value > 0.0, maps[0].factor.value == 1.0])
            .filter(|it| it.1)
            .map(|(name, _)| format!("{name}{}", slot.suffix()))
            .collect(),
        is_one_of_many: true,
        ..Change::default()
    };
    let claim = Claim {
        expect: if scale.is_some() {
            format!("close({left}, {right}{TOLERANCE})")
        } else {
            format!("{left} == {right}")
        },
        phrase: format!("{said} = {of}"),
        part: String::new(),
        strength: Strength::Exact,
        scale: scale.unwrap_or(1.0).powi(degree as i32),
    };
    (change, claim)
}
