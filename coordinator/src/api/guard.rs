//! Who may do what. gRPC and HTTP ask the same question here.

use std::net::IpAddr;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use tonic::Status;
use tonic::service::Interceptor;

use super::listener::Peer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rights {
    /// HTTP, which only reads.
    Viewer,
    Worker,
    /// A client may do all that the others may: it can already run any code on a worker.
    Client,
}

/// By default it lets everyone in.
#[derive(Clone, Default)]
pub struct Guard {
    /// Hashed, since those compare in constant time.
    tokens: Arc<[(blake3::Hash, Rights)]>,
    needs_certificate: bool,
    /// If set, HTTP must ask for one of these, for `localhost`, or for an address in numbers.
    hosts: Option<Arc<[String]>>,
}

impl Guard {
    pub fn new(tokens: &[(String, Rights)], needs_certificate: bool) -> Self {
        let hashed = tokens.iter().map(|(token, rights)| (blake3::hash(token.as_bytes()), *rights));
        Self { tokens: hashed.collect(), needs_certificate, hosts: None }
    }

    /// For a server that has only loopback to protect it. Any web page could otherwise read it, by having its own
    /// name resolve to that address.
    pub fn on_loopback<'a>(addresses: impl IntoIterator<Item = &'a str>) -> Self {
        Self { hosts: Some(addresses.into_iter().map(host_of).collect()), ..Self::default() }
    }

    pub(super) fn admit_host(&self, asked_for: Option<&[u8]>) -> Result<(), Status> {
        let Some((own, asked_for)) = self.hosts.as_ref().zip(asked_for) else { return Ok(()) };
        let host = host_of(&String::from_utf8_lossy(asked_for));
        if host == "localhost" || host.parse::<IpAddr>().is_ok() || own.contains(&host) {
            return Ok(());
        }
        Err(Status::permission_denied("without a token or --insecure, it answers only to its own address"))
    }

    pub(super) fn admit(
        &self,
        peer: Option<&Peer>,
        authorization: Option<&[u8]>,
        needed: Rights,
    ) -> Result<(), Status> {
        if self.needs_certificate && !peer.is_some_and(|peer| peer.has_certificate) {
            return Err(Status::unauthenticated("it needs a client certificate; give --tls-cert and --tls-key"));
        }
        if self.tokens.is_empty() {
            return Ok(());
        }
        let given = authorization.and_then(token_in).ok_or_else(|| {
            Status::unauthenticated(match needed {
                Rights::Viewer => "it needs a token, as a bearer's or as the password of any name",
                _ => "it needs a token; give --token-file",
            })
        })?;
        match self.tokens.iter().find(|(known, _)| *known == given).map(|&(_, rights)| rights) {
            Some(rights) if rights == needed => Ok(()),
            Some(Rights::Client) => Ok(()),
            Some(Rights::Worker) => {
                Err(Status::permission_denied("that is a worker's token, which is good only for working"))
            }
            Some(Rights::Viewer) => {
                Err(Status::permission_denied("that is a viewer's token, which is good only for HTTP"))
            }
            None => Err(Status::unauthenticated("it does not know that token")),
        }
    }

    pub(super) fn requiring(&self, needed: Rights) -> impl Interceptor + Clone + use<> {
        let guard = self.clone();
        move |request: tonic::Request<()>| {
            let authorization = request.metadata().get("authorization").map(|value| value.as_bytes());
            guard.admit(request.extensions().get(), authorization, needed).map(|()| request)
        }
    }
}

fn host_of(address: &str) -> String {
    let host = address.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).map_or(address, |(host, _)| host);
    host.trim_matches(['[', ']']).to_lowercase()
}

/// A browser can send only a name and a password.
fn token_in(authorization: &[u8]) -> Option<blake3::Hash> {
    let (scheme, credentials) = str::from_utf8(authorization).ok()?.split_once(' ')?;
    let token = match scheme.to_lowercase().as_str() {
        "bearer" => credentials.to_owned(),
        "basic" => String::from_utf8(BASE64.decode(credentials.trim()).ok()?).ok()?.split_once(':')?.1.to_owned(),
        _ => return None,
    };
    Some(blake3::hash(token.trim().as_bytes()))
}
