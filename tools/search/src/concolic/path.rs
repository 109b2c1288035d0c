//! The constraints that one run has met, as `python/search/concolic.py` gives them, and the questions made of them.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use morphgrid_engine::draws::Choice;
use morphgrid_engine::host::Halt;
use morphgrid_engine::target::{Answer, Pace, Target};
use morphgrid_engine::value::Value;
use num_rational::BigRational;

use super::ANYWHERE;
use super::domain::Leaves;
use crate::hunt::Run;
use crate::outline::{Sign, Way};
use crate::tracer::Ending;

/// A coefficient for each product of variables. The first variables are the draws.
pub(super) type Polynomial = BTreeMap<Vec<usize>, BigRational>;

pub(super) struct Constraint {
    polynomial: Polynomial,
    sign: Sign,
    pub way: Option<Way>,
    /// Three times the last site of the target's own function, plus its outcome, or plus 2 while that is open.
    pub position: i64,
    /// The others define a quotient.
    pub is_a_decision: bool,
}

pub(super) struct Path {
    pub run: Rc<Run>,
    pub constraints: Vec<Constraint>,
    pub gaps: Vec<i64>,
    /// Whether each variable after the draws is an integer, and its value.
    added: Vec<(bool, BigRational)>,
}

#[derive(Clone, Debug)]
pub(super) struct Variable {
    pub is_whole: bool,
    pub bounds: (Option<BigRational>, Option<BigRational>),
    pub now: BigRational,
}

/// Whether some polynomials can all stand so to zero.
pub(super) struct Question {
    pub constraints: Vec<(Polynomial, Sign)>,
    pub variables: BTreeMap<usize, Variable>,
}

fn exact(number: &Value) -> Option<BigRational> {
    number.to_bigint().map(BigRational::from).or_else(|| BigRational::from_float(number.as_f64()?))
}

fn read_constraint(constraint: &Value) -> Option<Constraint> {
    let [terms, sign, way, position, Value::Bool(is_a_decision)] = constraint.as_list()? else { return None };
    let term = |term: &Value| {
        let [product, coefficient] = term.as_list()? else { return None };
        let product = product.as_list()?.iter().map(|variable| usize::try_from(variable.as_i64()?).ok());
        Some((product.collect::<Option<_>>()?, exact(coefficient)?))
    };
    Some(Constraint {
        polynomial: terms.as_list()?.iter().map(term).collect::<Option<_>>()?,
        sign: Sign::of(sign.as_str()?)?,
        way: way.as_i64()?.try_into().ok(),
        position: position.as_i64()?,
        is_a_decision: *is_a_decision,
    })
}

impl Path {
    /// None, if the run on symbols has not come to an end.
    pub(super) fn follow(run: Rc<Run>, leaves: Leaves, follower: &mut dyn Target) -> Result<Option<Self>, Halt> {
        let request = Value::from_iter([run.case.value.clone(), leaves.list, Value::Int(run.case.tape.len() as i64)]);
        let Some(Answer::Output(reply)) = follower.call(&[request], Pace::Everything)?.pop().map(|it| it.answer) else {
            return Ok(None);
        };
        let read = || {
            let (list, flag) =
                (|name| reply.field(name)?.as_list(), |name| reply.field(name) == Some(&Value::Bool(true)));
            let added =
                |it: &Value| Some((it.as_list()?.first()? == &Value::Bool(true), exact(it.as_list()?.get(1)?)?));
            let mut gaps = Vec::from_iter(list("gaps")?.iter().filter_map(Value::as_i64));
            let mut constraints: Vec<_> = list("constraints")?.iter().map(read_constraint).collect::<Option<_>>()?;
            let ends_alike = match (&run.ending, reply.field("error")?.as_str()) {
                (Ending::Returned(_), None) | (Ending::Rejected, Some(_)) => true,
                (Ending::Failed(cause), Some(error)) => cause.split(' ').next() == Some(error),
                _ => false,
            };
            if !(flag("pure") && leaves.are_all_draws && ends_alike && (flag("forward") || gaps.is_empty())) {
                gaps.push(ANYWHERE);
            }
            constraints.iter_mut().filter(|_| !flag("forward")).for_each(|constraint| constraint.position = ANYWHERE);
            Some(Self {
                constraints,
                gaps,
                added: list("added")?.iter().map(added).collect::<Option<_>>()?,
                run: run.clone(),
            })
        };
        Ok(read())
    }

    fn variable(&self, at: usize) -> Variable {
        let whole = |int: i128| BigRational::from_integer(int.into());
        match self.run.case.tape.get(at) {
            Some(&Choice::Int { value, low, high }) => {
                Variable { is_whole: true, bounds: (Some(whole(low)), Some(whole(high))), now: whole(value) }
            }
            Some(&Choice::Float { value, low, high }) => {
                let [now, low, high] = [value, low, high].map(BigRational::from_float);
                Variable { is_whole: false, bounds: (low, high), now: now.unwrap_or_default() }
            }
            None => {
                let (is_whole, now) = self.added.get(at - self.run.case.tape.len()).cloned().unwrap_or_default();
                Variable { is_whole, bounds: (None, None), now }
            }
        }
    }

    /// Leaves out the earlier constraints that share no variable with it, as those hold for the values that there are.
    pub(super) fn negating(&self, at: usize) -> Question {
        let variables_of = |constraint: &Constraint| Vec::from_iter(constraint.polynomial.keys().flatten().copied());
        let (last, mut rest) = (&self.constraints[at], Vec::from_iter(&self.constraints[..at]));
        let (mut constraints, mut variables) =
            (vec![(last.polynomial.clone(), last.sign.when(false))], BTreeSet::new());
        let mut waiting = variables_of(last);
        while let Some(variable) = waiting.pop() {
            let is_new = variables.insert(variable);
            for tied in rest.extract_if(.., |it| is_new && it.polynomial.keys().flatten().any(|&own| own == variable)) {
                waiting.extend(variables_of(tied));
                constraints.push((tied.polynomial.clone(), tied.sign));
            }
        }
        Question { constraints, variables: variables.into_iter().map(|at| (at, self.variable(at))).collect() }
    }

    /// Whether it goes as `other` does up to the decision `at`, and there the other way.
    pub(super) fn turns_off(&self, other: &Self, at: usize) -> bool {
        let pairs = self.constraints.iter().zip(&other.constraints).take(at + 1).enumerate();
        pairs
            .filter(|(own, (ours, theirs))| {
                ours.polynomial == theirs.polynomial && ours.sign == theirs.sign.when(*own < at)
            })
            .count()
            == at + 1
    }
}
