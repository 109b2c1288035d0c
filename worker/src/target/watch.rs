//! The time and memory limits on a call, and the ways in which a call can break down.

use std::collections::HashMap;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use morphgrid_engine::campaign::TargetSpec;
use morphgrid_engine::finding::{Failure, TIMEOUT};
use morphgrid_engine::host::Halt;
use morphgrid_engine::target::{Answer, Reply, Trouble};
use morphgrid_engine::value::MAX_BYTES;

use super::{Child, signal_name};
use crate::procfs::{self, Process};

/// Applies to resident memory where the campaign sets no `memory`. Reservations are left alone,
/// because sanitizers and some runtimes reserve terabytes that they never touch.
const DEFAULT_MEMORY: u64 = 4 << 30;

const LONGEST_TICK: Duration = Duration::from_millis(50);

/// Finding a process's descendants takes a read for each of their threads, so it is done less often: at
/// this interval at most, and for no more than a hundredth of the time where there are many.
const FAMILY_TICK: Duration = Duration::from_millis(250);

/// However loaded the machine is, a call gets no more than this many times its limit.
const MOST_ALLOWANCE: u32 = 30;

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub time: Duration,
    pub memory: u64,
}

impl Limits {
    pub(crate) fn of(spec: &TargetSpec) -> Self {
        Self { time: spec.timeout, memory: spec.memory.unwrap_or(DEFAULT_MEMORY) }
    }
}

pub(crate) enum Breakdown {
    Ended(ExitStatus),
    OutOfTime(Duration),
    OutOfMemory(u64),
    /// It answered, but a process that does so cannot be trusted with another call.
    Spoiled {
        failure: Failure,
        at_limit: bool,
    },
}

impl Breakdown {
    pub(crate) fn flooded() -> Self {
        Self::garbled(
            "too much output",
            &format!("it wrote more than the limit of {} MiB for one input", MAX_BYTES >> 20),
        )
    }

    pub(crate) fn garbled(cause: &str, message: &str) -> Self {
        Self::Spoiled { failure: Failure::crash(cause, message), at_limit: false }
    }

    /// Whether load, or the kernel's hunt for memory, could be to blame in place of the input.
    pub(super) fn may_be_the_machine(&self) -> bool {
        match self {
            Self::Ended(_) => self.was_killed(),
            Self::OutOfTime(_) | Self::OutOfMemory(_) => true,
            Self::Spoiled { at_limit, .. } => *at_limit,
        }
    }

    pub(super) fn was_killed(&self) -> bool {
        matches!(self, Self::Ended(status) if status.signal() == Some(libc::SIGKILL))
    }

    /// What happened, to follow "it" or "the target".
    pub(crate) fn story(&self) -> String {
        match self {
            Self::Ended(status) => match status.signal() {
                Some(signal) => format!("died of {}", signal_name(signal)),
                None => format!("exited with code {}", status.code().unwrap_or_default()),
            },
            Self::OutOfTime(limit) => format!("gave no answer within {limit:?}"),
            Self::OutOfMemory(limit) => format!("used more than its {} MiB of memory", limit >> 20),
            Self::Spoiled { failure, .. } => format!("failed: {}", failure.message),
        }
    }

    /// Why a process did not get as far as its first call.
    pub(crate) fn at_start(self, heading: impl std::fmt::Display, when: &str, complaints: &str) -> Halt {
        let report = format!("{heading}\nit {} {when}\n{complaints}", self.story()).trim_end().to_owned();
        if self.was_killed() { Halt::Machine(report) } else { Halt::Unusable(report) }
    }

    /// The reply for a call that broke down alone. `complaints` is the end of its standard error.
    pub(super) fn into_reply(self, complaints: &str, rejects: &[String]) -> Reply {
        let message = format!("the target {}\n{complaints}", self.story());
        let message = message.trim_end();
        let (answer, trouble): (Answer, _) = match self {
            Self::Ended(status) => {
                let cause = status
                    .signal()
                    .map_or_else(|| format!("exit code {}", status.code().unwrap_or_default()), signal_name);
                match status.code().filter(|code| rejects.contains(&code.to_string())) {
                    Some(_) => (Answer::Rejected(format!("rejected: {cause}")), Trouble::FailedAlone),
                    None => (Failure::crash(&cause, message).into(), Trouble::FailedAlone),
                }
            }
            Self::OutOfTime(_) => (Failure::new(TIMEOUT, None, message).into(), Trouble::AtLimit),
            Self::OutOfMemory(_) => (Failure::crash("out of memory", message).into(), Trouble::AtLimit),
            Self::Spoiled { failure, at_limit } => {
                (failure.into(), if at_limit { Trouble::AtLimit } else { Trouble::FailedAlone })
            }
        };
        Reply { trouble: Some(trouble), ..answer.into() }
    }
}

