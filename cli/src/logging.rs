//! The log, on standard error.

use std::sync::atomic::{AtomicBool, Ordering};

use clap::{Args, ValueEnum};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

static IS_JSON: AtomicBool = AtomicBool::new(false);

#[derive(Args)]
pub struct Logging {
    /// How to write the log: as text, or as a JSON object on each line
    #[arg(long, value_name = "FORMAT", env = "MORPHGRID_LOG_FORMAT", default_value = "text")]
    log_format: Format,
    /// The least that is logged: error, warn, info or debug
    #[arg(long, value_name = "LEVEL", env = "MORPHGRID_LOG_LEVEL", default_value = "info")]
    log_level: Level,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Logging {
    pub fn start(&self) {
        let filter =
            Targets::new().with_target("morphgrid", self.log_level).with_default(self.log_level.min(Level::WARN));
        let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
        let lines = match self.log_format {
            Format::Text => lines.boxed(),
            Format::Json => lines.json().flatten_event(true).boxed(),
        };
        tracing_subscriber::registry().with(lines).with(filter).init();
        IS_JSON.store(self.log_format == Format::Json, Ordering::Relaxed);
    }
}

/// For a `run`, which shows all other trouble in its own way.
pub fn start_for_outlets() {
    let sources = ["morphgrid_coordinator::telemetry", "morphgrid_coordinator::leader::notices"];
    let filter = Targets::new().with_targets(sources.map(|source| (source, Level::WARN)));
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false).without_time();
    tracing_subscriber::registry().with(lines).with(filter).init();
}

/// If so, nothing else may be written to standard error.
pub fn is_json() -> bool {
    IS_JSON.load(Ordering::Relaxed)
}
