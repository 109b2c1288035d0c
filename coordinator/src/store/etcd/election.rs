//! One bid for the leader's seat: stands by until it is free, takes it, and keeps it for as long as it can.
//!
//! Safety rests on the fence alone. The times here decide only how soon another takes over.

use std::convert::Infallible;
use std::time::Duration;

use etcd_client::{Compare, CompareOp, Error, PutOptions, Txn, TxnOp};
use tokio::sync::{oneshot, watch};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::members::Members;
use super::serial_value;
use crate::Etcd;
use crate::store::Fault;

const LEASE_SECONDS: u64 = 4;
const RENEWAL: Duration = Duration::from_millis(500);
/// A leader that is cut off from etcd lets its workers go after this, so that they look for its successor.
const GIVE_UP: Duration = Duration::from_secs(LEASE_SECONDS + 1);
const POLL: Duration = Duration::from_millis(250);
/// Short enough to try a second member before the lease ends.
const ANSWER_LIMIT: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Seat {
    /// Nobody is known to have it. The reason completes "it".
    Unknown(String),
    Taken {
        by: String,
    },
    Won {
        term: u64,
    },
    /// The bid is over.
    Lost(Fault),
}

pub(crate) struct Candidacy {
    pub seat: watch::Receiver<Seat>,
    stop: oneshot::Sender<()>,
}

struct Bid {
    members: Members,
    address: String,
    seat: watch::Sender<Seat>,
    lease: Option<i64>,
}

impl Candidacy {
    /// It runs on a thread of its own, so that a busy leader still renews its lease.
    pub(crate) fn start(etcd: Etcd, address: String) -> Result<Self, Fault> {
        let ((stop, stopped), (sender, seat)) =
            (oneshot::channel(), watch::channel(Seat::Unknown("has yet to hear from etcd".into())));
        let mut bid = Bid { members: Members::new(etcd), address, seat: sender, lease: None };
        let run = async move {
            tokio::select! {
                Err(fault) = bid.run() => bid.tell(Seat::Lost(fault)),
                _ = stopped => {}
            }
            let _ = timeout(2 * ANSWER_LIMIT, bid.revoke()).await;
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let started = runtime.and_then(|runtime| std::thread::Builder::new().spawn(move || runtime.block_on(run)));
        started.map_err(|error| Fault::Unavailable(format!("cannot start a thread: {error}")))?;
        Ok(Self { seat, stop })
    }

    /// Waits for the bid to be over.
    pub(crate) async fn lost(&mut self) -> Fault {
        match self.seat.wait_for(|seat| matches!(seat, Seat::Lost(_))).await.as_deref() {
            Ok(Seat::Lost(fault)) => fault.clone(),
            _ => Fault::Deposed,
        }
    }

    /// Frees the seat at once, if we have it and etcd can be told.
    pub(crate) async fn withdraw(mut self) {
        drop(self.stop);
        while self.seat.changed().await.is_ok() {}
    }
}

impl Bid {
    fn tell(&self, seat: Seat) {
        self.seat.send_if_modified(|known| std::mem::replace(known, seat.clone()) != seat);
    }

    async fn run(&mut self) -> Result<Infallible, Fault> {
        loop {
            match self.try_for_the_seat().await {
                Ok(Some((term, lease))) => {
                    self.tell(Seat::Won { term });
                    return self.keep(term, lease).await;
                }
                Ok(None) => {}
                Err(Fault::Unavailable(why)) => self.tell(Seat::Unknown(why)),
                Err(fault) => return Err(fault),
            }
            sleep(POLL).await;
        }
    }

    /// The leader's address and term.
    async fn leader(&self) -> Result<Option<(String, u64)>, Fault> {
        let key = &self.members.etcd.key("leader");
        let found = self.members.call(ANSWER_LIMIT, |mut client| async move { client.get(key.as_str(), None).await });
        let found = found.await?;
        Ok(found.kvs().first().map(|it| (String::from_utf8_lossy(it.value()).into(), it.create_revision() as u64)))
    }

    /// Our term and lease, if we have won.
    async fn try_for_the_seat(&mut self) -> Result<Option<(u64, i64)>, Fault> {
        // An earlier try may have won without our hearing of it.
        self.revoke().await;
        if let Some((by, _)) = self.leader().await? {
            self.tell(Seat::Taken { by });
            return Ok(None);
        }
        let grant =
            |mut client: etcd_client::Client| async move { client.lease_grant(LEASE_SECONDS as i64, None).await };
        let lease = self.members.call(ANSWER_LIMIT, grant).await?.id();
        self.lease = Some(lease);
        let (leader, serial) = (self.members.etcd.key("leader"), self.members.etcd.key("serial"));
        let bid = &Txn::new().when([Compare::create_revision(leader.as_str(), CompareOp::Equal, 0)]).and_then([
            TxnOp::put(leader, self.address.as_str(), Some(PutOptions::new().with_lease(lease))),
            TxnOp::put(serial, serial_value(0, 0), None),
        ]);
        let reply = self.members.call(ANSWER_LIMIT, |mut client| async move { client.txn(bid.clone()).await }).await?;
        Ok(reply.header().filter(|_| reply.succeeded()).map(|header| (header.revision() as u64, lease)))
    }

    async fn keep(&self, term: u64, lease: i64) -> Result<Infallible, Fault> {
        let (mut renewed, mut trouble) = (Instant::now(), Fault::Unavailable("cannot renew its lease in etcd".into()));
        loop {
            sleep(RENEWAL).await;
            let began = Instant::now();
            match timeout_at(renewed + GIVE_UP, self.renew(term, lease)).await {
                Ok(Ok(())) => renewed = began,
                Ok(Err(fault @ Fault::Unavailable(_))) if began < renewed + GIVE_UP => trouble = fault,
                Ok(Err(fault)) => return Err(fault),
                Err(_) => return Err(trouble),
            }
        }
    }

    async fn renew(&self, term: u64, lease: i64) -> Result<(), Fault> {
        // Opening the stream renews the lease once. A lease that has ended shows in the key, just below.
        let renewal = |mut client: etcd_client::Client| async move {
            match client.lease_keep_alive(lease).await {
                Ok(_) | Err(Error::LeaseKeepAliveError(_)) => Ok(()),
                Err(error) => Err(error),
            }
        };
        self.members.call(ANSWER_LIMIT, renewal).await?;
        self.leader().await?.filter(|&(_, current)| current == term).map(drop).ok_or(Fault::Deposed)
    }

    /// If that fails, the lease ends by itself.
    async fn revoke(&mut self) {
        let Some(lease) = self.lease.take() else { return };
        let revocation = |mut client: etcd_client::Client| async move {
            match client.lease_revoke(lease).await {
                Err(Error::GRpcStatus(status)) if status.code() == tonic::Code::NotFound => Ok(()),
                other => other.map(drop),
            }
        };
        let _ = self.members.call(ANSWER_LIMIT, revocation).await;
    }
}
