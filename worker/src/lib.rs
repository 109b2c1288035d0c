//! Runs tasks, in three layers of processes:
//!
//! ```text
//! agent ── keeper ── runner ── targets
//! ```
//!
//! The **agent** talks to the coordinator and runs no user code. For each campaign it holds a
//! [`Station`], which starts a **runner**: the process that evaluates expressions on a rayon pool and
//! supervises the **targets**, each in a process group of its own. The **keeper** between them adopts
//! every orphan, and ends them all when the runner goes, however it goes.

#[cfg(not(target_os = "linux"))]
compile_error!("morphgrid's worker needs Linux 5.3 or later; elsewhere, use WSL 2 or a container");

mod agent;
pub mod cache;
mod containment;
#[cfg(fuzzing)]
pub mod fuzzing;
mod gate;
mod keeper;
pub mod machine;
mod procfs;
mod python;
mod runner;
mod station;
mod target;
mod workshop;

use std::process::ExitCode;

use morphgrid_engine::tool::Tool;

pub use agent::{Agent, Parting, Vitals, Wish};
pub use containment::{Policy, has_landlock};
pub use runner::MeteredAllocator;
pub use station::Station;
pub use workshop::{Equipment, Workshop};

/// Every tool in this build. A new tool is one more line here.
fn tools() -> Vec<Box<dyn Tool>> {
    vec![
        Box::new(morphgrid_mutation::Mutation),
        Box::new(morphgrid_media::Media),
        Box::new(morphgrid_neural::Neural),
        Box::new(morphgrid_smt::Smt),
        Box::new(morphgrid_sql::Sql),
        Box::new(morphgrid_compiler::Compilers),
        Box::new(morphgrid_search::Search),
        Box::new(morphgrid_discovery::Discovery),
        Box::new(morphgrid_external::External),
    ]
}

/// The first arguments with which the binary starts itself again as a keeper, which forks a runner, or as a tool's server.
const KEEPER: &str = "__keeper";
const SERVER: &str = "__server";

/// Makes the tools known to this process, and plays a keeper or a server if it was started for that.
pub fn run_if_internal() -> Option<ExitCode> {
    morphgrid_engine::expr::install(&tools());
    match std::env::args_os().nth(1)?.to_str()? {
        KEEPER => Some(keeper::main()),
        SERVER => Some(target::native::main()),
        _ => None,
    }
}

/// Starts this very binary, even if its file has since been replaced.
fn own_binary(role: &str) -> std::process::Command {
    use std::os::unix::process::CommandExt;
    let mut command = std::process::Command::new("/proc/self/exe");
    command.arg0("morphgrid").arg(role);
    command
}
