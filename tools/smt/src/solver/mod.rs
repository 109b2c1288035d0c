//! The `solver` target: a formula's text in, and `"sat"` or `"unsat"` out.

mod channel;
mod dialect;
mod reply;

use std::sync::Arc;

use morphgrid_engine::campaign::{DrivenSpec, Entry};
use morphgrid_engine::finding::{ERROR, Failure, TIMEOUT};
use morphgrid_engine::host::Halt;
use morphgrid_engine::problem::Problem;
use morphgrid_engine::programs::Programs;
use morphgrid_engine::target::{Answer, Pace, Reply, Target, Trouble};
use morphgrid_engine::value::Value;

use crate::language::spelling::Escapes;
use crate::language::{Sexp, Status, Tree};
use crate::model::{Model, Validity};
use channel::Channel;
pub(crate) use channel::Process;
use dialect::Dialect;
use reply::Said;

pub(crate) const KIND: &str = "solver";
pub(crate) const INVALID_MODEL: &str = "invalid-model";
pub(crate) const PERFORMANCE: &str = "performance";
pub(crate) const UNKNOWN: &str = "unknown";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Sat(Validity),
    Unsat,
    Unknown,
    /// With the reason for a skip.
    AtLimit(&'static str),
    /// It, or our reader, found fault with the formula.
    Refused(String),
    Crashed {
        cause: String,
        message: String,
    },
}

impl Outcome {
    pub(crate) fn status(&self) -> Option<Status> {
        match self {
            Self::Sat(_) => Some(Status::Sat),
            Self::Unsat => Some(Status::Unsat),
            _ => None,
        }
    }
}

pub(crate) struct Options {
    checks_models: bool,
    persistent: Option<bool>,
    /// The classes that are findings only if the campaign asks for that.
    reported: Vec<&'static str>,
}

impl Options {
    pub(crate) fn read(spec: &DrivenSpec) -> Result<Self, Problem> {
        spec.allow_only(&["models", "persistent", "report"])?;
        let class = |entry: &Entry| entry.choice(&[(PERFORMANCE, PERFORMANCE), (UNKNOWN, UNKNOWN)]);
        let classes = |entry: &Entry| entry.each().iter().map(class).collect();
        Ok(Self {
            checks_models: spec.options.read("models", Entry::boolean)?.unwrap_or(true),
            persistent: spec.options.read("persistent", Entry::boolean)?,
            reported: spec.options.read("report", classes)?.unwrap_or_default(),
        })
    }
}

pub(crate) struct Solver {
    /// As the campaign gives it.
    pub name: String,
    options: Options,
    channel: Channel,
    dialect: Dialect,
}

impl Solver {
    pub(crate) fn start(spec: &DrivenSpec, rejects: &[String], programs: Arc<dyn Programs>) -> Result<Self, Halt> {
        let options = Options::read(spec)?;
        let channel = Channel::open(spec, options.persistent, rejects, programs)?;
        Ok(Self { name: spec.argv.value.join(" "), options, channel, dialect: Dialect::default() })
    }

    pub(crate) fn of(target: &mut dyn Target) -> Option<&mut Self> {
        target.as_any()?.downcast_mut()
    }

    pub(crate) fn reports(&self, class: &str) -> bool {
        self.options.reported.contains(&class)
    }

