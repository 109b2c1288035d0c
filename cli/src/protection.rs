//! Who may reach a server of ours, and where it may therefore listen.

use std::net::SocketAddr;
use std::path::Path;

use morphgrid_coordinator::{Guard, Listener, Rights, ServerTls};
use tokio::net::TcpListener;

use crate::arguments::Common;
use crate::cluster_flags::Coordinator;
use crate::failure::Failure;
use crate::security;

pub struct Protection {
    pub guard: Guard,
    pub tls: Option<ServerTls>,
    knows_its_peers: bool,
    is_insecure: bool,
    /// What is at stake, and what to do about it.
    refusal: &'static str,
}

impl Protection {
    pub fn of_a_coordinator(flags: &Coordinator, common: &Common) -> Result<Self, Failure> {
        let tokens = tokens_by_role(flags, common)?;
        let client_ca =
            flags.tls_client_ca.as_deref().map(|path| security::pem("--tls-client-ca", path, "CERTIFICATE"));
        let client_ca = client_ca.transpose()?;
        let tls = match common.security.key_pair()? {
            Some((chain, key)) => {
                let authorities = client_ca.as_deref().map(str::as_bytes);
                Some(ServerTls::new(chain.as_bytes(), key.as_bytes(), authorities).map_err(Failure::wrong)?)
            }
            None if client_ca.is_some() => {
                return Err(Failure::wrong("--tls-client-ca needs --tls-cert and --tls-key"));
            }
            None => None,
        };
        if common.security.tls_ca.is_some() && client_ca.is_none() {
            tracing::warn!(
                "--tls-ca does nothing on a coordinator; to ask for client certificates, give --tls-client-ca"
            );
        }
        let knows_its_peers = !tokens.is_empty() || client_ca.is_some();
        let guard = match knows_its_peers || flags.insecure {
            true => Guard::new(&tokens, client_ca.is_some()),
            false => Guard::on_loopback(flags.http.iter().chain(&flags.leader_http).map(String::as_str)),
        };
        let refusal = "a coordinator runs the code that it is sent\n\
            Give --token-file, or --tls-client-ca for mutual TLS; or --insecure, if all who can reach it are trusted.";
        Ok(Self { guard, tls, knows_its_peers, is_insecure: flags.insecure, refusal })
    }

    /// For the plain HTTP of a worker or a `run`. Also gives the address that it has.
    pub async fn listen_for_viewers(
        address: &str,
        token_file: Option<&Path>,
        is_insecure: bool,
    ) -> Result<(Listener, Guard, SocketAddr), Failure> {
        let tokens: Vec<_> = security::tokens(token_file)?.into_iter().map(|token| (token, Rights::Viewer)).collect();
        let knows_its_peers = !tokens.is_empty();
        let guard =
            if knows_its_peers || is_insecure { Guard::new(&tokens, false) } else { Guard::on_loopback([address]) };
        let refusal = "anyone could read what it shows\n\
            Give --viewer-token-file; or --insecure, if all who can reach it are trusted.";
        let protection = Self { guard, tls: None, knows_its_peers, is_insecure, refusal };
        let socket = protection.listen(address).await?;
        let bound = socket.local_addr()?;
        Ok((Listener::for_http(socket, None), protection.guard, bound))
    }

    pub async fn listen(&self, address: &str) -> Result<TcpListener, Failure> {
        let resolved = tokio::net::lookup_host(address)
            .await
            .map_err(|error| Failure::wrong(format!("`{address}` is not an address of the form HOST:PORT: {error}")))?;
        let resolved: Vec<SocketAddr> = resolved.collect();
        if resolved.iter().any(|at| !at.ip().to_canonical().is_loopback()) {
            match (self.knows_its_peers, self.is_insecure) {
                (false, false) => {
                    return Err(Failure::wrong(format!(
                        "refusing to listen on {address}, which is beyond loopback, without protection: {}",
                        self.refusal
                    )));
                }
                (false, true) => tracing::warn!("{address} is open to all who reach it"),
                _ if self.tls.is_none() => tracing::warn!("without TLS, tokens reach {address} unencrypted"),
                _ => {}
            }
        }
        let bound = TcpListener::bind(resolved.as_slice()).await;
        bound.map_err(|error| Failure::broken(format!("cannot listen on {address}: {error}")))
    }

    pub async fn listen_if(&self, address: Option<&str>) -> Result<Option<TcpListener>, Failure> {
        Ok(match address {
            Some(address) => Some(self.listen(address).await?),
            None => None,
        })
    }
}

fn tokens_by_role(flags: &Coordinator, common: &Common) -> Result<Vec<(String, Rights)>, Failure> {
    let mut known = Vec::<(String, Rights, &str)>::new();
    for (flag, file, rights) in [
        ("--token-file", &common.security.token_file, Rights::Client),
        ("--worker-token-file", &flags.worker_token_file, Rights::Worker),
        ("--viewer-token-file", &flags.viewer_token_file, Rights::Viewer),
    ] {
        let tokens = security::tokens(file.as_deref())?;
        if file.is_some() && common.security.token_file.is_none() {
            return Err(Failure::wrong(format!("{flag} needs --token-file, for those who submit")));
        }
        if let Some((.., other)) = known.iter().find(|(token, ..)| tokens.contains(token)) {
            return Err(Failure::wrong(format!("{other} and {flag} hold the same token; each role needs its own")));
        }
        known.extend(tokens.into_iter().map(|token| (token, rights, flag)));
    }
    Ok(known.into_iter().map(|(token, rights, _)| (token, rights)).collect())
}
