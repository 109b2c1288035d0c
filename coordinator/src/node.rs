//! A coordinator through time: it stands by, leads, and stands by again.

use std::fmt;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use morphgrid_report::State;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tonic::Status;

use crate::leader::{Leader, Scope, Stores};
use crate::options::{Options, Records, Storage};
use crate::store::{Fault, Register};

/// After a term that ended badly, so that another coordinator gets the next try.
const PAUSE: Duration = Duration::from_secs(1);
/// How long a coordinator that is told to stop waits for its store.
const LAST_SAVE: Duration = Duration::from_secs(5);

/// A handle that is cheap to clone.
#[derive(Clone)]
pub struct Coordinator(pub(crate) watch::Sender<Role>);

#[derive(Clone)]
pub(crate) enum Role {
    Leading(Arc<Leader>),
    /// `why` completes "it says that".
    StandingBy {
        leader: Option<Addresses>,
        why: String,
    },
}

/// Where a leader is reached. In etcd it stands as `HOST:PORT`, and then the HTTP port after a space.
#[derive(Clone)]
pub(crate) struct Addresses {
    pub grpc: String,
    pub http_port: Option<u16>,
}

impl Addresses {
    pub(crate) fn http(&self) -> Option<String> {
        Some(format!("{}:{}", self.grpc.rsplit_once(':')?.0, self.http_port?))
    }
}

impl From<&str> for Addresses {
    fn from(written: &str) -> Self {
        let mut words = written.split(' ');
        Self {
            grpc: words.next().unwrap_or_default().into(),
            http_port: words.next().and_then(|port| port.parse().ok()),
        }
    }
}

impl fmt::Display for Addresses {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.grpc)?;
        self.http_port.map_or(Ok(()), |port| write!(out, " {port}"))
    }
}

