//! The command line. Its names are public for good.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, value_parser};
use morphgrid_engine::campaign::MAX_COUNT;
use morphgrid_proto::{MAX_PRIORITY, MAX_WEIGHT};

use crate::cluster_flags::{CacheSize, Coordinator, Worker};
use crate::commands::{corpus, discover};
use crate::delivery::Reports;
use crate::outlets::Outlets;
use crate::security::Security;
use crate::site::{Access, Site};

/// Metamorphic testing, on a laptop or a cluster.
///
/// A campaign names a program, some inputs, and relations between runs: change an input in a known
/// way, and the output must follow. Start with `morphgrid init`, then `morphgrid run .`
#[derive(Parser)]
#[command(
    name = "morphgrid",
    version,
    after_help = "Exit status: 0 nothing is wrong; 1 something was found; 2 the command or campaign is wrong; 3 the cluster or machine failed; 130 interrupted."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Common {
    /// Where to keep state [default: $XDG_STATE_HOME/morphgrid, or ~/.local/state/morphgrid]
    #[arg(long, global = true, value_name = "DIR", env = "MORPHGRID_DATA")]
    pub data: Option<PathBuf>,
    /// The address of a coordinator, or of several, for the commands that use one
    #[arg(long, global = true, value_name = "ADDR", value_delimiter = ',', env = "MORPHGRID_COORDINATOR")]
    pub coordinator: Vec<String>,
    /// Print JSON, and nothing else, on standard output
    #[arg(long, global = true)]
    pub json: bool,
    #[command(flatten)]
    pub security: Security,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a campaign here, or go on with one that was interrupted
    Run(Run),
    /// Write a small campaign that runs
    Init(Init),
    /// Validate a campaign, and show a few groups of each relation
    Check(Check),
    /// Find likely relations of a target, and print them as TOML to append to its campaign
    Discover(discover::Arguments),
    /// Run one finding again, and show every input and output
    Replay(Replay),
    /// Rank the lines that a finding points to, and look for single mutants that mend it
    Explain(Explain),
    /// Write the inputs on which a network failed as a data set to train on
    Export(Export),
    /// List, import, export, minimise or delete the named corpora of a coordinator, or without one those kept here
    Corpus(corpus::Arguments),
    /// Serve workers and clients
    Coordinator(Box<Coordinator>),
    /// Join a coordinator, and work for it
    Worker(Worker),
    /// Upload a campaign to a coordinator, start it, and print its id
    Submit(Submit),
    /// List a coordinator's campaigns, or without one the runs made here
    List,
    /// List a coordinator's workers
    Workers,
    /// Show how far a campaign has come
    Status {
        /// The campaign's id
        id: String,
    },
    /// Follow a campaign until it ends
    Watch {
        /// The campaign's id
        id: String,
        /// Begin with what has happened since the status that had this cursor; 0 gives the whole history
        #[arg(long, value_name = "N")]
        cursor: Option<u64>,
    },
    /// Stop work on a campaign, keeping what is done
    Pause {
        /// The campaign's id
        id: String,
    },
    /// Go on with a campaign that was paused, or that failed
    Resume {
        /// The campaign's id
        id: String,
    },
    /// End a campaign for good
    Cancel {
        /// The campaign's id
        id: String,
    },
    /// Remove a campaign that has ended, or without a coordinator a run made here
    Delete {
        /// The campaign's id
        id: String,
    },
    /// Print a campaign's result, so far or in full
    Report {
        /// The campaign's id
        id: String,
        #[command(flatten)]
        reports: Reports,
    },
    /// Print a script that completes morphgrid's commands in a shell
    #[command(after_help = "For bash, add this line to ~/.bashrc:  source <(morphgrid completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the JSON Schema of the campaign file, for editors
    Schema,
}

#[derive(Args)]
pub struct Selection {
    /// A folder that holds campaign.toml, or a .toml file
    pub campaign: PathBuf,
    /// Set any campaign key, as in --set 'target.timeout="2s"' (repeatable)
    #[arg(long, value_name = "KEY=TOML_VALUE")]
    pub set: Vec<String>,
}

#[derive(Args)]
pub struct Size {
    /// Use this seed in place of the campaign's
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Use this number of source cases in place of the campaign's; under [fuzz], of groups; under [external], of shards to run
    #[arg(long, value_name = "N", value_parser = parse_count)]
    count: Option<u64>,
}

