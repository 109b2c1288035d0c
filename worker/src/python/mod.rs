//! Python targets: the environment, the zygote that processes are forked from, and the calls.
//!
//! The other half of this is the package in `worker/harness`, whose files give the protocol.

mod environment;
mod handover;
mod harness;
mod job;
mod marshal;
mod session;
mod zygote;

pub(crate) use environment::Environment;
pub(crate) use job::{Job, Service};
pub(crate) use zygote::Interpreter;

use morphgrid_engine::host::Halt;

pub(crate) fn not_found() -> Halt {
    Halt::Unusable("cannot find Python: put `python3` on PATH, or name an interpreter in MORPHGRID_PYTHON".into())
}
