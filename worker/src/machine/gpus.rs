//! Finds GPUs, and lends each to one task at a time. A GPU goes by its name in `CUDA_VISIBLE_DEVICES`.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use morphgrid_engine::host::Halt;
use nvml_wrapper::Nvml;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

fn is_device(name: &str) -> bool {
    name.parse::<u16>().is_ok() || name.starts_with("GPU-") || name.starts_with("MIG-")
}

/// Reads a list such as `0,1`, or `none`.
pub fn parse_gpus(list: &str) -> Result<Vec<String>, String> {
    let mut devices = Vec::new();
    for name in list.split(',').map(|name| name.trim().to_owned()).filter(|_| list != "none") {
        if !is_device(&name) {
            return Err(format!("`{name}` is no GPU; give indices or UUIDs, as in 0,1, or `none`"));
        }
        if devices.contains(&name) {
            return Err(format!("GPU {name} stands twice"));
        }
        devices.push(name);
    }
    Ok(devices)
}

/// Those of `CUDA_VISIBLE_DEVICES` if it is set, and otherwise all that the driver has.
pub fn find_gpus() -> Vec<String> {
    std::env::var_os("CUDA_VISIBLE_DEVICES").map_or_else(ask_the_driver, |list| visible(&list.to_string_lossy()))
}

/// As for CUDA, the list ends at an entry that is no device, such as `-1`.
fn visible(list: &str) -> Vec<String> {
    let mut seen = BTreeSet::new();
    list.split(',').map(str::trim).take_while(|name| is_device(name) && seen.insert(*name)).map(str::to_owned).collect()
}

/// By UUID, since NVML and CUDA number devices in different orders.
fn ask_the_driver() -> Vec<String> {
    let Ok(nvml) = Nvml::init() else { return Vec::new() };
    (0..nvml.device_count().unwrap_or(0)).filter_map(|index| nvml.device_by_index(index).ok()?.uuid().ok()).collect()
}

/// The model and the driver's version, if all of the machine's GPUs are alike.
pub(super) fn common_model() -> Option<String> {
    let nvml = Nvml::init().ok()?;
    let models = (0..nvml.device_count().ok()?).map(|index| nvml.device_by_index(index).ok()?.name().ok());
    let mut models: BTreeSet<_> = models.collect::<Option<_>>()?;
    Some(format!("{} {}", models.pop_first().filter(|_| models.is_empty())?, nvml.sys_driver_version().ok()?))
}

pub(crate) struct GpuPool {
    names: Vec<String>,
    /// Positions in `names`. There are at least as many as `turns` has permits.
    free: Mutex<BTreeSet<usize>>,
    turns: Arc<Semaphore>,
}

/// Gives its devices back when dropped.
pub(crate) struct GpuLease {
    pool: Arc<GpuPool>,
    taken: Vec<usize>,
    _turn: OwnedSemaphorePermit,
}

impl GpuPool {
    pub(crate) fn new(names: Vec<String>) -> Arc<Self> {
        let (free, turns) = (Mutex::new((0..names.len()).collect()), Arc::new(Semaphore::new(names.len())));
        Arc::new(Self { names, free, turns })
    }

    /// Waits for `count` devices. It takes the first free ones, where processes are most likely warm.
    pub(crate) async fn lease(self: &Arc<Self>, count: u32) -> Result<GpuLease, Halt> {
        if count as usize > self.names.len() {
            return Err(Halt::Machine(format!(
                "the task needs {count} GPUs, and this worker has {}",
                self.names.len()
            )));
        }
        let turn = self.turns.clone().acquire_many_owned(count).await.expect("the semaphore is never closed");
        let mut free = self.free.lock().expect("nothing panics under this lock");
        Ok(GpuLease { pool: self.clone(), taken: (0..count).filter_map(|_| free.pop_first()).collect(), _turn: turn })
    }
}

impl GpuLease {
    pub(crate) fn names(&self) -> Vec<String> {
        self.taken.iter().map(|&position| self.pool.names[position].clone()).collect()
    }
}

impl Drop for GpuLease {
    fn drop(&mut self) {
        self.pool.free.lock().expect("nothing panics under this lock").extend(&self.taken);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_visible_devices_end_where_cuda_ends_them() {
        assert_eq!(visible("2, GPU-8f,-1,0"), ["2", "GPU-8f"]);
        assert_eq!([visible(""), visible("NoDevFiles")], [[""; 0]; 2]);
    }

    #[tokio::test]
    async fn a_device_has_one_holder_and_a_wait_that_is_given_up_takes_none() {
        let pool = GpuPool::new(parse_gpus("4,5,6").unwrap());
        let (first, second) = (pool.lease(1).await.unwrap(), pool.lease(1).await.unwrap());
        assert_eq!([first.names(), second.names()], [["4"], ["5"]]);
        assert!(tokio::time::timeout(Duration::from_millis(10), pool.lease(2)).await.is_err());
        drop(first);
        let third = pool.lease(2).await.unwrap();
        assert_eq!(third.names(), ["4", "6"]);
        assert!(pool.lease(0).await.unwrap().names().is_empty() && pool.lease(4).await.is_err());
    }
}
