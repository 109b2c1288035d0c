//! `coordinator`.

use std::net::SocketAddr;

use morphgrid_coordinator::{Blobs, Coordinator, Guard, Listener, Options, ServerTls, Storage};
use morphgrid_report::Exit;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpListener;

use crate::arguments::Common;
use crate::cluster_flags as flags;
use crate::failure::Failure;
use crate::signals::Interrupts;
use crate::{data, output, security};

pub async fn coordinator(arguments: &flags::Coordinator, common: &Common) -> Result<Exit, Failure> {
    output::log_to_stderr();
    let protection = Protection::of(arguments, common)?;
    let grpc = protection.listen(&arguments.listen).await?;
    let http = match &arguments.http {
        Some(address) => Some(protection.listen(address).await?),
        None => None,
    };
    let (grpc_address, http_address) = (grpc.local_addr()?, http.as_ref().map(TcpListener::local_addr).transpose()?);
    let variables =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let storage = match arguments.blobs.as_deref().map(|url| Blobs::open(url, variables)).transpose()? {
        Some(blobs) if !arguments.etcd.etcd.is_empty() => in_etcd(&arguments.etcd, blobs, grpc_address)?,
        blobs => Storage::in_folder(&data::folder(common)?, blobs)?,
    };
    let options = Options {
        submitter_weights: arguments.submitter_weight.iter().cloned().collect(),
        keep: arguments.keep,
        shard_time: arguments.shard_time,
        cache_bytes: arguments.cache.bytes(),
    };
    // Each worker takes a connection, and the usual soft limit is 1,024.
    let most_files = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: most_files, maximum: most_files });

    let mut interrupts = Interrupts::catch()?;
    let and_http = http_address.map(|at| format!(", and HTTP on {at}")).unwrap_or_default();
    tracing::info!("serving gRPC on {grpc_address}{and_http}");
    if common.json {
        output::print(&format!("{}\n", serde_json::json!({"listen": grpc_address, "http": http_address})));
    }
    let (coordinator, Protection { guard, tls, .. }) = (Coordinator::default(), &protection);
    let monitoring = async {
        match http {
            Some(socket) => coordinator.serve_http(Listener::for_http(socket, tls.as_ref()), guard).await,
            None => std::future::pending().await,
        }
    };
    tokio::select! {
        ended = coordinator.serve(storage, &options, interrupts.next()) => ended?,
        ended = coordinator.serve_grpc(Listener::for_grpc(grpc, tls.as_ref()), guard) => ended.map_err(Failure::broken)?,
        ended = monitoring => ended?,
    }
    Ok(interrupts.exit_of_a_server())
}

struct Protection {
    guard: Guard,
    tls: Option<ServerTls>,
    knows_its_peers: bool,
    is_insecure: bool,
}

impl Protection {
    fn of(arguments: &flags::Coordinator, common: &Common) -> Result<Self, Failure> {
        let tokens = security::tokens(common.security.token_file.as_deref())?;
        let worker_tokens = security::tokens(arguments.worker_token_file.as_deref())?;
        if tokens.is_empty() && !worker_tokens.is_empty() {
            return Err(Failure::wrong("--worker-token-file needs --token-file, for those who submit"));
        }
        if tokens.iter().any(|token| worker_tokens.contains(token)) {
            return Err(Failure::wrong(
                "--token-file and --worker-token-file hold the same token; workers need their own",
            ));
        }
        let client_ca =
            arguments.tls_client_ca.as_deref().map(|path| security::pem("--tls-client-ca", path, "CERTIFICATE"));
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
        let guard = Guard::new(&tokens, &worker_tokens, client_ca.is_some());
        Ok(Self {
            guard,
            tls,
            knows_its_peers: !tokens.is_empty() || client_ca.is_some(),
            is_insecure: arguments.insecure,
        })
    }

    async fn listen(&self, address: &str) -> Result<TcpListener, Failure> {
        let resolved = tokio::net::lookup_host(address)
            .await
            .map_err(|error| Failure::wrong(format!("`{address}` is not an address of the form HOST:PORT: {error}")))?;
        let resolved: Vec<SocketAddr> = resolved.collect();
        if resolved.iter().any(|at| !at.ip().to_canonical().is_loopback()) {
            match (self.knows_its_peers, self.is_insecure) {
                (false, false) => {
                    return Err(Failure::wrong(format!(
                        "refusing to listen on {address}, which is beyond loopback, without protection: a coordinator runs the code that it is sent\n\
                         Give --token-file, or --tls-client-ca for mutual TLS; or --insecure, if all who can reach it are trusted."
                    )));
                }
                (false, true) => tracing::warn!("whoever reaches {address} has the full use of this cluster"),
                _ if self.tls.is_none() => tracing::warn!("without --tls-cert, tokens reach {address} unencrypted"),
                _ => {}
            }
        }
        let bound = TcpListener::bind(resolved.as_slice()).await;
        bound.map_err(|error| Failure::broken(format!("cannot listen on {address}: {error}")))
    }
}

#[cfg(feature = "etcd")]
fn in_etcd(flags: &flags::Etcd, blobs: Blobs, listening: SocketAddr) -> Result<Storage, Failure> {
    let own = security::key_pair("--etcd", flags.etcd_cert.as_deref(), flags.etcd_key.as_deref())?;
    let password = flags.etcd_password_file.as_deref().map(|path| security::read("--etcd-password-file", path));
    let etcd = morphgrid_coordinator::Etcd {
        endpoints: flags.etcd.clone(),
        prefix: flags.etcd_prefix.clone(),
        tls: security::client_tls("--etcd-ca", flags.etcd_ca.as_deref(), own)?,
        login: flags.etcd_user.clone().zip(password.transpose()?.map(|line| line.trim_end_matches('\n').into())),
        compacts: !flags.etcd_no_compaction,
    };
    let address = flags.advertise.clone().unwrap_or_else(|| match listening.ip().is_unspecified() {
        true => format!("{}:{}", rustix::system::uname().nodename().to_string_lossy(), listening.port()),
        false => listening.to_string(),
    });
    Ok(Storage::in_etcd(etcd, blobs, address)?)
}

#[cfg(not(feature = "etcd"))]
fn in_etcd(_: &flags::Etcd, _: Blobs, _: SocketAddr) -> Result<Storage, Failure> {
    Err(Failure::wrong(
        "this morphgrid was built without etcd\n\
         Install protoc (on Debian, protobuf-compiler and libprotobuf-dev), and run `cargo install --path cli --locked --features etcd`.",
    ))
}
