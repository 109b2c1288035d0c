//! `{corpus}`, which a shard is given, and `{out}`, which it fills.

use std::fs;
use std::path::{Path, PathBuf};

use morphgrid_engine::corpus::Corpus;
use morphgrid_engine::files::{CORPUS, Files, Pattern};
use morphgrid_engine::host::Halt;
use morphgrid_engine::problem::Placed;
use morphgrid_engine::text;
use morphgrid_engine::value::Value;

/// Of all the reports of one shard.
const MAX_REPORT_BYTES: u64 = 128 << 20;

/// Writes a file for each case of the campaign's corpus, and gives that.
pub(crate) fn lay_out_corpus(files: &dyn Files, folder: &Path) -> Result<Corpus, Halt> {
    if !files.upload().contains(CORPUS) {
        return Ok(Corpus::default());
    }
    let corpus = Corpus::read(&files.read(CORPUS)?);
    let corpus = corpus.map_err(|why| Halt::Unusable(format!("cannot read the corpus: {why}")))?;
    for (position, case) in corpus.cases().enumerate() {
        let file = folder.join(format!("{position:06}"));
        match case {
            Value::Bytes(bytes) => fs::write(file, bytes),
            Value::Str(text) => fs::write(file, &*text),
            other => fs::write(file, other.to_json()),
        }?;
    }
    Ok(corpus)
}

pub(crate) struct Out<'a> {
    folder: &'a Path,
    room_for_reports: u64,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Written {
    /// As a message calls it.
    pub name: String,
    pub bytes: u64,
    path: PathBuf,
}

impl<'a> Out<'a> {
    pub(crate) fn new(folder: &'a Path) -> Self {
        Self { folder, room_for_reports: MAX_REPORT_BYTES }
    }

    /// In order, and each once. A folder stands for the files below it.
    pub(crate) fn find(&self, globs: &[Placed<String>]) -> Vec<Written> {
        let mut found = Vec::new();
        for glob in globs {
            let value =
                if self.folder.join(&glob.value).is_dir() { format!("{}/**", glob.value) } else { glob.value.clone() };
            let Ok(pattern) = Pattern::new(&Placed { value, place: glob.place.clone() }) else { continue };
            let base = self.folder.join(&pattern.base);
            let walk = ignore::WalkBuilder::new(&base).standard_filters(false).max_depth(pattern.depth).build();
            let is_named =
                |path: &PathBuf| path.strip_prefix(&base).is_ok_and(|it| pattern.matches(&it.to_string_lossy()));
            found.extend(
                walk.flatten().map(|entry| entry.into_path()).filter(is_named).filter_map(|path| self.file(path)),
            );
        }
        found.sort();
        found.dedup();
        found
    }

    /// Reading a pipe might never end.
    fn file(&self, path: PathBuf) -> Option<Written> {
        let bytes = path.metadata().ok().filter(fs::Metadata::is_file)?.len();
        let below: PathBuf = path.strip_prefix(self.folder).ok()?.components().collect();
        Some(Written { name: format!("{{out}}/{}", below.display()), bytes, path })
    }

    pub(crate) fn read_report(&mut self, file: &Written) -> Result<String, String> {
        self.room_for_reports = self.room_for_reports.checked_sub(file.bytes).ok_or_else(|| {
            format!("a shard's reports may come to {} MiB in all; use more shards", MAX_REPORT_BYTES >> 20)
        })?;
        Ok(text::decode(&file.read()?))
    }

    /// For someone whose glob has matched nothing.
    pub(crate) fn contents(&self) -> String {
        const MOST_NAMED: usize = 10;
        let walk = ignore::WalkBuilder::new(self.folder).standard_filters(false).sort_by_file_name(Ord::cmp).build();
        let files = walk.flatten().filter_map(|entry| self.file(entry.into_path()));
        match Vec::from_iter(files.map(|file| file.name).take(MOST_NAMED + 1)).as_slice() {
            [] => "it wrote nothing to {out}".into(),
            [first @ .., _] if first.len() == MOST_NAMED => format!("it wrote {} and more", first.join(", ")),
            all => format!("it wrote {}", all.join(", ")),
        }
    }
}

impl Written {
    pub(crate) fn read(&self) -> Result<Vec<u8>, String> {
        fs::read(&self.path).map_err(|error| error.to_string())
    }
}
