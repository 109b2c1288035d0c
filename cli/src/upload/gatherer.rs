//! Collects files from the disk, by the paths that a campaign has for them.

use std::collections::BTreeMap;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use ignore::WalkBuilder;
use morphgrid_engine::files::{self, HUB, MAX_FILES, MAX_UPLOAD_BYTES, Pattern, Upload, UploadedFile};
use morphgrid_engine::problem::Placed;
use morphgrid_proto::blobs;
use unicode_normalization::UnicodeNormalization;

use crate::failure::Failure;

pub(super) struct Gatherer {
    /// The campaign's.
    folder: PathBuf,
    data: PathBuf,
    /// Files and folders by device and inode, so that no link or `..` leads to one.
    left_out: Vec<(u64, u64)>,
    /// Each file by its path as the campaign would write it.
    found: BTreeMap<String, (PathBuf, fs::Metadata)>,
    bytes: u64,
}

impl Gatherer {
    /// Nothing of `own` travels.
    pub(super) fn new(folder: &Path, data: &Path, own: &[&Path]) -> Self {
        Self {
            folder: folder.into(),
            data: data.into(),
            left_out: own.iter().filter_map(|own| own.metadata().ok()).map(|file| (file.dev(), file.ino())).collect(),
            found: BTreeMap::new(),
            bytes: 0,
        }
    }

    /// Where a path of the campaign's leads. A Mac stores an accent apart from its letter, where a keyboard joins them.
    pub(super) fn path_of(&self, written: &str) -> PathBuf {
        let spellings = [written.into(), String::from_iter(written.nfd()), String::from_iter(written.nfc())];
        let mut paths = spellings.into_iter().map(|spelling| self.folder.join(spelling));
        paths.find(|path| path.exists()).unwrap_or_else(|| self.folder.join(written))
    }

    /// Links are followed, so that what travels is only ever contents.
    pub(super) fn add_file(&mut self, written: String) -> Result<(), Failure> {
        self.add_from(self.path_of(&written), written)
    }

    fn add_from(&mut self, path: PathBuf, written: String) -> Result<(), Failure> {
        let file = path.metadata().map_err(|error| Failure::unreadable(&path, &error))?;
        if file.is_file()
            && !self.left_out.contains(&(file.dev(), file.ino()))
            && self.found.insert(written, (path.clone(), file.clone())).is_none()
        {
            self.bytes += file.len();
        }
        if self.found.len() > MAX_FILES || self.bytes > MAX_UPLOAD_BYTES {
            return Err(Failure::wrong(format!(
                "a campaign's files all travel to its workers, and these pass the limit of {MAX_FILES} files or {} GiB at {}\n\
                 Give the campaign a folder of its own, or list what it does not need in .gitignore.",
                MAX_UPLOAD_BYTES >> 30,
                path.display()
            )));
        }
        Ok(())
    }

