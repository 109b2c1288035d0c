//! What `fuzz/` checks of the reading of stored state.

#![allow(clippy::duplicate_mod, reason = "a second copy reaches private readers without making them public")]

#[path = "cache/segment.rs"]
mod segment;

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use morphgrid_engine::host::Halt;
use morphgrid_engine::message;
use morphgrid_engine::task::{Done, Order, Plan};
use object_store::memory::InMemory;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::scheduler::{Change, Head, Progress, Scheduler};
use crate::store::{Blobs, Entry, Fault, Journal, Loaded, Register};

type Key = [u8; 32];

pub fn cache_segment(bytes: &[u8]) {
    let blob = Bytes::copy_from_slice(bytes);
    let name = format!("0.{}", &blake3::hash(bytes).to_hex()[..32]);
    assert!(segment::decode("0.0", &blob).is_none());
    if let Some(entries) = segment::decode(&name, &blob) {
        assert_eq!(segment::encode(&entries).1, blob);
    }
}

/// As each of the documents that are stored, or that pass between a worker and its leader.
pub fn document(json: &[u8]) {
    fn comes_back<T: Serialize + DeserializeOwned>(json: &[u8]) {
        let Ok(written) = message::decode::<T>(json).map(|read| message::encode(&read)) else { return };
        let again = message::encode(&message::decode::<T>(&written).unwrap());
        assert_eq!(String::from_utf8(again), String::from_utf8(written));
    }
    comes_back::<Head>(json);
    comes_back::<Plan>(json);
    comes_back::<Progress>(json);
    comes_back::<Change>(json);
    comes_back::<Order>(json);
    comes_back::<Result<Done, Halt>>(json);
}

const ID: &str = "c";

struct OneRecord(Vec<u8>);

#[tonic::async_trait]
impl Register for OneRecord {
    fn term(&self) -> u64 {
        1
    }

    async fn read(&self, _: &str) -> Result<Option<Vec<u8>>, Fault> {
        Ok(Some(self.0.clone()))
    }

    async fn read_all(&self) -> Result<BTreeMap<String, Vec<u8>>, Fault> {
        Ok([(ID.into(), self.0.clone())].into())
    }

    async fn write(&self, _: &[Entry]) -> Result<(), Fault> {
        Err(Fault::Deposed)
    }
}

/// A campaign's record, and then its blobs, each after a NUL and a line with its `TERM.SERIAL`. However they are
/// damaged, a leader starts and can show the campaign.
pub fn stored_campaign(bytes: &[u8]) {
    let mut parts = bytes.split(|&byte| byte == 0);
    let register = Arc::new(OneRecord(parts.next().unwrap().into()));
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        let blobs = Blobs::new(InMemory::new(), "memory".into());
        for (stamp, blob) in parts.filter_map(|part| str::from_utf8(part).ok()?.split_once('\n')) {
            blobs.put(&format!("{ID}.{stamp}"), blob.to_owned().into()).await.unwrap();
        }
        let (journal, mut loaded) = match Journal::open(register, blobs, None).await {
            Err(Fault::Refused(why)) if why.ends_with("use a newer one") => return,
            opened => opened.unwrap(),
        };
        journal.wants_checkpoint(ID);
        let mut scheduler = Scheduler::default();
        match loaded.pop().unwrap().1 {
            Loaded::Live(job) => scheduler.add(ID, *job),
            Loaded::Ended(status) => scheduler.add_to_archive(*status),
        }
        assert_eq!(scheduler.statuses().len(), 1);
        if let Ok(Some(job)) = journal.job(ID).await {
            job.snapshot(ID).report().exit();
        }
    });
}