pub(crate) struct Watch {
    limits: Limits,
    /// Whether time spent waiting for a core is left out. A first try goes without, as it costs more.
    allows_for_load: bool,
    last_look: Instant,
    next_family_look: Instant,
    elapsed: Duration,
    allowance: Duration,
    waits: HashMap<u32, u64>,
    family_size: usize,
}

impl Watch {
    pub(crate) fn new(limits: Limits, allows_for_load: bool) -> Self {
        let now = Instant::now();
        Self {
            limits,
            allows_for_load,
            last_look: now,
            next_family_look: now + FAMILY_TICK,
            elapsed: Duration::ZERO,
            allowance: Duration::ZERO,
            waits: HashMap::new(),
            family_size: 1,
        }
    }

    /// How long to wait between looks.
    pub(crate) fn tick(&self) -> Duration {
        (self.limits.time / 4).min(LONGEST_TICK)
    }

    /// Gives the next call its own full time.
    pub(crate) fn restart_clock(&mut self) {
        (self.elapsed, self.allowance) = (Duration::ZERO, Duration::ZERO);
        self.last_look = Instant::now();
    }

    /// The processes in the target's family, when they were last counted.
    pub(crate) fn family_size(&self) -> usize {
        self.family_size
    }

    /// Checks the limits, and ends the child's whole family if it is past one.
    pub(crate) fn look(&mut self, child: &Child) -> Option<Breakdown> {
        let now = Instant::now();
        let family_is_due = now >= self.next_family_look;
        if now - self.last_look < self.tick() && !family_is_due {
            return None;
        }
        // A long gap means that we were stopped too, along with the target.
        self.elapsed += (now - std::mem::replace(&mut self.last_look, now)).min(Duration::from_secs(1));
        let processes = if family_is_due || self.allows_for_load {
            self.count_family(child)
        } else {
            Process::read(child.pid()).into_iter().collect()
        };
        if self.allows_for_load {
            let wait = self.longest_new_wait(&processes);
            self.allowance += wait;
        }

        let Limits { time, memory } = self.limits;
        let over = |bytes: fn(&Process) -> u64| processes.iter().map(bytes).sum::<u64>() > memory;
        let breakdown = if over(|process| process.resident_bytes) && over(Process::proportional_bytes) {
            Breakdown::OutOfMemory(memory)
        } else if self.ran_out_of_time() {
            Breakdown::OutOfTime(time)
        } else {
            return None;
        };
        procfs::family(child.pid()).iter().for_each(Process::kill);
        Some(breakdown)
    }

    pub(crate) fn ran_out_of_time(&self) -> bool {
        self.elapsed.saturating_sub(self.allowance) > self.limits.time
            || self.elapsed > self.limits.time * MOST_ALLOWANCE
    }

    /// From now on, a call that overruns is only a suspect, so the cheaper watch will do.
    pub(crate) fn stop_allowing_for_load(&mut self) {
        self.allows_for_load = false;
    }

    fn count_family(&mut self, child: &Child) -> Vec<Process> {
        let (began, family) = (Instant::now(), procfs::family(child.pid()));
        self.family_size = family.len();
        self.next_family_look = began + (began.elapsed() * 100).clamp(FAMILY_TICK, 10 * FAMILY_TICK);
        family
    }

    /// The call is as late as its most delayed thread.
    fn longest_new_wait(&mut self, processes: &[Process]) -> Duration {
        let waits = processes.iter().flat_map(Process::waits_for_a_core);
        Duration::from_nanos(
            waits
                .map(|(thread, waited)| waited.saturating_sub(self.waits.insert(thread, waited).unwrap_or(0)))
                .max()
                .unwrap_or(0),
        )
    }
}
