//! `coordinator` and `worker`.

use std::net::SocketAddr;
use std::time::Duration;

use morphgrid_coordinator::{Coordinator, Store};
use morphgrid_report::Exit;
use morphgrid_worker::{Agent, Parting};
use tokio::net::TcpListener;
use tonic::transport::server::TcpIncoming;

use crate::arguments::{self, Common};
use crate::client::Addresses;
use crate::failure::Failure;
use crate::signals::Interrupts;
use crate::{data, output};

fn log_to_stderr() {
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).init();
}

/// Whoever reaches a coordinator can run code on its workers, and nothing yet checks who that is.
async fn listen_on_loopback(address: &str) -> Result<TcpListener, Failure> {
    let resolved = tokio::net::lookup_host(address)
        .await
        .map_err(|error| Failure::wrong(format!("`{address}` is not an address of the form HOST:PORT: {error}")))?;
    let resolved: Vec<SocketAddr> = resolved.collect();
    if resolved.iter().any(|at| !at.ip().to_canonical().is_loopback()) {
        return Err(Failure::wrong(format!(
            "refusing to listen on {address}, which is beyond loopback: a coordinator runs the code that it is sent, and has no authentication\n\
             Listen on 127.0.0.1, and reach it from other machines through a tunnel, such as `ssh -L`."
        )));
    }
    TcpListener::bind(resolved.as_slice())
        .await
        .map_err(|error| Failure::broken(format!("cannot listen on {address}: {error}")))
}

pub async fn coordinator(arguments: &arguments::Coordinator, common: &Common) -> Result<Exit, Failure> {
    let grpc = listen_on_loopback(&arguments.listen).await?;
    let http = match &arguments.http {
        Some(address) => Some(listen_on_loopback(address).await?),
        None => None,
    };
    let data = data::folder(common)?;
    let store = Store::of_coordinator(&data)?;
    let _claim = store.claim("")?.ok_or_else(|| {
        Failure::wrong(format!("another coordinator is using {}; give each its own --data", data.display()))
    })?;
    log_to_stderr();
    let coordinator = Coordinator::new(store.clone());
    for id in store.ids()? {
        if let Err(error) = coordinator.load(&id) {
            tracing::error!("{error:#}; its files are left as they are");
        }
    }

    let mut interrupts = Interrupts::catch()?;
    let (grpc_address, http_address) = (grpc.local_addr()?, http.as_ref().map(TcpListener::local_addr).transpose()?);
    tracing::info!(
        "serving gRPC on {grpc_address}{}",
        http_address.map(|at| format!(", and HTTP on {at}")).unwrap_or_default()
    );
    if common.json {
        output::print(&format!("{}\n", serde_json::json!({"listen": grpc_address, "http": http_address})));
    }
    let monitoring = async {
        match http {
            Some(listener) => coordinator.serve_http(listener).await,
            None => std::future::pending().await,
        }
    };
    let serving = async {
        tokio::select! {
            ended = coordinator.grpc(true).serve_with_incoming(TcpIncoming::from(grpc).with_nodelay(Some(true))) => ended.map_err(Failure::broken),
            ended = monitoring => Ok(ended?),
            never = coordinator.keep_running() => match never {},
        }
    };
    let outcome = interrupts.unless(serving).await;
    coordinator.save().await?;
    outcome.unwrap_or(Ok(())).map(|()| interrupts.exit_of_a_server())
}

/// It waits for its coordinator for as long as it takes, at the start and after any loss.
pub async fn worker(arguments: &arguments::Worker, common: &Common) -> Result<Exit, Failure> {
    let addresses = Addresses::of(common)?;
    let default_name = || format!("{}-{}", rustix::system::uname().nodename().to_string_lossy(), std::process::id());
    let mut agent = Agent::new(
        arguments.name.clone().unwrap_or_else(default_name),
        arguments.site.workshop(&data::folder(common)?, &[], None)?,
    );
    log_to_stderr();
    let mut interrupts = Interrupts::catch()?;
    let working = async {
        let mut patience = Duration::ZERO;
        loop {
            match addresses.connect(std::mem::replace(&mut patience, Duration::from_secs(60))).await {
                Err(why) => tracing::warn!("{why}; trying again"),
                Ok(channel) => match agent.work(channel).await {
                    Err(Parting::Refused(why)) => {
                        return Failure::wrong(format!("the coordinator refuses this worker: {why}"));
                    }
                    Err(Parting::Lost(why)) => {
                        tracing::warn!("lost the coordinator: {why}");
                        agent.stop().await;
                        tokio::time::sleep(Duration::from_millis(250)).await;
                    }
                },
            }
        }
    };
    let refusal = interrupts.unless(working).await;
    agent.stop().await;
    refusal.map_or_else(|| Ok(interrupts.exit_of_a_server()), Err)
}