fn parse_count(text: &str) -> Result<u64, String> {
    text.replace('_', "")
        .parse()
        .ok()
        .filter(|count| (1..=MAX_COUNT).contains(count))
        .ok_or_else(|| format!("it must be a whole number from 1 to {MAX_COUNT}"))
}

impl Size {
    /// The settings of `--set`, followed by these flags as settings.
    pub fn after(&self, selection: &Selection) -> Vec<String> {
        // A campaign that cannot be read is reported when it is read next.
        let key = || match crate::campaign_file::read(&selection.campaign, &selection.set) {
            Ok((campaign, _)) if campaign.fuzz.is_some() => "fuzz.groups",
            Ok((campaign, _)) if campaign.external.is_some() => "external.count",
            _ => "sources.count",
        };
        let count = self.count.map(|count| format!("{}={count}", key()));
        let flags = [self.seed.map(|seed| format!("seed={seed}")), count];
        selection.set.iter().cloned().chain(flags.into_iter().flatten()).collect()
    }
}

#[derive(Args)]
pub struct Launch {
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub size: Size,
    /// Make every call anew, and use nothing else of an earlier run
    #[arg(long)]
    pub no_cache: bool,
    #[command(flatten)]
    pub reports: Reports,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub launch: Launch,
    #[command(flatten)]
    pub cache: CacheSize,
    #[command(flatten)]
    pub site: Site,
    /// Serve the dashboard and metrics at this address while it runs; port 0 picks a free one
    #[arg(long, value_name = "ADDR")]
    pub http: Option<String>,
    /// Go on serving them after the end, until Ctrl-C
    #[arg(long, requires = "http")]
    pub hold: bool,
    /// A file with the tokens that may see them, one a line
    #[arg(long, value_name = "FILE", requires = "http")]
    pub viewer_token_file: Option<PathBuf>,
    /// Serve them beyond loopback without a token
    #[arg(long, requires = "http")]
    pub insecure: bool,
    #[command(flatten)]
    pub outlets: Outlets,
}

#[derive(Args)]
pub struct Submit {
    #[command(flatten)]
    pub launch: Launch,
    /// Follow it to its end, and then print the result and exit as `run` does
    #[arg(long)]
    pub wait: bool,
    /// From -100 to 100; a free core goes to the highest priority that has work for it
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
    #[arg(value_parser = value_parser!(i32).range(-i64::from(MAX_PRIORITY)..=MAX_PRIORITY.into()))]
    pub priority: i32,
    /// Its share among your campaigns, from 1 to 1000
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=i64::from(MAX_WEIGHT)))]
    pub weight: u32,
    /// Whose share of the cluster it uses [default: $USER]
    #[arg(long, value_name = "NAME", env = "MORPHGRID_SUBMITTER")]
    pub submitter: Option<String>,
}

#[derive(Args)]
pub struct Init {
    /// The kind of target: python (the default), command, serve, http, onnx, torch, solver, sql, compiler or external
    pub template: Option<String>,
    /// Where to write it [default: .]
    pub dir: Option<PathBuf>,
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub size: Size,
    #[command(flatten)]
    pub access: Access,
}

#[derive(Args)]
pub struct Replay {
    #[command(flatten)]
    pub selection: Selection,
    /// The finding's id, or the start of it
    pub finding: String,
    /// Take the finding from this result, and not from the runs made here
    #[arg(long, value_name = "result.json")]
    pub from: Option<PathBuf>,
    #[command(flatten)]
    pub access: Access,
}

#[derive(Args)]
pub struct Explain {
    /// A file or glob to look in, relative to the campaign (repeatable) [default: those of [mutants] and [coverage], or else all]
    #[arg(long, value_name = "GLOB")]
    pub of: Vec<String>,
    /// Trace the groups of this many source cases
    #[arg(long, value_name = "N", default_value_t = 300, value_parser = value_parser!(u64).range(1..=100_000))]
    pub count: u64,
    #[command(flatten)]
    pub replay: Replay,
}

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    pub selection: Selection,
    /// A new or empty folder
    pub dir: PathBuf,
    /// Take the failures from this result, and not from the latest run made here that has a finding
    #[arg(long, value_name = "RESULT")]
    pub from: Option<PathBuf>,
    #[command(flatten)]
    pub access: Access,
}
