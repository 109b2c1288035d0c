//! Asks git which lines have changed, for `[mutants] since`. Workers have no repository, so the answer travels.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use morphgrid_engine::problem::Placed;
use morphgrid_engine::text;

use crate::failure::Failure;

/// For each file, by its name in the upload: the lines that differ between the working tree and where the history of
/// `HEAD` leaves that of `revision`. A file that git does not track is new as a whole.
pub fn changed_lines(
    revision: &Placed<String>,
    files: impl Iterator<Item = (String, PathBuf)>,
) -> Result<BTreeMap<String, Vec<Range<u32>>>, Failure> {
    let (mut bases, mut changed) = (BTreeMap::new(), BTreeMap::new());
    for (name, file) in files {
        let file = file.canonicalize()?;
        let (folder, own) =
            (file.parent().unwrap_or(Path::new("/")), file.file_name().unwrap_or_default().to_string_lossy());
        let git = |arguments: &[&str]| {
            ask(folder, arguments).map_err(|why| {
                let problem =
                    revision.place.problem(format!("git cannot compare {own} with `{}`: {why}", revision.value));
                problem.help(
                    "name a branch, tag or commit of that file's repository; a shallow clone must reach back to it",
                )
            })
        };
        if !bases.contains_key(folder) {
            bases.insert(
                folder.to_owned(),
                git(&["merge-base", "--end-of-options", &revision.value, "HEAD"])?.trim().to_owned(),
            );
        }
        let options = [
            "--unified=0",
            "--inter-hunk-context=0",
            "--text",
            "--no-color",
            "--no-ext-diff",
            "--no-textconv",
            "--ignore-cr-at-eol",
        ];
        let lines = match git(&["ls-files", "--", &own])?.is_empty() {
            true => std::iter::once(1..u32::MAX).collect(),
            false => git(&[&["diff"], &options[..], &[&bases[folder], "--", &own]].concat())?
                .lines()
                .filter_map(new_lines)
                .collect(),
        };
        changed.insert(name, lines);
    }
    Ok(changed)
}

fn ask(folder: &Path, arguments: &[&str]) -> Result<String, String> {
    let mut git = Command::new("git");
    let done = git.arg("--literal-pathspecs").args(arguments).current_dir(folder).stdin(Stdio::null()).output();
    let done = done.map_err(|error| format!("it cannot be started ({error})"))?;
    let [said, complaint] = [&done.stdout, &done.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    if done.status.success() {
        Ok(said)
    } else {
        Err(complaint.lines().next().unwrap_or("they share no history").to_owned())
    }
}

/// Of a hunk's head. One that only deletes has none.
fn new_lines(line: &str) -> Option<Range<u32>> {
    let [_, (first, length)] = text::hunk_sides(line)?;
    (length > 0).then_some(first..first.saturating_add(length))
}
