//! The worker's end of the stream: takes tasks, fetches what they need, and sends back outcomes.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use morphgrid_engine::files::Upload;
use morphgrid_engine::host::Halt;
use morphgrid_engine::task::{self, Done};
use morphgrid_proto::worker::v1::dispatch_service_client::DispatchServiceClient;
use morphgrid_proto::worker::v1::{
    Assignment, GetBlobsRequest, GetUploadRequest, Hello, Outcome, Recall, WorkRequest, work_request, work_response,
};
use morphgrid_proto::{MAX_MESSAGE_BYTES, WORKER_PROTOCOL};
use tokio::sync::{OnceCell, mpsc};
use tokio::task::JoinSet;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::transport::Channel;
use tonic::{Code, Status};

use crate::{Station, Workshop};

type Client = DispatchServiceClient<Channel>;

pub struct Agent {
    name: String,
    workshop: Arc<Workshop>,
    campaigns: HashMap<String, Held>,
}

#[derive(Default)]
struct Held {
    station: Arc<OnceCell<Station>>,
    tasks: JoinSet<()>,
}

/// Why a stream ended.
pub enum Parting {
    /// Connecting again may help.
    Lost(String),
    Refused(String),
}

impl From<Status> for Parting {
    fn from(status: Status) -> Self {
        let why = status.message().to_owned();
        if matches!(status.code(), Code::FailedPrecondition | Code::Unimplemented) {
            Self::Refused(why)
        } else {
            Self::Lost(why)
        }
    }
}

impl Agent {
    pub fn new(name: String, workshop: Workshop) -> Self {
        Self { name, workshop: Arc::new(workshop), campaigns: HashMap::new() }
    }

    /// Works for the coordinator at `channel` until the stream ends. Call [`Agent::stop`] afterwards.
    pub async fn work(&mut self, channel: Channel) -> Result<std::convert::Infallible, Parting> {
        let mut client = Client::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES);
        let (outbox, outgoing) = mpsc::unbounded_channel();
        let hello = Hello { protocol: WORKER_PROTOCOL, name: self.name.clone(), jobs: self.workshop.jobs as u32 };
        let _ = outbox.send(WorkRequest { message: Some(work_request::Message::Hello(hello)) });
        let mut incoming = client.work(UnboundedReceiverStream::new(outgoing)).await?.into_inner();
        tracing::info!("joined the coordinator with {} jobs", self.workshop.jobs);
        while let Some(response) = incoming.message().await? {
            match response.message {
                Some(work_response::Message::Assignment(assignment)) => {
                    self.start(assignment, client.clone(), outbox.clone())
                }
                Some(work_response::Message::Recall(recall)) => self.recall(recall).await,
                None => {}
            }
        }
        Err(Parting::Lost("the coordinator closed the stream".into()))
    }

    /// Drops every task, and returns once no process of theirs is left.
    pub async fn stop(&mut self) {
        for campaign in self.campaigns.keys().cloned().collect::<Vec<_>>() {
            self.recall(Recall { campaign, keep_files: false }).await;
        }
    }

    fn start(&mut self, assignment: Assignment, client: Client, outbox: mpsc::UnboundedSender<WorkRequest>) {
        let Assignment { lease, campaign, json } = assignment;
        let held = self.campaigns.entry(campaign.clone()).or_default();
        while held.tasks.try_join_next().is_some() {}
        let (station, workshop) = (held.station.clone(), self.workshop.clone());
        held.tasks.spawn(async move {
            let outcome = async {
                let order =
                    task::decode(&json).map_err(|error| Halt::Machine(format!("cannot read a task: {error}")))?;
                station.get_or_try_init(|| fetch(client, &workshop, &campaign)).await?.run(order).await
            };
            let outcome =
                outcome.await.inspect_err(|halt| tracing::warn!("a task of campaign {campaign} failed: {halt}"));
            let _ = outbox.send(WorkRequest {
                message: Some(work_request::Message::Outcome(Outcome { lease, json: sendable(&outcome) })),
            });
        });
    }

    async fn recall(&mut self, recall: Recall) {
        let Some(held) = self.campaigns.get_mut(&recall.campaign) else { return };
        held.tasks.shutdown().await;
        if let Some(station) = held.station.get() {
            station.stop().await;
        }
        if !recall.keep_files {
            self.campaigns.remove(&recall.campaign);
        }
    }
}

/// An oversized message would end the stream, and look like the loss of this worker.
fn sendable(outcome: &Result<Done, Halt>) -> Vec<u8> {
    let json = task::encode(outcome);
    if json.len() < MAX_MESSAGE_BYTES - 1024 {
        return json;
    }
    task::encode(&Err::<Done, _>(Halt::Machine(format!(
        "a task's outcome is larger than the limit of {} MiB",
        MAX_MESSAGE_BYTES >> 20
    ))))
}

/// Downloads the files that this worker lacks.
async fn fetch(mut client: Client, workshop: &Workshop, campaign: &str) -> Result<Station, Halt> {
    let failed = |why: &str| Halt::Machine(format!("cannot fetch the campaign's files: {why}"));
    let reply = client
        .get_upload(GetUploadRequest { campaign: campaign.to_owned() })
        .await
        .map_err(|status| failed(status.message()))?;
    let upload: Upload = task::decode(&reply.into_inner().json).map_err(|error| failed(&error.to_string()))?;
    let digests: BTreeSet<_> =
        upload.files.iter().map(|file| file.digest.clone()).filter(|digest| !workshop.blobs.has(digest)).collect();
    if !digests.is_empty() {
        let request = GetBlobsRequest { digests: digests.into_iter().collect() };
        let mut chunks = client.get_blobs(request).await.map_err(|status| failed(status.message()))?.into_inner();
        let mut receiver = workshop.blobs.receiver();
        while let Some(response) = chunks.message().await.map_err(|status| failed(status.message()))? {
            receiver.accept(&response.chunk.unwrap_or_default()).map_err(|error| failed(&error.to_string()))?;
        }
    }
    Station::new(workshop, upload, None)
}
