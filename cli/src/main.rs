//! The `morphgrid` binary.

mod arguments;
mod campaign_file;
mod client;
mod cluster_flags;
mod commands;
mod data;
mod delivery;
mod embedded;
mod failure;
mod hub;
mod logging;
mod outlets;
mod output;
mod progress;
mod protection;
mod security;
mod signals;
mod since;
mod site;
mod templates;
mod upload;

use std::process::ExitCode;

use clap::Parser;
use morphgrid_report::Exit;

use arguments::{Arguments, Command};
use commands::{
    check, coordinator, corpus, discover, editors, explain, export, follow, init, replay, run, submit, worker,
};
use failure::Failure;
use morphgrid_proto::v1::Action;

#[global_allocator]
static ALLOCATOR: morphgrid_worker::MeteredAllocator = morphgrid_worker::MeteredAllocator;

/// Checking an expression recurses on its tree. Only the part in use is ever resident.
const STACK_BYTES: usize = 256 << 20;
/// Results are built on other threads, and recurse on their values.
const SIDE_STACK_BYTES: usize = 16 << 20;

fn main() -> ExitCode {
    if let Some(code) = morphgrid_worker::run_if_internal() {
        return code;
    }
    let arguments = Arguments::parse();
    let json = arguments.common.json;
    let work = move || {
        let runtime =
            tokio::runtime::Builder::new_current_thread().thread_stack_size(SIDE_STACK_BYTES).enable_all().build()?;
        let outcome = runtime.block_on(dispatch(arguments));
        runtime.shutdown_background();
        outcome
    };
    let outcome = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work).map_err(Failure::from);
    let outcome = outcome.and_then(|thread| {
        thread.join().unwrap_or_else(|_| Err(Failure::broken("morphgrid has a bug; the lines above say where")))
    });
    ExitCode::from(outcome.unwrap_or_else(|failure| failure.report(json)) as u8)
}

async fn dispatch(Arguments { command, common }: Arguments) -> Result<Exit, Failure> {
    match command {
        Command::Run(arguments) => run::run(&arguments, &common).await,
        Command::Init(arguments) => init::init(&arguments, &common),
        Command::Check(arguments) => check::check(&arguments, &common).await,
        Command::Discover(arguments) => discover::discover(&arguments, &common).await,
        Command::Replay(arguments) => replay::replay(&arguments, &common).await,
        Command::Explain(arguments) => explain::explain(&arguments, &common).await,
        Command::Export(arguments) => export::export(&arguments, &common).await,
        Command::Corpus(arguments) => corpus::corpus(&arguments, &common).await,
        Command::Coordinator(arguments) => coordinator::coordinator(&arguments, &common).await,
        Command::Worker(arguments) => worker::worker(&arguments, &common).await,
        Command::Submit(arguments) => submit::submit(&arguments, &common).await,
        Command::List => follow::list(&common).await,
        Command::Workers => follow::workers(&common).await,
        Command::Status { id } => follow::status(&id, &common).await,
        Command::Watch { id, cursor } => follow::watch(&id, cursor, &common).await,
        Command::Pause { id } => follow::steer(&id, Action::Pause, &common).await,
        Command::Resume { id } => follow::steer(&id, Action::Resume, &common).await,
        Command::Cancel { id } => follow::steer(&id, Action::Cancel, &common).await,
        Command::Delete { id } => follow::delete(&id, &common).await,
        Command::Report { id, reports } => follow::report(&id, &reports, &common).await,
        Command::Completions { shell } => Ok(editors::completions(shell, &common)),
        Command::Schema => Ok(editors::schema()),
    }
}
