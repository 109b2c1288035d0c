//! Files that are decoded when they are first needed, and kept while there is room.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use morphgrid_engine::campaign::Media;
use morphgrid_engine::files::Files;
use morphgrid_engine::group::Group;
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::problem::Place;
use morphgrid_engine::sources::Sources;
use morphgrid_engine::value::{Tensor, Value};

const CACHE_BYTES: usize = 512 << 20;

/// The pixels or samples that `verify` decodes, in about a second, before it goes on with headers alone.
const VERIFIED_WHOLE: u64 = 50_000_000;

/// What is wrong with one file.
pub(super) struct Fault {
    /// Goes on from the file's name.
    what: String,
    mend: String,
}

impl Fault {
    pub fn new(what: impl Into<String>, mend: impl Into<String>) -> Self {
        Self { what: what.into(), mend: mend.into() }
    }

    pub fn foreign(format: &str, readable: &str) -> Self {
        let mend =
            format!("convert it to {readable}, or leave it out of `files`; `decode = false` passes files as bytes");
        Self::new(format!("is in the {format} format, which cannot be decoded"), mend)
    }

    pub fn damaged(what: impl Into<String>) -> Self {
        Self::new(what, "save it again from its original, or remove it")
    }
}

pub(super) trait Format: Send + Sync + 'static {
    /// Checks what can be checked without decoding. Gives the pixels or samples that decoding would go through.
    fn inspect(&self, file: &[u8]) -> Result<u64, Fault>;

    fn decode(&self, file: &[u8]) -> Result<Tensor, Fault>;

    fn media(&self, declared: Media) -> Media;
}

pub(super) struct Listing {
    pub place: Place,
    /// Never empty.
    pub paths: Vec<String>,
    pub files: Arc<dyn Files>,
}

impl Listing {
    pub fn name(&self, file: usize) -> String {
        self.files.upload().as_written(&self.paths[file])
    }

    pub fn blame(&self, file: usize, Fault { what, mend }: Fault) -> Halt {
        self.place.problem(format!("{} {what}", self.name(file))).help(mend).into()
    }

    pub fn read<T>(&self, file: usize, read: impl FnOnce(&[u8]) -> Result<T, Fault>) -> Result<T, Halt> {
        let contents = self.files.read(&self.paths[file])?;
        let read = if contents.is_empty() { Err(Fault::damaged("is empty")) } else { read(&contents) };
        read.map_err(|fault| self.blame(file, fault))
    }

    pub fn read_as(self, format: impl Format) -> Box<dyn Sources> {
        Box::new(Folder { cache: Cache::new(self.paths.len(), CACHE_BYTES), listing: self, format })
    }
}

struct Folder<F> {
    listing: Listing,
    format: F,
    cache: Cache,
}

impl<F: Format> Folder<F> {
    fn case(&self, file: usize) -> Result<Value, Halt> {
        self.cache.get_or_make(file, || Ok(self.listing.read(file, |contents| self.format.decode(contents))?.into()))
    }
}

impl<F: Format> Sources for Folder<F> {
    fn case_count(&self) -> Option<u64> {
        Some(self.listing.paths.len() as u64)
    }

    fn make(&self, cases: &mut [Group], _host: &mut dyn Host) -> Result<(), Halt> {
        for case in cases {
            case.sources = vec![self.case((case.index % self.listing.paths.len() as u64) as usize)?];
        }
        Ok(())
    }

    fn media(&self, declared: Media) -> Media {
        self.format.media(declared)
    }

    fn verify(&self) -> Result<(), Halt> {
        let mut work = 0;
        for file in 0..self.listing.paths.len() {
            work += self.listing.read(file, |contents| self.format.inspect(contents))?;
            if work <= VERIFIED_WHOLE {
                self.case(file)?;
            }
        }
        Ok(())
    }
}

/// Keeps the first that come. Indices go round the files, so one that made room for new ones would never be hit.
struct Cache {
    slots: Vec<OnceLock<Value>>,
    room: AtomicUsize,
}

impl Cache {
    fn new(slots: usize, bytes: usize) -> Self {
        Self { slots: vec![OnceLock::new(); slots], room: bytes.into() }
    }

    fn get_or_make(&self, slot: usize, make: impl FnOnce() -> Result<Value, Halt>) -> Result<Value, Halt> {
        if let Some(kept) = self.slots[slot].get() {
            return Ok(kept.clone());
        }
        let made = make()?;
        let fits = self.room.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |room| room.checked_sub(made.size()));
        if fits.is_ok() && self.slots[slot].set(made.clone()).is_err() {
            self.room.fetch_add(made.size(), Ordering::Relaxed);
        }
        Ok(made)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_does_not_fit_the_cache_is_made_again() {
        let case = |slot: usize| Value::Bytes([slot as u8; 100].into());
        let (cache, mut made) = (Cache::new(3, 250), Vec::new());
        for slot in [0, 1, 2, 0, 1, 2] {
            let got = cache.get_or_make(slot, || {
                made.push(slot);
                Ok(case(slot))
            });
            assert_eq!(got, Ok(case(slot)));
        }
        assert_eq!(made, [0, 1, 2, 2]);
    }
}
