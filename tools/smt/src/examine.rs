//! Decides, in fresh processes, whether a group shows a flaw and whose it is.

use morphgrid_engine::finding::CRASH;
use morphgrid_engine::group::{Group, Verdict};
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::relation::{Examiner, Inputs};
use morphgrid_engine::target::Target;
use morphgrid_engine::value::Value;

use crate::flaw::{Flaw, SOUNDNESS};
use crate::language::Status;
use crate::model::Validity;
use crate::reduce::Reducer;
use crate::relation::{KnownAnswer, Undo, formula_of, solver_of};
use crate::seeds::{Oracle, Seed, Standing};
use crate::solver::{Outcome, Process, Solver};

pub(crate) struct Solvers<'a> {
    target: &'a mut dyn Target,
    host: &'a mut dyn Host,
    /// The one that is accused, if that is not the target.
    rival: Option<usize>,
}

impl Solvers<'_> {
    fn accused(&mut self) -> Result<&mut Solver, Halt> {
        solver_of(match self.rival {
            Some(position) => self.host.rival(position)?,
            None => self.target,
        })
    }

    /// None if there is only one solver.
    pub(crate) fn second_opinion(&mut self, text: &str) -> Result<Option<Outcome>, Halt> {
        let second = match self.rival {
            None if self.host.rivals() == 0 => return Ok(None),
            None => self.host.rival(0)?,
            Some(_) => self.target,
        };
        solver_of(second)?.solve(text, Process::Fresh).map(Some)
    }

    pub(crate) fn try_accused(&mut self, text: &str) -> Result<(Option<Flaw>, Outcome), Halt> {
        let (expected, outcome) = (Status::of_framed(text), self.accused()?.solve(text, Process::Fresh)?);
        let mut flaw = Flaw::of(&outcome, expected, self.accused()?);
        if flaw.is_none() && expected.is_none() && self.rival.is_some() {
            let ours = self.second_opinion(text)?.unwrap_or(Outcome::Unknown);
            let names = [solver_of(self.target)?.name.clone(), self.accused()?.name.clone()];
            flaw = Flaw::of_disagreement([&ours, &outcome], &names);
        }
        Ok((flaw, outcome))
    }

    /// Where a rival contradicts the target, a true model shows which is wrong. Failing that, a declared status does.
    fn settle(&mut self, text: &str, seed: &Seed) -> Result<Option<Status>, Halt> {
        let theirs = self.accused()?.solve(text, Process::Fresh)?;
        Ok(match (self.second_opinion(text)?, theirs) {
            (Some(Outcome::Unsat), Outcome::Sat(Validity::Valid)) => {
                self.rival = None;
                Some(Status::Sat)
            }
            (Some(Outcome::Sat(Validity::Valid)), _) => Some(Status::Sat),
            _ => seed.declared.and(Status::of_framed(text)),
        })
    }

    /// Why a seed's wrong answer may be no fault of the solver's.
    fn excuse(&mut self, seed: &Seed, text: &str, outcome: &Outcome) -> Result<Option<String>, Halt> {
        let (title, answer) = (seed.title(), outcome.status());
        if self.second_opinion(text)?.is_some_and(|second| second.status() == answer) {
            return Ok(Some(format!("{title} has a status that two solvers contradict")));
        }
        let as_written = self.accused()?.solve_as_written(seed.text.as_str().unwrap_or_default())?;
        Ok((as_written == seed.declared)
            .then(|| format!("{title} has its status only as it is written, and not as we read it")))
    }
}

impl Examiner for KnownAnswer {
    fn confirm(&self, group: &mut Group, target: &mut dyn Target, host: &mut dyn Host) -> Result<(), Halt> {
        // It failed before it had a formula.
        let Some(seed) = (!group.followups.is_empty()).then(|| self.seed_of(group)).transpose()?.and_then(Result::ok)
        else {
            return Ok(());
        };
        let (mut solvers, mut text) =
            (Solvers { target, host, rival: group.notes().rival }, formula_of(group).to_owned());
        let (has_held, is_the_seed) = (solvers.rival.is_some(), group.notes().source_is_disputed);
        if has_held {
            text = Status::restated(&text, solvers.settle(&text, &seed)?);
            (group.followups, group.notes_mut().rival) = (vec![text.as_str().into()], solvers.rival);
        }
        let (flaw, outcome) = solvers.try_accused(&text)?;
        group.notes_mut().queries += 1;
        group.notes_mut().remarks.clear();
        let Some(flaw) = flaw else {
            // The fresh process decides, so that no verdict depends on what a process has seen before.
            if has_held || outcome.status().is_some() {
                group.verdict = Some(Verdict::Held);
            } else {
                group.skip("not confirmed in a fresh process");
            }
            return Ok(());
        };
        if is_the_seed
            && flaw.class == SOUNDNESS
            && let Some(why) = solvers.excuse(&seed, &text, &outcome)?
        {
            group.skip(why);
            return Ok(());
        }
        let logic = text.split_whitespace().nth(1).unwrap_or_default().trim_end_matches(')');
        let place = match flaw.class {
            _ if is_the_seed => format!(", on {} as it stands", seed.title()),
            CRASH => String::new(),
            _ => format!(", in {logic}"),
        };
        let by = if solvers.rival.is_some() { format!(", by {}", solvers.accused()?.name) } else { String::new() };
        group.verdict = Some(flaw.verdict(&format!("{}{place}{by}", flaw.cause)));
        if solvers.rival.is_none() {
            group.followup_outputs = flaw.answer.map(Value::from).into_iter().collect();
        }
        flaw.answer.inspect(|_| group.remark(&flaw.message));
        seed.name.as_ref().filter(|_| !is_the_seed).inspect(|name| group.remark(&format!("the first seed is {name}")));
        let respelled = solvers.accused()?.respelled(&text)?.map(|text| (".as-given.smt2".into(), text));
        group.notes_mut().files = [(".smt2".into(), text)].into_iter().chain(respelled).collect();
        group.notes_mut().class = Some(flaw.class);
        Ok(())
    }

    fn reduce(
        &self,
        witness: &Group,
        steps: u64,
        target: &mut dyn Target,
        host: &mut dyn Host,
    ) -> Result<Inputs, Halt> {
        let mut undo: Undo = Box::new(|_| None);
        let mut oracle = Oracle { solver: solver_of(target)?, calls: 0, is_a_mutant: false };
        if let Ok(seed) = self.seed_of(witness)?
            && let Standing::Answered(status) = oracle.standing(&seed)?
            && let Ok(made) = self.make(&mut witness.clone(), &seed, status, &mut oracle)?
        {
            undo = made.undo;
        }
        let solvers = Solvers { target, host, rival: witness.notes().rival };
        let text = Reducer { solvers, undo, steps }.reduce(formula_of(witness))?;
        Ok(Inputs { sources: witness.sources.clone(), followups: vec![text.as_str().into()] })
    }
}
