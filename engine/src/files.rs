//! The files that travel with a campaign, and how the paths in a campaign find them.
//!
//! An upload is a tree in which the campaign's folder may lie some levels down, so that `../data`
//! means the same on a worker as it did where it was written, and yet no path leads out of the tree.

use std::collections::BTreeSet;

use globset::{GlobBuilder, GlobMatcher};
use serde::{Deserialize, Serialize};

use crate::host::Halt;
use crate::problem::{Placed, Problem};
use crate::text;

/// The top-level folder of an upload that holds files named by absolute path.
pub const ABSOLUTE: &str = ".absolute";

/// Begins the name of a file on the Hugging Face Hub. It travels as the path that it spells, below `hf:`.
pub const HUB: &str = "hf://";

/// The file in which the client lists the lines that have changed since `[mutants] since`: a JSON object of the
/// ranges in each file, by its path in the upload. It is no part of a working copy.
pub const CHANGED_LINES: &str = ".morphgrid-changed-lines.json";

/// The file in which the coordinator pins the cases of `[sources] corpus`, as JSON Lines. Nor is it part of one.
pub const CORPUS: &str = ".morphgrid-corpus.jsonl";

pub const MAX_FILES: usize = 200_000;
pub const MAX_UPLOAD_BYTES: u64 = 16 << 30;
/// Protocol buffers end here, and an ONNX model is handed to its engine as one.
pub const MAX_MODEL_BYTES: u64 = i32::MAX as u64;
pub const MAX_CAMPAIGN_BYTES: u64 = 16 << 20;
const MAX_GLOB_BYTES: usize = 4 << 10;

/// An immutable campaign: everything that a worker needs in order to run it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Upload {
    /// The campaign file's path in the tree.
    pub campaign: String,
    /// `KEY=VALUE` settings laid over that file, in order.
    pub overrides: Vec<String>,
    /// Sorted by path.
    pub files: Vec<UploadedFile>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UploadedFile {
    pub path: String,
    /// BLAKE3, in hexadecimal.
    pub digest: String,
    pub executable: bool,
}

pub fn is_digest(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

impl Upload {
    /// The campaign's folder in the tree; empty at the top.
    pub fn folder(&self) -> &str {
        self.campaign.rsplit_once('/').map_or("", |(folder, _)| folder)
    }

    /// Refuses an upload that could not be unpacked safely.
    pub fn validate(&self) -> Result<(), String> {
        for UploadedFile { path, digest, .. } in &self.files {
            if path.contains('\0') || path.split('/').any(|part| matches!(part, "" | "." | "..")) {
                return Err(format!("the path {path:?} does not stay inside the upload"));
            }
            if !is_digest(digest) {
                return Err(format!("{path:?} has no valid BLAKE3 digest"));
            }
        }
        if let Some(pair) = self.files.windows(2).find(|pair| pair[0].path >= pair[1].path) {
            return Err(format!("the path {:?} is out of order, or stands twice", pair[1].path));
        }
        if let Some(file) = self.files.iter().find(|file| self.below(&file.path).next().is_some()) {
            return Err(format!("the path {:?} is both a file and a folder", file.path));
        }
        if !self.contains(&self.campaign) {
            return Err(format!("the upload lacks its campaign file, {:?}", self.campaign));
        }
        Ok(())
    }

    /// Adds a file of morphgrid's own, in place of any that has its path.
    pub fn put(&mut self, path: &str, digest: String) {
        self.files.retain(|file| file.path != path);
        let position = self.files.partition_point(|file| file.path.as_str() < path);
        self.files.insert(position, UploadedFile { path: path.into(), digest, executable: false });
    }

    pub fn contains(&self, path: &str) -> bool {
        self.files.binary_search_by(|file| file.path.as_str().cmp(path)).is_ok()
    }

    /// The path in the tree of a path as the campaign wrote it.
    pub fn resolve(&self, written: &str) -> String {
        resolve(self.folder(), written)
    }

    /// The inverse of [`Upload::resolve`]: the shortest way to write `path` in the campaign.
    pub fn as_written(&self, path: &str) -> String {
        if let Some(absolute) = path.strip_prefix(ABSOLUTE).filter(|rest| rest.starts_with('/')) {
            return absolute.to_owned();
        }
        let folder: Vec<_> = self.folder().split('/').filter(|part| !part.is_empty()).collect();
        let parts: Vec<_> = path.split('/').collect();
        let shared = folder.iter().zip(&parts).take_while(|(a, b)| a == b).count();
        "../".repeat(folder.len() - shared) + &parts[shared..].join("/")
    }

    /// The paths below a folder of the tree, each with what follows the folder.
    pub fn below<'a>(&'a self, folder: &str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let first = self.files.partition_point(|file| file.path < prefix);
        self.files[first..].iter().map_while(move |file| Some((file.path.as_str(), file.path.strip_prefix(&prefix)?)))
    }

    /// The files that a path or glob names, in order. It must name one at least.
    pub fn find(&self, written: &Placed<String>) -> Result<Vec<String>, Problem> {
        let literal = self.resolve(&written.value);
        if self.contains(&literal) {
            return Ok(vec![literal]);
        }
        let pattern = Pattern::new(written)?;
        let below = self.below(&self.resolve(&pattern.base));
        let found: Vec<_> = below.filter(|(_, rest)| pattern.matches(rest)).map(|(path, _)| path.to_owned()).collect();
        if found.is_empty() { Err(self.missing(written)) } else { Ok(found) }
    }

    /// As [`Upload::find`], but a folder stands for all files below it.
    pub fn find_cases(&self, written: &Placed<String>) -> Result<Vec<String>, Problem> {
        let below = self.below(&self.resolve(&written.value)).filter(|(_, rest)| !is_hidden(rest));
        let found: Vec<_> = below.map(|(path, _)| path.to_owned()).collect();
        if found.is_empty() { self.find(written) } else { Ok(found) }
    }

    /// The folders that a path or glob names, in order. It must name one at least.
    pub fn find_folders(&self, written: &Placed<String>) -> Result<BTreeSet<String>, Problem> {
        let pattern = Pattern::new(written)?;
        let mut found = BTreeSet::new();
        for (path, rest) in self.below(&self.resolve(&pattern.base)) {
            if let Some((end, _)) = rest.match_indices('/').find(|&(end, _)| pattern.matches(&rest[..end])) {
                found.insert(path[..path.len() - rest.len() + end].to_owned());
            }
        }
        if found.is_empty() {
            let problem = written.place.problem(format!("no folder with files in it matches `{}`", written.value));
            return Err(problem.help("paths are relative to the campaign file"));
        }
        Ok(found)
    }

    pub fn missing(&self, written: &Placed<String>) -> Problem {
        if self.below(&self.resolve(&written.value)).next().is_some() {
            let (folder, problem) = (written.value.trim_end_matches('/'), "this is a folder, where files are wanted");
            return written.place.problem(problem).help(format!("name them, as in `{folder}/**/*.py`"));
        }
        let known: Vec<_> = self.files.iter().map(|file| self.as_written(&file.path)).collect();
        written.place.problem(format!("there is no file `{}`", written.value)).suggest(
            &written.value,
            known.iter().map(String::as_str),
            "paths are relative to the campaign file",
        )
    }
}