type Stop<'a> = Pin<&'a mut (dyn Future<Output = ()> + 'a)>;

impl Default for Coordinator {
    fn default() -> Self {
        Self(watch::Sender::new(Role::StandingBy { leader: None, why: "it is starting".into() }))
    }
}

impl Coordinator {
    pub(crate) fn leading(leader: Arc<Leader>) -> Self {
        Self(watch::Sender::new(Role::Leading(leader)))
    }

    pub(crate) fn role(&self) -> Role {
        self.0.borrow().clone()
    }

    pub(crate) fn leader(&self) -> Result<Arc<Leader>, Status> {
        match self.role() {
            Role::Leading(leader) => Ok(leader),
            Role::StandingBy { why, .. } => Err(Status::unavailable(format!("it does not lead, and says that {why}"))),
        }
    }

    fn stand_by(&self, leader: Option<Addresses>, why: String) {
        match self.0.send_replace(Role::StandingBy { leader, why: why.clone() }) {
            Role::StandingBy { why: before, .. } if before == why => return,
            Role::StandingBy { .. } => {}
            Role::Leading(former) => former.retire(),
        }
        tracing::info!("not leading: {why}");
    }

    /// Leads whenever it can, until `stop`. An error says that the settings or the store need a person.
    pub async fn serve(
        &self,
        storage: Storage,
        options: &Options,
        stop: impl Future<Output = ()>,
    ) -> Result<(), Fault> {
        // It is awaited again if the lead is lost during the last save.
        let mut stop: Stop<'_> = pin!(futures_util::future::maybe_done(stop));
        loop {
            let ended = match &storage.records {
                Records::Folder { folder, .. } => {
                    let stores = storage.with(folder.clone());
                    self.lead(stores, options, stop.as_mut(), std::future::pending()).await
                }
                #[cfg(feature = "etcd")]
                Records::Etcd { etcd, address } => {
                    self.run_for_office(&storage, etcd, address, options, stop.as_mut()).await
                }
            };
            match ended {
                Err(Fault::Deposed) => self.stand_by(None, "it has lost the lead".into()),
                Err(Fault::Unavailable(why)) => self.stand_by(None, format!("it {why}")),
                for_good => return for_good,
            }
            tokio::select! {
                () = sleep(PAUSE) => {}
                () = &mut stop => return Ok(()),
            }
        }
    }

    /// One term. It ends well only by `stop`.
    async fn lead(
        &self,
        stores: Stores,
        options: &Options,
        mut stop: Stop<'_>,
        lost: impl Future<Output = Fault>,
    ) -> Result<(), Fault> {
        let term = async {
            let leader = tokio::select! {
                leader = Leader::take_over(stores, Scope::Cluster, options) => leader?,
                () = &mut stop => return Ok(()),
            };
            let (unfinished, kept) = leader.look(|scheduler| scheduler.campaign_counts());
            tracing::info!("leading, with {kept} campaigns of which {unfinished} have not ended");
            self.0.send_replace(Role::Leading(leader.clone()));
            let stopping = async {
                stop.await;
                // Workers keep whatever this fails to store.
                if timeout(LAST_SAVE, self.save()).await != Ok(Ok(())) {
                    tracing::warn!("stopping without having stored the latest progress");
                }
                self.stand_by(None, "it is stopping".into());
            };
            tokio::select! {
                () = leader.lead() => Err(Fault::Deposed),
                () = stopping => Ok(()),
            }
        };
        tokio::select! {
            ended = term => ended,
            fault = lost => Err(fault),
        }
    }

    /// Stands by until it is elected, and then leads for one term.
    #[cfg(feature = "etcd")]
    async fn run_for_office(
        &self,
        storage: &Storage,
        etcd: &crate::Etcd,
        address: &str,
        options: &Options,
        mut stop: Stop<'_>,
    ) -> Result<(), Fault> {
        use crate::store::etcd::{Candidacy, EtcdRegister, Seat};

        // A standby that is set up wrongly should say so now, and not when it is needed.
        let reader = EtcdRegister::new(etcd.clone(), 0);
        tokio::select! {
            checked = crate::store::identity::check(&reader, &storage.blobs) => drop(checked?),
            () = &mut stop => return Ok(()),
        }
        let mut candidacy = Candidacy::start(etcd.clone(), address.into())?;
        let ended = loop {
            let seat = candidacy.seat.borrow_and_update().clone();
            match seat {
                Seat::Unknown(why) => self.stand_by(None, format!("it {why}")),
                Seat::Taken { by } => {
                    let leader = Addresses::from(by.as_str());
                    self.stand_by(Some(leader.clone()), format!("{} leads", leader.grpc));
                }
                Seat::Lost(fault) => break Err(fault),
                Seat::Won { term } => {
                    self.stand_by(None, "it is taking over".into());
                    let stores = storage.with(EtcdRegister::new(etcd.clone(), term));
                    break self.lead(stores, options, stop, candidacy.lost()).await;
                }
            }
            tokio::select! {
                changed = candidacy.seat.changed() => if changed.is_err() { break Err(candidacy.lost().await) },
                () = &mut stop => break Ok(()),
            }
        };
        if self.leader().is_ok() {
            self.stand_by(None, "it has lost the lead".into());
        }
        candidacy.withdraw().await;
        ended
    }

    /// Returns once all that has happened so far is stored.
    pub async fn save(&self) -> Result<(), Fault> {
        let Role::Leading(leader) = self.role() else { return Ok(()) };
        tokio::join!(leader.flush(), leader.save_cache()).0
    }

    /// Returns once the webhook has been told all that it is owed.
    pub async fn all_notified(&self) {
        if let Role::Leading(leader) = self.role() {
            leader.all_notified().await;
        }
    }

    /// Why progress cannot be stored, for as long as that is so.
    pub fn store_trouble(&self) -> Option<String> {
        self.leader().ok()?.look(|scheduler| scheduler.store_trouble().map(Into::into))
    }

    /// Stops a run whose own process is ending, or has ended. With an `error`, it has failed.
    pub fn abandon(&self, id: &str, error: Option<String>) {
        let state = if error.is_some() { State::Failed } else { State::Interrupted };
        let _ = self.leader().map(|leader| leader.act(|scheduler| scheduler.handle_abandon(id, state, error)));
    }
}

impl Storage {
    fn with(&self, register: impl Register + 'static) -> Stores {
        Stores { register: Arc::new(register), blobs: self.blobs.clone(), files: self.blobs.below("files") }
    }
}
