//! The process that outlives a runner, and ends whatever that leaves behind.
//!
//! A target can leave its process group and its session, but not this: every orphan below a
//! subreaper becomes its child. The keeper has a session of its own, so that a signal to the agent's
//! group, even `kill -9`, leaves it to finish its job.

use std::path::Path;
use std::process::{ExitCode, Stdio};
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{self, Pid, WaitOptions};

use crate::containment::{Containment, variables};
use crate::procfs::{self, Process};

/// Some orphans are meant, such as a compiler's cache server. Past this many, the newest are ended.
const MAX_ORPHANS: usize = 64;

/// A process with this variable has something to undo on a server, and gets time for that once the runner has ended.
pub(crate) const TIDIES_UP: &str = "MORPHGRID_TIDIES_UP";
pub(crate) const TIME_TO_TIDY_UP: Duration = Duration::from_secs(20);

/// Its environment is the clean one that targets get, so no process below it has a secret to give away.
pub(crate) fn start(containment: &Containment, scratch: &Path) -> std::io::Result<tokio::process::Child> {
    let mut command = tokio::process::Command::from(crate::own_binary(crate::KEEPER));
    command.env_clear().envs(variables::inherited(&containment.policy.allow_env));
    for (name, folder) in variables::IN_SCRATCH {
        // An earlier runner's targets may have left anything under that name.
        let _ = std::fs::create_dir(scratch.join(folder));
        command.env(name, scratch.join(folder));
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
}

pub(crate) fn main() -> ExitCode {
    match keep() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("cannot start a runner: {error}");
            ExitCode::FAILURE
        }
    }
}

fn keep() -> std::io::Result<()> {
    process::setsid()?;
    process::set_child_subreaper(Some(process::getpid()))?;
    // Inherited by all below, so that the kernel takes a target before the agent when memory runs out.
    let _ = std::fs::write("/proc/self/oom_score_adj", "900");
    let runner = fork_runner()?;
    rustix::thread::set_name(c"keeper")?;

    std::thread::spawn(move || {
        loop {
            std::thread::sleep(Duration::from_secs(1));
            let mut orphans: Vec<_> = children().filter(|child| child.pid != runner).collect();
            orphans.sort_by_key(|orphan| orphan.started);
            orphans.iter().skip(MAX_ORPHANS).for_each(Process::kill);
        }
    });
    while let Some((ended, status)) = process::wait(WaitOptions::empty())? {
        if ended == runner {
            status
                .terminating_signal()
                .inspect(|signal| eprintln!("the runner died of {}", crate::target::signal_name(*signal)));
            break;
        }
    }

    let began = Instant::now();
    while children().any(|child| child.has_variable(TIDIES_UP)) && began.elapsed() < TIME_TO_TIDY_UP {
        children().filter(|child| !child.has_variable(TIDIES_UP)).for_each(|child| child.kill());
        std::thread::sleep(Duration::from_millis(10));
    }
    // Each round of killing orphans the next generation, until there is none.
    loop {
        children().for_each(|child| child.kill());
        if let Err(Errno::CHILD) = process::wait(WaitOptions::empty()) {
            return Ok(());
        }
        while let Ok(Some(_)) = process::wait(WaitOptions::NOHANG) {}
    }
}

/// Starting the binary once more would cost a few milliseconds, mostly to relocate it.
fn fork_runner() -> std::io::Result<Pid> {
    // SAFETY: this process has only just started, and has no other thread that could hold a lock.
    match unsafe { libc::fork() } {
        ..0 => Err(std::io::Error::last_os_error()),
        pid => Ok(Pid::from_raw(pid).unwrap_or_else(|| crate::runner::main())),
    }
}

fn children() -> impl Iterator<Item = Process> {
    procfs::children(process::getpid()).into_iter()
}
