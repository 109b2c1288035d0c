//! Gets a formula to a solver: through a pipe to one that stays alive, or else as a file.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use morphgrid_engine::campaign::DrivenSpec;
use morphgrid_engine::host::Halt;
use morphgrid_engine::programs::{self, Heard, Invocation, Programs, Scratch};

use super::reply::{self, Said};

/// cvc5 echoes it with its quotes, and z3 without.
const MARKER: &str = "morphgrid-has-heard-enough";
const INPUT: &str = "{input}";
const WITH_MODELS: &str = "(set-option :produce-models true)\n";

/// Each `reset` frees megabytes that the next formula needs again, and glibc would hand them to the kernel and back.
const KEEP_FREED_MEMORY: (&str, &str) =
    ("GLIBC_TUNABLES", "glibc.malloc.trim_threshold=268435456:glibc.malloc.mmap_threshold=33554432");

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Process {
    Kept,
    /// One that has seen no other formula.
    Fresh,
}

pub(super) struct Channel {
    programs: Arc<dyn Programs>,
    argv: Vec<String>,
    way: Way,
    /// Exit codes, in decimal.
    rejects: Vec<String>,
}

enum Way {
    Pipe(Option<Box<dyn programs::Process>>),
    File(Scratch),
}

impl Channel {
    pub(super) fn open(
        spec: &DrivenSpec,
        persistent: Option<bool>,
        rejects: &[String],
        programs: Arc<dyn Programs>,
    ) -> Result<Self, Halt> {
        let (given, place) = (&spec.argv.value, &spec.argv.place);
        let name = Path::new(&given[0]).file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let (for_any_input, for_a_pipe): (&[&str], &[&str]) = match family(&name) {
            Some("z3") => (&[], &["-in"]),
            Some(_) => (&["--lang=smt2", "--strings-exp"], &[]),
            None => (&[], &[]),
        };
        let with = |flags: &[&str]| {
            let flags = for_any_input.iter().chain(flags).map(|&flag| flag.to_owned());
            given[..1].iter().cloned().chain(flags).chain(given[1..].iter().cloned()).collect()
        };
        let names_a_file = given.iter().any(|word| word.contains(INPUT));
        if persistent.unwrap_or(family(&name).is_some() && !names_a_file) {
            let mut channel = Self {
                programs: programs.clone(),
                argv: with(for_a_pipe),
                way: Way::Pipe(None),
                rejects: rejects.into(),
            };
            match channel.greet()? {
                Heard { stop: None, .. } => return Ok(channel),
                Heard { stop: Some(stop), output, complaints } if persistent.is_some() => {
                    let problem = place.problem("the solver does not answer `echo` on its standard input");
                    return Err(Halt::Unusable(format!("{problem}\n{stop}\n{output}{complaints}").trim_end().into()));
                }
                // It may be a script that has only the solver's name.
                _ => {}
            }
        }
        let mut channel =
            Self { argv: with(&[]), way: Way::File(programs.scratch()?), programs, rejects: rejects.into() };
        let heard = channel.run_on_a_file("(set-logic QF_UF)\n(check-sat)\n")?;
        if !reply::has_an_answer(&heard.output) {
            let problem = place.problem("the solver gives no answer for a file that asserts nothing");
            let problem =
                problem.help("it gets the file as its last argument, or in place of {input}, and must print `sat`");
            let stop = heard.stop.map(|stop| stop.to_string()).unwrap_or_default();
            return Err(Halt::Unusable(
                format!("{problem}\n{stop}\n{}{}", heard.output, heard.complaints).trim_end().into(),
            ));
        }
        Ok(channel)
    }

    fn greet(&mut self) -> Result<Heard, Halt> {
        let time = Some(Duration::from_secs(10));
        exchange(&mut *self.programs.start(&Invocation { argv: &self.argv, time, ..Invocation::default() })?, "")
    }

    /// `script` has no `check-sat`.
    pub(super) fn ask(&mut self, script: &str, wants_model: bool, process: Process) -> Result<Said, Halt> {
        let question = [if wants_model { WITH_MODELS } else { "" }, script, "(check-sat)\n"].concat();
        let Way::Pipe(kept) = &mut self.way else {
            let heard = self.run_on_a_file(&(question + if wants_model { "(get-model)\n" } else { "" }))?;
            return Ok(reply::read(&heard, &self.rejects));
        };
        let used = kept.take_if(|_| process == Process::Kept);
        let is_used = used.is_some();
        let invocation = Invocation { argv: &self.argv, variables: &[KEEP_FREED_MEMORY], ..Invocation::default() };
        let mut running = used.map_or_else(|| self.programs.start(&invocation), Ok)?;
        is_used.then(|| running.send(b"(reset)\n"));
        let mut heard = exchange(&mut *running, &question)?;
        if wants_model && heard.stop.is_none() && matches!(reply::read(&heard, &self.rejects), Said::Sat(_)) {
            let model = exchange(&mut *running, "(get-model)\n")?;
            heard = Heard { output: heard.output + &model.output, ..model };
        }
        let said = reply::read(&heard, &self.rejects);
        match heard.stop {
            None if process == Process::Kept => *kept = Some(running),
            // An earlier formula may be to blame, or a limit of the solver's own on its whole life.
            Some(programs::Stop::Exited(_) | programs::Stop::Signal(_)) if is_used && !said.is_a_refusal() => {
                return self.ask(script, wants_model, process);
            }
            _ => {}
        }
        Ok(said)
    }

    fn run_on_a_file(&mut self, text: &str) -> Result<Heard, Halt> {
        let Way::File(folder) = &self.way else { return Ok(Heard::default()) };
        let path = (**folder).as_ref().join("formula.smt2");
        std::fs::write(&path, text)?;
        let argv = programs::with_path(&self.argv, INPUT, &path, &[]);
        let Heard { output, stop, complaints } =
            self.programs.run(&Invocation { argv: &argv, ..Invocation::default() })?;
        // Or else no two runs would give the same messages.
        let [output, complaints] =
            [output, complaints].map(|said| said.replace(&*path.to_string_lossy(), "formula.smt2"));
        Ok(Heard { output, stop, complaints })
    }
}

/// Of `z3`, `z3-4.8.0` or `cvc5-Linux-static`.
fn family(program: &str) -> Option<&'static str> {
    let is_of = |family: &&str| {
        program.strip_prefix(*family).is_some_and(|rest| rest.is_empty() || rest.starts_with(['-', '_']))
    };
    ["z3", "cvc4", "cvc5"].into_iter().find(is_of)
}

fn exchange(process: &mut dyn programs::Process, commands: &str) -> Result<Heard, Halt> {
    process.send(commands.as_bytes());
    process.send(format!("(echo \"{MARKER}\")\n").as_bytes());
    let heard = process.read_until(MARKER.as_bytes())?;
    // The quotes of this marker and of the last one.
    Ok(Heard { output: heard.output.trim_matches('"').into(), ..heard })
}
