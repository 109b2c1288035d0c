//! Confirms a finding in a fresh process, and reduces it at once: only what is left tells one cause from another.

use morphgrid_engine::finding::Failure;
use morphgrid_engine::group::{Group, Verdict};
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::relation::{Examiner, Inputs};
use morphgrid_engine::target::Target;
use morphgrid_engine::value::Value;

use super::pair::UNFIT;
use super::{Method, Pair, SameResult, Shape, script, signature};
use crate::case::{self, Setup};
use crate::reduce::{self, Draft};
use crate::shell::{HANG, Outcome, Shell};
use crate::text::{Aggregate, Query, statements};

const WRONG_RESULT: &str = "wrong-result";

pub(super) enum Fault {
    /// Each query with its rows, and the shell that gave them.
    Results([(String, Value, String); 2]),
    /// With its class, and the query.
    Failed(&'static str, Box<Failure>, String),
}

impl Fault {
    fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Results(_), Self::Results(_)) => true,
            (Self::Failed(_, a, _), Self::Failed(_, b, _)) => a.kind == b.kind && a.cause == b.cause,
            _ => false,
        }
    }
}

struct Shells<'a> {
    target: &'a mut Shell,
    rival: Option<&'a mut Shell>,
}

impl SameResult {
    /// The inner error is a reason to skip.
    fn fault_of(&self, draft: &Draft, shells: &mut Shells<'_>) -> Result<Result<Option<Fault>, String>, Halt> {
        let Pair { queries, shape } = match self.method.pair(&draft.query, &draft.change, self.dialect) {
            Ok(pair) => pair,
            Err(why) => return Ok(Err(why.into())),
        };
        let (setup, mut results) = (draft.setup(), Vec::new());
        for shell in [Some(&mut *shells.target), shells.rival.as_deref_mut()].into_iter().flatten() {
            for (query, outcome) in queries.iter().zip(shell.ask(&setup, &[&queries[0], &queries[1]])?) {
                results.push(match outcome {
                    Outcome::Rows(rows) => Ok((query.clone(), rows, shell.name().to_owned())),
                    Outcome::Refused(why) => Err(why),
                    Outcome::Failed(class, failure) => {
                        return Ok(Ok(Some(Fault::Failed(class, failure, query.clone()))));
                    }
                });
            }
        }
        // Of two engines, the first follow-up of one is held against each of the other's.
        let compared: &[[usize; 2]] = if results.len() == 2 { &[[0, 1]] } else { &[[0, 2], [0, 3]] };
        Ok(results.into_iter().collect::<Result<Vec<_>, _>>().map(|results| {
            let differ = |&&[a, b]: &&[usize; 2]| !Shape::agree(shape, &results[a].1, &results[b].1, self.dialect);
            compared.iter().find(differ).map(|both| Fault::Results(both.map(|at| results[at].clone())))
        }))
    }

    /// Only an aggregate gives a row where there is none.
    fn has_an_unknown_aggregate(&self, draft: &Draft, shell: &mut Shell) -> Result<bool, Halt> {
        let query =
            Query::read(&draft.query, self.dialect).filter(|it| it.select.contains('(') && it.group_by.is_empty());
        let Some(query) =
            query.filter(|it| self.method != Method::Unoptimised && !Aggregate::is_in(it.select, self.dialect))
        else {
            return Ok(false);
        };
        let outcomes = shell.ask(&draft.setup(), &[&Query { filter: "1 = 0", ..query }.text()])?;
        Ok(matches!(&outcomes[..], [Outcome::Rows(Value::List(rows))] if rows.len() == 1))
    }

    fn draft_of(&self, group: &Group) -> Option<Draft> {
        let (Setup { script, ignores_errors }, query) = case::read(group.sources.first()?).ok()?;
        let second = statements(case::read(group.followups.get(1)?).ok()?.1, self.dialect).ok()?;
        Some(Draft {
            statements: statements(&script, self.dialect).ok()?.into_iter().map(str::to_owned).collect(),
            ignores_errors,
            change: if let [change, _] = second[..] { change.into() } else { String::new() },
            query: query.into(),
        })
    }

    fn present(&self, group: &mut Group, draft: &Draft, fault: Fault, rival: Option<&str>) {
        let (setup, by) = (draft.setup(), rival.map(|name| format!(", against {name}")).unwrap_or_default());
        let followups = self.method.pair(&draft.query, &draft.change, self.dialect).map(|pair| pair.queries);
        group.sources = vec![setup.with(&draft.query)];
        group.followups = followups.into_iter().flatten().map(|query| setup.with(&query)).collect();
        group.notes_mut().files = vec![(".sql".into(), script::write(&setup.script, &fault))];
        let (class, verdict, outputs) = match fault {
            Fault::Results(results) => {
                let features =
                    if self.shrink_steps == 0 { "not reduced".into() } else { signature::of(draft, self.dialect) };
                let cause = Some((features + &by).as_str().into());
                (WRONG_RESULT, Verdict::Violated { cause }, results.map(|(_, rows, _)| rows).into())
            }
            Fault::Failed(class, mut failure, _) => {
                failure.cause = failure.cause.and_then(|cause| Some([cause.as_str()?, &by].concat().as_str().into()));
                (class, Verdict::Failed(failure), Vec::new())
            }
        };
        (group.notes_mut().class, group.verdict, group.followup_outputs) = (Some(class), Some(verdict), outputs);
    }
}

impl Examiner for SameResult {
    fn confirm(&self, group: &mut Group, target: &mut dyn Target, host: &mut dyn Host) -> Result<(), Halt> {
        let Some(mut draft) = self.draft_of(group) else { return Ok(()) };
        let rival = group.notes().rival.map(|position| Shell::of(host.rival(position)?)).transpose()?;
        let mut shells = Shells { target: Shell::of(target)?, rival };
        shells.target.forget();
        shells.rival.iter_mut().for_each(|rival| rival.forget());
        group.notes_mut().queries += 2;
        group.notes_mut().remarks.clear();
        let mut fault = match self.fault_of(&draft, &mut shells)? {
            Ok(Some(fault)) => fault,
            // The fresh process decides, so that no verdict depends on what a process has seen before.
            cleared => {
                group.verdict = Some(cleared.map_or_else(|why| Verdict::Skipped(why.into()), |_| Verdict::Held));
                return Ok(());
            }
        };
        if self.has_an_unknown_aggregate(&draft, shells.target)? {
            group.skip(UNFIT);
            return Ok(());
        }
        if !group.is_on_a_mutant && !group.notes().is_given && !matches!(fault, Fault::Failed(HANG, ..)) {
            draft = reduce::reduced(draft, self.dialect, self.shrink_steps, &mut |smaller| {
                Ok(match self.fault_of(smaller, &mut shells)? {
                    Ok(Some(own)) if own.is_like(&fault) => {
                        fault = own;
                        reduce::Tried::Fails
                    }
                    Ok(Some(Fault::Failed(HANG, ..))) => reduce::Tried::Hangs,
                    _ => reduce::Tried::Passes,
                })
            })?;
        }
        self.present(group, &draft, fault, shells.rival.as_deref().map(Shell::name));
        Ok(())
    }

    /// Confirming has done it.
    fn reduce(&self, witness: &Group, _: u64, _: &mut dyn Target, _: &mut dyn Host) -> Result<Inputs, Halt> {
        Ok(Inputs { sources: witness.sources.clone(), followups: witness.followups.clone() })
    }
}
