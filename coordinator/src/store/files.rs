//! The campaigns' files, by digest. Their contents are checked on the way in and on the way out.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::FuturesUnordered;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use morphgrid_engine::files::{MAX_FILES, MAX_UPLOAD_BYTES, is_digest};
use morphgrid_proto::v1::Chunk;
use object_store::WriteMultipart;
use tokio::sync::{Mutex, Semaphore, mpsc};
use tokio::time::Instant;
use tonic::Status;

use super::blobs::AT_ONCE;
use super::{Blobs, Fault, Journal};

/// How long files that were asked about or uploaded wait for their campaign to be submitted.
const PIN: Duration = Duration::from_secs(3_600);
/// A larger file goes to the store in parts.
const WHOLE_BYTES: usize = 4 << 20;
// These three bound the memory that downloads take, however many workers ask at once.
const PIECE_BYTES: u64 = 2 << 20;
const READ_AHEAD: usize = 4;
const MOST_DOWNLOADS: usize = 16;
const DELETIONS_AT_ONCE: usize = 500;

pub(crate) struct Files {
    blobs: Blobs,
    /// The files to spare from collection. It is locked while any are being deleted.
    pins: Mutex<HashMap<String, Pin>>,
    downloads: Semaphore,
}

struct Pin {
    until: Instant,
    /// Once it is known to be there.
    size: Option<u64>,
}

/// A file whose last chunk has yet to come.
#[derive(Default)]
struct Arriving {
    digest: String,
    hasher: blake3::Hasher,
    buffer: Vec<u8>,
    parts: Option<WriteMultipart>,
}

fn checked(digest: &str) -> Result<&str, Status> {
    is_digest(digest).then_some(digest).ok_or_else(|| Status::invalid_argument("a file has no valid BLAKE3 digest"))
}

fn check_upload(files: usize, bytes: u64) -> Result<(), Status> {
    if files <= MAX_FILES && bytes <= MAX_UPLOAD_BYTES {
        return Ok(());
    }
    let gibibytes = MAX_UPLOAD_BYTES >> 30;
    Err(Status::invalid_argument(format!("the upload passes the limit of {MAX_FILES} files or {gibibytes} GiB")))
}

impl Files {
    pub(crate) fn new(blobs: Blobs) -> Self {
        Self { blobs, pins: Mutex::default(), downloads: Semaphore::new(MOST_DOWNLOADS) }
    }

    async fn pin(&self, digest: &str, size: Option<u64>) -> Option<u64> {
        self.pins.lock().await.insert(digest.into(), Pin { until: Instant::now() + PIN, size })?.size
    }

    /// The size of each that is there. They are spared from now on. With `afresh`, earlier answers are not trusted.
    pub(crate) async fn sizes(&self, digests: &[String], afresh: bool) -> Result<Vec<Option<u64>>, Status> {
        check_upload(digests.len(), 0)?;
        let size_of = async |digest: &String| {
            let size = match self.pin(checked(digest)?, None).await.filter(|_| !afresh) {
                None => self.blobs.size(digest).await?,
                known => known,
            };
            self.pin(digest, size).await;
            Ok::<_, Status>(size)
        };
        let asks: Vec<_> = digests.iter().map(size_of).collect();
        let sizes: Vec<_> = stream::iter(asks).buffered(AT_ONCE).try_collect().await?;
        check_upload(0, sizes.iter().flatten().sum())?;
        Ok(sizes)
    }

    /// For files that a stored campaign now names. A collection that is under way still spares them.
    pub(crate) async fn unpin(&self, digests: &[String]) {
        let mut pins = self.pins.lock().await;
        digests.iter().for_each(|digest| pins.get_mut(digest).into_iter().for_each(|pin| pin.until = Instant::now()));
    }

    pub(crate) async fn receive(
        &self,
        chunks: impl Stream<Item = Result<Chunk, Status>> + Unpin,
    ) -> Result<(), Status> {
        let mut file = Arriving::default();
        let received = self.receive_into(&mut file, chunks).await;
        if let Some(unfinished) = file.parts {
            let _ = unfinished.abort().await;
        }
        received
    }

    async fn receive_into(
        &self,
        file: &mut Arriving,
        mut chunks: impl Stream<Item = Result<Chunk, Status>> + Unpin,
    ) -> Result<(), Status> {
        let (mut count, mut bytes, mut finishing) = (0, 0, FuturesUnordered::new());
        loop {
            let chunk = tokio::select! {
                Some(finished) = finishing.next() => { finished?; continue }
                chunk = chunks.next(), if finishing.len() < AT_ONCE => chunk.transpose()?,
            };
            let Some(Chunk { digest, data, last }) = chunk else { return Ok(finishing.try_collect::<()>().await?) };
            (count, bytes) = (count + usize::from(last), bytes + data.len() as u64);
            check_upload(count, bytes)?;
            if file.hasher.count() == 0 {
                file.digest = checked(&digest)?.into();
            }
            file.hasher.update(&data);
            file.buffer.extend(data);
            if file.parts.is_none() && file.buffer.len() > WHOLE_BYTES {
                file.parts = Some(self.blobs.put_in_parts(&file.digest).await?);
            }
            if let Some(parts) = &mut file.parts {
                parts.wait_for_capacity(READ_AHEAD).await.map_err(|error| self.blobs.fault("write to", &error))?;
                parts.put(std::mem::take(&mut file.buffer).into());
            }
            if last && file.hasher.finalize().to_hex().as_str() != file.digest {
                return Err(Status::invalid_argument(format!(
                    "the contents sent as {digest} have another digest; did a file change while it was being sent?"
                )));
            } else if last {
                finishing.push(self.finish(std::mem::take(file)));
            }
        }
    }

