//! Makes a finding's formula smaller, while the flaw stays and the expected answer stays justified.
//!
//! A crash or an invalid model needs no expected answer, so any edit will do. Otherwise an edit is justified
//! - by logic: a sat formula may get weaker, and an unsat one stronger;
//! - by a second solver, which gives the expected answer; or
//! - by the solver itself, which answers unsat once the relation's changes are undone. That formula is implied by this
//!   one, and is part of a seed that it answers rightly.

mod edits;

use morphgrid_engine::host::Halt;

use crate::examine::Solvers;
use crate::flaw::Flaw;
use crate::language::{Formula, Status, framed, spliced};
use crate::model::Validity;
use crate::relation::Undo;
use crate::solver::{INVALID_MODEL, Outcome};
use edits::{Edit, Effect};

/// Steps, unlike a clock, give the same formula on every machine.
const STEPS_OF_A_TIMEOUT: u64 = 50;

pub(crate) struct Reducer<'a> {
    pub solvers: Solvers<'a>,
    pub undo: Undo,
    pub steps: u64,
}

struct Goal {
    flaw: Flaw,
    logic: String,
    /// None if the flaw needs none.
    status: Option<Status>,
}

impl Reducer<'_> {
    pub(crate) fn reduce(mut self, text: &str) -> Result<String, Halt> {
        let (Ok(mut formula), (Some(flaw), _)) = (Formula::read(text), self.solvers.try_accused(text)?) else {
            return Ok(text.into());
        };
        if !flaw.trusts_the_seeds {
            return Ok(text.into());
        }
        let status = formula.status.filter(|_| !flaw.speaks_for_itself());
        let goal = Goal { flaw, logic: formula.logic.clone(), status };
        let mut size = usize::MAX;
        while formula.body().len() < size && self.steps > 0 {
            size = formula.body().len();
            formula = self.pass(formula, &goal)?;
        }
        let text = framed(&goal.logic, status, formula.body());
        Ok(match goal.flaw.class {
            INVALID_MODEL => text.replacen('\n', "\n(set-option :produce-models true)\n", 1) + "(get-model)\n",
            _ => text,
        })
    }

    /// Goes through the text once, from its start.
    fn pass(&mut self, mut formula: Formula, goal: &Goal) -> Result<Formula, Halt> {
        let mut reached = 0;
        'formulas: loop {
            for edit in edits::of(&formula).into_iter().filter(|edit| edit.span.start >= reached) {
                if self.steps == 0 {
                    break;
                }
                if let Some(smaller) = self.attempt(&formula, &edit, goal)? {
                    (formula, reached) = (smaller, edit.span.start);
                    continue 'formulas;
                }
            }
            return Ok(formula);
        }
    }

    fn attempt(&mut self, formula: &Formula, edit: &Edit, goal: &Goal) -> Result<Option<Formula>, Halt> {
        let body = spliced(formula.body(), [(edit.span.clone(), edit.replacement(formula))]);
        let text = framed(&goal.logic, goal.status, &body);
        // Reading is not free either, for a large formula.
        self.steps = self.steps.saturating_sub(text.len() as u64 >> 16);
        let Ok(smaller) = Formula::read(&text) else { return Ok(None) };
        let is_logical = matches!(
            (goal.status, edit.effect),
            (None, _)
                | (_, Effect::Same)
                | (Some(Status::Sat), Effect::Weaker)
                | (Some(Status::Unsat), Effect::Stronger)
        );
        let is_justified = is_logical || self.is_vouched_for(&smaller, &text, goal)?;
        let shows_it = |it: Flaw| it.cause == goal.flaw.cause;
        Ok((is_justified && self.ask(&text)?.0.is_some_and(shows_it)).then_some(smaller))
    }

    fn is_vouched_for(&mut self, formula: &Formula, text: &str, goal: &Goal) -> Result<bool, Halt> {
        let is_unsat = goal.status == Some(Status::Unsat);
        match self.solvers.second_opinion(text)?.inspect(|outcome| self.pay_for(outcome)) {
            Some(Outcome::Unsat) => return Ok(is_unsat),
            Some(Outcome::Sat(validity)) => return Ok(!is_unsat && !matches!(validity, Validity::Invalid(_))),
            _ => {}
        }
        let Some(implied) = is_unsat.then(|| (self.undo)(formula)).flatten() else { return Ok(false) };
        Ok(self.ask(&framed(&goal.logic, None, &implied))?.1 == Outcome::Unsat)
    }

    fn ask(&mut self, text: &str) -> Result<(Option<Flaw>, Outcome), Halt> {
        self.solvers.try_accused(text).inspect(|(_, outcome)| self.pay_for(outcome))
    }

    fn pay_for(&mut self, outcome: &Outcome) {
        let steps = if matches!(outcome, Outcome::AtLimit(_)) { STEPS_OF_A_TIMEOUT } else { 1 };
        self.steps = self.steps.saturating_sub(steps);
    }
}
