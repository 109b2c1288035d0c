//! File contents, kept by digest and sent in chunks.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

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
