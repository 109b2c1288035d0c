//! The records in etcd. Each write is a transaction that holds only while our leader key stands.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use etcd_client::{Client, Compare, CompareOp, Error, GetOptions, Txn, TxnOp};
use tokio::time::Instant;

use super::members::Members;
use super::serial_value;
use crate::Etcd;
use crate::store::{Entry, Fault, Register, locked};

const ANSWER_LIMIT: Duration = Duration::from_secs(2);
/// By default etcd takes 128 operations and 1.5 MiB in a transaction, and a record is at most 24 kB.
const RECORDS_AT_ONCE: usize = 60;
const PAGE: i64 = 160;
/// etcd keeps every old value until it is told to compact them. We keep between one and two of these.
const HISTORY: Duration = Duration::from_secs(15);

pub(crate) struct EtcdRegister {
    members: Members,
    term: u64,
    serial: AtomicU64,
    /// The revision to compact to next, and when it was current.
    milestone: Mutex<(i64, Instant)>,
    has_warned: AtomicBool,
}

impl EtcdRegister {
    /// With a term that nobody has, it can only read.
    pub(crate) fn new(etcd: Etcd, term: u64) -> Self {
        Self {
            members: Members::new(etcd),
            term,
            serial: AtomicU64::new(0),
            milestone: Mutex::new((term as i64, Instant::now())),
            has_warned: AtomicBool::new(false),
        }
    }

    fn key(&self, name: &str) -> String {
        self.members.etcd.key(&format!("records/{name}"))
    }

    /// A request that timed out may still be on its way. Each try has a higher serial than any before it,
    /// so that such a straggler cannot undo a later write.
    fn transaction(&self, entries: &[Entry]) -> Txn {
        let etcd = &self.members.etcd;
        let fence = Compare::create_revision(etcd.key("leader"), CompareOp::Equal, self.term as i64);
        if entries.is_empty() {
            return Txn::new().when([fence]);
        }
        let serial = serial_value(self.term, self.serial.fetch_add(1, Ordering::Relaxed));
        let changes = entries.iter().map(|(key, value)| match value {
            Some(value) => TxnOp::put(self.key(key), value.clone(), None),
            None => TxnOp::delete(self.key(key), None),
        });
        Txn::new()
            .when([fence, Compare::value(etcd.key("serial"), CompareOp::Less, serial.as_str())])
            .and_then(changes.chain([TxnOp::put(etcd.key("serial"), serial, None)]).collect::<Vec<_>>())
    }

    async fn transact(&self, entries: &[Entry]) -> Result<(), Fault> {
        let request = |mut client: Client| async move { client.txn(self.transaction(entries)).await };
        let reply = self.members.call(ANSWER_LIMIT, request).await?;
        let header = reply.header().filter(|_| reply.succeeded()).ok_or(Fault::Deposed)?;
        if self.members.etcd.compacts && locked(&self.milestone).1.elapsed() >= HISTORY {
            let (old, _) = std::mem::replace(&mut *locked(&self.milestone), (header.revision(), Instant::now()));
            self.compact(old).await;
        }
        Ok(())
    }

    async fn compact(&self, revision: i64) {
        let request = |mut client: Client| async move {
            match client.compact(revision, None).await {
                // Someone else has compacted further.
                Err(Error::GRpcStatus(status)) if status.code() == tonic::Code::OutOfRange => Ok(()),
                other => other.map(drop),
            }
        };
        if let Err(fault) = self.members.call(ANSWER_LIMIT, request).await
            && !self.has_warned.swap(true, Ordering::Relaxed)
        {
            tracing::warn!("cannot compact etcd's history, which grows unless etcd compacts it by itself: {fault}");
        }
    }
}

#[tonic::async_trait]
impl Register for EtcdRegister {
    fn term(&self) -> u64 {
        self.term
    }

    async fn read(&self, key: &str) -> Result<Option<Vec<u8>>, Fault> {
        let request = |mut client: Client| async move { client.get(self.key(key), None).await };
        Ok(self.members.call(ANSWER_LIMIT, request).await?.kvs().first().map(|found| found.value().to_vec()))
    }

    async fn read_all(&self) -> Result<BTreeMap<String, Vec<u8>>, Fault> {
        let (prefix, mut all) = (self.key(""), BTreeMap::new());
        // `0` is the byte after `/`.
        let options = &GetOptions::new().with_range(self.members.etcd.key("records0")).with_limit(PAGE);
        loop {
            let from = &all.last_key_value().map_or(prefix.clone(), |(last, _)| format!("{prefix}{last}\0"));
            let request = |mut client: Client| async move { client.get(from.as_str(), Some(options.clone())).await };
            let page = self.members.call(ANSWER_LIMIT, request).await?;
            for found in page.kvs() {
                all.insert(String::from_utf8_lossy(&found.key()[prefix.len()..]).into_owned(), found.value().to_vec());
            }
            if !page.more() {
                return Ok(all);
            }
        }
    }

    async fn write(&self, entries: &[Entry]) -> Result<(), Fault> {
        for some in entries.chunks(RECORDS_AT_ONCE).chain(entries.is_empty().then_some(entries)) {
            self.transact(some).await?;
        }
        Ok(())
    }
}
