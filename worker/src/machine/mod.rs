//! What this machine has to offer.

pub(crate) mod addresses;
mod cgroup;
mod cores;
mod gpus;

use std::path::Path;

pub(crate) use cores::CorePool;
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

/// What tells this machine from one that could compute other bits. `devices` are the GPUs in use.
pub(crate) fn class(devices: &[String]) -> String {
    // Numerical libraries choose their code by these.
    #[cfg(target_arch = "x86_64")]
    let vectors =
        [is_x86_feature_detected!("fma"), is_x86_feature_detected!("avx2"), is_x86_feature_detected!("avx512f")];
    #[cfg(target_arch = "aarch64")]
    let vectors = [std::arch::is_aarch64_feature_detected!("sve")];
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let vectors = [false];
    // Devices that cannot be told to be alike are a class of their own.
    let these_very = || format!("{} {devices:?}", rustix::system::uname().nodename().to_string_lossy());
    let gpus = (!devices.is_empty()).then(|| gpus::common_model().unwrap_or_else(these_very));
    format!("{} {vectors:?} {} {gpus:?}", std::env::consts::ARCH, devices.len())
}

/// The machine's memory in bytes, or its container's limit if that is less.
pub fn memory() -> u64 {
    let installed = crate::procfs::installed_memory();
    installed.into_iter().chain(cgroup::memory(Path::new("/"))).min().unwrap_or(0)
}
