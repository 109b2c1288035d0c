//! The flags of `coordinator` and `worker`. Their names are public for good.

use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use clap::Args;
use clap::builder::BoolishValueParser;
use morphgrid_coordinator::Options;
use morphgrid_engine::campaign::{Resources, label};
use morphgrid_proto::{DEFAULT_POOL, MAX_WEIGHT, is_pool_name};

use crate::logging::Logging;
use crate::outlets::Outlets;
use crate::site::Site;

#[derive(Args)]
pub struct Coordinator {
    /// The address for gRPC; port 0 picks a free one
    #[arg(long, value_name = "ADDR", env = "MORPHGRID_LISTEN", default_value = "127.0.0.1:7700")]
    pub listen: String,
    /// An address for the dashboard, metrics and probes [default: none]
    #[arg(long, value_name = "ADDR", env = "MORPHGRID_HTTP")]
    pub http: Option<String>,
    /// A further address for gRPC, which leads to whichever coordinator leads
    #[arg(long, value_name = "ADDR", env = "MORPHGRID_LEADER_LISTEN")]
    pub leader_listen: Option<String>,
    /// The same for HTTP
    #[arg(long, value_name = "ADDR", env = "MORPHGRID_LEADER_HTTP", requires = "http")]
    pub leader_http: Option<String>,
    /// Where to keep files and progress: file:///FOLDER or s3://BUCKET/PREFIX [default: in --data]
    #[arg(long, value_name = "URL", env = "MORPHGRID_BLOBS")]
    pub blobs: Option<String>,
    /// Delete campaigns this long after they have ended, as in 30d [default: never]
    #[arg(long, value_name = "TIME", env = "MORPHGRID_KEEP", value_parser = humantime::parse_duration)]
    pub keep: Option<Duration>,
    #[command(flatten)]
    pub cache: CacheSize,
    /// A submitter's share of the cluster, where others have 1 (repeatable)
    #[arg(long, value_name = "NAME=N", value_delimiter = ',', env = "MORPHGRID_SUBMITTER_WEIGHT", value_parser = parse_weight)]
    pub submitter_weight: Vec<(String, u32)>,
    /// How long a shard should take [default: 500ms, 3s with a GPU, or more past 1,000 cores]
    #[arg(long, value_name = "TIME", env = "MORPHGRID_SHARD_TIME", value_parser = parse_shard_time)]
    pub shard_time: Option<Duration>,
    /// What each worker of a pool offers, as in 'gpu cpus=8 memory=32GiB gpus=1 label=ssd', so that work is queued
    /// for it while it has none (repeatable)
    #[arg(long, value_name = "POOL", value_delimiter = ',', env = "MORPHGRID_DECLARE_POOL", value_parser = parse_pool)]
    pub declare_pool: Vec<(String, Resources)>,
    /// A file with tokens that are good only for working, one a line
    #[arg(long, value_name = "FILE", env = "MORPHGRID_WORKER_TOKEN_FILE")]
    pub worker_token_file: Option<PathBuf>,
    /// A file with tokens that are good only for HTTP, which changes nothing, one a line
    #[arg(long, value_name = "FILE", env = "MORPHGRID_VIEWER_TOKEN_FILE")]
    pub viewer_token_file: Option<PathBuf>,
    /// Serve only those with a certificate that one of these authorities has signed
    #[arg(long, value_name = "PEM", env = "MORPHGRID_TLS_CLIENT_CA")]
    pub tls_client_ca: Option<PathBuf>,
    /// Listen beyond loopback without a token or client certificates: whoever reaches it can run any code
    #[arg(long, env = "MORPHGRID_INSECURE", value_parser = BoolishValueParser::new())]
    pub insecure: bool,
    #[command(flatten)]
    pub outlets: Outlets,
    #[command(flatten)]
    pub logging: Logging,
    #[command(flatten)]
    pub etcd: Etcd,
}

#[derive(Args)]
#[command(next_help_heading = "Options for several coordinators")]
pub struct Etcd {
    /// The members of an etcd cluster, in which the coordinators elect a leader
    #[arg(long, value_name = "URL", value_delimiter = ',', env = "MORPHGRID_ETCD", requires = "blobs")]
    pub etcd: Vec<String>,
    /// Where others reach this coordinator [default: --listen, with this machine's name for 0.0.0.0]
    #[arg(long, value_name = "ADDR", env = "MORPHGRID_ADVERTISE")]
    pub advertise: Option<String>,
    /// What this cluster's keys begin with
    #[arg(long, value_name = "KEY", env = "MORPHGRID_ETCD_PREFIX", default_value = "/morphgrid")]
    pub etcd_prefix: String,
    /// The authorities that sign etcd's certificates
    #[arg(long, value_name = "PEM", env = "MORPHGRID_ETCD_CA")]
    pub etcd_ca: Option<PathBuf>,
    /// The certificate to show to etcd
    #[arg(long, value_name = "PEM", env = "MORPHGRID_ETCD_CERT")]
    pub etcd_cert: Option<PathBuf>,
    /// That certificate's key
    #[arg(long, value_name = "PEM", env = "MORPHGRID_ETCD_KEY")]
    pub etcd_key: Option<PathBuf>,
    /// Log in to etcd as this user
    #[arg(long, value_name = "NAME", env = "MORPHGRID_ETCD_USER", requires = "etcd_password_file")]
    pub etcd_user: Option<String>,
    /// A file with that user's password
    #[arg(long, value_name = "FILE", env = "MORPHGRID_ETCD_PASSWORD_FILE", requires = "etcd_user")]
    pub etcd_password_file: Option<PathBuf>,
    /// Leave compacting etcd's history to others, as where other programs use the same etcd
    #[arg(long, env = "MORPHGRID_ETCD_NO_COMPACTION", value_parser = BoolishValueParser::new())]
    pub etcd_no_compaction: bool,
}

