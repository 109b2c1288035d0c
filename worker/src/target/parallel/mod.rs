//! What a `command` needs if it runs on threads or ranks: the interposed library, each rank's output, and telling a
//! deadlock from a call that is slow.

mod board;
mod stillness;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use morphgrid_engine::campaign::{CommandSpec, Encoding};
use morphgrid_engine::finding::{Failure, TIMEOUT};
use morphgrid_engine::host::Halt;
use morphgrid_engine::schedule::DEADLOCK;
use morphgrid_engine::target::Answer;
use morphgrid_engine::value::{MAX_BYTES, Value};

use super::preload::{self, PRELOAD};
use super::{Breakdown, Child, encoding};
use crate::procfs::{self, Process};
use board::{Board, Rank};
use stillness::Stillness;

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/interposer.so"));

/// Each process is delayed by no more than this in all, nor by more than an eighth of the time limit.
const MOST_DELAY: Duration = Duration::from_millis(500);
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

static HAS_MET_A_POINT: AtomicBool = AtomicBool::new(false);

/// Whether any call of this runner's has come to a place where it could be delayed.
pub(crate) fn has_met_a_point() -> bool {
    HAS_MET_A_POINT.load(Ordering::Relaxed)
}

pub(super) struct Interposer {
    library: PathBuf,
    scratch: PathBuf,
    timeout: Duration,
    splits_output: bool,
    seeks_deadlocks: bool,
}

impl Interposer {
    /// None for a command that needs none.
    pub(super) fn of(command: &CommandSpec, timeout: Duration, scratch: &Path) -> Result<Option<Self>, Halt> {
        if !command.is_scheduled && !command.ranks {
            return Ok(None);
        }
        let library = preload::library_in(scratch, "interposer.so", LIBRARY)?.ok_or_else(|| {
            let why = "no library can be preloaded from a path with a space or a colon";
            Halt::Unusable(format!("{why}, and the worker keeps it in {}; give another --data", scratch.display()))
        })?;
        let (splits_output, seeks_deadlocks) = (command.ranks, command.is_scheduled);
        Ok(Some(Self { library, scratch: scratch.into(), timeout, splits_output, seeks_deadlocks }))
    }

    /// Readies `command` for one call, which is perturbed if it has a `seed`.
    pub(super) fn attend(&self, command: &mut Command, seed: Option<u64>) -> Result<Attendance<'_>, Halt> {
        let budget = seed.map_or(Duration::ZERO, |_| MOST_DELAY.min(self.timeout / 8));
        let board = Board::new(&self.scratch, seed.unwrap_or(0), budget, self.splits_output)?;
        // Whatever the campaign says of these comes later, and so prevails.
        prepend(command, PRELOAD, self.library.as_os_str().into());
        prepend(command, "ASAN_OPTIONS", "verify_asan_link_order=0".into());
        let defaults = [
            // Open MPI's ranks would leave these files in /dev/shm whenever they are killed.
            ("OMPI_MCA_btl_vader_backing_directory", board.folder().as_os_str()),
            ("OMPI_MCA_btl_sm_backing_directory", board.folder().as_os_str()),
            // The usual locks of clang's OpenMP spin, which would hide a deadlock.
            ("KMP_LOCK_KIND", "futex".as_ref()),
        ];
        for (name, value) in defaults {
            command.env(name, variable(command, name).unwrap_or_else(|| value.into()));
        }
        command.env("MORPHGRID_BOARD", board.folder());
        let now = Instant::now();
        Ok(Attendance { interposer: self, board, last_look: now, stillness: None, ranks: Vec::new(), ranks_moved: now })
    }
}

fn variable(command: &Command, name: &str) -> Option<OsString> {
    let own = command.get_envs().find(|(own, _)| *own == name).and_then(|(_, value)| Some(value?.to_owned()));
    own.or_else(|| std::env::var_os(name))
}

fn prepend(command: &mut Command, name: &str, mut list: OsString) {
    list.extend(variable(command, name).into_iter().flat_map(|rest| [":".into(), rest]));
    command.env(name, list);
}

/// One call under way.
pub(super) struct Attendance<'a> {
    interposer: &'a Interposer,
    board: Board,
    last_look: Instant,
    /// These two are as the last look found them.
    stillness: Option<Stillness>,
    ranks: Vec<Rank>,
    ranks_moved: Instant,
}

