//! The `[resources]` table.

use std::collections::BTreeMap;

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use super::Entry;
use crate::problem::Problem;

pub const MAX_CPUS: u32 = 4_096;
const MAX_GPUS: u32 = 64;

/// What each task of a campaign needs, or all that a worker has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resources {
    pub cpus: u32,
    /// In bytes. As a need, zero reserves nothing.
    pub memory: u64,
    pub gpus: u32,
    /// A label without a value has an empty one.
    pub labels: BTreeMap<String, String>,
}

impl Default for Resources {
    fn default() -> Self {
        Self { cpus: 1, memory: 0, gpus: 0, labels: BTreeMap::new() }
    }
}

/// Splits `KEY=VALUE`, or takes a bare `KEY`.
pub fn label(written: &str) -> (String, String) {
    let (key, value) = written.split_once('=').unwrap_or((written, ""));
    (key.trim().to_owned(), value.trim().to_owned())
}

impl Resources {
    pub(super) fn read(entry: &Entry) -> Result<Self, Problem> {
        let table = entry.table()?;
        table.allow_only("[resources]", &["cpus", "memory", "gpus", "labels"])?;
        let count = |key, least, most: u32| table.read(key, |entry| entry.integer(least, most.into()));
        Ok(Self {
            cpus: count("cpus", 1, MAX_CPUS)?.unwrap_or(1) as u32,
            memory: table.read("memory", Entry::bytes)?.unwrap_or(0),
            gpus: count("gpus", 0, MAX_GPUS)?.unwrap_or(0) as u32,
            labels: table.read("labels", read_labels)?.unwrap_or_default(),
        })
    }

    /// Whether a worker that has these can run a task that needs `need`.
    pub fn suffice_for(&self, need: &Self) -> bool {
        self.cpus >= need.cpus
            && self.memory >= need.memory
            && self.gpus >= need.gpus
            && need.labels.iter().all(|(key, value)| self.has_label(key, value))
    }

    /// A label that is asked for without a value matches any.
    fn has_label(&self, key: &str, value: &str) -> bool {
        self.labels.get(key).is_some_and(|own| value.is_empty() || own == value)
    }

    /// The parts of `need` that these fall short of, each as a phrase such as "2 GPUs".
    pub fn shortfalls(&self, need: &Self) -> Vec<String> {
        let counted = |count: u32, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let amounts = [
            (self.cpus < need.cpus).then(|| counted(need.cpus, "core")),
            (self.memory < need.memory).then(|| format!("{} of memory", ByteSize(need.memory))),
            (self.gpus < need.gpus).then(|| counted(need.gpus, "GPU")),
        ];
        let labels = need.labels.iter().filter(|(key, value)| !self.has_label(key, value));
        let labels =
            labels.map(|(key, value)| format!("the label {key}{}{value}", if value.is_empty() { "" } else { "=" }));
        amounts.into_iter().flatten().chain(labels).collect()
    }
}

fn read_labels(entry: &Entry) -> Result<BTreeMap<String, String>, Problem> {
    match entry.table() {
        Ok(table) => table.entries().iter().map(|label| Ok((label.key.value.clone(), label.word()?))).collect(),
        Err(_) => {
            let written = entry.strings().map_err(|_| {
                entry.must_be("a table or a list").help(r#"write { zone = "a" }, or ["zone=a", "ssd"]"#)
            })?;
            Ok(written.iter().map(|written| label(&written.value)).collect())
        }
    }
}
