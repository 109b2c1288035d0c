//! The process that runs one campaign's tasks, each on a thread of a rayon pool.
//!
//! It reads [`messages`] from standard input and writes them to standard output. It exits the moment
//! that its input ends.

mod batches;
mod bench;
mod builds;
mod cores;
mod external;
mod foreman;
mod gauge;
mod host;
mod inquiry;
mod inspection;
mod lane;
pub(crate) mod messages;
mod mutants;
mod prepare;
mod profile;
mod reuse;
mod rig;
mod steps;
mod supplies;
mod tree;
mod trials;
mod trips;
mod turns;
mod variants;
mod warden;
mod watched;

use std::io::BufRead;

use morphgrid_engine::message;

pub(crate) use tree::Variant;
pub(crate) use turns::Turn;
pub(crate) use warden::Culprit;
pub use warden::MeteredAllocator;

use messages::{Setup, ToRunner};

/// Starlark recurses on nested values. Only the part in use is ever resident.
const STACK_BYTES: usize = 64 << 20;

pub(crate) fn main() -> ! {
    let outcome = serve();
    if let Err(error) = &outcome {
        eprintln!("{error}");
    }
    // SAFETY: `_exit` runs no handlers, so it cannot race with the threads that are still at work.
    unsafe { libc::_exit(i32::from(outcome.is_err())) }
}

fn serve() -> Result<(), Box<dyn std::error::Error>> {
    rustix::thread::set_name(c"runner")?;
    let mut lines = std::io::stdin().lock().split(b'\n');
    let setup: Setup = message::decode(&lines.next().ok_or("no setup came")??)?;
    warden::install(&setup.banned)?;
    let (requests, queue) = std::sync::mpsc::channel();
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || foreman::work(setup, queue))?;
    for line in lines {
        match message::decode(&line?)? {
            ToRunner::Run(request) => requests.send(*request)?,
            ToRunner::Found { trip, values } => reuse::deliver(trip, values),
            ToRunner::Reserved { trip } => cores::TRIPS.answer(trip, ()),
            ToRunner::Turn { trip, closed_for } => turns::TRIPS.answer(trip, closed_for),
        }
    }
    Ok(())
}
