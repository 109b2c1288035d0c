//! Turns the paths in a report into those that the campaign would write, which are the same on every worker.

use std::path::Path;

use morphgrid_engine::files::{self, Files};
use morphgrid_engine::text;

pub struct Paths<'a> {
    pub(crate) files: &'a dyn Files,
    /// The tops of the working copies. These and the next are with and without their links resolved.
    roots: Vec<String>,
    environment: Vec<String>,
}

fn spellings(folder: &Path) -> impl Iterator<Item = String> + use<> {
    folder.canonicalize().into_iter().chain([folder.into()]).map(|path| format!("{}/", path.display()))
}

impl<'a> Paths<'a> {
    /// `environment` is the folder of the campaign's `requirements`.
    pub fn new(files: &'a dyn Files, roots: &[&Path], environment: Option<&Path>) -> Self {
        let roots = roots.iter().flat_map(|root| spellings(root)).collect();
        Self { files, roots, environment: environment.into_iter().flat_map(spellings).collect() }
    }

    /// A relative path starts at the campaign's folder, or else at the nearest above it that has such a file.
    pub(crate) fn as_written(&self, reported: &str) -> String {
        let upload = self.files.upload();
        if let Some(rest) = self.roots.iter().find_map(|root| reported.strip_prefix(root)) {
            return upload.as_written(&files::resolve("", rest));
        }
        if let Some(rest) = self.environment.iter().find_map(|home| reported.strip_prefix(home)) {
            return rest.into();
        }
        let folders = Path::new(upload.folder()).ancestors().filter_map(Path::to_str);
        let known = folders.map(|folder| files::resolve(folder, reported)).find(|path| upload.contains(path));
        known.map_or_else(|| reported.trim_start_matches("./").into(), |path| upload.as_written(&path))
    }

    /// If it is one of the campaign's files.
    pub(crate) fn source(&self, written: &str) -> Option<String> {
        Some(text::decode(&self.files.read(&self.files.upload().resolve(written)).ok()?))
    }

    /// For a message, which then names files as the campaign does.
    pub(crate) fn without_roots(&self, message: &str) -> String {
        self.roots.iter().chain(&self.environment).fold(message.into(), |message, root| message.replace(root, ""))
    }
}
