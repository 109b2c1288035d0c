//! The coordinator and the worker inside this process.

use std::path::{Path, PathBuf};

use hyper_util::rt::TokioIo;
use morphgrid_coordinator::{Coordinator, Runs};
use morphgrid_engine::files::CORPUS;
use morphgrid_engine::task::{Done, Order, Task};
use morphgrid_proto::link::{Bearer, Link};
use morphgrid_worker::Station;
use tokio_stream::StreamExt;
use tonic::transport::Endpoint;

use crate::client::Client;
use crate::failure::Failure;
use crate::output;
use crate::signals::Interrupts;
use crate::site::Access;
use crate::upload::Gathered;

const PIPE_BYTES: usize = 1 << 20;

/// Real gRPC over a pipe in memory. Unlike a port, no other user of the machine can reach it.
pub async fn connect(coordinator: &Coordinator) -> Result<Link, Failure> {
    let (ours, theirs) = tokio::io::duplex(PIPE_BYTES);
    let connections = tokio_stream::once(Ok::<_, std::io::Error>(theirs)).chain(tokio_stream::pending());
    tokio::spawn(coordinator.embedded_grpc().serve_with_incoming(connections));
    let mut ours = Some(TokioIo::new(ours));
    let connector = tower::service_fn(move |_| {
        std::future::ready(ours.take().ok_or(std::io::Error::from(std::io::ErrorKind::NotConnected)))
    });
    let channel = Endpoint::from_static("http://embedded").connect_with_connector(connector).await;
    Ok(Bearer::default().on(channel.map_err(Failure::broken)?))
}

/// A client for the corpora of the runs made here, which loads none of those.
pub async fn for_corpora(data: &Path) -> Result<Client, Failure> {
    Ok(Client::embedded(connect(&Runs::open(data)?.view(Some("none")).await?).await?))
}

/// Runs tasks one after another on a worker's machinery, with nothing to schedule or store.
pub async fn run_each(
    gathered: &Gathered,
    data: &Path,
    access: &Access,
    secrets: &[PathBuf],
    tasks: impl IntoIterator<Item = Task>,
    mut take: impl FnMut(Done) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let (resources, workshop) =
        (&gathered.campaign.resources, access.workshop(data, secrets, &gathered.campaign.resources)?);
    for (digest, file) in gathered.contents.iter().filter(|(digest, _)| !workshop.blobs.has(digest)) {
        workshop.blobs.import(digest, file)?;
    }
    let mut upload = gathered.upload.clone();
    if let Some(name) = &gathered.campaign.sources.corpus {
        match for_corpora(data).await?.corpus(&name.value).await {
            Ok(corpus) => {
                let (file, lines) = (tempfile::NamedTempFile::new_in(data)?, corpus.write());
                let digest = blake3::hash(&lines).to_hex().to_string();
                std::fs::write(&file, lines)?;
                workshop.blobs.import(&digest, file.path())?;
                upload.put(CORPUS, digest);
            }
            // It may be on a cluster, and a finding brings its own inputs.
            Err(_) => output::warn(&format!("no corpus `{}` can be read here, so it is left out", name.value)),
        }
    }
    let station = Station::new(&workshop, upload, None)?;
    let all = async {
        for task in tasks {
            take(
                station
                    .run(Order {
                        task,
                        packages: None,
                        brief: None,
                        picks: [].into(),
                        resources: resources.clone(),
                        cache_from: None,
                    })
                    .await?,
            )?;
        }
        Ok(())
    };
    let outcome = Interrupts::catch()?.unless(all).await;
    station.stop().await;
    outcome.unwrap_or_else(|| Err(Failure::interrupted()))
}

pub async fn run_tasks<const N: usize>(
    gathered: &Gathered,
    data: &Path,
    access: &Access,
    secrets: &[PathBuf],
    tasks: [Task; N],
) -> Result<Vec<Done>, Failure> {
    let mut all = Vec::new();
    let keep = |done| {
        all.push(done);
        Ok(())
    };
    run_each(gathered, data, access, secrets, tasks, keep).await?;
    Ok(all)
}