/// Joins without asking the file system. A `..` too many stops at the top of the tree.
pub fn resolve(folder: &str, written: &str) -> String {
    let start = if written.starts_with('/') { ABSOLUTE } else { folder };
    let mut parts = Vec::new();
    for part in start.split('/').chain(written.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    parts.join("/")
}

/// A glob, split into the folder that it starts in and a pattern for what lies below.
pub struct Pattern {
    pub base: String,
    /// How many levels below `base` a match can lie; none for `**`.
    pub depth: Option<usize>,
    below: GlobMatcher,
    matches_hidden: bool,
}

impl Pattern {
    pub fn new(written: &Placed<String>) -> Result<Self, Problem> {
        // The library panics on a glob that makes too large a regular expression.
        if written.value.len() > MAX_GLOB_BYTES {
            return Err(written.place.problem(format!("a glob has at most {MAX_GLOB_BYTES} bytes")));
        }
        let glob = written.value.trim_end_matches('/');
        let literal = glob.find(['*', '?', '[', '{']).unwrap_or(glob.len());
        let (base, below) = glob.split_at(glob[..literal].rfind('/').map_or(0, |slash| slash + 1));
        let built = GlobBuilder::new(below).literal_separator(true).build();
        Ok(Self {
            base: base.to_owned(),
            depth: (!below.contains("**")).then(|| below.split('/').count()),
            below: built.map_err(|error| written.place.problem(error.to_string()))?.compile_matcher(),
            matches_hidden: is_hidden(below),
        })
    }

    /// As in a shell, a wildcard passes over names such as `.DS_Store`. Unlike there, `*.png` finds a camera's `A.PNG`.
    pub fn matches(&self, below_base: &str) -> bool {
        let in_lower_case = |(stem, _): (&str, &str)| self.below.is_match(format!("{stem}.{}", extension(below_base)));
        let is_match = self.below.is_match(below_base)
            || below_base.rsplit_once('.').filter(|(_, ending)| !ending.contains('/')).is_some_and(in_lower_case);
        is_match && (self.matches_hidden || !is_hidden(below_base))
    }
}

/// On Unix, or on Windows, where Explorer and Office leave files of their own among the user's.
fn is_hidden(path: &str) -> bool {
    let is_explorers = |name: &str| ["thumbs.db", "desktop.ini"].iter().any(|it| name.eq_ignore_ascii_case(it));
    path.split('/').any(|name| name.starts_with('.') || name.starts_with("~$") || is_explorers(name))
}

/// An upload together with the contents of its files.
pub trait Files: Send + Sync {
    fn upload(&self) -> &Upload;

    /// Reads a path of the tree.
    fn read(&self, path: &str) -> Result<Vec<u8>, Halt>;

    /// Reads the one file that a campaign names.
    fn read_named(&self, written: &Placed<String>) -> Result<Vec<u8>, Halt> {
        let path = self.upload().resolve(&written.value);
        if !self.upload().contains(&path) {
            return Err(self.upload().missing(written).into());
        }
        self.read(&path)
    }

    fn read_text(&self, written: &Placed<String>) -> Result<String, Halt> {
        Ok(text::decode(&self.read_named(written)?))
    }
}

/// The lower-cased extension of a path, without its dot.
pub fn extension(path: &str) -> String {
    let name = path.rsplit('/').next().unwrap_or_default();
    name.rsplit_once('.').map_or("", |(_, extension)| extension).to_lowercase()
}
