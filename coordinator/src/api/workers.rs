//! The gRPC service for workers.

use morphgrid_proto::bunches::bunched;
use morphgrid_proto::worker::v1::dispatch_service_server::DispatchService;
use morphgrid_proto::worker::v1::{self as api, work_request::Message};
use tokio::sync::mpsc;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::{ReceiverStream, UnboundedReceiverStream};
use tonic::{Request, Response, Status, Streaming};

use super::{Replies, Reply};
use crate::Coordinator;

#[tonic::async_trait]
impl DispatchService for Coordinator {
    type WorkStream = Replies<api::WorkResponse>;

    async fn work(&self, request: Request<Streaming<api::WorkRequest>>) -> Reply<Self::WorkStream> {
        let mut incoming = request.into_inner();
        let Some(Message::Hello(hello)) = incoming.message().await?.and_then(|request| request.message) else {
            return Err(Status::invalid_argument("a worker must begin with a hello"));
        };
        let (leader, (outbox, outgoing)) = (self.leader()?, mpsc::unbounded_channel());
        let (worker, name) = leader.admit(hello, outbox)?;
        tracing::info!(worker = name, "a worker joined");
        tokio::spawn(async move {
            while let Ok(Some(request)) = incoming.message().await {
                request.message.into_iter().for_each(|message| leader.hear(worker, message));
            }
            tracing::info!(worker = name, "a worker left");
            leader.part_with(worker);
        });
        Ok(Response::new(Box::pin(UnboundedReceiverStream::new(outgoing).map(Ok))))
    }

    async fn get_upload(&self, request: Request<api::GetUploadRequest>) -> Reply<api::GetUploadResponse> {
        Ok(Response::new(api::GetUploadResponse { json: self.leader()?.upload(&request.into_inner().campaign)? }))
    }

    type GetBlobsStream = Replies<api::GetBlobsResponse>;

    async fn get_blobs(&self, request: Request<api::GetBlobsRequest>) -> Reply<Self::GetBlobsStream> {
        let (leader, (sender, chunks)) = (self.leader()?, mpsc::channel(1));
        tokio::spawn(async move {
            if let Err(status) = leader.files.send(&request.into_inner().digests, &sender).await {
                let _ = sender.send(Err(status)).await;
            }
        });
        let responses =
            bunched(ReceiverStream::new(chunks)).map(|chunk| Ok(api::GetBlobsResponse { chunk: Some(chunk?) }));
        Ok(Response::new(Box::pin(responses)))
    }
}
