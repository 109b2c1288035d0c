//! Runs one shard, and judges how it ended.

use std::ffi::OsString;
use std::path::Path;

use morphgrid_engine::campaign::{Campaign, ExternalSpec};
use morphgrid_engine::finding::{Failure, TIMEOUT};
use morphgrid_engine::host::Halt;
use morphgrid_engine::programs::{Heard, Invocation, Programs, Stop};
use morphgrid_engine::tally::Tally;

use crate::Paths;
use crate::folders::{self, Out};
use crate::gathering::Gathering;

const LOG_LINES: usize = 30;

pub struct Shard<'a> {
    pub campaign: &'a Campaign,
    pub spec: &'a ExternalSpec,
    pub index: u64,
    pub paths: Paths<'a>,
}

impl Shard<'_> {
    /// `programs_with` starts programs with some variables that prevail over all others.
    pub fn run<P: Programs>(&self, programs_with: impl Fn(Vec<(String, OsString)>) -> P) -> Result<Tally, Halt> {
        let programs = programs_with(Vec::new());
        let (corpus_scratch, out_scratch) = (programs.scratch()?, programs.scratch()?);
        let (corpus_folder, out): (&Path, &Path) = ((*corpus_scratch).as_ref(), (*out_scratch).as_ref());
        let corpus = folders::lay_out_corpus(self.paths.files, corpus_folder)?;
        let folders = [corpus_folder, out].map(|folder| folder.display().to_string());
        let Heard { output, stop, .. } = self.start(programs_with, folders.clone())?;
        let log = self.paths.without_roots(&output.replace(&folders[0], "{corpus}").replace(&folders[1], "{out}"));

        let mut gathering = Gathering::new(self, Out::new(out));
        let flaw = gathering.read_reports().err();
        gathering.read_inputs(&corpus);
        // A tool that broke down has seldom left its reports whole, and that is then no news.
        let breakdown = stop.as_ref().and_then(|stop| self.breakdown(stop, gathering.has_troubles())).or(flaw);
        let mut tally = gathering.finish(breakdown.map(|failure| with_log(failure, &log)));
        tally.executions.at_limit = matches!(stop, Some(Stop::OutOfTime | Stop::OutOfMemory)).into();
        Ok(tally)
    }

    fn start<P: Programs>(
        &self,
        programs_with: impl Fn(Vec<(String, OsString)>) -> P,
        folders: [String; 2],
    ) -> Result<Heard, Halt> {
        let Self { campaign, spec, .. } = self;
        let value_of = spec.placeholders(campaign.seed, self.index, folders);
        let arguments = spec.arguments.iter().map(|argument| argument.fill_named(&value_of));
        let argv = Vec::from_iter([spec.program.value.clone()].into_iter().chain(arguments));
        let varying = campaign.target.env.iter().filter(|(_, value)| value.as_literal().is_none());
        let programs =
            programs_with(varying.map(|(name, it)| (name.clone(), it.fill_named(&value_of).into())).collect());
        programs.run(&Invocation { argv: &argv, merges_errors: true, only_logs: true, ..Invocation::default() })
    }

    pub(crate) fn name(&self) -> String {
        format!("shard {}", self.spec.number_of(self.index))
    }

    fn breakdown(&self, stop: &Stop, has_troubles: bool) -> Option<Failure> {
        let story = match stop {
            Stop::Exited(code) if self.spec.ok_exit.contains(code) => return None,
            Stop::Exited(code) if has_troubles => {
                format!("exited with code {code}; if that only says that something failed, add it to `ok_exit`")
            }
            Stop::Exited(code) => format!("exited with code {code}, which is not in `ok_exit`"),
            Stop::Signal(name) => format!("died of {name}"),
            Stop::OutOfTime => {
                let message =
                    format!("{} did not end within its `timeout` of {:?}", self.name(), self.campaign.target.timeout);
                return Some(Failure::new(TIMEOUT, None, message));
            }
            Stop::OutOfMemory => "used more than its `memory`".into(),
            Stop::TooMuchOutput => "wrote too much".into(),
        };
        Some(Failure::crash(&stop.to_string(), format!("{} {story}", self.name())))
    }
}

fn with_log(failure: Failure, log: &str) -> Failure {
    let log = console::strip_ansi_codes(log);
    let lines = Vec::from_iter(log.trim_end().lines());
    let message = [&[failure.message.as_str()], &lines[lines.len().saturating_sub(LOG_LINES)..]].concat().join("\n");
    Failure { message, ..failure }
}
