//! Stores the scheduler's batches: first the blobs, then the fenced records that point to them.
//!
//! A crash between the two leaves blobs that nothing names, and a later sweep takes those.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use morphgrid_engine::{message, text};
use morphgrid_proto::v1::Status;
use morphgrid_report::State;

use super::blobs::AT_ONCE;
use super::record::{Pointer, Reader, Record, Stamp};
use super::{Blobs, Entry, FORMAT, Fault, Register, decode, identity, locked, wall_clock};
use crate::scheduler::{Batch, Head, Job, Update, Written};

/// Of a name or message in a record. The result has them whole.
const MOST_TEXT_BYTES: usize = 1_500;

pub(crate) struct Journal {
    register: Arc<dyn Register>,
    blobs: Blobs,
    books: Mutex<Books>,
}

#[derive(Default)]
struct Books {
    /// As the register is known to have them.
    records: BTreeMap<String, Record>,
    /// Those whose record cannot be read, with the reason. Nothing of theirs is touched until they are deleted.
    unreadable: BTreeMap<String, String>,
    /// Those whose progress was damaged, so that nothing more can be built on it.
    to_rewrite: BTreeSet<String>,
    next_serial: u64,
    /// Blobs below this belong to commits that have succeeded.
    settled_serial: u64,
}

pub(crate) enum Loaded {
    Live(Box<Job>),
    Ended(Box<Status>),
}

/// A batch that is ready to be written, as often as it takes.
#[derive(Default)]
pub(crate) struct Commit {
    blobs: Vec<(String, Bytes)>,
    records: BTreeMap<String, Option<Record>>,
}

impl Journal {
    /// Reads every campaign, or `only` one.
    pub(crate) async fn open(
        register: Arc<dyn Register>,
        blobs: Blobs,
        only: Option<&str>,
    ) -> Result<(Self, Vec<(String, Loaded)>), Fault> {
        let mut stored = match only {
            Some(id) => register.read(id).await?.map(|json| (id.to_owned(), json)).into_iter().collect(),
            None => register.read_all().await?,
        };
        stored.remove(identity::KEY);
        let journal = Self { register, blobs, books: Mutex::default() };
        let loads: Vec<_> = stored.into_iter().map(|(id, json)| journal.take_up(id, json)).collect();
        let loaded = stream::iter(loads).buffered(AT_ONCE).try_collect().await?;
        Ok((journal, loaded))
    }

    async fn take_up(&self, id: String, mut json: Vec<u8>) -> Result<(String, Loaded), Fault> {
        loop {
            let record = match decode::<Record>(&json, &format!("the record of campaign {id}")) {
                Err(Fault::Damaged(why)) => {
                    locked(&self.books).unreadable.insert(id.clone(), why.clone());
                    return Ok((id.clone(), beyond_repair(id, &why)));
                }
                record => record?,
            };
            locked(&self.books).records.insert(id.clone(), record.clone());
            if let Some(status) = record.last_status {
                return Ok((id, Loaded::Ended(Box::new(status))));
            }
            let (loaded, why) = match self.reader(&id).job(&record).await {
                Ok((job, None)) => return Ok((id, Loaded::Live(Box::new(job)))),
                Ok((job, Some(why))) => (Loaded::Live(Box::new(job)), why),
                Err(Fault::Damaged(why)) => (beyond_repair(id.clone(), &why), why),
                Err(fault) => return Err(fault),
            };
            // Whoever else is writing it may just have replaced the blobs, and then nothing is damaged.
            match self.register.read(&id).await? {
                Some(newer) if newer != json => json = newer,
                _ => {
                    tracing::error!("campaign {id} has failed: {why}");
                    locked(&self.books).to_rewrite.insert(id.clone());
                    return Ok((id, loaded));
                }
            }
        }
    }

    fn reader<'a>(&'a self, campaign: &'a str) -> Reader<'a> {
        Reader { blobs: &self.blobs, campaign }
    }

    fn record(&self, id: &str) -> Result<Option<Record>, Fault> {
        let books = locked(&self.books);
        books
            .unreadable
            .get(id)
            .map_or_else(|| Ok(books.records.get(id).cloned()), |why| Err(Fault::Damaged(why.clone())))
    }

    pub(crate) async fn head(&self, id: &str) -> Result<Option<Head>, Fault> {
        let Some(record) = self.record(id)? else { return Ok(None) };
        self.reader(id).head(&record).await.map(Some)
    }

    /// For a campaign that has ended, and so must be whole.
    pub(crate) async fn job(&self, id: &str) -> Result<Option<Job>, Fault> {
        let Some(record) = self.record(id)? else { return Ok(None) };
        let (job, damage) = self.reader(id).job(&record).await?;
        damage.map_or(Ok(Some(job)), |why| Err(Fault::Damaged(why)))
    }

    pub(crate) fn has(&self, id: &str) -> bool {
        self.record(id) != Ok(None)
    }

    pub(crate) fn ids(&self) -> Vec<String> {
        let books = locked(&self.books);
        books.records.keys().chain(books.unreadable.keys()).cloned().collect()
    }