    /// The paths below `base`, relative to it, each with whether it is a folder.
    fn walk(
        &self,
        base: &str,
        depth: Option<usize>,
        heed_gitignore: bool,
    ) -> impl Iterator<Item = Result<(String, bool), Failure>> + use<> {
        let (root, left_out) = (self.path_of(base), self.left_out.clone());
        // Above a folder that is in no repository, a .gitignore belongs to something else.
        let in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
        let mut builder = WalkBuilder::new(&root);
        builder
            .standard_filters(false)
            .git_ignore(heed_gitignore)
            .require_git(in_repository)
            .parents(heed_gitignore && in_repository);
        builder.follow_links(true).max_depth(depth).filter_entry(move |entry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            let is_of_this_machine = || {
                entry.file_name() == "__pycache__"
                    || entry.path().join("pyvenv.cfg").exists()
                    || entry.metadata().is_ok_and(|folder| left_out.contains(&(folder.dev(), folder.ino())))
            };
            entry.file_name() != ".git" && !(is_folder && is_of_this_machine())
        });
        builder.build().skip(1).filter_map(move |entry| match entry {
            Ok(entry) => {
                let below = entry
                    .path()
                    .strip_prefix(&root)
                    .ok()?
                    .to_str()
                    .ok_or_else(|| Failure::unreadable(entry.path(), &"its name is not UTF-8"));
                Some(below.map(|below| (below.to_owned(), entry.file_type().is_some_and(|kind| kind.is_dir()))))
            }
            // A dangling link, as editors make for their locks, or a loop of links, holds nothing to send.
            Err(error) if error.io_error().is_none_or(|error| error.kind() == io::ErrorKind::NotFound) => None,
            Err(error) => Some(Err(Failure::unreadable(&root, &error))),
        })
    }

    pub(super) fn add_tree(&mut self, base: &str, heed_gitignore: bool) -> Result<(), Failure> {
        for entry in self.walk(base, None, heed_gitignore) {
            if let (below, false) = entry? {
                self.add_file(joined(base, &below))?;
            }
        }
        Ok(())
    }

    /// What a campaign names travels even if `.gitignore` excludes it.
    pub(super) fn add_matches(&mut self, named: &Placed<String>, with_folders: bool) -> Result<(), Failure> {
        if named.value.starts_with(HUB) {
            return self.add_from(crate::hub::fetch(named, &self.data)?, named.value.clone());
        }
        if self.path_of(&named.value).is_file() {
            return self.add_file(named.value.clone());
        }
        if with_folders && self.path_of(&named.value).is_dir() {
            return self.add_tree(&named.value, false);
        }
        let pattern = Pattern::new(named)?;
        for entry in self.walk(&pattern.base, pattern.depth, false) {
            match entry? {
                (below, _) if !pattern.matches(&below) => {}
                (below, false) => self.add_file(joined(&pattern.base, &below))?,
                (below, true) if with_folders => self.add_tree(&joined(&pattern.base, &below), false)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Inside the campaign's folder, an ignored file of this name is more likely a stale product of
    /// the build than something meant to travel, so only Python sources are taken from there.
    pub(super) fn add_if_path(&mut self, word: &str) -> Result<(), Failure> {
        let (path, leads_out) = (self.path_of(word), levels_up(word) > 0);
        if path.is_file() && (leads_out || word.ends_with(".py")) {
            self.add_file(word.to_owned())
        } else if path.is_dir() && leads_out {
            self.add_tree(word, true)
        } else {
            Ok(())
        }
    }

    pub(super) fn finish(
        self,
        name: &str,
        overrides: Vec<String>,
    ) -> Result<(Upload, BTreeMap<String, PathBuf>), Failure> {
        let depth = self.found.keys().map(|written| levels_up(written)).max().unwrap_or(0);
        let names: Vec<_> = self
            .folder
            .components()
            .filter(|part| matches!(part, Component::Normal(_)))
            .map(|part| part.as_os_str().to_string_lossy())
            .collect();
        let folder_in_tree = names[names.len().saturating_sub(depth)..].join("/");

        let (mut files, mut contents) = (BTreeMap::new(), BTreeMap::new());
        for (written, (source, file)) in self.found {
            let path = files::resolve(&folder_in_tree, &written);
            let digest = blobs::digest_of(&source).map_err(|error| Failure::unreadable(&source, &error))?;
            contents.insert(digest.clone(), source);
            files.insert(
                path.clone(),
                UploadedFile { path, digest, executable: file.permissions().mode() & 0o111 != 0 },
            );
        }
        Ok((
            Upload { campaign: files::resolve(&folder_in_tree, name), overrides, files: files.into_values().collect() },
            contents,
        ))
    }
}

fn joined(base: &str, below: &str) -> String {
    Path::new(base).join(below).to_string_lossy().into_owned()
}

/// How far above the campaign's folder a relative path ever climbs.
fn levels_up(written: &str) -> usize {
    let steps = written.split('/').filter(|part| !matches!(*part, "" | ".") && !written.starts_with('/'));
    let heights = steps.scan(0isize, |height, part| {
        *height += if part == ".." { 1 } else { -1 };
        Some(*height)
    });
    heights.max().unwrap_or(0).max(0) as usize
}
