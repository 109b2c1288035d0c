//! Reads a campaign, and gathers the files that travel with it.

use std::collections::BTreeMap;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use ignore::WalkBuilder;
use morphgrid_engine::campaign::{Campaign, MutantsSpec, TargetSpec};
use morphgrid_engine::files::{
    self, CHANGED_LINES, HUB, MAX_CAMPAIGN_BYTES, MAX_FILES, MAX_UPLOAD_BYTES, Pattern, Upload, UploadedFile,
};
use morphgrid_engine::problem::{Document, Placed};
use morphgrid_engine::{expr, task, text};
use morphgrid_proto::blobs;

use crate::failure::Failure;
use crate::since;

/// A valid campaign with its files.
pub struct Gathered {
    pub campaign: Campaign,
    /// The campaign file's real path.
    pub file: PathBuf,
    pub upload: Upload,
    /// Where the contents for each digest are.
    pub contents: BTreeMap<String, PathBuf>,
}

/// The real path of the campaign file that `given` means, and how to call it in a message.
pub fn locate(given: &Path) -> Result<(PathBuf, PathBuf), Failure> {
    let shown = if given.is_dir() { given.join("campaign.toml") } else { given.to_owned() };
    let folder = shown.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    match (shown.metadata(), folder.canonicalize(), shown.file_name()) {
        (Ok(file), ..) if file.len() > MAX_CAMPAIGN_BYTES => Err(Failure::wrong(format!(
            "{} is too large to be a campaign: the limit is {} MiB",
            shown.display(),
            MAX_CAMPAIGN_BYTES >> 20
        ))),
        (Ok(file), Ok(folder), Some(name)) if file.is_file() => Ok((folder.join(name), shown)),
        _ => Err(Failure::wrong(format!("there is no campaign at {}; {}", shown.display(), other_campaigns(folder)))),
    }
}

fn other_campaigns(folder: &Path) -> String {
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_campaign = |path: &PathBuf| {
        path.extension().is_some_and(|end| end == "toml")
            && fs::read(path)
                .is_ok_and(|bytes| ["[target]", "[external]"].iter().any(|it| text::decode(&bytes).contains(it)))
    };
    let mut found: Vec<_> = files.filter(is_campaign).map(|path| path.display().to_string()).collect();
    found.sort();
    if found.is_empty() {
        "`morphgrid init` writes one".into()
    } else {
        format!("did you mean {}?", found.join(" or "))
    }
}

pub fn read_campaign(given: &Path, overrides: &[String]) -> Result<(Campaign, PathBuf), Failure> {
    let (file, shown) = locate(given)?;
    let bytes = fs::read(&file).map_err(|error| unreadable(&shown, &error))?;
    Ok((Campaign::parse(&Document::new(shown.to_string_lossy(), text::decode(&bytes)), overrides)?, file))
}

/// `data` and `own` are the folders where morphgrid itself writes, and its secrets. They never travel, even from inside
/// the campaign's folder.
pub fn gather(given: &Path, overrides: Vec<String>, data: &Path, own: &[&Path]) -> Result<Gathered, Failure> {
    let own = [own, &[data]].concat();
    let (campaign, file) = read_campaign(given, &overrides)?;
    let folder = file.parent().unwrap_or(Path::new("/")).to_owned();
    let mut gatherer = Gatherer {
        folder,
        left_out: own.iter().filter_map(|own| own.canonicalize().ok()).collect(),
        secrets: own.iter().filter_map(|own| own.metadata().ok()).map(|file| (file.dev(), file.ino())).collect(),
        data: data.into(),
        found: BTreeMap::new(),
        bytes: 0,
    };
    let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();

    gatherer.add_tree("", true)?;
    gatherer.add_file(name.clone())?;
    for named in campaign.named_files() {
        gatherer.add_matches(named, false)?;
    }
    for named in campaign.named_trees().into_iter().chain(campaign.named_cases()) {
        gatherer.add_matches(named, true)?;
    }
    // An exporter may leave a model's weights in a file beside it.
    for model in campaign.targets().filter_map(TargetSpec::model_file) {
        let beside = [".data", "_data"].map(|ending| format!("{}{ending}", model.value)).into_iter();
        beside
            .filter(|it| gatherer.folder.join(it).is_file())
            .collect::<Vec<_>>()
            .into_iter()
            .try_for_each(|it| gatherer.add_file(it))?;
    }
    let modules =
        campaign.hooks().map(|(_, function)| function).chain(campaign.targets().filter_map(TargetSpec::function));
    let modules: Vec<_> = modules.map(|function| function.value.module.replace('.', "/") + ".py").collect();
    for word in campaign.targets().flat_map(TargetSpec::possible_paths).chain(modules.iter().map(String::as_str)) {
        gatherer.add_if_path(word)?;
    }
    for word in campaign.words_for_tools() {
        if gatherer.folder.join(&word.value).is_file() {
            gatherer.add_matches(&word, false)?;
        }
    }

    let script = campaign.script.as_ref().map(|script| gatherer.folder.join(&script.value));
    let (mut upload, mut contents) = gatherer.finish(&name, overrides)?;
    for named in campaign.named_files() {
        upload.find(named)?;
    }
    for named in campaign.named_cases() {
        upload.find_cases(named)?;
    }
    for named in campaign.named_trees() {
        upload.find(named).map(drop).or_else(|_| upload.find_folders(named).map(drop))?;
    }
    if let Some(mutants) = &campaign.mutants {
        add_changed_lines(mutants, &file, data, &mut upload, &mut contents)?;
    }
    let script =
        script.map(|path| fs::read(&path).map(|bytes| text::decode(&bytes)).map_err(|error| unreadable(&path, &error)));
    expr::check(&campaign, script.transpose()?)?;
    Ok(Gathered { campaign, file, upload, contents })
}

