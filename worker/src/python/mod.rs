//! Python targets: the environment, the zygote that processes are forked from, and the calls.
//!
//! The other half of this is the package in `worker/harness`, whose files give the protocol.

mod environment;
mod handover;
pub(crate) mod harness;
mod installation;
mod job;
pub(crate) mod marshal;
mod session;
mod zygote;

pub(crate) use environment::{Environment, Installer};
pub(crate) use installation::Installation;
pub(crate) use job::{Job, LOAD_LIMIT_OF_A_MODEL, Service};
pub(crate) use session::Calling;
pub(crate) use zygote::Interpreter;

use morphgrid_engine::host::Halt;

/// The name or absolute path of the interpreter that the operator has chosen.
pub(crate) fn chosen() -> std::io::Result<String> {
    let python = std::env::var("MORPHGRID_PYTHON").unwrap_or_else(|_| "python3".into());
    Ok(if python.contains('/') { std::path::absolute(python)?.to_string_lossy().into_owned() } else { python })
}

pub(crate) fn not_found() -> Halt {
    Halt::Unusable("cannot find Python: put `python3` on PATH, or name an interpreter in MORPHGRID_PYTHON".into())
}
