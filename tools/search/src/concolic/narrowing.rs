//! Answers the easy questions without a solver, in exact arithmetic: it substitutes linear equalities, narrows each
//! variable's interval by each constraint, and then tries a few points in what is left.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use morphgrid_engine::draws::Draws;
use num_bigint::BigInt;
use num_integer::Integer;
use num_rational::BigRational;
use num_traits::{One, Signed, Zero};

use super::path::{Polynomial, Question};
use crate::outline::Sign;

const PASSES: usize = 6;
const GUESSES: usize = 3;

pub(super) type Values = BTreeMap<usize, BigRational>;

#[derive(Debug, PartialEq)]
pub(super) enum Answer {
    Values(Values),
    None,
    Unknown,
}

/// Closed, and open only toward an end that it lacks.
type Interval = (Option<BigRational>, Option<BigRational>);
type Intervals = BTreeMap<usize, Interval>;

struct Narrower<'a> {
    question: &'a Question,
    /// The question's, and what follows from them.
    constraints: Vec<(Polynomial, Sign)>,
}

pub(super) fn solve(question: &Question, random: &mut Draws) -> Answer {
    let mut intervals: Intervals = question.variables.iter().map(|(&at, it)| (at, it.bounds.clone())).collect();
    let Some(narrower) = Narrower::new(question).filter(|it| it.narrow(&mut intervals).is_some()) else {
        return Answer::None;
    };
    (0..GUESSES)
        .find_map(|guess| narrower.guess(intervals.clone(), guess, random))
        .map_or(Answer::Unknown, Answer::Values)
}

fn order(number: &BigRational) -> Ordering {
    number.cmp(&BigRational::zero())
}

fn times((a, b): &Interval, (c, d): &Interval) -> Interval {
    let ([Some(a), Some(b)], [Some(c), Some(d)]) = ([a, b], [c, d]) else { return (None, None) };
    let corners = [a * c, a * d, b * c, b * d];
    (corners.iter().min().cloned(), corners.iter().max().cloned())
}

fn range_of_term(product: &[usize], coefficient: &BigRational, intervals: &Intervals) -> Interval {
    let powers = product.chunk_by(PartialEq::eq).map(|same| {
        let (low, high) = same[1..].iter().fold(intervals[&same[0]].clone(), |power, it| times(&power, &intervals[it]));
        (if same.len() % 2 == 0 { low.max(Some(BigRational::zero())) } else { low }, high)
    });
    let (low, high) =
        powers.reduce(|a, b| times(&a, &b)).unwrap_or((Some(BigRational::one()), Some(BigRational::one())));
    let (low, high) = (low.map(|it| it * coefficient), high.map(|it| it * coefficient));
    if coefficient.is_negative() { (high, low) } else { (low, high) }
}

impl<'a> Narrower<'a> {
    /// None, if the equalities alone contradict the rest.
    fn new(question: &'a Question) -> Option<Self> {
        let mut derived = question.constraints.clone();
        let mut narrower = Self { question, constraints: Vec::new() };
        for at in 0..derived.len() {
            let (equality, sign) = derived[at].clone();
            let is_linear = sign == Sign::Equal && equality.keys().all(|product| product.len() <= 1);
            let Some((variable, own)) = equality.iter().find(|(product, _)| is_linear && product.len() == 1) else {
                continue;
            };
            for (_, (other, _)) in derived.iter_mut().enumerate().filter(|(position, _)| *position != at) {
                let Some(factor) = other.get(variable).map(|theirs| theirs / own) else { continue };
                equality.iter().for_each(|(product, it)| *other.entry(product.clone()).or_default() -= &factor * it);
                other.retain(|_, coefficient| !coefficient.is_zero());
            }
        }
        derived.retain(|it| !question.constraints.contains(it));
        for (polynomial, sign) in question.constraints.iter().cloned().chain(derived) {
            let tightened = narrower.tightened(polynomial, sign)?;
            narrower.constraints.push(tightened);
        }
        Some(narrower)
    }

    /// Over integers, the terms sum to a multiple of their common divisor, and `<` leaves a whole step.
    fn tightened(&self, mut polynomial: Polynomial, sign: Sign) -> Option<(Polynomial, Sign)> {
        let constant = polynomial.remove(&Vec::new()).unwrap_or_default();
        let is_whole = polynomial.keys().flatten().all(|variable| self.question.variables[variable].is_whole);
        let (mut constant, mut sign) = (constant, sign);
        if is_whole && !polynomial.is_empty() {
            let (above, below) = polynomial.values().fold((BigInt::zero(), BigInt::one()), |(above, below), it| {
                (above.gcd(it.numer()), below.lcm(it.denom()))
            });
            let divisor = BigRational::new(above, below);
            polynomial.values_mut().for_each(|coefficient| *coefficient /= &divisor);
            constant /= divisor;
            (constant, sign) = match sign {
                Sign::Equal if !constant.is_integer() => return None,
                Sign::Equal | Sign::Unequal => (constant, sign),
                Sign::AtMost => (constant.ceil(), sign),
                Sign::AtLeast => (constant.floor(), sign),
                Sign::Less => (constant.floor() + BigRational::one(), Sign::AtMost),
                Sign::Greater => (constant.ceil() - BigRational::one(), Sign::AtLeast),
            };
        }
        polynomial.extend((!constant.is_zero()).then_some((Vec::new(), constant)));
        Some((polynomial, sign))
    }

