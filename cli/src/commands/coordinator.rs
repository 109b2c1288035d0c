//! `coordinator`.

use std::net::SocketAddr;

use morphgrid_coordinator::{Blobs, Coordinator, Dashboard, Listener, Options, Storage};
use morphgrid_report::Exit;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpListener;

use crate::arguments::Common;
use crate::cluster_flags as flags;
use crate::failure::Failure;
use crate::protection::Protection;
use crate::signals::Interrupts;
use crate::{data, outlets, output};

pub async fn coordinator(arguments: &flags::Coordinator, common: &Common) -> Result<Exit, Failure> {
    arguments.logging.start();
    let protection = Protection::of_a_coordinator(arguments, common)?;
    let grpc = protection.listen(&arguments.listen).await?;
    let http = protection.listen_if(arguments.http.as_deref()).await?;
    let grpc_relay = protection.listen_if(arguments.leader_listen.as_deref()).await?;
    let http_relay = protection.listen_if(arguments.leader_http.as_deref()).await?;
    let (grpc_address, http_address) = (grpc.local_addr()?, http.as_ref().map(TcpListener::local_addr).transpose()?);
    let variables =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let storage = match arguments.blobs.as_deref().map(|url| Blobs::open(url, variables)).transpose()? {
        Some(blobs) if !arguments.etcd.etcd.is_empty() => in_etcd(&arguments.etcd, blobs, grpc_address, http_address)?,
        blobs => Storage::in_folder(&data::folder(common)?, blobs)?,
    };
    let options = Options {
        submitter_weights: arguments.submitter_weight.iter().cloned().collect(),
        keep: arguments.keep,
        shard_time: arguments.shard_time,
        cache_bytes: arguments.cache.bytes(),
        pools: arguments.declare_pool.clone(),
        telemetry: arguments.outlets.open()?,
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
    let grpc = Listener::for_grpc(grpc, tls.as_ref()).leading_from(grpc_relay, &coordinator);
    let monitoring = async {
        let Some(socket) = http else { return std::future::pending().await };
        let listener = Listener::for_http(socket, tls.as_ref()).leading_from(http_relay, &coordinator);
        coordinator.serve_http(listener, guard, &Dashboard::default()).await
    };
    tokio::select! {
        ended = coordinator.serve(storage, &options, interrupts.next()) => ended?,
        ended = coordinator.serve_grpc(grpc, guard) => ended.map_err(Failure::broken)?,
        ended = monitoring => ended?,
    }
    outlets::close(&coordinator, &options.telemetry).await;
    Ok(interrupts.exit_of_a_server())
}

#[cfg(feature = "etcd")]
fn in_etcd(
    flags: &flags::Etcd,
    blobs: Blobs,
    listening: SocketAddr,
    http: Option<SocketAddr>,
) -> Result<Storage, Failure> {
    use crate::security;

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
    Ok(Storage::in_etcd(etcd, blobs, address, http.map(|at| at.port()))?)
}

#[cfg(not(feature = "etcd"))]
fn in_etcd(_: &flags::Etcd, _: Blobs, _: SocketAddr, _: Option<SocketAddr>) -> Result<Storage, Failure> {
    Err(Failure::wrong(
        "this morphgrid was built without etcd\n\
         Install protoc (on Debian, protobuf-compiler and libprotobuf-dev), and run `cargo install --path cli --locked --features etcd`.",
    ))
}
