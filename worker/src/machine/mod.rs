//! What this machine has to offer.

mod cgroup;
mod gpus;

use std::path::Path;

pub(crate) use gpus::{GpuLease, GpuPool};
pub use gpus::{find_gpus, parse_gpus};

/// The cores that this process may use, within its container's quota.
pub fn cores() -> u32 {
    let allowed = match rustix::thread::sched_getaffinity(None) {
        Ok(set) => set.count(),
        Err(_) => std::thread::available_parallelism().map_or(1, |count| count.get() as u32),
    };
    cgroup::cores(Path::new("/")).map_or(allowed, |quota| quota.min(allowed.into()) as u32).max(1)
}

/// The machine's memory in bytes, or its container's limit if that is less.
pub fn memory() -> u64 {
    let installed = crate::procfs::installed_memory();
    installed.into_iter().chain(cgroup::memory(Path::new("/"))).min().unwrap_or(0)
}
