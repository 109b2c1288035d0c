//! Talks to a coordinator, embedded or far away.

use std::time::{Duration, Instant};

use morphgrid_engine::task;
use morphgrid_proto::v1::coordinator_service_client::CoordinatorServiceClient;
use morphgrid_proto::v1::{self as api, Status};
use morphgrid_proto::{MAX_MESSAGE_BYTES, blobs};
use morphgrid_report::Report;
use tokio_stream::StreamExt;
use tonic::Code;
use tonic::transport::{Channel, Endpoint};

use crate::arguments::Common;
use crate::failure::Failure;
use crate::output;
use crate::upload::Gathered;

/// How long a coordinator may stay away, as for a restart, before a waiting client gives up.
const RECONNECT_LIMIT: Duration = Duration::from_secs(120);
/// How long a command waits for a coordinator that may have been started just before it.
const CONNECT_LIMIT: Duration = Duration::from_secs(2);

pub struct Addresses(Vec<Endpoint>);

impl Addresses {
    pub fn of(common: &Common) -> Result<Self, Failure> {
        if common.coordinator.is_empty() {
            return Err(Failure::wrong("this command needs --coordinator ADDR, or MORPHGRID_COORDINATOR"));
        }
        Ok(Self(
            common
                .coordinator
                .iter()
                .map(|address| morphgrid_proto::endpoint(address))
                .collect::<Result<_, _>>()
                .map_err(Failure::wrong)?,
        ))
    }

    /// The first that answers, trying them all over again for up to `limit`.
    pub async fn connect(&self, limit: Duration) -> Result<Channel, String> {
        let (began, mut pause) = (Instant::now(), Duration::from_millis(50));
        loop {
            let mut refusals = Vec::new();
            for endpoint in &self.0 {
                match endpoint.connect().await {
                    Ok(channel) => return Ok(channel),
                    Err(error) => refusals.push(format!(
                        "{} ({})",
                        endpoint.uri().authority().map_or("", |at| at.as_str()),
                        anyhow::Error::new(error).root_cause()
                    )),
                }
            }
            if began.elapsed() >= limit {
                return Err(format!("cannot reach a coordinator at {}", refusals.join(" or ")));
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(Duration::from_secs(1));
        }
    }
}

pub struct Client {
    pub rpc: CoordinatorServiceClient<Channel>,
    /// Absent for an embedded coordinator, which cannot come back.
    addresses: Option<Addresses>,
}

impl Client {
    pub fn new(channel: Channel) -> Self {
        Self {
            rpc: CoordinatorServiceClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES),
            addresses: None,
        }
    }

    pub async fn connect(common: &Common) -> Result<Self, Failure> {
        let addresses = Addresses::of(common)?;
        let channel = addresses.connect(CONNECT_LIMIT).await.map_err(Failure::broken)?;
        Ok(Self { addresses: Some(addresses), ..Self::new(channel) })
    }

    /// Sends the contents that the coordinator lacks.
    pub async fn put_files(&mut self, gathered: &Gathered) -> Result<(), Failure> {
        let digests = gathered.contents.keys().cloned().collect();
        let missing = self.rpc.find_missing_blobs(api::FindMissingBlobsRequest { digests }).await?.into_inner().digests;
        let files = missing
            .into_iter()
            .filter_map(|digest| gathered.contents.get(&digest).cloned().map(|path| (digest, path)))
            .collect();
        let (failed, mut failure) = tokio::sync::mpsc::unbounded_channel();
        let chunks = blobs::chunks(files).map_while(move |chunk| chunk.map_err(|error| failed.send(error)).ok());
        self.rpc.put_blobs(chunks.map(|chunk| api::PutBlobsRequest { chunk: Some(chunk) })).await?;
        failure.try_recv().map_or(Ok(()), |error| Err(Failure::wrong(format!("cannot read {error}"))))
    }

    pub async fn submit(&mut self, gathered: &Gathered) -> Result<String, Failure> {
        self.put_files(gathered).await?;
        let upload = gathered.upload.clone();
        let files = upload
            .files
            .into_iter()
            .map(|file| api::File { path: file.path, digest: file.digest, executable: file.executable })
            .collect();
        Ok(self
            .rpc
            .submit(api::SubmitRequest { campaign: upload.campaign, overrides: upload.overrides, files })
            .await?
            .into_inner()
            .id)
    }

    /// Hands each status to `show` until the campaign ends, riding through a coordinator's restart.
    pub async fn watch(&mut self, id: &str, mut show: impl FnMut(&Status)) -> Result<(), Failure> {
        loop {
            let followed = async {
                let mut updates = self.rpc.watch(api::WatchRequest { id: id.into() }).await?.into_inner();
                while let Some(status) = updates.message().await?.and_then(|update| update.status) {
                    show(&status);
                    if status.ended {
                        return Ok(());
                    }
                }
                Err(tonic::Status::unavailable("it closed the stream"))
            };
            match (followed.await, &self.addresses) {
                (Err(lost), Some(addresses)) if !matches!(lost.code(), Code::NotFound | Code::Unimplemented) => {
                    output::note("lost the coordinator; trying to reach it again");
                    tokio::time::sleep(Duration::from_millis(250)).await;
                    self.rpc = Self::new(addresses.connect(RECONNECT_LIMIT).await.map_err(Failure::broken)?).rpc;
                }
                (outcome, _) => return Ok(outcome?),
            }
        }
    }

    pub async fn report(&mut self, id: &str) -> Result<Report, Failure> {
        let (mut pieces, mut json) =
            (self.rpc.get_result(api::GetResultRequest { id: id.into() }).await?.into_inner(), Vec::new());
        while let Some(piece) = pieces.message().await? {
            json.extend(piece.json);
        }
        task::decode(&json).map_err(|error| {
            Failure::broken(format!("cannot read the coordinator's result; is it a newer version? {error}"))
        })
    }
}
