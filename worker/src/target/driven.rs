//! Runs the programs of a target that a tool drives.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use morphgrid_engine::campaign::{DrivenSpec, TargetSpec};
use morphgrid_engine::host::Halt;
use morphgrid_engine::problem::Place;
use morphgrid_engine::programs::{Heard, Invocation, Process, Programs, Scratch, Stop};
use morphgrid_engine::target::Target;
use morphgrid_engine::value::MAX_BYTES;
use tempfile::TempDir;

use super::{Breakdown, Child, Limits, Program, Variables, Watch, disk};
use crate::keeper;
use crate::runner::Variant;

/// Waking for a reply costs about as much as a small query does. While requests are unread, a nap idles nothing.
const TIME_TO_GATHER: Duration = Duration::from_micros(500);
const LOG_BYTES: usize = 4 << 10;

pub(crate) struct Launch {
    pub variant: Variant,
    pub variables: Variables,
    pub limits: Limits,
    pub scratch: PathBuf,
    pub place: Place,
}

pub(super) fn start(spec: &TargetSpec, driven: &DrivenSpec, launch: Launch) -> Result<Box<dyn Target>, Halt> {
    launch.require(&driven.argv.value[0])?;
    let programs: Arc<dyn Programs> = Arc::new(launch);
    let started = crate::tools().iter().find_map(|tool| tool.drive(spec, &programs));
    started.ok_or_else(|| driven.argv.place.problem(format!("no tool in this build drives a `{}`", driven.kind)))?
}

impl Launch {
    pub(crate) fn require(&self, program: &str) -> Result<(), Halt> {
        Program::required(program, &self.place, &self.variant, self.variables.clone()).map(drop)
    }

    /// An error if a full disk may be why a program has failed with these last words.
    pub(crate) fn rule_out_the_disk(&self, said: &str) -> Result<(), Halt> {
        match disk::blame(Halt::Unusable(said.into()), &self.scratch) {
            Halt::Unusable(_) => Ok(()),
            full => Err(full),
        }
    }
}

impl Programs for Launch {
    fn start(&self, invocation: &Invocation<'_>) -> Result<Box<dyn Process>, Halt> {
        let &Invocation { argv, variables, folder, time, merges_errors, pipelines, tidies_up, only_logs } = invocation;
        let defaults = variables.iter().map(|&(name, value)| (name.to_owned(), value.into()));
        let variables = defaults.chain(self.variables.iter().cloned()).collect();
        let mut command = Program::required(&argv[0], &self.place, &self.variant, variables)?.command();
        command.args(&argv[1..]).stdin(Stdio::piped());
        folder.map(|folder| command.current_dir(folder));
        tidies_up.then(|| command.env(keeper::TIDIES_UP, "1"));
        // Memory is only watched, as sanitizers and database engines reserve far more than they touch.
        let child = if merges_errors { Child::spawn_merged(command)? } else { Child::spawn(&mut command, None)? };
        let watch = Watch::new(Limits { time: time.unwrap_or(self.limits.time), ..self.limits }, true);
        pipelines.then(|| child.widen_pipes());
        let (unsent, received) = Default::default();
        Ok(Box::new(Running {
            child,
            watch,
            unsent,
            received,
            taken: 0,
            has_ended: false,
            pipelines,
            tidies_up,
            only_logs,
        }))
    }

    fn find(&self, program: &str) -> Option<PathBuf> {
        Some(Program::find(program, &self.variant, self.variables.clone())?.path)
    }

    fn scratch(&self) -> Result<Scratch, Halt> {
        Ok(Box::new(TempDir::new_in(&self.scratch)?))
    }
}

struct Running {
    child: Child,
    watch: Watch,
    unsent: Vec<u8>,
    received: Vec<u8>,
    /// How much of `received` earlier reads have given out.
    taken: usize,
    has_ended: bool,
    pipelines: bool,
    tidies_up: bool,
    only_logs: bool,
}

impl Drop for Running {
    fn drop(&mut self) {
        let began = Instant::now();
        self.child.close_input();
        while self.tidies_up && !self.has_ended && began.elapsed() < keeper::TIME_TO_TIDY_UP {
            self.has_ended = self.child.pump(&mut &[][..], &mut Vec::new(), self.watch.tick()).unwrap_or(true);
        }
    }
}

impl Running {
    fn read(&mut self, marker: Option<&[u8]>) -> Result<Heard, Halt> {
        self.watch.restart_clock();
        let mut searched = self.taken;
        let breakdown = loop {
            if let Some(marker) = marker {
                if let Some(at) = memchr::memmem::find(&self.received[searched..], marker) {
                    let output = as_text(&self.received[self.taken..searched + at]);
                    self.taken = searched + at + marker.len();
                    return Ok(Heard { output, ..Heard::default() });
                }
                self.received.drain(..std::mem::take(&mut self.taken));
                searched = self.received.len().saturating_sub(marker.len());
            } else if self.unsent.is_empty() {
                self.child.close_input();
            }
            if self.only_logs {
                self.received.drain(..self.received.len().saturating_sub(LOG_BYTES));
            }
            if self.has_ended {
                break Breakdown::Ended(self.child.finish()?);
            }
            if self.received.len() > MAX_BYTES {
                break Breakdown::flooded();
            }
            if let Some(breakdown) = self.watch.look(&self.child) {
                break breakdown;
            }
            let mut unsent = &self.unsent[..];
            self.child.send(&mut unsent)?;
            if self.pipelines && self.child.unread_input() > 0 {
                std::thread::sleep(TIME_TO_GATHER);
            }
            let may_close = marker.is_none() && unsent.is_empty() && !self.unsent.is_empty();
            self.has_ended = !may_close && self.child.pump(&mut unsent, &mut self.received, self.watch.tick())?;
            self.unsent.drain(..self.unsent.len() - unsent.len());
        };
        let complaints = self.child.complaints();
        if disk::is_named_in(&complaints) {
            return Err(disk::full(&complaints));
        }
        let output = as_text(&self.received[self.taken..]);
        Ok(Heard { output, stop: Some(stop_of(&breakdown)), complaints })
    }
}

/// A byte that is not UTF-8 is written as `\xff`, so that outputs which differ only there still differ.
fn as_text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}

fn stop_of(breakdown: &Breakdown) -> Stop {
    use std::os::unix::process::ExitStatusExt;
    match breakdown {
        Breakdown::Ended(status) => match status.signal() {
            Some(signal) => Stop::Signal(super::signal_name(signal)),
            None => Stop::Exited(status.code().unwrap_or_default()),
        },
        Breakdown::OutOfTime(_) => Stop::OutOfTime,
        Breakdown::OutOfMemory(_) => Stop::OutOfMemory,
        Breakdown::Spoiled { .. } => Stop::TooMuchOutput,
    }
}

impl Process for Running {
    fn send(&mut self, bytes: &[u8]) {
        self.unsent.extend_from_slice(bytes);
    }

    fn read_until(&mut self, marker: &[u8]) -> Result<Heard, Halt> {
        self.read(Some(marker))
    }

    fn read_to_end(&mut self) -> Result<Heard, Halt> {
        self.read(None)
    }
}
