//! What `/proc` says about processes.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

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

    /// False once it has ended.
    pub(crate) fn has_variable(&self, name: &str) -> bool {
        let environment = fs::read(format!("/proc/{}/environ", self.pid.as_raw_nonzero())).unwrap_or_default();
        environment
            .split(|&byte| byte == 0)
            .any(|entry| entry.split(|&byte| byte == b'=').next() == Some(name.as_bytes()))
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

/// From the kernel's own lists where it keeps them, since reading all of `/proc` is slow on a busy machine.
pub(crate) fn children(parent: Pid) -> Vec<Process> {
    static HAS_LISTS: LazyLock<bool> = LazyLock::new(|| Path::new("/proc/thread-self/children").exists());
    let (parent, read) = (parent.as_raw_nonzero().get(), |pid: &str| Process::read(Pid::from_raw(pid.parse().ok()?)?));
    let entries = |folder: &str| fs::read_dir(folder).into_iter().flatten().flatten();
    if !*HAS_LISTS {
        let all = entries("/proc").filter_map(|entry| read(entry.file_name().to_str()?));
        return all.filter(|process| process.parent == parent).collect();
    }
    let lists =
        entries(&format!("/proc/{parent}/task")).flat_map(|thread| fs::read_to_string(thread.path().join("children")));
    lists.flat_map(|list| list.split_whitespace().filter_map(read).collect::<Vec<_>>()).collect()
}

/// The process group that `leader` leads, and all that descend from it. It is for the runner, whose parent
/// adopts the group's orphans.
pub(crate) fn family(leader: Pid) -> Vec<Process> {
    let orphans = rustix::process::getppid().into_iter().flat_map(children);
    let of_the_group = orphans.filter(|orphan| orphan.group == leader.as_raw_nonzero().get() && orphan.pid != leader);
    let (mut family, mut visited): (Vec<_>, _) = (Process::read(leader).into_iter().chain(of_the_group).collect(), 0);
    while let Some(member) = family.get(visited) {
        family.extend(children(member.pid));
        visited += 1;
    }
    family
}
