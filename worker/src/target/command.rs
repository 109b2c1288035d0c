//! The `command` target: a process for each input.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use morphgrid_engine::campaign::{CommandSpec, TargetSpec, Template};
use morphgrid_engine::finding::{ERROR, Failure};
use morphgrid_engine::host::Halt;
use morphgrid_engine::target::{Answer, Pace, Reply, Target, Trouble};
use morphgrid_engine::value::{MAX_BYTES, Value};
use rustix::fs::{AtFlags, Mode, OFlags};
use tempfile::TempDir;

use super::fork_server::ForkServer;
use super::parallel::Interposer;
use super::{Breakdown, Child, Limits, Program, Watch, child, encoding};

pub(super) struct PerInput {
    program: Program,
    spec: Arc<TargetSpec>,
    command: CommandSpec,
    /// Present if the command names `{input}`.
    input_file: Option<InputFile>,
    server: Option<ForkServer>,
    interposer: Option<Interposer>,
    scratch: PathBuf,
}

struct InputFile {
    path: String,
    folder: File,
    _home: TempDir,
}

impl InputFile {
    const NAME: &str = "input";

    fn new(scratch: &Path) -> io::Result<Self> {
        let home = TempDir::new_in(scratch)?;
        Ok(Self {
            path: home.path().join(Self::NAME).to_string_lossy().into_owned(),
            folder: File::open(&home)?,
            _home: home,
        })
    }

    /// Makes a new file in the folder that we opened, as the last call may have left a link in place of either.
    fn write(&self, bytes: &[u8]) -> io::Result<()> {
        let _ = rustix::fs::unlinkat(&self.folder, Self::NAME, AtFlags::empty());
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        File::from(rustix::fs::openat(&self.folder, Self::NAME, flags, Mode::from_raw_mode(0o644))?).write_all(bytes)
    }
}

/// How one start of the program went.
enum Run {
    Answered(Answer),
    Broke(Breakdown, String),
}

impl PerInput {
    pub(super) fn new(
        program: Program,
        spec: Arc<TargetSpec>,
        command: CommandSpec,
        scratch: &Path,
    ) -> Result<Self, Halt> {
        let wants_file =
            command.arguments.iter().chain(spec.env.iter().map(|(_, value)| value)).any(Template::names_input_file);
        let input_file = wants_file.then(|| InputFile::new(scratch)).transpose()?;
        let interposer = Interposer::of(&command, spec.timeout, scratch)?;
        let mut target = Self { program, spec, command, input_file, server: None, interposer, scratch: scratch.into() };
        target.server = target.start_server();
        Ok(target)
    }

    /// Only the campaign's own programs are forked: what others do as they start is not known.
    fn start_server(&self) -> Option<ForkServer> {
        let is_wanted = self.command.fork_server && self.interposer.is_none() && self.program.is_the_campaigns();
        let blanks = vec![String::new(); self.command.arguments.len()];
        let variables =
            self.spec.env.iter().filter(|(_, value)| value.as_literal().is_none()).map(|(name, _)| format!("{name}="));
        let command = is_wanted.then(|| self.command_with(&blanks.into_iter().chain(variables).collect::<Vec<_>>()))?;
        ForkServer::start(command, self.spec.memory, &self.scratch)
    }

    fn answer(&mut self, input: &Value, seed: Option<u64>) -> Result<Reply, Halt> {
        // A hang that takes a rare schedule would not come back, so the first try has to be the fair one.
        let decides = self.command.is_scheduled;
        Ok(match self.run(input, seed, decides)? {
            Run::Broke(hang @ Breakdown::OutOfTime(_), complaints) if decides => hang.into_reply(&complaints, &[]),
            Run::Answered(answer) => answer.into(),
            Run::Broke(breakdown, _) if breakdown.may_be_the_machine() => match self.run(input, seed, true)? {
                Run::Answered(answer) => Reply { trouble: Some(Trouble::Recovered), ..answer.into() },
                Run::Broke(breakdown, complaints) => breakdown.into_reply(&complaints, &self.spec.rejects),
            },
            // Tried only once, so the engine is still to see whether it fails again.
            Run::Broke(breakdown, complaints) => breakdown.into_reply(&complaints, &self.spec.rejects).answer.into(),
        })
    }

