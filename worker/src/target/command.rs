//! The `command` target: a process for each input.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use morphgrid_engine::campaign::{CommandSpec, TargetSpec, Template};
use morphgrid_engine::finding::{ERROR, Failure};
use morphgrid_engine::host::Halt;
use morphgrid_engine::target::{Answer, Pace, Reply, Target, Trouble};
use morphgrid_engine::value::{MAX_BYTES, Value};
use rustix::fs::{AtFlags, Mode, OFlags};
use tempfile::TempDir;

use super::{Breakdown, Child, Limits, Program, Watch, child, encoding};

pub(super) struct PerInput {
    program: Program,
    spec: Arc<TargetSpec>,
    command: CommandSpec,
    /// Present if the command names `{input}`.
    input_file: Option<InputFile>,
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
    ) -> io::Result<Self> {
        let wants_file =
            command.arguments.iter().chain(spec.env.iter().map(|(_, value)| value)).any(Template::names_input_file);
        let input_file = wants_file.then(|| InputFile::new(scratch)).transpose()?;
        Ok(Self { program, spec, command, input_file })
    }

    fn answer(&self, input: &Value) -> Result<Reply, Halt> {
        Ok(match self.run(input, false)? {
            Run::Answered(answer) => answer.into(),
            Run::Broke(breakdown, _) if breakdown.may_be_the_machine() => match self.run(input, true)? {
                Run::Answered(answer) => Reply { trouble: Some(Trouble::Recovered), ..answer.into() },
                Run::Broke(breakdown, complaints) => breakdown.into_reply(&complaints, &self.spec.rejects),
            },
            // Tried only once, so the engine is still to see whether it fails again.
            Run::Broke(breakdown, complaints) => breakdown.into_reply(&complaints, &self.spec.rejects).answer.into(),
        })
    }

    fn prepare(&self, input: &Value) -> Result<(Command, Vec<u8>), String> {
        let path = self.input_file.as_ref().map_or("", |file| &file.path);
        let mut command = self.program.command();
        for argument in &self.command.arguments {
            command.arg(argument.fill(input, path)?);
        }
        for (name, value) in self.spec.env.iter().filter(|(_, value)| value.as_literal().is_none()) {
            command.env(name, value.fill(input, path)?);
        }
        Ok((command, encoding::encode(input, self.command.input)?))
    }

    fn run(&self, input: &Value, allow_for_load: bool) -> Result<Run, Halt> {
        let unfit = |why: &str| Ok(Run::Answered(Failure::new(ERROR, Some("target.command"), why).into()));
        let (mut command, bytes) = match self.prepare(input) {
            Ok(prepared) => prepared,
            Err(why) => return unfit(&why),
        };
        let mut unsent = bytes.as_slice();
        match &self.input_file {
            Some(file) => file.write(std::mem::take(&mut unsent)).map(|()| command.stdin(Stdio::null()))?,
            None => command.stdin(Stdio::piped()),
        };
        let mut child = match Child::try_spawn(&mut command, self.spec.memory) {
            Err(error) if error.kind() == io::ErrorKind::ArgumentListTooLong => {
                return unfit("the input makes the command's arguments too long");
            }
            other => other.map_err(|error| child::cannot_start(&command, &error))?,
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
                let decoded = encoding::decode(&output, self.command.output);
                return Ok(Run::Answered(
                    decoded.map_or_else(|why| Failure::crash("unreadable output", why).into(), Answer::Output),
                ));
            }
            if let Some(breakdown) = watch.look(&child) {
                break breakdown;
            }
        };
        Ok(Run::Broke(breakdown, child.complaints()))
    }
}

impl Target for PerInput {
    fn call(&mut self, inputs: &[Value], pace: Pace) -> Result<Vec<Reply>, Halt> {
        let mut replies: Vec<Reply> = Vec::with_capacity(inputs.len());
        for input in inputs {
            if pace == Pace::StopAtTimeout && replies.last().is_some_and(Reply::timed_out) {
                break;
            }
            replies.push(self.answer(input)?);
        }
        Ok(replies)
    }
}