#[derive(Args)]
pub struct CacheSize {
    /// The room for cached executions; 0 turns the cache off [default: 256MiB]
    #[arg(long, value_name = "SIZE", env = "MORPHGRID_CACHE_SIZE", value_parser = parse_cache_size)]
    cache_size: Option<u64>,
}

impl CacheSize {
    pub fn bytes(&self) -> u64 {
        self.cache_size.unwrap_or(Options::default().cache_bytes)
    }
}

#[derive(Args)]
pub struct Worker {
    #[command(flatten)]
    pub site: Site,
    /// What `workers` calls it [default: HOST-PID]
    #[arg(long, env = "MORPHGRID_NAME")]
    pub name: Option<String>,
    /// How long its tasks may go on after SIGTERM, before they are handed back
    #[arg(long, value_name = "TIME", env = "MORPHGRID_DRAIN", default_value = "25s", value_parser = humantime::parse_duration)]
    pub drain: Duration,
    /// A file with a worker's token, to show in place of that of --token-file
    #[arg(long, value_name = "FILE", env = "MORPHGRID_WORKER_TOKEN_FILE")]
    pub worker_token_file: Option<PathBuf>,
    /// The pool that it counts toward in metrics and autoscaling
    #[arg(long, value_name = "NAME", env = "MORPHGRID_POOL", default_value = DEFAULT_POOL, value_parser = parse_pool_name)]
    pub pool: String,
    /// An address for metrics and probes, in plain HTTP [default: none]
    #[arg(long, value_name = "ADDR", env = "MORPHGRID_HTTP")]
    pub http: Option<String>,
    /// A file with the tokens that may read its metrics, one a line
    #[arg(long, value_name = "FILE", env = "MORPHGRID_VIEWER_TOKEN_FILE")]
    pub viewer_token_file: Option<PathBuf>,
    /// Serve its metrics beyond loopback without a token
    #[arg(long, env = "MORPHGRID_INSECURE", value_parser = BoolishValueParser::new())]
    pub insecure: bool,
    #[command(flatten)]
    pub logging: Logging,
}

fn parse_pool_name(name: &str) -> Result<String, &'static str> {
    is_pool_name(name).then(|| name.into()).ok_or("a pool's name is 1 to 63 of a-z, 0-9 and -")
}

fn parse_pool(text: &str) -> Result<(String, Resources), String> {
    let mut words = text.split_whitespace();
    let name = parse_pool_name(words.next().unwrap_or_default())?;
    // Without `memory`, it is taken to have enough.
    let mut offers = Resources { memory: u64::MAX, ..Resources::default() };
    for word in words {
        let wrong = || format!("`{word}` is none of cpus=N, memory=SIZE, gpus=N and label=KEY[=VALUE]");
        match word.split_once('=').ok_or_else(wrong)? {
            ("cpus", count) => offers.cpus = count.parse().ok().filter(|&count| count > 0).ok_or_else(wrong)?,
            ("gpus", count) => offers.gpus = count.parse().map_err(|_| wrong())?,
            ("memory", size) => offers.memory = size.parse::<ByteSize>().map_err(|_| wrong())?.as_u64(),
            ("label", written) => offers.labels.extend([label(written)]),
            _ => return Err(wrong()),
        }
    }
    Ok((name, offers))
}

fn parse_cache_size(text: &str) -> Result<u64, &'static str> {
    let bytes = text.parse::<ByteSize>().ok().map(|size| size.as_u64());
    bytes
        .filter(|bytes| !(1..1_000_000).contains(bytes))
        .ok_or("it must be 0, or 1 MB or more with its unit, as in 2GiB")
}

fn parse_shard_time(text: &str) -> Result<Duration, &'static str> {
    humantime::parse_duration(text)
        .ok()
        .filter(|time| time.as_secs() <= 3_600)
        .ok_or("it must be an hour or less, as in 2s")
}

fn parse_weight(text: &str) -> Result<(String, u32), String> {
    text.rsplit_once('=')
        .and_then(|(name, weight)| Some((name.trim().to_owned(), weight.trim().parse().ok()?)))
        .filter(|(_, weight)| (1..=MAX_WEIGHT).contains(weight))
        .ok_or_else(|| format!("it must be a name and a weight from 1 to {MAX_WEIGHT}, as in nightly=3"))
}
