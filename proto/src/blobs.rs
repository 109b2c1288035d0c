//! File contents, kept by digest and sent in chunks.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tempfile::NamedTempFile;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use crate::v1::Chunk;

const CHUNK_BYTES: u64 = 1 << 20;

/// A folder of files named by their BLAKE3 digests. Any number of processes may share one.
#[derive(Clone, Debug)]
pub struct BlobFolder(PathBuf);

pub fn digest_of(path: &Path) -> io::Result<String> {
    Ok(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize().to_hex().to_string())
}

impl BlobFolder {
    pub fn open(folder: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(&folder)?;
        Ok(Self(folder))
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    /// Refuses anything but a digest, which keeps a peer's text out of the file system.
    pub fn path(&self, digest: &str) -> io::Result<PathBuf> {
        let hash = blake3::Hash::from_hex(digest)
            .map_err(|_| io::Error::new(io::ErrorKind::InvalidData, format!("{digest:?} is no BLAKE3 digest")))?;
        Ok(self.0.join(hash.to_hex().as_str()))
    }

    pub fn has(&self, digest: &str) -> bool {
        self.path(digest).is_ok_and(|path| path.is_file())
    }

    pub fn receiver(&self) -> Receiver {
        Receiver { folder: self.clone(), open: None }
    }

    /// Removes what has not been stored or linked to for `unused`. It looks only if that was last done `interval` ago.
    ///
    /// A campaign at work has hard links to its files, and making or removing one counts as a change of the file.
    pub fn prune(&self, unused: Duration, interval: Duration) -> io::Result<()> {
        let marker = self.0.join(".pruned");
        if marker.metadata().and_then(|it| it.modified()).is_ok_and(|at| at.elapsed().is_ok_and(|ago| ago < interval)) {
            return Ok(());
        }
        let limit = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(unused).as_secs() as i64;
        for entry in fs::read_dir(&self.0)?.flatten() {
            if entry.metadata().is_ok_and(|file| file.nlink() == 1 && file.ctime() <= limit) {
                let _ = fs::remove_file(entry.path());
            }
        }
        File::create(marker)?.set_modified(SystemTime::now())
    }

    /// Stores a local file, which must have the given digest.
    pub fn import(&self, digest: &str, file: &Path) -> io::Result<()> {
        let mut receiver = self.receiver();
        read_chunks(digest, file, |chunk| receiver.accept(&chunk))
    }
}

/// Stores blobs as their chunks arrive. A blob appears only once it is whole, checked and on disk.
pub struct Receiver {
    folder: BlobFolder,
    open: Option<(NamedTempFile, blake3::Hasher)>,
}

impl Receiver {
    pub fn accept(&mut self, chunk: &Chunk) -> io::Result<()> {
        let (mut file, mut hasher) = match self.open.take() {
            Some(open) => open,
            None => (NamedTempFile::new_in(&self.folder.0)?, blake3::Hasher::new()),
        };
        file.write_all(&chunk.data)?;
        hasher.update(&chunk.data);
        if !chunk.last {
            self.open = Some((file, hasher));
            return Ok(());
        }
        if hasher.finalize().to_hex().as_str() != chunk.digest {
            let why = format!(
                "the contents sent as {} have another digest; did a file change while it was being sent?",
                chunk.digest
            );
            return Err(io::Error::new(io::ErrorKind::InvalidData, why));
        }
        file.as_file().sync_data()?;
        file.persist(self.folder.path(&chunk.digest)?)?;
        Ok(())
    }
}

fn read_chunks(digest: &str, path: &Path, mut emit: impl FnMut(Chunk) -> io::Result<()>) -> io::Result<()> {
    let file =
        File::open(path).map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))?;
    loop {
        let mut data = Vec::new();
        let last = ((&file).take(CHUNK_BYTES).read_to_end(&mut data)? as u64) < CHUNK_BYTES;
        emit(Chunk { digest: digest.to_owned(), data, last })?;
        if last {
            return Ok(());
        }
    }
}

/// The chunks of `files`, each a digest and a path, read only as fast as they are taken.
pub fn chunks(files: Vec<(String, PathBuf)>) -> ReceiverStream<io::Result<Chunk>> {
    let (sender, receiver) = mpsc::channel(4);
    tokio::task::spawn_blocking(move || {
        let send = |chunk| sender.blocking_send(Ok(chunk)).map_err(|_| io::ErrorKind::BrokenPipe.into());
        if let Err(error) = files.iter().try_for_each(|(digest, path)| read_chunks(digest, path, send)) {
            // If the other end has gone, there is nobody left to tell.
            let _ = sender.blocking_send(Err(error));
        }
    });
    ReceiverStream::new(receiver)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pruning_spares_what_is_recent_or_linked() {
        let root = tempfile::tempdir().unwrap();
        let (blobs, hour) = (BlobFolder::open(root.path().join("blobs")).unwrap(), Duration::from_secs(3_600));
        let [linked, loose] = ["a", "b"].map(|digit| digit.repeat(64));
        [&linked, &loose].iter().for_each(|digest| fs::write(blobs.path(digest).unwrap(), "").unwrap());
        fs::hard_link(blobs.path(&linked).unwrap(), root.path().join("in use")).unwrap();
        for (unused, interval, is_kept) in
            [(hour, hour, true), (Duration::ZERO, hour, true), (Duration::ZERO, Duration::ZERO, false)]
        {
            blobs.prune(unused, interval).unwrap();
            assert_eq!((blobs.has(&linked), blobs.has(&loose)), (true, is_kept));
        }
    }
}
