//! A connection to one coordinator, with the token and the TLS settings that it takes.

use std::time::Duration;

use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Channel, ClientTlsConfig, Endpoint};

pub type Link = InterceptedService<Channel, Bearer>;

/// Adds the token, if there is one, to each request.
#[derive(Clone, Default)]
pub struct Bearer(Option<AsciiMetadataValue>);

impl Bearer {
    /// `None` if the token cannot stand in a header.
    pub fn new(token: &str) -> Option<Self> {
        let mut value: AsciiMetadataValue = format!("Bearer {token}").parse().ok()?;
        value.set_sensitive(true);
        Some(Self(Some(value)))
    }

    pub fn on(&self, channel: Channel) -> Link {
        InterceptedService::new(channel, self.clone())
    }
}

impl Interceptor for Bearer {
    fn call(&mut self, mut request: tonic::Request<()>) -> Result<tonic::Request<()>, tonic::Status> {
        if let Some(value) = &self.0 {
            request.metadata_mut().insert("authorization", value.clone());
        }
        Ok(request)
    }
}

/// How a silent peer is found out. tonic sends no pings by default.
#[derive(Clone, Copy)]
pub struct Pings {
    pub interval: Duration,
    pub timeout: Duration,
}

impl Pings {
    /// For those who follow a leader. Being wrong costs them only a new connection.
    pub const EAGER: Self = Self { interval: Duration::from_secs(2), timeout: Duration::from_secs(4) };
    /// Where a ping may queue behind an upload, or being wrong takes work from a worker.
    pub const PATIENT: Self = Self { interval: Duration::from_secs(5), timeout: Duration::from_secs(15) };
}

#[derive(Clone, Default)]
pub struct Credentials {
    pub bearer: Bearer,
    /// Without it, only an `https://` address uses TLS, and trusts the system's authorities.
    pub tls: Option<ClientTlsConfig>,
}

impl Credentials {
    /// The endpoint for `HOST:PORT`, with or without `http://` or `https://`.
    pub fn endpoint(&self, address: &str, pings: Pings) -> Result<Endpoint, String> {
        let (scheme, bare) = address.trim().trim_end_matches('/').split_once("://").unwrap_or(("", address.trim()));
        let tls = match (scheme, &self.tls) {
            ("http", Some(_)) => return Err(format!("`{address}` is plain HTTP, but TLS was asked for")),
            ("https", None) => Some(ClientTlsConfig::new().with_native_roots()),
            (_, tls) => tls.clone(),
        };
        let endpoint = Endpoint::from_shared(format!("{}://{bare}", if tls.is_some() { "https" } else { "http" }))
            .ok()
            .filter(|endpoint| endpoint.uri().port().is_some() && !bare.contains('/'))
            .filter(|_| matches!(scheme, "" | "http" | "https"))
            .ok_or_else(|| format!("`{address}` is not an address of the form HOST:PORT"))?
            .http2_keep_alive_interval(pings.interval)
            .keep_alive_timeout(pings.timeout);
        match tls {
            Some(tls) => endpoint
                .tls_config(tls)
                .map_err(|error| format!("cannot use TLS: {}", explain_tls(&root_cause(&error)))),
            None => Ok(endpoint),
        }
    }
}

/// The outer layers of a transport's errors say only that it failed.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let cause = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string();
    // rustls ends one of its messages with a link to its own manual.
    cause.split(": https://docs.").next().unwrap_or_default().into()
}

/// In words, for the two faults of certificates that openssl makes by default.
pub fn explain_tls(why: &str) -> String {
    let fault = if why.contains("CaUsedAsEndEntity") {
        "the certificate is an authority's, and cannot also be a server's or client's own"
    } else if why.contains("UnsupportedCertVersion") {
        "the certificate is of version 1, as it was made without extensions"
    } else {
        return why.into();
    };
    format!("{fault}; docs/security.md shows how to make one")
}

/// What a failed call has to say: the peer's words, or else the transport's.
pub fn explain(status: &tonic::Status) -> String {
    std::error::Error::source(status).map_or_else(|| status.message().to_owned(), root_cause)
}

/// Whether the same call might succeed if it were made again, perhaps to another leader.
pub fn is_transient(status: &tonic::Status) -> bool {
    use tonic::Code::{Aborted, Cancelled, Internal, Unavailable, Unknown};
    // A broken connection shows as any of the last three, according to the moment at which it broke.
    matches!(status.code(), Unavailable | Aborted | Cancelled | Unknown | Internal)
}
