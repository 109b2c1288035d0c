//! What the relations share: each makes one follow-up of a program, which must behave as the program does.

use morphgrid_engine::draws::Draws;
use morphgrid_engine::group::{Group, Verdict};
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::programs::Stop;
use morphgrid_engine::relation::{Examiner, Relation};
use morphgrid_engine::target::{Answer, Target};

use crate::build::{Behaviour, Outcome};
use crate::compiler::Compiler;
use crate::edit::{Edit, applied};
use crate::reference::flags_of_meaning;
use crate::sites::Sites;
use crate::{emi, identities};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Method {
    Identities,
    Emi,
    /// For a campaign without relations, which compares only compilers and sets of flags.
    Unchanged,
}

pub(crate) struct Equivalent {
    pub method: Method,
    pub most_changes: usize,
}

/// Two sets of flags that mean the same, and under which a program behaves otherwise.
pub(crate) fn dissent(outcomes: &[Outcome], compiler: &Compiler) -> Option<[usize; 2]> {
    let meanings = Vec::from_iter((0..outcomes.len()).map(|set| flags_of_meaning(&compiler.command(set))));
    let mut pairs = (0..outcomes.len()).flat_map(|later| (0..later).map(move |earlier| [earlier, later]));
    pairs.find(|&[a, b]| {
        meanings[a] == meanings[b]
            && matches!((&outcomes[a], &outcomes[b]), (Outcome::Ran(a), Outcome::Ran(b)) if a != b)
    })
}

impl Equivalent {
    /// The inner error is a reason to skip.
    pub(crate) fn edits(
        &self,
        source: &str,
        compiler: &mut Compiler,
        draws: &mut Draws,
    ) -> Result<Result<Vec<Edit>, &'static str>, Halt> {
        if self.method == Method::Unchanged {
            return Ok(Ok(Vec::new()));
        }
        let (sites, count) = (Sites::of(source), 1 + draws.index(self.most_changes));
        if sites.statements.is_empty() {
            return Ok(Err("it has no function that can be parsed"));
        }
        if self.method == Method::Identities {
            return Ok(Some(identities::draw(source, &sites, count, draws))
                .filter(|it| !it.is_empty())
                .ok_or("nothing to rewrite"));
        }
        if compiler.known(source).profile.is_none() {
            compiler.known(source).profile = Some(emi::profile(source, &sites, compiler)?);
        }
        let Some(Some(has_run)) = &compiler.known(source).profile else { return Ok(Err("it cannot be profiled")) };
        Ok(Some(emi::draw(source, &sites, has_run, count, draws))
            .filter(|it| !it.is_empty())
            .ok_or("all of its code runs"))
    }

    /// The inner error is a reason to skip.
    fn follow_up(&self, group: &mut Group, compiler: &mut Compiler) -> Result<Result<(), String>, Halt> {
        let value = group.sources[0].clone();
        let Some(source) = value.as_str() else {
            return Ok(Err(format!("the source is of type {}, and not C", value.type_name())));
        };
        if compiler.known(source).outcomes.is_none() {
            compiler.known(source).outcomes = Some(compiler.outcomes(source)?);
            group.notes_mut().queries += 1;
        }
        let outcomes = compiler.known(source).outcomes.clone().unwrap_or_default();
        let stops = Vec::from_iter(
            outcomes
                .iter()
                .filter_map(|it| if let Outcome::Ran(Behaviour { stop, .. }) = it { Some(stop) } else { None }),
        );
        match compiler.answer(&outcomes) {
            Answer::Rejected(why) => return Ok(Err(why.replacen("it", "the source", 1))),
            Answer::Output(_) if stops.contains(&&Stop::OutOfTime) => {
                return Ok(Err("the source does not end in time".into()));
            }
            Answer::Output(_) if !stops.iter().any(|stop| matches!(stop, Stop::Exited(_))) => {
                return Ok(Err(format!("the source ends with {}", stops[0])));
            }
            Answer::Output(output) if dissent(&outcomes, compiler).is_none() => group.source_outputs = vec![output],
            // Its follow-ups would show only that again.
            _ => {
                (group.followups, group.verdict) = (vec![value.clone()], Some(Verdict::Violated { cause: None }));
                group.notes_mut().source_is_disputed = true;
            }
        }
        if group.followups.is_empty() {
            match self.edits(source, compiler, &mut group.draws)? {
                Ok(edits) => group.followups = vec![applied(source, &edits).as_str().into()],
                Err(why) => return Ok(Err(why.into())),
            }
        }
        Ok(Ok(()))
    }
}

impl Relation for Equivalent {
    /// Keeps the engine from building a source again for every group.
    fn screen(&self, groups: &mut [Group], _host: &mut dyn Host) -> Result<(), Halt> {
        groups.iter_mut().for_each(Group::leave_source_unrun);
        Ok(())
    }

    fn search(&self, groups: &mut [Group], target: &mut dyn Target, _host: &mut dyn Host) -> Result<(), Halt> {
        let compiler = Compiler::of(target)?;
        for group in groups.iter_mut().filter(|group| group.is_open()) {
            group.source_outputs.clear();
            if let Err(why) = self.follow_up(group, compiler)? {
                group.skip(why);
            }
        }
        Ok(())
    }

    fn judge(&self, groups: &mut [Group], _host: &mut dyn Host) -> Result<(), Halt> {
        for group in groups.iter_mut().filter(|group| group.is_open()) {
            let holds = group.followup_outputs[0].is_identical(&group.source_outputs[0]);
            group.verdict = Some(if holds { Verdict::Held } else { Verdict::Violated { cause: None } });
        }
        Ok(())
    }

    fn examiner(&self) -> Option<&dyn Examiner> {
        Some(self)
    }
}
