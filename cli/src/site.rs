//! The flags of every command that runs targets, and the workshop that they describe.

use std::path::{Path, PathBuf};

use clap::{Args, value_parser};
use morphgrid_engine::campaign::Resources;
use morphgrid_worker::Workshop;

use crate::failure::Failure;

#[derive(Args)]
pub struct Site {
    /// How many cores to use [default: all that this process may]
    #[arg(long, short, value_name = "N", env = "MORPHGRID_JOBS", value_parser = value_parser!(u16).range(1..=4096))]
    jobs: Option<u16>,
}

impl Site {
    /// `secrets` are the token and key files that this process was given. `only` is what the one
    /// campaign of a local command needs; a worker has none.
    pub fn workshop(&self, data: &Path, _secrets: &[PathBuf], _only: Option<&Resources>) -> Result<Workshop, Failure> {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        Ok(Workshop::open(data, self.jobs.map_or_else(cores, usize::from))?)
    }
}
