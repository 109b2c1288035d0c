//! Accepts connections, with or without TLS, for gRPC and HTTP alike.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use anyhow::{Context as _, anyhow, ensure};
use axum::serve::IncomingStream;
use futures_util::future::OptionFuture;
use morphgrid_proto::link::explain_tls;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_stream::Stream;

use super::relay::Relay;
use crate::Coordinator;
use crate::node::Addresses;

const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);

pub struct ServerTls(ServerConfig);

impl ServerTls {
    /// All in PEM. A peer may come without a certificate, for the health checks; the guard refuses it the rest.
    pub fn new(chain: &[u8], key: &[u8], client_authorities: Option<&[u8]>) -> anyhow::Result<Self> {
        let certificates = |pem, what: &str| {
            let all: Vec<_> = CertificateDer::pem_slice_iter(pem).flatten().collect();
            ensure!(!all.is_empty(), "{what} holds no certificate in PEM form");
            Ok(all)
        };
        let provider = Arc::new(crate::tls_provider());
        let verifier = match client_authorities {
            None => WebPkiClientVerifier::no_client_auth(),
            Some(pem) => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(certificates(pem, "--tls-client-ca")?);
                let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
                verifier.allow_unauthenticated().build().context("cannot use --tls-client-ca")?
            }
        };
        let key = PrivateKeyDer::from_pem_slice(key).ok().context("--tls-key holds no unencrypted key in PEM form")?;
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(verifier)
            .with_single_cert(certificates(chain, "--tls-cert")?, key);
        config
            .map(Self)
            .map_err(|why| anyhow!("cannot use --tls-cert with --tls-key: {}", explain_tls(&why.to_string())))
    }
}

pub struct Listener {
    socket: TcpListener,
    relay: Option<Relay>,
    /// Which of a leader's addresses serves what this does.
    counterpart: fn(&Addresses) -> Option<String>,
    acceptor: Option<TlsAcceptor>,
    /// Apart from one another, so that a silent peer holds up nobody.
    handshakes: JoinSet<Option<(Connection, SocketAddr)>>,
}

/// What is known of the other end of a connection.
#[derive(Clone)]
pub struct Peer {
    /// And one of our authorities has signed it.
    pub(super) has_certificate: bool,
}

trait Pipe: AsyncRead + AsyncWrite + Send {}
impl<T: AsyncRead + AsyncWrite + Send> Pipe for T {}

pub struct Connection {
    pipe: Pin<Box<dyn Pipe>>,
    peer: Peer,
}

impl Listener {
    pub fn for_grpc(socket: TcpListener, tls: Option<&ServerTls>) -> Self {
        Self::new(socket, tls, b"h2", |leader| Some(leader.grpc.clone()))
    }

    pub fn for_http(socket: TcpListener, tls: Option<&ServerTls>) -> Self {
        Self::new(socket, tls, b"http/1.1", Addresses::http)
    }

    fn new(
        socket: TcpListener,
        tls: Option<&ServerTls>,
        protocol: &[u8],
        counterpart: fn(&Addresses) -> Option<String>,
    ) -> Self {
        let acceptor = tls.map(|ServerTls(config)| {
            let mut config = config.clone();
            config.alpn_protocols = vec![protocol.to_vec()];
            Arc::new(config).into()
        });
        Self { socket, relay: None, counterpart, acceptor, handshakes: JoinSet::new() }
    }

    /// Also accepts on `socket`, whose connections go to the leader while that is another than `coordinator`.
    pub fn leading_from(mut self, socket: Option<TcpListener>, coordinator: &Coordinator) -> Self {
        self.relay =
            socket.map(|socket| Relay { socket, coordinator: coordinator.clone(), destination: self.counterpart });
        self
    }

    pub(super) fn connections(self) -> impl Stream<Item = Result<Connection, Infallible>> {
        futures_util::stream::unfold(self, async |mut this| {
            Some((Ok(axum::serve::Listener::accept(&mut this).await.0), this))
        })
    }
}

async fn shake_hands(acceptor: TlsAcceptor, socket: TcpStream) -> Option<Connection> {
    let stream = tokio::time::timeout(HANDSHAKE_LIMIT, acceptor.accept(socket)).await.ok()?.ok()?;
    let peer = Peer { has_certificate: stream.get_ref().1.peer_certificates().is_some() };
    Some(Connection { pipe: Box::pin(stream), peer })
}

impl axum::serve::Listener for Listener {
    type Io = Connection;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Connection, SocketAddr) {
        loop {
            // axum's way of accepting waits out such errors as too many open files.
            let (socket, address) = tokio::select! {
                accepted = axum::serve::Listener::accept(&mut self.socket) => accepted,
                Some(accepted) = OptionFuture::from(self.relay.as_mut().map(Relay::accept)) => accepted,
                Some(ended) = self.handshakes.join_next() => match ended {
                    Ok(Some(connected)) => return connected,
                    _ => continue,
                },
            };
            let _ = socket.set_nodelay(true);
            let Some(acceptor) = self.acceptor.clone() else {
                return (Connection { pipe: Box::pin(socket), peer: Peer { has_certificate: false } }, address);
            };
            self.handshakes.spawn(async move { Some((shake_hands(acceptor, socket).await?, address)) });
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }
}

impl axum::extract::connect_info::Connected<IncomingStream<'_, Listener>> for Peer {
    fn connect_info(stream: IncomingStream<'_, Listener>) -> Self {
        stream.io().peer.clone()
    }
}

impl tonic::transport::server::Connected for Connection {
    type ConnectInfo = Peer;

    fn connect_info(&self) -> Peer {
        self.peer.clone()
    }
}

impl AsyncRead for Connection {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context<'_>, into: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        self.pipe.as_mut().poll_read(context, into)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.pipe.as_mut().poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.pipe.as_mut().poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.pipe.as_mut().poll_shutdown(context)
    }
}
