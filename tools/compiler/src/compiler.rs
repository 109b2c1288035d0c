//! The `compiler` target: a program's text in, and how it behaves out.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use morphgrid_engine::campaign::{DrivenSpec, Entry};
use morphgrid_engine::finding::{ERROR, Failure, TIMEOUT};
use morphgrid_engine::host::Halt;
use morphgrid_engine::programs::{Programs, Stop};
use morphgrid_engine::target::{Answer, Pace, Reply, Target, Trouble};
use morphgrid_engine::value::Value;

use crate::build::{Behaviour, Build, Outcome};
use crate::reference::References;

const MAX_FLAG_SETS: usize = 32;
const SOURCES_KEPT: usize = 1_000;

/// What is known of a source, which many groups share.
#[derive(Default)]
pub(crate) struct Known {
    pub outcomes: Option<Vec<Outcome>>,
    /// By statement, whether it ran. None inside if the program cannot be profiled.
    pub profile: Option<Option<Vec<bool>>>,
}

pub(crate) struct Compiler {
    programs: Arc<dyn Programs>,
    argv: Vec<String>,
    /// Never empty.
    pub flag_sets: Vec<Vec<String>>,
    rejects: Vec<String>,
    run_time: Duration,
    pub references: References,
    known: HashMap<blake3::Hash, Known>,
}

impl Compiler {
    pub(crate) fn start(spec: &DrivenSpec, rejects: &[String], programs: Arc<dyn Programs>) -> Result<Self, Halt> {
        spec.allow_only(&["flags", "run_timeout", "reference"])?;
        let words = |entry: &Entry| Ok(entry.strings()?.into_iter().map(|word| word.value).collect());
        let flag_sets = spec.options.read("flags", |entry| match entry.list()? {
            sets if (1..=MAX_FLAG_SETS).contains(&sets.len()) => sets.iter().map(words).collect(),
            _ => Err(entry.must_be(&format!("a list of 1 to {MAX_FLAG_SETS} sets of flags"))),
        })?;
        let run_time = spec.options.read("run_timeout", Entry::duration)?.unwrap_or(Duration::from_secs(1));
        let compiler = Self {
            references: References::read(spec, run_time, programs.clone())?,
            programs,
            argv: spec.argv.value.clone(),
            flag_sets: flag_sets.unwrap_or_else(|| vec![Vec::new()]),
            rejects: rejects.into(),
            run_time,
            known: HashMap::new(),
        };
        for set in 0..compiler.flag_sets.len() {
            let why = match compiler.build("int main(void) { return 0; }\n", set, 10)? {
                Outcome::Ran(Behaviour { stop: Stop::Exited(0), .. }) => continue,
                Outcome::Ran(behaviour) => format!("the program {}", behaviour.summary()),
                Outcome::Refused(why) | Outcome::Crashed { message: why, .. } => why,
                Outcome::Hung => Stop::OutOfTime.to_string(),
            };
            let problem = spec
                .argv
                .place
                .problem(format!("`{}` fails on an empty program: {why}", compiler.command(set).join(" ")));
            let help = match why.contains("/tmp/") && why.contains("Permission denied") {
                true => "it ignores $TMPDIR, so add --allow-write /tmp",
                false => "it gets `FILE -o PROGRAM -lm`, or those paths in place of {input} and {output}",
            };
            return Err(problem.help(help).into());
        }
        Ok(compiler)
    }

    pub(crate) fn of(target: &mut dyn Target) -> Result<&mut Self, Halt> {
        let compiler = target.as_any().and_then(|it| it.downcast_mut());
        compiler.ok_or_else(|| Halt::Unusable("the `c.` relations cannot run on a compiler that is traced".into()))
    }

    pub(crate) fn command(&self, set: usize) -> Vec<String> {
        [&self.argv[..], &self.flag_sets[set]].concat()
    }

    /// The program may run for `patience` times the usual limit.
    pub(crate) fn build(&self, text: &str, set: usize, patience: u32) -> Result<Outcome, Halt> {
        let (argv, run_time) = (&self.command(set), self.run_time * patience);
        Build { programs: &*self.programs, argv, variables: &[], run_time, rejects: &self.rejects }.run(text)
    }

    /// One for each set of flags, up to the first under which it does not compile, or does not end in time.
    pub(crate) fn outcomes(&self, text: &str) -> Result<Vec<Outcome>, Halt> {
        let mut outcomes = Vec::new();
        while outcomes.len() < self.flag_sets.len()
            && outcomes.last().is_none_or(|last| matches!(last, Outcome::Ran(it) if it.has_ended()))
        {
            outcomes.push(self.build(text, outcomes.len(), 1)?);
        }
        Ok(outcomes)
    }

    pub(crate) fn known(&mut self, source: &str) -> &mut Known {
        (self.known.len() > SOURCES_KEPT).then(|| self.known.clear());
        self.known.entry(blake3::hash(source.as_bytes())).or_default()
    }

    /// With several sets of flags, the output is a list.
    pub(crate) fn answer(&self, outcomes: &[Outcome]) -> Answer {
        let behaviours = outcomes.iter().map(|outcome| match outcome {
            Outcome::Ran(behaviour) => Ok(behaviour.to_value()),
            Outcome::Refused(why) => Err(Answer::Rejected(format!("it does not compile: {why}"))),
            Outcome::Crashed { cause, message } => Err(Failure::crash(cause, message).into()),
            Outcome::Hung => Err(Failure::new(TIMEOUT, None, "the compiler did not end in time").into()),
        });
        match behaviours.collect::<Result<Vec<_>, _>>() {
            Ok(mut one) if self.flag_sets.len() == 1 => Answer::Output(one.remove(0)),
            Ok(several) => Answer::Output(several.into_iter().collect()),
            Err(answer) => answer,
        }
    }
}

impl Target for Compiler {
    fn call(&mut self, inputs: &[Value], pace: Pace) -> Result<Vec<Reply>, Halt> {
        pace.one_by_one(inputs, |input| {
            let Some(text) = input.as_str() else {
                let why = format!("a compiler takes a program's text, and this is of type {}", input.type_name());
                return Ok(Answer::from(Failure::new(ERROR, Some("target.compiler"), why)).into());
            };
            let outcomes = self.outcomes(text)?;
            let is_at_limit =
                matches!(outcomes.last(), Some(Outcome::Hung | Outcome::Ran(Behaviour { stop: Stop::OutOfTime, .. })));
            Ok(Reply { trouble: is_at_limit.then_some(Trouble::AtLimit), ..self.answer(&outcomes).into() })
        })
    }

    fn as_any(&mut self) -> Option<&mut dyn std::any::Any> {
        Some(self)
    }
}
