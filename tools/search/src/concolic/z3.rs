//! Asks z3, which stays alive between questions.

use std::time::Duration;

use morphgrid_engine::host::Halt;
use morphgrid_engine::programs::{Invocation, Process, Programs};
use num_rational::BigRational;
use num_traits::{Signed, Zero};

use super::narrowing::{Answer, Values};
use super::path::{Polynomial, Question};
use crate::outline::Sign;

pub(crate) const Z3: &str = "z3";
/// z3's own count of its work, which unlike a time is the same on every machine.
const MOST_WORK: u32 = 150_000;
/// For the few procedures that keep no such count.
const TIME_LIMIT: Duration = Duration::from_secs(5);
const END: &str = "morphgrid-end";

pub(super) struct Solver {
    programs: Box<dyn Programs>,
    process: Option<Box<dyn Process>>,
}

impl Solver {
    pub(super) fn new(programs: Box<dyn Programs>) -> Self {
        Self { programs, process: None }
    }

    pub(super) fn solve(&mut self, question: &Question) -> Result<Answer, Halt> {
        let mut process = match self.process.take() {
            Some(process) => process,
            None if self.programs.find(Z3).is_none() => {
                return Err(Halt::Machine("this worker has no z3, and the one that began the search had".into()));
            }
            None => {
                let argv = &[Z3, "-in"].map(String::from);
                self.programs.start(&Invocation { argv, time: Some(TIME_LIMIT), ..Invocation::default() })?
            }
        };
        process.send(script(question).as_bytes());
        let heard = process.read_until(END.as_bytes())?;
        self.process = heard.stop.is_none().then_some(process);
        let mut lines = heard.output.trim_start().splitn(2, '\n');
        Ok(match lines.next() {
            Some("unsat") => Answer::None,
            Some("sat") => {
                let read = lines.next().and_then(|model| values(model, question.variables.keys()));
                read.map_or(Answer::Unknown, Answer::Values)
            }
            _ => Answer::Unknown,
        })
    }
}

pub(super) fn number(value: &BigRational, is_whole: bool) -> String {
    let size = if is_whole {
        value.numer().abs().to_string()
    } else {
        format!("(/ {}.0 {}.0)", value.numer().abs(), value.denom())
    };
    if value.is_negative() { format!("(- {size})") } else { size }
}

fn assertion(polynomial: &Polynomial, sign: Sign, question: &Question) -> String {
    let is_whole = |variable: &usize| question.variables[variable].is_whole;
    let all_whole =
        polynomial.iter().all(|(product, coefficient)| coefficient.is_integer() && product.iter().all(is_whole));
    let name = |it: &usize| if is_whole(it) && !all_whole { format!(" (to_real v{it})") } else { format!(" v{it}") };
    let term = |(product, coefficient): (&Vec<usize>, _)| match product.is_empty() {
        true => number(coefficient, all_whole),
        false => format!("(* {}{})", number(coefficient, all_whole), String::from_iter(product.iter().map(name))),
    };
    let operator = match sign {
        Sign::Less => "<",
        Sign::AtMost => "<=",
        Sign::Equal => "=",
        Sign::Unequal => "distinct",
        Sign::AtLeast => ">=",
        Sign::Greater => ">",
    };
    let zero = number(&BigRational::zero(), all_whole);
    format!("(assert ({operator} (+ {zero} {}) {zero}))\n", Vec::from_iter(polynomial.iter().map(term)).join(" "))
}

fn script(question: &Question) -> String {
    let mut script = format!(
        "(reset)(set-option :rlimit {MOST_WORK})(set-option :pp.decimal true)(set-option :pp.decimal_precision 30)\n"
    );
    for (at, variable) in &question.variables {
        script += &format!("(declare-const v{at} {})", if variable.is_whole { "Int" } else { "Real" });
        for (operator, bound) in [(">=", &variable.bounds.0), ("<=", &variable.bounds.1)] {
            script.extend(
                bound.iter().map(|it| format!("(assert ({operator} v{at} {}))", number(it, variable.is_whole))),
            );
        }
    }
    script.extend(question.constraints.iter().map(|(polynomial, sign)| assertion(polynomial, *sign, question)));
    let names = String::from_iter(question.variables.keys().map(|at| format!(" v{at}")));
    script + &format!("(check-sat-using smt)(get-value ({names}))(echo \"{END}\")\n")
}

/// Reads `((v0 3) (v1 (- 0.25?)))`, where the mark says that digits are left out.
pub(super) fn values<'v>(model: &str, variables: impl Iterator<Item = &'v usize>) -> Option<Values> {
    let mut words = model.split(['(', ')', '?', ' ', '\n']).filter(|word| !word.is_empty()).peekable();
    let value = |&at: &usize| {
        words.next().filter(|name| *name == format!("v{at}"))?;
        let (sign, digits) = (words.next_if_eq(&"-").unwrap_or_default(), words.next()?);
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        Some((at, format!("{sign}{whole}{fraction}/1{}", "0".repeat(fraction.len())).parse().ok()?))
    };
    variables.map(value).collect()
}
