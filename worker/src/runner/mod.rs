//! The process that runs one campaign's tasks, each on a thread of a rayon pool.
//!
//! It reads a [`Setup`] and then [`Request`]s from standard input, one JSON document a line, and
//! writes [`Response`]s to standard output. It exits the moment that its input ends.

mod bench;
mod lane;
mod prepare;
mod tree;
mod variants;
mod warden;

use std::cell::RefCell;
use std::io::{BufRead, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use morphgrid_engine::files::Upload;
use morphgrid_engine::host::{Evaluation, Halt};
use morphgrid_engine::task::{self, Done, Order};
use serde::{Deserialize, Serialize};

pub(crate) use variants::Variant;
pub(crate) use warden::Culprit;
pub use warden::MeteredAllocator;

use bench::Shared;
use lane::Lane;

/// Starlark recurses on nested values. Only the part in use is ever resident.
const STACK_BYTES: usize = 64 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Setup {
    pub upload: Upload,
    pub blobs: PathBuf,
    pub environments: PathBuf,
    /// Outlives the runner, so that the next one finds its builds.
    pub scratch: PathBuf,
    pub jobs: usize,
    /// Evaluations that brought earlier runners down.
    pub banned: Vec<Evaluation>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Request {
    pub id: u64,
    pub order: Order,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Response {
    pub id: u64,
    pub outcome: Result<Done, Halt>,
}

pub(crate) fn main() -> ExitCode {
    let outcome = serve();
    if let Err(error) = &outcome {
        eprintln!("{error}");
    }
    // SAFETY: `_exit` runs no handlers, so it cannot race with the threads that are still at work.
    unsafe { libc::_exit(i32::from(outcome.is_err())) }
}

fn serve() -> Result<(), Box<dyn std::error::Error>> {
    thread_local!(static LANE: RefCell<Option<Lane>> = const { RefCell::new(None) });

    let mut lines = std::io::stdin().lock().split(b'\n');
    let setup: Setup = task::decode(&lines.next().ok_or("no setup came")??)?;
    warden::install(&setup.banned)?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(setup.jobs).stack_size(STACK_BYTES).build()?;
    let shared = Arc::new(Shared::new(setup));
    for line in lines {
        let Request { id, order } = task::decode(&line?)?;
        let shared = shared.clone();
        pool.spawn_fifo(move || {
            warden::serving(id);
            let outcome = LANE.with_borrow_mut(|lane| {
                let lane = match lane {
                    Some(lane) => lane,
                    None => lane.insert(Lane::new(&shared, order.packages.as_ref())?),
                };
                lane.run(&order.task)
            });
            let mut line = task::encode(&Response { id, outcome });
            line.push(b'\n');
            // A closed pipe means that the agent has gone, which the main thread sees too.
            let _ = std::io::stdout().lock().write_all(&line);
        });
    }
    Ok(())
}
