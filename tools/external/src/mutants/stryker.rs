//! The mutation-testing report schema of Stryker, versions 1 and 2.

use std::collections::BTreeMap;

use morphgrid_engine::external::Fate;
use morphgrid_engine::text;
use serde::Deserialize;

use super::{Change, Collected, Mutants, Span};
use crate::Paths;

#[derive(Deserialize)]
struct Document {
    files: BTreeMap<String, File>,
}

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    source: String,
    mutants: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    mutator_name: String,
    replacement: Option<String>,
    location: Span,
    status: Status,
}

#[derive(Deserialize)]
enum Status {
    Killed,
    Timeout,
    Survived,
    NoCoverage,
    CompileError,
    RuntimeError,
    Ignored,
    Pending,
}

pub(crate) fn read(json: &str, paths: &Paths<'_>) -> Result<Mutants, String> {
    let Document { files } = serde_json::from_str(json).map_err(|error| error.to_string())?;
    let mut all = Collected::default();
    for (path, File { source, mutants }) in files {
        let (file, source) = (&paths.as_written(&path), text::decode(source.as_bytes()));
        let lines = Vec::from_iter(source.lines());
        for Entry { mutator_name, replacement, location, status } in mutants {
            let fate = match status {
                Status::Killed => Fate::Killed,
                Status::Timeout => Fate::TimedOut,
                Status::Survived => Fate::Survived,
                Status::NoCoverage => Fate::Unreached,
                Status::CompileError | Status::RuntimeError => Fate::Invalid,
                Status::Ignored => Fate::Ignored,
                Status::Pending => Fate::Untested,
            };
            // Without a replacement, a diff would show a deletion.
            let (lines, replacement) = replacement.as_deref().map_or((&[][..], ""), |known| (&lines[..], known));
            Change { file, lines, span: location, operator: &mutator_name, replacement }.add_to(&mut all, fate);
        }
    }
    Ok(all.mutants)
}