fn add_changed_lines(
    mutants: &MutantsSpec,
    campaign: &Path,
    data: &Path,
    upload: &mut Upload,
    contents: &mut BTreeMap<String, PathBuf>,
) -> Result<(), Failure> {
    let Some(revision) = &mutants.since else { return Ok(()) };
    let paths = mutants.of.iter().flat_map(|glob| upload.find(glob)).flatten();
    let changed = since::changed_lines(
        revision,
        paths.map(|path| (path.clone(), campaign.with_file_name(upload.as_written(&path)))),
    )?;
    let (bytes, folder) = (task::encode(&changed), data.join("since"));
    let digest = blake3::hash(&bytes).to_hex().to_string();
    fs::create_dir_all(&folder)?;
    let mut file = tempfile::NamedTempFile::new_in(&folder)?;
    io::Write::write_all(&mut file, &bytes)?;
    file.persist(folder.join(&digest)).map_err(io::Error::from)?;
    contents.insert(digest.clone(), folder.join(&digest));
    upload.put(CHANGED_LINES, digest);
    Ok(())
}

fn unreadable(path: &Path, error: &dyn std::fmt::Display) -> Failure {
    Failure::wrong(format!("cannot read {}: {error}", path.display()))
}

struct Gatherer {
    /// The campaign's.
    folder: PathBuf,
    data: PathBuf,
    left_out: Vec<PathBuf>,
    /// By device and inode, so that no link leads to one.
    secrets: Vec<(u64, u64)>,
    /// Each file by its path as the campaign would write it.
    found: BTreeMap<String, (PathBuf, fs::Metadata)>,
    bytes: u64,
}

impl Gatherer {
    /// Links are followed, so that what travels is only ever contents.
    fn add_file(&mut self, written: String) -> Result<(), Failure> {
        self.add_from(self.folder.join(&written), written)
    }

    fn add_from(&mut self, path: PathBuf, written: String) -> Result<(), Failure> {
        let file = path.metadata().map_err(|error| unreadable(&path, &error))?;
        if file.is_file()
            && !self.secrets.contains(&(file.dev(), file.ino()))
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
        let (root, left_out) = (self.folder.join(base), self.left_out.clone());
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
                    || left_out.iter().any(|own| own == entry.path())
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
                    .ok_or_else(|| unreadable(entry.path(), &"its name is not UTF-8"));
                Some(below.map(|below| (below.to_owned(), entry.file_type().is_some_and(|kind| kind.is_dir()))))
            }
            // A dangling link, as editors make for their locks, or a loop of links, holds nothing to send.
            Err(error) if error.io_error().is_none_or(|error| error.kind() == io::ErrorKind::NotFound) => None,
            Err(error) => Some(Err(unreadable(&root, &error))),
        })
    }

    fn add_tree(&mut self, base: &str, heed_gitignore: bool) -> Result<(), Failure> {
        for entry in self.walk(base, None, heed_gitignore) {
            if let (below, false) = entry? {
                self.add_file(joined(base, &below))?;
            }
        }
        Ok(())
    }

    /// What a campaign names travels even if `.gitignore` excludes it.
    fn add_matches(&mut self, named: &Placed<String>, with_folders: bool) -> Result<(), Failure> {
        if named.value.starts_with(HUB) {
            return self.add_from(crate::hub::fetch(named, &self.data)?, named.value.clone());
        }
        if self.folder.join(&named.value).is_file() {
            return self.add_file(named.value.clone());
        }
        if with_folders && self.folder.join(&named.value).is_dir() {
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
    fn add_if_path(&mut self, word: &str) -> Result<(), Failure> {
        let (path, leads_out) = (self.folder.join(word), levels_up(word) > 0);
        if path.is_file() && (leads_out || word.ends_with(".py")) {
            self.add_file(word.to_owned())
        } else if path.is_dir() && leads_out {
            self.add_tree(word, true)
        } else {
            Ok(())
        }
    }

    fn finish(self, name: &str, overrides: Vec<String>) -> Result<(Upload, BTreeMap<String, PathBuf>), Failure> {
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
            let digest = blobs::digest_of(&source).map_err(|error| unreadable(&source, &error))?;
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