    async fn finish(&self, Arriving { digest, hasher, buffer, parts }: Arriving) -> Result<(), Fault> {
        self.pin(&digest, None).await;
        match parts {
            Some(parts) => drop(parts.finish().await.map_err(|error| self.blobs.fault("write to", &error))?),
            None => self.blobs.put(&digest, buffer.into()).await?,
        }
        self.pin(&digest, Some(hasher.count())).await;
        Ok(())
    }

    /// Stores a file of our own as an upload would, and gives its digest.
    pub(crate) async fn put(&self, contents: Vec<u8>) -> Result<String, Fault> {
        let mut file = Arriving::default();
        file.digest = file.hasher.update(&contents).finalize().to_hex().to_string();
        let digest = file.digest.clone();
        self.finish(Arriving { buffer: contents, ..file }).await.map(|()| digest)
    }

    /// Nothing, if it is larger than `most` bytes, or gone.
    pub(crate) async fn read_up_to(&self, digest: &str, most: u64) -> Result<Option<Bytes>, Fault> {
        match self.blobs.size(digest).await? {
            Some(size) if size <= most => self.read(digest).await.map(Some),
            _ => Ok(None),
        }
    }

    /// For a small file.
    pub(crate) async fn read(&self, digest: &str) -> Result<Bytes, Fault> {
        match self.blobs.get(digest).await? {
            Some(contents) if blake3::hash(&contents).to_hex().as_str() == digest => Ok(contents),
            _ => Err(self.drop_damaged(digest).await),
        }
    }

    /// Ends early, and well, if nobody takes the chunks any more.
    pub(crate) async fn send(
        &self,
        digests: &[String],
        out: &mpsc::Sender<Result<Chunk, Status>>,
    ) -> Result<(), Status> {
        let _turn = self.downloads.acquire().await;
        let start = async |digest: &String| Ok::<_, Status>(self.piece(checked(digest)?, 0).await?);
        let mut starts = stream::iter(digests.iter().map(start).collect::<Vec<_>>()).buffered(READ_AHEAD);
        for digest in digests {
            let (mut piece, size) = starts.try_next().await?.unwrap_or_default();
            let mut hasher = blake3::Hasher::new();
            loop {
                let last = hasher.update(&piece).count() >= size;
                if last && hasher.finalize().to_hex().as_str() != digest {
                    return Err(self.drop_damaged(digest).await.into());
                }
                if out.send(Ok(Chunk { digest: digest.clone(), data: piece.into(), last })).await.is_err() {
                    return Ok(());
                }
                if last {
                    break;
                }
                (piece, _) = self.piece(digest, hasher.count()).await?;
            }
        }
        Ok(())
    }

    /// With the size of the whole file.
    async fn piece(&self, digest: &str, start: u64) -> Result<(Bytes, u64), Fault> {
        match self.blobs.get_part(digest, start..start + PIECE_BYTES).await {
            Ok(Some(found)) => Ok(found),
            Ok(None) => Err(self.drop_damaged(digest).await),
            // No range fits an empty file.
            Err(_) if start == 0 && self.blobs.size(digest).await? == Some(0) => Ok((Bytes::new(), 0)),
            Err(fault) => Err(fault),
        }
    }

    /// Once it is gone, the next upload of the same contents mends it.
    async fn drop_damaged(&self, digest: &str) -> Fault {
        self.pins.lock().await.remove(digest);
        let _ = self.blobs.delete(vec![digest.into()]).await;
        let url = self.blobs.url();
        Fault::Damaged(format!("{url}/{digest} is damaged or missing; submitting the same files again replaces it"))
    }

    /// The files that are not pinned. It must be called before the needed ones are looked up.
    pub(crate) async fn unpinned(&self) -> Result<BTreeSet<String>, Fault> {
        self.pins.lock().await.retain(|_, pin| pin.until > Instant::now());
        let names = self.blobs.list().await?.into_iter().map(|blob| blob.location.to_string());
        let pins = self.pins.lock().await;
        Ok(names.filter(|name| is_digest(name) && !pins.contains_key(name)).collect())
    }

    /// Deletes those of `unneeded` that have not been pinned since.
    pub(crate) async fn collect(&self, unneeded: Vec<String>, journal: &Journal) -> Result<(), Fault> {
        for some in unneeded.chunks(DELETIONS_AT_ONCE) {
            let pins = self.pins.lock().await;
            // A later leader may need them. If we freeze just after this, its campaign fails and names the file.
            journal.check_fence().await?;
            self.blobs.delete(some.iter().filter(|&digest| !pins.contains_key(digest)).cloned().collect()).await?;
        }
        Ok(())
    }
}