    /// None, if an interval comes to nothing.
    fn narrow(&self, intervals: &mut Intervals) -> Option<()> {
        for _ in 0..PASSES {
            let before = intervals.clone();
            self.constraints.iter().try_for_each(|(polynomial, sign)| self.narrow_by(polynomial, *sign, intervals))?;
            if before == *intervals {
                break;
            }
        }
        Some(())
    }

    fn narrow_by(&self, polynomial: &Polynomial, sign: Sign, intervals: &mut Intervals) -> Option<()> {
        let ranges = Vec::from_iter(polynomial.iter().map(|(product, it)| range_of_term(product, it, intervals)));
        let sum_without = |skipped: usize| -> Interval {
            let rest = || ranges.iter().enumerate().filter(|(at, _)| *at != skipped).map(|(_, range)| range);
            (rest().map(|it| it.0.as_ref()).sum(), rest().map(|it| it.1.as_ref()).sum())
        };
        let (least, most) = sum_without(usize::MAX);
        let possible = least.as_ref().map_or(Ordering::Less, order)..=most.as_ref().map_or(Ordering::Greater, order);
        [Ordering::Less, Ordering::Equal, Ordering::Greater]
            .into_iter()
            .find(|it| possible.contains(it) && sign.admits(*it))?;
        for (at, (product, coefficient)) in polynomial.iter().enumerate().filter(|(_, (product, _))| product.len() == 1)
        {
            let (least, most) = sum_without(at);
            let bound =
                |rest: Option<BigRational>, applies: bool| rest.filter(|_| applies).map(|rest| -rest / coefficient);
            let (above, below) =
                (bound(least, !sign.admits(Ordering::Greater)), bound(most, !sign.admits(Ordering::Less)));
            let (mut low, mut high) = if coefficient.is_positive() { (below, above) } else { (above, below) };
            if self.question.variables[&product[0]].is_whole {
                (low, high) = (low.map(|it| it.ceil()), high.map(|it| it.floor()));
            }
            let interval = intervals.get_mut(&product[0])?;
            *interval = (interval.0.take().max(low), interval.1.take().into_iter().chain(high).min());
            if matches!(&*interval, (Some(low), Some(high)) if low > high) {
                return None;
            }
        }
        Some(())
    }

    /// Fixes one variable after another: at first as near as can be to what it is now, and later anywhere.
    fn guess(&self, mut intervals: Intervals, attempt: usize, random: &mut Draws) -> Option<Values> {
        let mut values = Values::new();
        for (&at, variable) in &self.question.variables {
            let value = match intervals[&at].clone() {
                (Some(low), Some(high))
                    if attempt > 0 || !(variable.is_whole || low < variable.now && variable.now < high) =>
                {
                    let anywhere = &low + (high - &low) * BigRational::new(random.int(1, 1_023).into(), 1_024.into());
                    if variable.is_whole { anywhere.round() } else { anywhere }
                }
                (low, high) => Some(variable.now.clone()).max(low).into_iter().chain(high).min()?,
            };
            intervals.insert(at, (Some(value.clone()), Some(value.clone())));
            values.insert(at, value);
            self.narrow(&mut intervals)?;
        }
        Some(values)
    }
}

#[cfg(test)]
mod tests {
    use morphgrid_engine::draws::Streams;

    use super::super::path::Variable;
    use super::*;

    #[test]
    fn its_answers_agree_with_trying_every_point() {
        let (whole, mut verdicts) = (|int: i128| BigRational::from_integer(int.into()), [0; 2]);
        for seed in 0..600 {
            let random = &mut Streams::of_sources(2).at(seed);
            let signs = [Sign::Less, Sign::AtMost, Sign::Equal, Sign::Unequal, Sign::AtLeast, Sign::Greater];
            let products: [&[usize]; 5] = [&[], &[0], &[1], &[0, 0], &[0, 1]];
            let raw = [(); 3].map(|()| {
                let terms = products
                    .map(|product| if product.len() < 2 || random.index(4) == 0 { random.int(-4, 4) } else { 0 });
                (terms, signs[random.index(6)])
            });
            let holds = |[x, y]: [i128; 2]| {
                raw.iter().all(|(it, sign)| {
                    sign.admits((it[0] + it[1] * x + it[2] * y + it[3] * x * x + it[4] * x * y).cmp(&0))
                })
            };
            let polynomial = |terms: &[i128; 5]| {
                products
                    .iter()
                    .zip(terms)
                    .filter(|it| *it.1 != 0)
                    .map(|(product, &it)| (product.to_vec(), whole(it)))
                    .collect()
            };
            let variable = Variable { is_whole: true, bounds: (Some(whole(-5)), Some(whole(6))), now: whole(1) };
            let question = Question {
                constraints: raw.iter().map(|(terms, sign)| (polynomial(terms), *sign)).collect(),
                variables: [(0, variable.clone()), (1, variable)].into(),
            };
            match solve(&question, random) {
                Answer::None => {
                    verdicts[0] += 1;
                    assert!(!(-5..=6).any(|x| (-5..=6).any(|y| holds([x, y]))), "seed {seed}");
                }
                Answer::Values(values) => {
                    verdicts[1] += 1;
                    assert!(holds([0, 1].map(|at| values[&at].to_integer().try_into().unwrap())), "seed {seed}");
                }
                Answer::Unknown => {}
            }
        }
        assert!(verdicts.iter().all(|&count| count > 100), "{verdicts:?}");
    }
}