impl Attendance<'_> {
    /// Ends the child's whole family if it can be seen to get nowhere.
    pub(super) fn look(&mut self, child: &Child) -> Option<Breakdown> {
        if self.last_look.elapsed() < BETWEEN_LOOKS.min(self.interposer.timeout / 4) {
            return None;
        }
        // A long gap means that we were stopped too, along with the target.
        let was_stopped = std::mem::replace(&mut self.last_look, Instant::now()).elapsed() > Duration::from_secs(1);
        let ranks = self.board.ranks();
        if ranks != self.ranks || was_stopped {
            (self.ranks, self.ranks_moved) = (ranks, self.last_look);
        }
        let stillness = self.interposer.seeks_deadlocks.then(|| Stillness::of(child.pid())).flatten();
        let before = std::mem::replace(&mut self.stillness, stillness);
        let breakdown = match self.stillness.as_ref() {
            Some(still) if !still.may_be_woken && before.as_ref() == Some(still) => deadlock(&blocked(still)),
            _ if self.board.bytes_written(&self.ranks) > MAX_BYTES as u64 => Breakdown::flooded(),
            // Waiting ranks spin, and so look starved to the clock that allows for load.
            _ => self.stuck_ranks(self.interposer.timeout)?,
        };
        procfs::family(child.pid()).iter().for_each(Process::kill);
        Some(breakdown)
    }

    /// Calls a timeout a deadlock, if it looks like one.
    pub(super) fn explain(&self, breakdown: Breakdown) -> Breakdown {
        let Breakdown::OutOfTime(limit) = breakdown else { return breakdown };
        let of_threads = || self.stillness.as_ref().map(|still| deadlock(&blocked(still)));
        self.stuck_ranks(limit / 2).or_else(of_threads).unwrap_or(breakdown)
    }

    /// A large message takes long too, so only `patience` tells this from work.
    fn stuck_ranks(&self, patience: Duration) -> Option<Breakdown> {
        let waits = self.ranks.iter().map(|rank| Some(format!("rank {} in {}", rank.number, rank.waits_in.as_ref()?)));
        let is_stuck = self.interposer.seeks_deadlocks && self.ranks_moved.elapsed() > patience;
        let waits = waits.collect::<Option<Vec<_>>>().filter(|waits| is_stuck && !waits.is_empty())?;
        Some(deadlock(&format!("every rank waits: {}", waits.join(", "))))
    }

    /// What the ranks have written, if that stands in for the command's own output.
    pub(super) fn outputs(&self, output: Encoding) -> Option<Answer> {
        let ranks = self.interposer.splits_output.then(|| self.board.ranks())?;
        if ranks.is_empty() {
            let why = "`ranks` is set, and no process was an MPI rank; start a dynamically linked program by mpirun";
            return Some(Failure::crash("no ranks", why).into());
        }
        if self.board.bytes_written(&ranks) > MAX_BYTES as u64 {
            return Some(Breakdown::flooded().into_reply("", &[]).answer);
        }
        let outputs = ranks.iter().map(|rank| {
            let decoded = match self.board.read_output(rank) {
                // Many programs let only one rank speak.
                Ok(bytes) if output == Encoding::Json && bytes.trim_ascii().is_empty() => Ok(Value::Null),
                Ok(bytes) => encoding::decode(&bytes, output),
                Err(error) => Err(error.to_string()),
            };
            decoded.map_err(|why| Failure::crash("unreadable output", format!("on rank {}, {why}", rank.number)))
        });
        Some(outputs.collect::<Result<Value, _>>().map_or_else(Answer::from, Answer::Output))
    }
}

impl Drop for Attendance<'_> {
    fn drop(&mut self) {
        HAS_MET_A_POINT.fetch_or(self.board.has_met_a_point(), Ordering::Relaxed);
    }
}

fn blocked(Stillness { blocked, .. }: &Stillness) -> String {
    match blocked {
        1 => "its only thread waits, and nothing is left to wake it".into(),
        _ => format!("all {blocked} of its threads wait, and nothing is left to wake them"),
    }
}

fn deadlock(why: &str) -> Breakdown {
    let failure = Failure::new(TIMEOUT, Some(DEADLOCK), format!("the target is deadlocked: {why}"));
    Breakdown::Spoiled { failure, at_limit: false }
}
