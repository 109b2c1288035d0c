//! The gRPC services for clients.

use std::time::Duration;

use morphgrid_engine::task;
use morphgrid_proto::VERSION;
use morphgrid_proto::v1::cluster_service_server::ClusterService;
use morphgrid_proto::v1::coordinator_service_server::CoordinatorService;
use morphgrid_proto::v1::{self as api, Action};
use morphgrid_report::State;
use tokio::sync::mpsc;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use super::{Replies, Reply};
use crate::Coordinator;
use crate::node::Role;
use crate::store::Fault;

const WATCH_INTERVAL: Duration = Duration::from_millis(250);
const RESULT_PIECE_BYTES: usize = 1 << 20;

#[tonic::async_trait]
impl ClusterService for Coordinator {
    async fn describe(&self, _: Request<api::DescribeRequest>) -> Reply<api::DescribeResponse> {
        let (leading, leader, message) = match self.role() {
            Role::Leading(_) => (true, String::new(), String::new()),
            Role::StandingBy { leader, why } => (false, leader.unwrap_or_default(), why),
        };
        Ok(Response::new(api::DescribeResponse { version: VERSION.into(), leading, leader, message }))
    }
}

#[tonic::async_trait]
impl CoordinatorService for Coordinator {
    async fn find_missing_blobs(
        &self,
        request: Request<api::FindMissingBlobsRequest>,
    ) -> Reply<api::FindMissingBlobsResponse> {
        let asked = request.into_inner().digests;
        let sizes = self.leader()?.files.sizes(&asked, true).await?;
        let digests = asked.into_iter().zip(sizes).filter(|(_, size)| size.is_none()).map(|(digest, _)| digest);
        Ok(Response::new(api::FindMissingBlobsResponse { digests: digests.collect() }))
    }

    async fn put_blobs(&self, request: Request<Streaming<api::PutBlobsRequest>>) -> Reply<api::PutBlobsResponse> {
        let (leader, chunks) =
            (self.leader()?, request.into_inner().map(|request| Ok(request?.chunk.unwrap_or_default())));
        // In a task of its own, which outlives a client that goes, and clears away its half of a file.
        let received = tokio::spawn(async move { leader.files.receive(chunks).await }).await;
        received.map_err(|error| Status::internal(error.to_string()))??;
        Ok(Response::new(api::PutBlobsResponse {}))
    }

    async fn submit(&self, request: Request<api::SubmitRequest>) -> Reply<api::SubmitResponse> {
        Ok(Response::new(api::SubmitResponse { id: self.leader()?.submit(request.into_inner()).await? }))
    }

    async fn get_status(&self, request: Request<api::GetStatusRequest>) -> Reply<api::GetStatusResponse> {
        Ok(Response::new(api::GetStatusResponse { status: Some(self.leader()?.status(&request.into_inner().id)?) }))
    }

    type WatchStream = ReceiverStream<Result<api::WatchResponse, Status>>;

    /// Each watcher samples the status for itself, so a slow one holds nobody up.
    async fn watch(&self, request: Request<api::WatchRequest>) -> Reply<Self::WatchStream> {
        let (id, leader) = (request.into_inner().id, self.leader()?);
        leader.status(&id)?;
        let (sender, receiver) = mpsc::channel(1);
        tokio::spawn(async move {
            let (mut changes, mut last) = (leader.changes(), None);
            while !sender.is_closed() {
                let status = match if leader.is_retired() { Err(Fault::Deposed.into()) } else { leader.status(&id) } {
                    Ok(status) => status,
                    Err(why) => return drop(sender.send(Err(why)).await),
                };
                let (ended, status) = (status.ended, Some(status));
                if status != last {
                    last.clone_from(&status);
                    let _ = sender.send(Ok(api::WatchResponse { status })).await;
                }
                if ended {
                    return;
                }
                let _ = tokio::time::timeout(WATCH_INTERVAL, changes.changed()).await;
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
        Ok(Response::new(api::SteerResponse { status: Some(self.leader()?.steer(&request.id, wanted).await?) }))
    }

    async fn delete(&self, request: Request<api::DeleteRequest>) -> Reply<api::DeleteResponse> {
        self.leader()?.delete(&request.into_inner().id).await?;
        Ok(Response::new(api::DeleteResponse {}))
    }

    type GetResultStream = Replies<api::GetResultResponse>;

    async fn get_result(&self, request: Request<api::GetResultRequest>) -> Reply<Self::GetResultStream> {
        let json = task::encode(&self.leader()?.report(&request.into_inner().id).await?);
        let pieces: Vec<_> =
            json.chunks(RESULT_PIECE_BYTES).map(|piece| Ok(api::GetResultResponse { json: piece.to_vec() })).collect();
        Ok(Response::new(Box::pin(tokio_stream::iter(pieces))))
    }

    async fn list_campaigns(&self, _: Request<api::ListCampaignsRequest>) -> Reply<api::ListCampaignsResponse> {
        let campaigns = self.leader()?.look(|scheduler| scheduler.statuses());
        Ok(Response::new(api::ListCampaignsResponse { campaigns }))
    }

    async fn list_workers(&self, _: Request<api::ListWorkersRequest>) -> Reply<api::ListWorkersResponse> {
        Ok(Response::new(api::ListWorkersResponse { workers: self.leader()?.look(|scheduler| scheduler.workers()) }))
    }
}
