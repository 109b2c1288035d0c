//! Decides whether the compiler is to blame for a group that went wrong.

use morphgrid_engine::finding::{Failure, TIMEOUT};
use morphgrid_engine::group::{Group, Verdict};
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::programs::Stop;
use morphgrid_engine::relation::{Examiner, Inputs};
use morphgrid_engine::target::Target;

use crate::build::{Behaviour, Outcome};
use crate::compiler::Compiler;
use crate::edit::applied;
use crate::reduce::{Pair, Reducer};
use crate::relation::{Equivalent, dissent};

/// A program that is merely slow gets this many times its limit.
const PATIENCE: u32 = 10;

/// One program under one command.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    pub compiler: &'a Compiler,
    pub set: usize,
    /// 0 for the source, and 1 for its follow-up.
    pub program: usize,
}

impl Run<'_> {
    pub(crate) fn outcome(&self, programs: [&str; 2], patience: u32) -> Result<Outcome, Halt> {
        self.compiler.build(programs[self.program], self.set, patience)
    }

    pub(crate) fn command(&self) -> Vec<String> {
        self.compiler.command(self.set)
    }
}

pub(crate) enum Suspicion<'a> {
    /// With a crash or a hang.
    Breaks(Run<'a>, Outcome),
    Differ([Run<'a>; 2], [Behaviour; 2]),
}

fn suspect<'a>(
    programs: [&str; 2],
    compiler: &'a Compiler,
    rival: Option<&'a Compiler>,
) -> Result<Option<Suspicion<'a>>, Halt> {
    let mut sides = vec![(compiler, 0)];
    sides
        .extend((programs[0] != programs[1]).then_some((compiler, 1)).into_iter().chain(rival.map(|rival| (rival, 1))));
    let mut first = Vec::new();
    for (side, (compiler, program)) in sides.into_iter().enumerate() {
        let mut outcomes = Vec::new();
        for run in (0..compiler.flag_sets.len()).map(|set| Run { compiler, set, program }) {
            let outcome = run.outcome(programs, PATIENCE)?;
            match (&outcome, first.get(run.set)) {
                (Outcome::Crashed { .. } | Outcome::Hung, _) => return Ok(Some(Suspicion::Breaks(run, outcome))),
                (Outcome::Ran(own), Some((other, Outcome::Ran(theirs)))) if own != theirs => {
                    return Ok(Some(Suspicion::Differ([*other, run], [theirs.clone(), own.clone()])));
                }
                _ => outcomes.push((run, outcome)),
            }
        }
        if side == 0 {
            let plain = Vec::from_iter(outcomes.iter().map(|(_, outcome)| outcome.clone()));
            if let Some([(a, Outcome::Ran(ours)), (b, Outcome::Ran(theirs))]) =
                dissent(&plain, compiler).map(|sets| sets.map(|it| outcomes[it].clone()))
            {
                return Ok(Some(Suspicion::Differ([a, b], [ours, theirs])));
            }
            first = outcomes;
        }
    }
    Ok(None)
}

/// What the two runs should both do; or else a reason to skip.
pub(crate) fn expected(
    runs: [Run<'_>; 2],
    programs: [&str; 2],
    is_strict: bool,
) -> Result<Result<Behaviour, String>, Halt> {
    let commands = runs.map(|run| run.command());
    runs[0].compiler.references.vouch([0, 1].map(|side| (programs[runs[side].program], &commands[side][..])), is_strict)
}

fn programs_of(group: &Group) -> Option<[String; 2]> {
    Some([group.sources.first()?.as_str()?.into(), group.followups.first()?.as_str()?.into()])
}

fn compilers<'a>(
    group: &Group,
    target: &'a mut dyn Target,
    host: &'a mut dyn Host,
) -> Result<(&'a mut Compiler, Option<&'a Compiler>), Halt> {
    let rival = group.notes().rival.map(|position| Compiler::of(host.rival(position)?)).transpose()?;
    Ok((Compiler::of(target)?, rival.map(|rival| &*rival)))
}