    /// `time` is in seconds since 1970.
    pub(crate) fn ended_before(&self, time: u64) -> Vec<String> {
        let books = locked(&self.books);
        let ended = books.records.iter().filter(|(_, record)| record.ended_at.is_some_and(|at| at < time));
        ended.map(|(id, _)| id.clone()).collect()
    }

    pub(crate) fn wants_checkpoint(&self, id: &str) -> bool {
        let books = locked(&self.books);
        books.to_rewrite.contains(id) || books.records.get(id).is_some_and(Record::is_due_for_a_checkpoint)
    }

    /// The commit before must have succeeded.
    pub(crate) fn prepare(&self, batch: &Batch) -> Commit {
        let books = &mut *locked(&self.books);
        let mut commit = Commit::default();
        commit.records.extend(batch.deletions.iter().map(|id| (id.clone(), None)));
        for Update { id, head, plan, progress, state, last_status, .. } in &batch.updates {
            let mut add = |json: &[u8]| {
                let (pointer, blob) = Pointer::to(json, Stamp(self.register.term(), books.next_serial));
                books.next_serial += 1;
                commit.blobs.push((pointer.stamp.blob_name(id), blob));
                pointer
            };
            let old = books.records.get(id).filter(|_| !batch.deletions.contains(id));
            let sound = old.filter(|_| !books.to_rewrite.contains(id));
            let (checkpoint, log) = match progress {
                Written::Checkpoint(json) => (Some(add(json)), Vec::new()),
                Written::Changes(lines) => {
                    let earlier = sound.iter().flat_map(|old| old.log.clone());
                    (sound.and_then(|old| old.checkpoint.clone()), earlier.chain([add(lines)]).collect())
                }
            };
            let record = Record {
                format: FORMAT,
                state: *state,
                head: old.map_or_else(|| add(&message::encode(head)), |old| old.head.clone()),
                plan: sound.and_then(|old| old.plan.clone()).or_else(|| Some(add(&message::encode(plan.as_ref()?)))),
                checkpoint,
                log,
                ended_at: state.has_ended().then(|| wall_clock().as_secs()),
                last_status: last_status.clone().map(|status| Status {
                    name: text::clipped(&status.name, MOST_TEXT_BYTES),
                    message: text::clipped(&status.message, MOST_TEXT_BYTES),
                    ..status
                }),
            };
            commit.records.insert(id.clone(), Some(record));
        }
        commit
    }

    /// Returns the blobs that are no longer needed.
    pub(crate) async fn commit(&self, commit: &mut Commit) -> Result<Vec<String>, Fault> {
        let puts: Vec<_> = commit.blobs.iter().map(|(name, blob)| self.blobs.put(name, blob.clone())).collect();
        stream::iter(puts).buffer_unordered(AT_ONCE).try_collect::<()>().await?;
        commit.blobs.clear();
        let entries: Vec<Entry> =
            commit.records.iter().map(|(id, record)| (id.clone(), record.as_ref().map(message::encode))).collect();
        self.register.write(&entries).await?;

        let (books, mut superseded) = (&mut *locked(&self.books), Vec::new());
        for (id, record) in std::mem::take(&mut commit.records) {
            let kept: BTreeSet<_> = record.iter().flat_map(Record::stamps).collect();
            let old = books.records.remove(&id);
            let dropped = old.iter().flat_map(Record::stamps).filter(|stamp| !kept.contains(stamp));
            superseded.extend(dropped.map(|stamp| stamp.blob_name(&id)));
            books.unreadable.remove(&id);
            books.to_rewrite.remove(&id);
            books.records.extend(record.map(|record| (id, record)));
        }
        books.settled_serial = books.next_serial;
        Ok(superseded)
    }

    /// What it fails to delete is left to a sweep.
    pub(crate) async fn discard(&self, superseded: Vec<String>) {
        if !superseded.is_empty()
            && let Err(fault) = self.blobs.delete(superseded).await
        {
            tracing::warn!("{fault}");
        }
    }

    pub(crate) async fn check_fence(&self) -> Result<(), Fault> {
        self.register.write(&[]).await
    }

    /// Deletes the blobs that no record names, or ever will.
    ///
    /// That needs no fence. Every later record, of any leader, names only blobs that a present one does, or
    /// that have a later stamp.
    pub(crate) async fn sweep(&self) -> Result<(), Fault> {
        let listed = self.blobs.list().await?;
        let orphans = {
            let books = locked(&self.books);
            let is_orphan = |name: &String| {
                Stamp::of_blob(name).is_some_and(|(id, stamp)| {
                    stamp < Stamp(self.register.term(), books.settled_serial)
                        && !books.unreadable.contains_key(id)
                        && !books.records.get(id).is_some_and(|record| record.stamps().any(|named| named == stamp))
                })
            };
            listed.into_iter().map(|blob| blob.location.to_string()).filter(is_orphan).collect()
        };
        self.blobs.delete(orphans).await
    }
}

fn beyond_repair(id: String, why: &str) -> Loaded {
    Loaded::Ended(Box::new(Status {
        id,
        state: State::Failed.name().into(),
        message: format!("it cannot go on, as {why}; delete it, and submit it again"),
        ended: true,
        ..Status::default()
    }))
}
