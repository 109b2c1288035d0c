//! What a campaign's code is kept from: the worker's variables, its secrets, and its files.

mod rules;
pub(crate) mod variables;

use std::io;
use std::path::{Path, PathBuf};

use rustix::thread::CapabilitySet;
use serde::{Deserialize, Serialize};

pub use rules::has_landlock;

/// How the operator has loosened or tightened containment. A campaign has no say in it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Policy {
    /// Names of further variables that targets get. A final `*` matches any ending.
    pub allow_env: Vec<String>,
    pub allow_write: Vec<PathBuf>,
    pub deny_read: Vec<PathBuf>,
    /// The token and key files that this process was given.
    pub secrets: Vec<PathBuf>,
}

/// A policy, with what it leaves unsaid filled in.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Containment {
    pub policy: Policy,
    /// The data folder, and those of its parts that may be links to somewhere else.
    pub state: Vec<PathBuf>,
}

/// The exceptions for one piece of work.
#[derive(Default)]
pub(crate) struct Grants<'a> {
    pub read: Vec<&'a Path>,
    pub write: Vec<&'a Path>,
    pub gpus: bool,
}

/// What ordinary programs need when they run as root. The others, such as tracing any process or
/// reading its environment, would lead around Landlock.
const CAPABILITIES_KEPT: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::NET_BIND_SERVICE)
    .union(CapabilitySet::IPC_LOCK);

impl Containment {
    pub(crate) fn new(mut policy: Policy, state: Vec<PathBuf>) -> Self {
        policy.secrets.extend(known_secrets());
        Self { policy, state }
    }

    /// Confines the calling thread for good, and with it every thread and process that it starts.
    pub(crate) fn enter(&self, grants: &Grants<'_>) -> io::Result<()> {
        if !has_landlock() {
            return Ok(());
        }
        // A target may trace the thread that started it, which shares its memory with unconfined ones.
        rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
        rules::enforce(self, grants).map_err(|error| io::Error::other(format!("cannot set Landlock up: {error}")))?;
        // Root would otherwise seem to gain them at each `exec`, and Linux then turns address randomisation back on.
        for capability in CapabilitySet::all().difference(CAPABILITIES_KEPT).iter() {
            let _ = rustix::thread::remove_capability_from_bounding_set(capability);
        }
        let mut held = rustix::thread::capabilities(None)?;
        for set in [&mut held.effective, &mut held.permitted, &mut held.inheritable] {
            *set &= CAPABILITIES_KEPT;
        }
        Ok(rustix::thread::set_capabilities(None, held)?)
    }

    /// Runs `work` confined, and leaves the calling thread as it is.
    pub(crate) fn within<T: Send>(&self, grants: &Grants<'_>, work: impl FnOnce() -> T + Send) -> io::Result<T> {
        std::thread::scope(|scope| {
            let confined = std::thread::Builder::new().spawn_scoped(scope, || self.enter(grants).map(|()| work()))?;
            confined.join().expect("a panic aborts")
        })
    }
}

/// The files that variables name, even if this command has no use for them, and where object stores'
/// clients look for keys. `/run/secrets` has Docker's secrets and Kubernetes' service account.
fn known_secrets() -> impl Iterator<Item = PathBuf> {
    let names_a_secret = |name: &str| {
        [("AWS_", "_FILE"), ("MORPHGRID_", "_FILE"), ("MORPHGRID_", "_KEY")]
            .iter()
            .any(|(start, end)| name.starts_with(start) && name.ends_with(end))
    };
    // The value of `MORPHGRID_SECRET_API_KEY` is the secret itself, and no path.
    let names_a_file = move |name: &str| names_a_secret(name) && !name.starts_with(variables::SECRET_PREFIX);
    let named = std::env::vars_os().filter(move |(name, _)| name.to_str().is_some_and(names_a_file));
    let usual = ["/run/secrets", "/var/run/secrets"].map(PathBuf::from).into_iter();
    let usual = usual.chain(std::env::home_dir().map(|home| home.join(".aws"))).filter(|path| path.exists());
    named.filter_map(|(_, path)| std::path::absolute(path).ok()).chain(usual)
}
