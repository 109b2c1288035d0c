//! Hashes all that an interpreter can import from outside the campaign.
//!
//! Where things lie is left out, so that two workers with the same packages agree.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use morphgrid_engine::message;
use morphgrid_engine::value::Value;
use morphgrid_proto::blobs::digest_of;

/// A search path with more than this in loose files is given up on.
const MAX_ENTRIES: u32 = 100_000;
const MAX_BYTES: u64 = 1 << 30;

#[derive(Clone)]
pub(crate) struct Installation {
    executable: PathBuf,
    version: String,
    standard_library: PathBuf,
    search_path: Vec<PathBuf>,
}

impl Installation {
    /// Prints as JSON what [`Installation::described`] reads. The harness gives the same list.
    pub(crate) const DESCRIBE: &str = "import sys; sys.path[:] = filter(None, sys.path); import json, os; \
        print(json.dumps([sys.executable, sys.version, os.path.dirname(os.__file__), *sys.path]))";

    pub(crate) fn described(description: &Value) -> Option<Self> {
        let words: Vec<_> = description.as_list()?.iter().map(Value::as_str).collect::<Option<_>>()?;
        let [executable, version, standard_library, search_path @ ..] = &words[..] else { return None };
        Some(Self {
            executable: executable.into(),
            version: (*version).into(),
            standard_library: standard_library.into(),
            search_path: search_path.iter().map(PathBuf::from).collect(),
        })
    }

    /// None if there is too much to read. The campaign's own copies lie in `scratch`, and are passed over.
    pub(crate) fn digest(&self, scratch: &Path) -> Option<String> {
        let mut inventory = Inventory { hasher: blake3::Hasher::new(), scratch, entries: 0, bytes: 0 };
        inventory.note(&(&self.version, digest_of(&self.executable).ok()));
        let standard = [self.standard_library.clone(), self.standard_library.join("lib-dynload")];
        for entry in self.search_path.iter().filter(|entry| !standard.contains(entry) && !entry.starts_with(scratch)) {
            inventory.note(&"the next entry of the path");
            if entry.is_dir() { inventory.add_site(entry) } else { inventory.add_file(entry, Path::new("")) }?;
        }
        Some(inventory.hasher.finalize().to_hex().to_string())
    }
}

struct Inventory<'a> {
    hasher: blake3::Hasher,
    scratch: &'a Path,
    entries: u32,
    bytes: u64,
}

fn names_in(folder: &Path) -> BTreeSet<OsString> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name()).collect()
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own == *extension))
}

/// The project that an editable install points at.
fn editable_source(metadata: &Path) -> Option<PathBuf> {
    let origin: serde_json::Value = message::decode(&fs::read(metadata.join("direct_url.json")).ok()?).ok()?;
    let path = origin["url"].as_str().filter(|_| origin["dir_info"]["editable"] == true)?.strip_prefix("file://")?;
    Some(percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned().into())
}

impl Inventory<'_> {
    fn note(&mut self, fact: &impl serde::Serialize) {
        self.hasher.update(&message::encode(fact));
    }

    /// An installer's record has the hash of each of its files, which saves reading gigabytes.
    fn add_site(&mut self, folder: &Path) -> Option<()> {
        let (mut loose, mut record, mut files) = (names_in(folder), String::new(), String::new());
        for name in loose.clone().iter().filter(|name| has_extension(name.as_ref(), &["dist-info", "egg-info"])) {
            self.note(&name.to_string_lossy());
            loose.remove(name);
            record.clear();
            files.clear();
            let _ = File::open(folder.join(name).join("RECORD")).and_then(|mut it| it.read_to_string(&mut record));
            let mut last_top = "";
            // Bytecode has no hash, and scripts and the installer's notes hold the environment's own path.
            for line in record.lines().filter(|line| !line.ends_with(",,")) {
                let top = line.split(['/', ',']).next().unwrap_or_default();
                if top != ".." && name != top {
                    files.push_str(line);
                }
                if std::mem::replace(&mut last_top, top) != top {
                    loose.remove(OsStr::new(top));
                }
            }
            self.hasher.update(files.as_bytes());
            if let Some(source) = editable_source(&folder.join(name)) {
                self.add_sources(&source, names_in(&source), Path::new(""), false)?;
            }
        }
        // Debian's packages keep no record, but their versions are in the names that were just noted.
        if folder.ends_with("lib/python3/dist-packages") {
            loose.retain(|name| !folder.join(name).is_dir());
        }
        self.add_sources(folder, loose, Path::new(""), false)
    }

    /// Takes code from anywhere, and every file from a package. The rest of a project, such as its
    /// notes and its campaigns, changes no answer.
    fn add_sources(&mut self, folder: &Path, names: BTreeSet<OsString>, shown: &Path, in_package: bool) -> Option<()> {
        for name in names.iter().filter(|name| !name.as_encoded_bytes().starts_with(b".") && *name != "__pycache__") {
            let (path, shown) = (folder.join(name), shown.join(name));
            self.entries = Some(self.entries + 1).filter(|&entries| entries <= MAX_ENTRIES)?;
            if path.is_dir() {
                let inside = names_in(&path);
                let has = |name: &str| inside.contains(OsStr::new(name));
                if !(has("pyvenv.cfg") || has("CACHEDIR.TAG") || name == "node_modules" || path == self.scratch) {
                    let in_package = in_package || has("__init__.py");
                    self.add_sources(&path, inside, &shown, in_package)?;
                }
            } else if in_package || has_extension(&path, &["py", "pyc", "so"]) {
                self.add_file(&path, &shown)?;
            }
        }
        Some(())
    }

    /// What we cannot read, the target cannot import.
    fn add_file(&mut self, path: &Path, shown: &Path) -> Option<()> {
        let Some(file) = path.metadata().ok().filter(fs::Metadata::is_file) else { return Some(()) };
        self.bytes = Some(self.bytes + file.len()).filter(|&bytes| bytes <= MAX_BYTES)?;
        if let Ok(digest) = digest_of(path) {
            self.note(&(shown.to_string_lossy(), digest));
        }
        Some(())
    }
}
