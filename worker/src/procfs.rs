//! What `/proc` says about processes.

use std::collections::HashSet;
use std::fs;

use rustix::process::{Pid, Signal};

#[derive(Clone, Copy)]
pub(crate) struct Process {
    pub pid: Pid,
    pub parent: i32,
    pub group: i32,
    /// In clock ticks since the machine started.
    pub started: u64,
    pub resident_bytes: u64,
}

impl Process {
    pub(crate) fn read(pid: Pid) -> Option<Self> {
        let stat = fs::read(format!("/proc/{}/stat", pid.as_raw_nonzero())).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The name, in brackets, may hold anything. The fields after it start with number 3.
        let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
        Some(Self {
            pid,
            parent: field(4)? as i32,
            group: field(5)? as i32,
            started: field(22)?,
            resident_bytes: field(24)? * rustix::param::page_size() as u64,
        })
    }

    pub(crate) fn kill(&self) {
        // It may have ended by itself since it was read.
        let _ = rustix::process::kill_process(self.pid, Signal::KILL);
    }

    /// Its resident memory, with each shared page divided among those that share it.
    pub(crate) fn proportional_bytes(&self) -> u64 {
        kibibytes(&format!("/proc/{}/smaps_rollup", self.pid.as_raw_nonzero()), "Pss:").unwrap_or(0)
    }

    /// For each thread, by its id, the nanoseconds that it has spent ready to run but without a core.
    pub(crate) fn waits_for_a_core(&self) -> Vec<(u32, u64)> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.pid.as_raw_nonzero())).into_iter().flatten().flatten();
        let waits = threads.filter_map(|thread| {
            let waited = fs::read_to_string(thread.path().join("schedstat")).ok()?.split(' ').nth(1)?.parse().ok()?;
            Some((thread.file_name().to_str()?.parse().ok()?, waited))
        });
        waits.collect()
    }
}

fn kibibytes(path: &str, label: &str) -> Option<u64> {
    let text = fs::read_to_string(path).ok()?;
    let amount: u64 =
        text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse().ok()?;
    Some(amount << 10)
}

pub(crate) fn installed_memory() -> Option<u64> {
    kibibytes("/proc/meminfo", "MemTotal:")
}

pub(crate) fn all() -> Vec<Process> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Process::read(Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?)).collect()
}

/// The process group that `leader` leads, and all that descend from it.
pub(crate) fn family(leader: Pid) -> Vec<Process> {
    let (mut family, mut others): (Vec<_>, Vec<_>) =
        all().into_iter().partition(|process| process.group == leader.as_raw_nonzero().get());
    loop {
        let parents: HashSet<_> = family.iter().map(|process| process.pid.as_raw_nonzero().get()).collect();
        let before = family.len();
        family.extend(others.extract_if(.., |process| parents.contains(&process.parent)));
        if family.len() == before {
            return family;
        }
    }
}
