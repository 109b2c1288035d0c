//! An address that leads to whichever coordinator leads, for a load balancer or a forwarded port.
//!
//! A standby passes the bytes on untouched, so TLS and tokens are checked by the leader, and it needs none of its own.

use std::net::SocketAddr;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};

use crate::Coordinator;
use crate::node::{Addresses, Role};

const CONNECT_LIMIT: Duration = Duration::from_secs(2);

pub(super) struct Relay {
    pub socket: TcpListener,
    pub coordinator: Coordinator,
    pub destination: fn(&Addresses) -> Option<String>,
}

impl Relay {
    /// The next connection that this coordinator is to answer itself.
    pub(super) async fn accept(&mut self) -> (TcpStream, SocketAddr) {
        loop {
            let (connection, address) = axum::serve::Listener::accept(&mut self.socket).await;
            let _ = connection.set_nodelay(true);
            if let Some(ours) = self.pass_on(connection) {
                return (ours, address);
            }
        }
    }

    /// Gives the connection back if this coordinator is to answer it: as the leader, or to say that there is none.
    fn pass_on(&self, mut connection: TcpStream) -> Option<TcpStream> {
        let (mut roles, destination) = (self.coordinator.0.subscribe(), self.destination);
        let leader_of = move |role: &Role| match role {
            Role::StandingBy { leader, .. } => destination(leader.as_ref()?),
            Role::Leading(_) => None,
        };
        let Some(leader) = leader_of(&roles.borrow_and_update()) else { return Some(connection) };
        tokio::spawn(async move {
            let mut onward = tokio::time::timeout(CONNECT_LIMIT, TcpStream::connect(&leader)).await.ok()?.ok()?;
            onward.set_nodelay(true).ok()?;
            // Losing sight of etcd for a moment says nothing against the leader.
            let has_moved = |role: &Role| {
                matches!(role, Role::Leading(_)) || leader_of(role).is_some_and(|current| current != leader)
            };
            tokio::select! {
                _ = tokio::io::copy_bidirectional(&mut connection, &mut onward) => Some(()),
                _ = roles.wait_for(has_moved) => None,
            }
        });
        None
    }
}
