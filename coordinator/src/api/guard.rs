//! Who may do what. gRPC and HTTP ask the same question here.

use std::sync::Arc;

use tonic::Status;
use tonic::service::Interceptor;

use super::listener::Peer;

/// A client may do all that a worker may: it can already run any code on one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rights {
    Worker,
    Client,
}

/// By default it lets everyone in.
#[derive(Clone, Default)]
pub struct Guard {
    /// Hashed, since those compare in constant time.
    tokens: Arc<[(blake3::Hash, Rights)]>,
    needs_certificate: bool,
}

impl Guard {
    pub fn new(client_tokens: &[String], worker_tokens: &[String], needs_certificate: bool) -> Self {
        let hashed = |tokens: &[String], rights| -> Vec<_> {
            tokens.iter().map(|token| (blake3::hash(token.as_bytes()), rights)).collect()
        };
        let tokens = [hashed(client_tokens, Rights::Client), hashed(worker_tokens, Rights::Worker)].concat();
        Self { tokens: tokens.into(), needs_certificate }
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
        let (_, token) = authorization
            .and_then(|header| header.split_at_checked("bearer ".len()))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"bearer "))
            .ok_or_else(|| Status::unauthenticated("it needs a token; give --token-file"))?;
        let given = blake3::hash(token.trim_ascii());
        match self.tokens.iter().filter(|(known, _)| *known == given).map(|&(_, rights)| rights).min() {
            Some(rights) if rights >= needed => Ok(()),
            Some(_) => Err(Status::permission_denied("that is a worker's token, which is good only for working")),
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