/// The remark comes last, so that no line moves.
fn file(program: &str, remark: &str) -> String {
    format!("{}\n\n/* {} */\n", program.trim_end(), remark.replace("*/", "* /").replace('\n', "\n   "))
}

fn blame(group: &mut Group, suspicion: &Suspicion<'_>, programs: [&str; 2]) -> Result<Result<(), String>, Halt> {
    let (class, verdict, files) = match suspicion {
        Suspicion::Breaks(run, outcome) => {
            let command = run.command().join(" ");
            let (class, failure) = match outcome {
                Outcome::Crashed { cause, message } => (
                    "compiler-crash",
                    Failure::crash(&format!("{command}: {cause}"), format!("{command} crashes\n{message}").trim_end()),
                ),
                _ => {
                    ("compiler-hang", Failure::new(TIMEOUT, Some(&command), format!("{command} does not end in time")))
                }
            };
            let files = vec![(".c".into(), file(programs[run.program], &failure.message))];
            (class, Verdict::Failed(Box::new(failure)), files)
        }
        Suspicion::Differ(runs, behaviours) => {
            let expected = match expected(*runs, programs, false)? {
                Ok(expected) => expected,
                Err(why) => return Ok(Err(why)),
            };
            let wrong = usize::from(behaviours[1] != expected);
            // Wrong code may print anything, but one that is right must do the same again.
            let right = (runs[1 - wrong].outcome(programs, PATIENCE)?, Outcome::Ran(behaviours[1 - wrong].clone()));
            if right.0 != right.1 || behaviours[wrong].stop == Stop::OutOfMemory {
                return Ok(Err("it behaves otherwise from run to run".into()));
            }
            let [remark, other] = [wrong, 1 - wrong]
                .map(|it| format!("with {}, it {}", runs[it].command().join(" "), behaviours[it].summary()));
            let remark = format!("{remark}\nwith sanitizers, which find nothing, it {}", expected.summary());
            group.remark(&remark);
            let files = [(".c", wrong, remark), (".equivalent.c", 1 - wrong, other)];
            let files =
                files.map(|(ending, side, remark)| (ending.into(), file(programs[runs[side].program], &remark)));
            let cause = format!("wrong code from {}", runs[wrong].command().join(" "));
            ("wrong-code", Verdict::Violated { cause: Some(cause.as_str().into()) }, files.into())
        }
    };
    (group.notes_mut().class, group.verdict, group.notes_mut().files) = (Some(class), Some(verdict), files);
    Ok(Ok(()))
}

impl Examiner for Equivalent {
    fn confirm(&self, group: &mut Group, target: &mut dyn Target, host: &mut dyn Host) -> Result<(), Halt> {
        let Some([source, followup]) = programs_of(group) else { return Ok(()) };
        let (compiler, rival) = compilers(group, target, host)?;
        group.notes_mut().queries += 2;
        group.notes_mut().remarks.clear();
        match suspect([&source, &followup], compiler, rival)? {
            Some(suspicion) => blame(group, &suspicion, [&source, &followup])?.unwrap_or_else(|why| group.skip(why)),
            // With more time it behaves.
            None => group.verdict = Some(Verdict::Held),
        }
        Ok(())
    }

    fn reduce(
        &self,
        witness: &Group,
        steps: u64,
        target: &mut dyn Target,
        host: &mut dyn Host,
    ) -> Result<Inputs, Halt> {
        let unreduced = Inputs { sources: witness.sources.clone(), followups: witness.followups.clone() };
        let Some([source, followup]) = programs_of(witness) else { return Ok(unreduced) };
        let (compiler, rival) = compilers(witness, target, host)?;
        let edits = if source == followup {
            Ok(Vec::new())
        } else {
            self.edits(&source, compiler, &mut witness.draws.clone())?
        };
        let (Ok(edits), Some(suspicion)) = (edits, suspect([&source, &followup], compiler, rival)?) else {
            return Ok(unreduced);
        };
        let Pair { source, edits } = Reducer::new(Pair { source, edits }, suspicion, steps)?.reduce()?;
        Ok(Inputs { followups: vec![applied(&source, &edits).as_str().into()], sources: vec![source.as_str().into()] })
    }
}