    pub(crate) fn solve(&mut self, text: &str, process: Process) -> Result<Outcome, Halt> {
        let tree = match Tree::read(text) {
            Ok(tree) => tree,
            Err(fault) => return Ok(Outcome::Refused(format!("the formula cannot be read: {}", fault.why))),
        };
        let (commands, escapes) = (commands_of(&tree), Escapes::of(&tree));
        let mut script = String::with_capacity(text.len());
        for command in &commands {
            let Some(spelled) = self.dialect.spell(command.text(), escapes, &mut self.channel)? else {
                return Ok(Outcome::Refused("the solver's strings lack a character of the formula".into()));
            };
            script.extend([&spelled, "\n"]);
        }
        let model = match self.channel.ask(&script, self.options.checks_models, process)? {
            Said::Sat(model) => model,
            Said::Other(outcome) => return Ok(outcome),
        };
        let own_escapes =
            if model.contains('\\') { self.dialect.escapes(&mut self.channel)? } else { Escapes::Standard };
        let Some(model) = Model::read(&model, own_escapes).filter(|_| self.options.checks_models) else {
            return Ok(Outcome::Sat(Validity::Unknown));
        };
        let validity = model.check(&commands, escapes);
        // Quantifiers and floats are beyond our evaluator, but the solver can be shown to contradict itself.
        if validity == Validity::Unknown && ["(forall", "(exists", "(fp"].iter().any(|it| script.contains(it)) {
            let values = model.as_assertions(&commands);
            if !values.is_empty()
                && self.channel.ask(&(script + &values), false, process)? == Said::Other(Outcome::Unsat)
            {
                return Ok(Outcome::Sat(
                    model.refuted("the solver itself answers unsat once those values are asserted"),
                ));
            }
        }
        Ok(Outcome::Sat(validity))
    }

    /// With no change of spelling, and in a fresh process.
    pub(crate) fn solve_as_written(&mut self, text: &str) -> Result<Option<Status>, Halt> {
        let Ok(tree) = Tree::read(text) else { return Ok(None) };
        let script = String::from_iter(commands_of(&tree).into_iter().flat_map(|command| [command.text(), "\n"]));
        Ok(match self.channel.ask(&script, false, Process::Fresh)? {
            Said::Sat(_) => Some(Status::Sat),
            Said::Other(outcome) => outcome.status(),
        })
    }

    /// As the solver gets it, if that is otherwise than it is written.
    pub(crate) fn respelled(&mut self, text: &str) -> Result<Option<String>, Halt> {
        Ok(self.dialect.spell(text, Escapes::Standard, &mut self.channel)?.filter(|it| it != text).map(Into::into))
    }

    fn reply(&mut self, input: &Value) -> Result<Reply, Halt> {
        let Some(text) = input.as_str() else {
            let why = format!("a solver takes SMT-LIB text, and this is of type {}", input.type_name());
            return Ok(Answer::from(Failure::new(ERROR, Some("target.solver"), why)).into());
        };
        let outcome = self.solve(text, Process::Kept)?;
        let trouble = matches!(outcome, Outcome::AtLimit(_)).then_some(Trouble::AtLimit);
        let answer = match outcome {
            Outcome::Sat(Validity::Invalid(why)) => Failure::new(INVALID_MODEL, None, why).into(),
            Outcome::Sat(_) => Answer::Output("sat".into()),
            Outcome::Unsat => Answer::Output("unsat".into()),
            Outcome::Unknown if self.reports(UNKNOWN) => Answer::Output(UNKNOWN.into()),
            Outcome::Unknown => Answer::Rejected(UNKNOWN.into()),
            Outcome::AtLimit(which) if self.reports(PERFORMANCE) => Failure::new(TIMEOUT, None, which).into(),
            Outcome::AtLimit(which) => Answer::Rejected(which.into()),
            Outcome::Refused(why) => Answer::Rejected(why),
            Outcome::Crashed { cause, message } => Failure::crash(&cause, message).into(),
        };
        Ok(Reply { trouble, ..answer.into() })
    }
}

impl Target for Solver {
    fn call(&mut self, inputs: &[Value], pace: Pace) -> Result<Vec<Reply>, Halt> {
        pace.one_by_one(inputs, |input| self.reply(input))
    }

    fn as_any(&mut self) -> Option<&mut dyn std::any::Any> {
        Some(self)
    }
}

/// Those that make up the formula. Options would outlast `reset`, a status makes some solvers abort, and cvc5 1.0 cannot
/// read a `:source` of several lines from a pipe.
fn commands_of(tree: &Tree) -> Vec<Sexp<'_>> {
    let before_the_end = tree.roots().take_while(|it| !matches!(it.head(), Some("check-sat" | "exit")));
    let is_an_aside = |head: &str| matches!(head, "set-info" | "set-option" | "echo") || head.starts_with("get-");
    before_the_end.filter(|command| !command.head().is_some_and(is_an_aside)).collect()
}
