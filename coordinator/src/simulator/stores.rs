//! One leader's way to the register and the blobs. Anything may happen before and after each step of a commit.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::stream::{self, BoxStream, StreamExt};
use object_store::path::Path;
use object_store::{
    CopyOptions, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta, ObjectStore, ObjectStoreExt,
    PutMultipartOptions, PutOptions, PutPayload, PutResult,
};
use tokio::time::sleep;

use super::Sabotage;
use super::world::{Part, World};
use crate::leader::Stores;
use crate::store::{Blobs, Entry, Fault, Register, locked};

const STEPS: [&str; 4] = ["a read", "a blob", "a record", "a deletion"];
const MISHAPS: [&str; 3] = ["crash", "freeze", "error"];
const STRAGGLER: &str = "store: a record lands after its error";

fn mishaps(when: &str, step: &str) -> [String; 3] {
    MISHAPS.map(|mishap| format!("store: {mishap} {when} {step}"))
}

pub(super) fn every_fault() -> impl Iterator<Item = String> {
    let all = STEPS.into_iter().flat_map(|step| ["before", "after"].into_iter().flat_map(|when| mishaps(when, step)));
    all.chain([STRAGGLER.into()])
}

pub(super) fn of_term(world: &Arc<World>, term: u64) -> Stores {
    let access = Access { world: world.clone(), term, serial: Arc::default() };
    let blobs = Blobs::new(access.clone(), "blobs".into());
    Stores { register: Arc::new(access), files: blobs.below("files"), blobs }
}

#[derive(Clone)]
struct Access {
    world: Arc<World>,
    term: u64,
    serial: Arc<AtomicU64>,
}

struct Failed;

impl Access {
    async fn step<T>(&self, step: &str, work: impl Future<Output = T>) -> Result<T, Failed> {
        self.risk("before", step).await?;
        let done = work.await;
        self.risk("after", step).await.map(|()| done)
    }

    async fn risk(&self, when: &str, step: &str) -> Result<(), Failed> {
        sleep(self.world.up_to(0.02)).await;
        match self.world.fault(Part::Stores, &mishaps(when, step)) {
            Some(mishap) if mishap.contains("crash") => {
                self.world.kill(self.term);
                std::future::pending().await
            }
            Some(mishap) if mishap.contains("freeze") => {
                self.world.let_lease_end(self.term);
                sleep(self.world.up_to(12.0)).await;
                Ok(())
            }
            Some(_) => Err(Failed),
            None => Ok(()),
        }
    }

    /// The transaction that etcd is sent.
    fn transact(&self, serial: u64, entries: &[Entry]) -> Result<(), Fault> {
        let state = &mut *locked(&self.world.state);
        let is_fenced_off = if self.term == state.term { serial <= state.serial } else { !Sabotage::NoFence.is_on() };
        if is_fenced_off && (self.term != state.term || !entries.is_empty()) {
            return Err(Fault::Deposed);
        }
        if self.term == state.term && !entries.is_empty() {
            state.serial = serial;
        }
        for (key, value) in entries.iter().cloned() {
            drop(match value {
                Some(value) => state.records.insert(key, value),
                None => state.records.remove(&key),
            });
        }
        Ok(())
    }
}

impl From<Failed> for Fault {
    fn from(_: Failed) -> Self {
        Self::Unavailable("cannot reach the register".into())
    }
}

impl From<Failed> for object_store::Error {
    fn from(_: Failed) -> Self {
        Self::Generic { store: "blobs", source: "no answer".into() }
    }
}

#[tonic::async_trait]
impl Register for Access {
    fn term(&self) -> u64 {
        self.term
    }

    async fn read(&self, key: &str) -> Result<Option<Vec<u8>>, Fault> {
        Ok(self.read_all().await?.remove(key))
    }

    async fn read_all(&self) -> Result<BTreeMap<String, Vec<u8>>, Fault> {
        Ok(self.step("a read", async { locked(&self.world.state).records.clone() }).await?)
    }

    async fn write(&self, entries: &[Entry]) -> Result<(), Fault> {
        let serial = 1 + self.serial.fetch_add(1, Ordering::Relaxed);
        // One at a time, as many records take several transactions.
        for (position, some) in entries.chunks(1).chain(entries.is_empty().then_some(entries)).enumerate() {
            let serial = serial * 100 + position as u64;
            if self.world.fault(Part::Stores, &[STRAGGLER]).is_some() {
                let (this, some, delay) = (self.clone(), some.to_vec(), self.world.up_to(5.0));
                tokio::spawn(async move {
                    sleep(delay).await;
                    this.transact(serial, &some)
                });
                return Err(Failed.into());
            }
            self.step("a record", async { self.transact(serial, some) }).await??;
        }
        Ok(())
    }
}

impl fmt::Debug for Access {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "the stores of term {}", self.term)
    }
}

impl fmt::Display for Access {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, out)
    }
}

type Outcome<T> = object_store::Result<T>;

#[tonic::async_trait]
impl ObjectStore for Access {
    async fn put_opts(&self, name: &Path, contents: PutPayload, options: PutOptions) -> Outcome<PutResult> {
        self.step("a blob", self.world.blobs.put_opts(name, contents, options)).await?
    }

    async fn get_opts(&self, name: &Path, options: GetOptions) -> Outcome<GetResult> {
        self.step("a read", self.world.blobs.get_opts(name, options)).await?
    }

    fn delete_stream(&self, names: BoxStream<'static, Outcome<Path>>) -> BoxStream<'static, Outcome<Path>> {
        let deletions = names.zip(stream::repeat(self.clone())).then(async |(name, this)| {
            let name = name?;
            this.step("a deletion", this.world.blobs.delete(&name)).await?.map(|()| name)
        });
        deletions.boxed()
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Outcome<ObjectMeta>> {
        self.world.blobs.list(prefix)
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Outcome<ListResult> {
        self.world.blobs.list_with_delimiter(prefix).await
    }

    async fn put_multipart_opts(&self, name: &Path, options: PutMultipartOptions) -> Outcome<Box<dyn MultipartUpload>> {
        self.world.blobs.put_multipart_opts(name, options).await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Outcome<()> {
        self.world.blobs.copy_opts(from, to, options).await
    }
}
