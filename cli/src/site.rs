//! The flags of every command that runs targets, and the workshop that they describe.

use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use clap::{Args, value_parser};
use morphgrid_engine::campaign::{Resources, label};
use morphgrid_report::text::counted;
use morphgrid_worker::{Equipment, Policy, Workshop, machine};

use crate::failure::Failure;
use crate::output;

#[derive(Args)]
pub struct Site {
    /// How many cores to use [default: all that this process may]
    #[arg(long, short, value_name = "N", env = "MORPHGRID_JOBS", value_parser = value_parser!(u16).range(1..=4096))]
    jobs: Option<u16>,
    /// How much memory tasks may reserve, as in 16GiB [default: all that this process may use]
    #[arg(long, value_name = "SIZE", env = "MORPHGRID_MEMORY", value_parser = parse_memory)]
    memory: Option<u64>,
    /// A label that campaigns can ask for (repeatable)
    #[arg(long, value_name = "KEY[=VALUE]", value_delimiter = ',', env = "MORPHGRID_LABEL")]
    label: Vec<String>,
    #[command(flatten)]
    access: Access,
}

// What targets may reach. `check` and `replay` take only these, as they run one task at a time.
#[derive(Args)]
pub struct Access {
    /// The GPUs to use, as in 0,1, or `none` [default: CUDA_VISIBLE_DEVICES, or else all]
    #[arg(long, value_name = "LIST", env = "MORPHGRID_GPUS", value_parser = |list: &str| machine::parse_gpus(list).map(Gpus))]
    gpus: Option<Gpus>,
    /// Pass this variable on to targets; a final * matches any ending (repeatable)
    #[arg(long, value_name = "NAME", value_delimiter = ',', env = "MORPHGRID_ALLOW_ENV", value_parser = parse_name)]
    allow_env: Vec<String>,
    /// Let targets write to this file or folder (repeatable)
    #[arg(long, value_name = "PATH", value_delimiter = ',', env = "MORPHGRID_ALLOW_WRITE")]
    allow_write: Vec<PathBuf>,
    /// Keep targets from reading this file or folder (repeatable)
    #[arg(long, value_name = "PATH", value_delimiter = ',', env = "MORPHGRID_DENY_READ")]
    deny_read: Vec<PathBuf>,
}

#[derive(Clone)]
struct Gpus(Vec<String>);

fn parse_memory(text: &str) -> Result<u64, &'static str> {
    let bytes = text.parse::<ByteSize>().ok().map(|size| size.as_u64());
    bytes.filter(|&bytes| bytes >= 1_000_000).ok_or("it must be 1 MB or more, with its unit, as in 512MiB or 2GB")
}

fn parse_name(text: &str) -> Result<String, &'static str> {
    if text.contains('=') {
        Err("give only its name; the value comes from this process's environment")
    } else {
        Ok(text.into())
    }
}

impl Site {
    /// `secrets` are the token and key files that this process was given. `only` is what the one
    /// campaign of a local command needs; a worker has none.
    pub fn workshop(&self, data: &Path, secrets: &[PathBuf], only: Option<&Resources>) -> Result<Workshop, Failure> {
        let labels: Vec<_> = self.label.iter().filter(|text| !text.is_empty()).map(|text| label(text)).collect();
        if labels.iter().any(|(key, _)| key.is_empty()) {
            return Err(Failure::wrong("a --label needs a key, as in zone=a or ssd"));
        }
        if only.is_none() && !morphgrid_worker::has_landlock() {
            output::warn(
                "this kernel offers no Landlock (Linux 5.19 or later), so targets can read and write whatever this worker can, its secrets included",
            );
        }
        let equipment = Equipment {
            cores: self.jobs.map_or_else(machine::cores, u32::from),
            memory: self.memory.unwrap_or_else(machine::memory),
            gpus: self.access.gpus(only)?,
            labels: labels.into_iter().collect(),
        };
        self.access.open(data, secrets, equipment, only)
    }
}

impl Access {
    /// A workshop with room for one task that needs `need`.
    pub fn workshop(&self, data: &Path, secrets: &[PathBuf], need: &Resources) -> Result<Workshop, Failure> {
        let equipment = Equipment { cores: 1, memory: 0, gpus: self.gpus(Some(need))?, labels: [].into() };
        self.open(data, secrets, equipment, Some(need))
    }

    fn gpus(&self, only: Option<&Resources>) -> Result<Vec<String>, Failure> {
        let found = match (&self.gpus, only) {
            (Some(Gpus(given)), _) => given.clone(),
            // Waking the driver can take seconds.
            (None, Some(Resources { gpus: 0, .. })) => Vec::new(),
            (None, _) => machine::find_gpus(),
        };
        match only.filter(|need| need.gpus as usize > found.len()) {
            None => Ok(found),
            Some(need) => Err(Failure::wrong(format!(
                "the campaign needs {}, and this machine offers {}\nTo run it without any, add --set resources.gpus=0",
                counted(need.gpus.into(), "GPU"),
                found.len()
            ))),
        }
    }

    fn open(
        &self,
        data: &Path,
        secrets: &[PathBuf],
        mut equipment: Equipment,
        only: Option<&Resources>,
    ) -> Result<Workshop, Failure> {
        // A campaign that was written for a cluster must run on a laptop too.
        if let Some(need) = only {
            equipment.cores = equipment.cores.max(need.cpus);
            equipment.memory = equipment.memory.max(need.memory);
            equipment.labels.extend(need.labels.clone());
        }
        let real = |path: &PathBuf| {
            path.canonicalize()
                .map_err(|error| Failure::wrong(format!("cannot use --allow-write {}: {error}", path.display())))
        };
        let absolute = |paths: &[PathBuf]| paths.iter().map(std::path::absolute).collect::<Result<_, _>>();
        let policy = Policy {
            allow_env: self.allow_env.clone(),
            allow_write: self.allow_write.iter().map(real).collect::<Result<_, _>>()?,
            deny_read: absolute(&self.deny_read)?,
            secrets: absolute(secrets)?,
        };
        if policy.allow_write.iter().chain(&policy.deny_read).chain(&policy.secrets).any(|path| path.to_str().is_none())
        {
            return Err(Failure::wrong("the paths of secrets, --allow-write and --deny-read must be UTF-8"));
        }
        Ok(Workshop::open(data, equipment, policy)?)
    }
}
