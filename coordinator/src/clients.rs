//! The gRPC service for clients.

use std::io;
use std::pin::Pin;
use std::time::Duration;

use morphgrid_engine::campaign::Campaign;
use morphgrid_engine::files::{Upload, UploadedFile};
use morphgrid_engine::problem::Document;
use morphgrid_engine::{task, text};
use morphgrid_proto::v1::coordinator_service_server::CoordinatorService;
use morphgrid_proto::v1::{self as api, Action};
use morphgrid_report::State;
use tokio::sync::mpsc;
use tokio_stream::Stream;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use crate::Coordinator;

pub(crate) type Reply<T> = Result<Response<T>, Status>;
pub(crate) type Replies<T> = Pin<Box<dyn Stream<Item = Result<T, Status>> + Send>>;

const WATCH_INTERVAL: Duration = Duration::from_millis(250);
const RESULT_PIECE_BYTES: usize = 1 << 20;

pub(crate) fn unknown(id: &str) -> Status {
    Status::not_found(format!("there is no campaign {id}"))
}

pub(crate) fn storage_failed(error: io::Error) -> Status {
    match error.kind() {
        io::ErrorKind::InvalidData => Status::invalid_argument(error.to_string()),
        _ => Status::internal(format!("the coordinator's store failed: {error}")),
    }
}

impl Coordinator {
    fn status(&self, id: &str) -> Result<api::Status, Status> {
        self.look(|scheduler| scheduler.status(id)).ok_or_else(|| unknown(id))
    }
}

#[tonic::async_trait]
impl CoordinatorService for Coordinator {
    async fn find_missing_blobs(
        &self,
        request: Request<api::FindMissingBlobsRequest>,
    ) -> Reply<api::FindMissingBlobsResponse> {
        let mut digests = request.into_inner().digests;
        digests.retain(|digest| !self.store().blobs.has(digest));
        Ok(Response::new(api::FindMissingBlobsResponse { digests }))
    }

    async fn put_blobs(&self, request: Request<Streaming<api::PutBlobsRequest>>) -> Reply<api::PutBlobsResponse> {
        let (mut chunks, mut receiver) = (request.into_inner(), self.store().blobs.receiver());
        while let Some(api::PutBlobsRequest { chunk }) = chunks.message().await? {
            let stored =
                tokio::task::spawn_blocking(move || receiver.accept(&chunk.unwrap_or_default()).map(|()| receiver));
            receiver = stored.await.map_err(io::Error::from).flatten().map_err(storage_failed)?;
        }
        Ok(Response::new(api::PutBlobsResponse {}))
    }

    async fn submit(&self, request: Request<api::SubmitRequest>) -> Reply<api::SubmitResponse> {
        let api::SubmitRequest { campaign, overrides, files } = request.into_inner();
        let mut files: Vec<_> = files
            .into_iter()
            .map(|api::File { path, digest, executable }| UploadedFile { path, digest, executable })
            .collect();
        files.sort_by(|a, b| a.path.cmp(&b.path));
        let upload = Upload { campaign, overrides, files };
        upload.validate().map_err(Status::invalid_argument)?;
        let (blobs, mut campaign_text) = (&self.store().blobs, String::new());
        for UploadedFile { path, digest, .. } in &upload.files {
            if !blobs.has(digest) {
                return Err(Status::invalid_argument(format!("the contents of {path:?} have not been uploaded")));
            }
            if *path == upload.campaign {
                campaign_text = text::decode(&blobs.path(digest).and_then(std::fs::read).map_err(storage_failed)?);
            }
        }
        let parsed =
            Campaign::parse(&Document::new(upload.as_written(&upload.campaign), campaign_text), &upload.overrides);
        let name = parsed.map_err(|problem| Status::invalid_argument(problem.to_string()))?.name;
        Ok(Response::new(api::SubmitResponse {
            id: Coordinator::submit(self, name, upload).await.map_err(storage_failed)?,
        }))
    }

    async fn get_status(&self, request: Request<api::GetStatusRequest>) -> Reply<api::GetStatusResponse> {
        Ok(Response::new(api::GetStatusResponse { status: Some(self.status(&request.into_inner().id)?) }))
    }

    type WatchStream = ReceiverStream<Result<api::WatchResponse, Status>>;

    /// Each watcher samples the status for itself, so a slow one holds nobody up.
    async fn watch(&self, request: Request<api::WatchRequest>) -> Reply<Self::WatchStream> {
        let (id, this, mut state_changes) = (request.into_inner().id, self.clone(), self.state_changes());
        self.status(&id)?;
        let (sender, receiver) = mpsc::channel(1);
        tokio::spawn(async move {
            let mut last = None;
            while let Ok(status) = this.status(&id) {
                let (ended, status) = (status.ended, Some(status));
                if status != last {
                    last.clone_from(&status);
                    let _ = sender.send(Ok(api::WatchResponse { status })).await;
                }
                if ended || sender.is_closed() {
                    break;
                }
                let _ = tokio::time::timeout(WATCH_INTERVAL, state_changes.changed()).await;
            }
        });
        Ok(Response::new(ReceiverStream::new(receiver)))
    }

    async fn steer(&self, request: Request<api::SteerRequest>) -> Reply<api::SteerResponse> {
        let request = request.into_inner();
        let wanted = match request.action() {
            Action::Pause => State::Paused,
            Action::Resume => State::Running,
            Action::Cancel => State::Cancelled,
            Action::Unspecified => return Err(Status::invalid_argument("no action was given")),
        };
        self.status(&request.id)?;
        self.act(|scheduler| scheduler.handle_steer(&request.id, wanted)).map_err(Status::failed_precondition)?;
        self.save().await.map_err(storage_failed)?;
        Ok(Response::new(api::SteerResponse { status: Some(self.status(&request.id)?) }))
    }

    type GetResultStream = Replies<api::GetResultResponse>;

    async fn get_result(&self, request: Request<api::GetResultRequest>) -> Reply<Self::GetResultStream> {
        let id = request.into_inner().id;
        let json = task::encode(&self.look(|scheduler| scheduler.report(&id)).ok_or_else(|| unknown(&id))?);
        let pieces: Vec<_> =
            json.chunks(RESULT_PIECE_BYTES).map(|piece| Ok(api::GetResultResponse { json: piece.to_vec() })).collect();
        Ok(Response::new(Box::pin(tokio_stream::iter(pieces))))
    }

    async fn list_campaigns(&self, _: Request<api::ListCampaignsRequest>) -> Reply<api::ListCampaignsResponse> {
        Ok(Response::new(api::ListCampaignsResponse { campaigns: self.look(|scheduler| scheduler.statuses()) }))
    }

    async fn list_workers(&self, _: Request<api::ListWorkersRequest>) -> Reply<api::ListWorkersResponse> {
        Ok(Response::new(api::ListWorkersResponse { workers: self.look(|scheduler| scheduler.workers()) }))
    }
}
