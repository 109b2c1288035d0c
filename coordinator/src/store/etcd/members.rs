//! Calls etcd through one member at a time, and moves on to the next when that one fails.
//!
//! The client's own balancing keeps choosing dead members, and it has no timeouts.

use std::sync::Mutex;
use std::time::Duration;

use etcd_client::{Channel, Client, ConnectOptions, Error};
use morphgrid_proto::link::{Credentials, Pings, explain, root_cause};
use tonic::Code;

use crate::Etcd;
use crate::store::{Fault, locked};

/// A login takes etcd a tenth of a second of hashing, and far longer on a busy machine.
const CONNECT_LIMIT: Duration = Duration::from_secs(2);

pub(super) struct Members {
    pub etcd: Etcd,
    /// The member that answered last.
    current: Mutex<(usize, Option<Client>)>,
}

impl Members {
    pub(super) fn new(etcd: Etcd) -> Self {
        Self { etcd, current: Mutex::default() }
    }

    /// Tries each member once, and waits `limit` for each. A request that failed may still have been applied.
    pub(super) async fn call<T, Call: Future<Output = Result<T, Error>>>(
        &self,
        limit: Duration,
        request: impl Fn(Client) -> Call,
    ) -> Result<T, Fault> {
        let (first, mut connected) = locked(&self.current).clone();
        let (endpoints, mut failures) = (&self.etcd.endpoints, Vec::new());
        // What failed may be only our connection or our login, so its member gets a second try, last.
        for position in (first..).take(endpoints.len() + usize::from(connected.is_some())) {
            let (position, reused) = (position % endpoints.len(), connected.take());
            let (address, is_fresh) = (&endpoints[position], reused.is_none());
            let attempt = async {
                let client = match reused {
                    Some(client) => client,
                    None => within(CONNECT_LIMIT, self.connect(address)).await?,
                };
                let answer = within(limit, async { request(client.clone()).await.map_err(fault_of) }).await?;
                Ok((client, answer))
            };
            match attempt.await {
                Ok((client, answer)) => {
                    *locked(&self.current) = (position, Some(client));
                    return Ok(answer);
                }
                Err(Fault::Refused(why)) if is_fresh => {
                    return Err(Fault::Refused(format!("etcd at {address}: {why}")));
                }
                Err(fault) => failures.extend(is_fresh.then(|| format!("{address} ({fault})"))),
            }
            *locked(&self.current) = ((position + 1) % endpoints.len(), None);
        }
        Err(Fault::Unavailable(format!("cannot use etcd at {}", failures.join(" or "))))
    }

    async fn connect(&self, address: &str) -> Result<Client, Fault> {
        let credentials = Credentials { tls: self.etcd.tls.clone(), ..Credentials::default() };
        let endpoint = credentials.endpoint(address, Pings::PATIENT).map_err(Fault::Refused)?;
        let channel = endpoint.connect().await.map_err(|error| Fault::Unavailable(root_cause(&error)))?;
        // A member that is cut off from the others then says so, and does not keep us waiting.
        let mut options = ConnectOptions::new().with_require_leader(true);
        if let Some((user, password)) = &self.etcd.login {
            options = options.with_user(user, password);
        }
        Client::from_channel(Channel::Tonic(channel), Some(options)).await.map_err(fault_of)
    }
}

async fn within<T>(limit: Duration, work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
    tokio::time::timeout(limit, work).await.unwrap_or_else(|_| Err(Fault::Unavailable("no answer".into())))
}

fn fault_of(error: Error) -> Fault {
    match error {
        Error::GRpcStatus(status) if status.message().ends_with("user name is empty") => {
            Fault::Refused("it wants a login; give --etcd-user and --etcd-password-file".into())
        }
        Error::GRpcStatus(status)
            if status.code() == Code::PermissionDenied
                || status.message().starts_with("etcdserver: authentication") =>
        {
            Fault::Refused(explain(&status))
        }
        Error::GRpcStatus(status) => Fault::Unavailable(explain(&status)),
        other => Fault::Unavailable(root_cause(&other)),
    }
}