    /// The arguments, and then as `NAME=VALUE` the variables that depend on the input.
    fn words(&self, input: &Value) -> Result<Vec<String>, String> {
        let path = self.input_file.as_ref().map_or("", |file| &file.path);
        let variables = self.spec.env.iter().filter(|(_, value)| value.as_literal().is_none());
        let variables = variables.map(|(name, value)| Ok(format!("{name}={}", value.fill(input, path)?)));
        self.command.arguments.iter().map(|argument| argument.fill(input, path)).chain(variables).collect()
    }

    fn command_with(&self, words: &[String]) -> Command {
        let (mut command, (arguments, variables)) =
            (self.program.command(), words.split_at(self.command.arguments.len()));
        command.args(arguments).envs(variables.iter().filter_map(|variable| variable.split_once('=')));
        command
    }

    /// A call that decides, as it is alone and allows for load, gets a process as the user would start it.
    fn fork(&mut self, words: &[String], is_decisive: bool) -> Option<Child> {
        let forked = self.server.as_ref().filter(|_| !is_decisive)?.fork(words, self.input_file.is_none());
        if forked.as_ref().is_err_and(|error| error.kind() != io::ErrorKind::ArgumentListTooLong) {
            self.server = self.start_server();
        }
        forked.ok()
    }

    fn run(&mut self, input: &Value, seed: Option<u64>, allow_for_load: bool) -> Result<Run, Halt> {
        let unfit = |why: &str| Ok(Run::Answered(Failure::new(ERROR, Some("target.command"), why).into()));
        let (words, bytes) =
            match self.words(input).and_then(|words| Ok((words, encoding::encode(input, self.command.input)?))) {
                Ok(prepared) => prepared,
                Err(why) => return unfit(&why),
            };
        let mut unsent = bytes.as_slice();
        self.input_file.as_ref().map(|file| file.write(std::mem::take(&mut unsent))).transpose()?;
        let (forked, mut attendance) = (self.fork(&words, allow_for_load), None);
        let mut child = match forked {
            Some(child) => child,
            None => {
                let mut command = self.command_with(&words);
                attendance = self.interposer.as_ref().map(|it| it.attend(&mut command, seed)).transpose()?;
                command.stdin(if self.input_file.is_some() { Stdio::null() } else { Stdio::piped() });
                match Child::try_spawn(&mut command, self.spec.memory) {
                    Err(error) if error.kind() == io::ErrorKind::ArgumentListTooLong => {
                        return unfit("the input makes the command's arguments too long");
                    }
                    other => other.map_err(|error| child::cannot_start(&command, &error))?,
                }
            }
        };

        let (mut watch, mut output) = (Watch::new(Limits::of(&self.spec), allow_for_load), Vec::new());
        child.send(&mut unsent)?;
        let breakdown = loop {
            if unsent.is_empty() {
                child.close_input();
            }
            let ended = child.pump(&mut unsent, &mut output, watch.tick())?;
            if output.len() > MAX_BYTES {
                break Breakdown::flooded();
            }
            if ended {
                let status = child.finish()?;
                if !status.code().is_some_and(|code| self.command.ok_exit.contains(&code)) {
                    break Breakdown::Ended(status);
                }
                if let Some(answer) = attendance.and_then(|it| it.outputs(self.command.output)) {
                    return Ok(Run::Answered(answer));
                }
                let decoded = encoding::decode(&output, self.command.output);
                return Ok(Run::Answered(
                    decoded.map_or_else(|why| Failure::crash("unreadable output", why).into(), Answer::Output),
                ));
            }
            if let Some(breakdown) = watch.look(&child).or_else(|| attendance.as_mut()?.look(&child)) {
                break attendance.iter().fold(breakdown, |breakdown, it| it.explain(breakdown));
            }
        };
        Ok(Run::Broke(breakdown, child.complaints()))
    }
}

impl Target for PerInput {
    fn call(&mut self, inputs: &[Value], pace: Pace) -> Result<Vec<Reply>, Halt> {
        let seed = if let Pace::Perturbed(seed) = pace { Some(seed) } else { None };
        pace.one_by_one(inputs, |input| self.answer(input, seed))
    }
}
