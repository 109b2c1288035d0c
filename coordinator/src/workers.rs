//! The gRPC service for workers.

use morphgrid_engine::host::Halt;
use morphgrid_engine::{task, text};
use morphgrid_proto::worker::v1::dispatch_service_server::DispatchService;
use morphgrid_proto::worker::v1::{self as api, work_request::Message};
use morphgrid_proto::{WORKER_PROTOCOL, blobs};
use tokio::sync::mpsc;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use crate::Coordinator;
use crate::clients::{Replies, Reply, storage_failed, unknown};
use crate::scheduler::LeaseId;

#[tonic::async_trait]
impl DispatchService for Coordinator {
    type WorkStream = UnboundedReceiverStream<Result<api::WorkResponse, Status>>;

    async fn work(&self, request: Request<Streaming<api::WorkRequest>>) -> Reply<Self::WorkStream> {
        let mut incoming = request.into_inner();
        let Some(Message::Hello(hello)) = incoming.message().await?.and_then(|request| request.message) else {
            return Err(Status::invalid_argument("a worker must begin with a hello"));
        };
        if hello.protocol != WORKER_PROTOCOL {
            let theirs = hello.protocol;
            return Err(Status::failed_precondition(format!(
                "the worker speaks protocol {theirs} and the coordinator {WORKER_PROTOCOL}; run one version on both"
            )));
        }
        let name = text::clipped(&text::printable(&hello.name), 200);
        tracing::info!("worker {name} joined with {} jobs", hello.jobs);
        let (outbox, outgoing) = mpsc::unbounded_channel();
        let (worker, this) = (self.join(name.clone(), hello.jobs, outbox), self.clone());
        tokio::spawn(async move {
            while let Ok(Some(request)) = incoming.message().await {
                if let Some(Message::Outcome(api::Outcome { lease, json })) = request.message {
                    let outcome = task::decode(&json).unwrap_or_else(|error| {
                        Err(Halt::Machine(format!("cannot read an outcome from {name}: {error}")))
                    });
                    this.act(|scheduler| scheduler.handle_outcome(worker, LeaseId(lease), outcome));
                }
            }
            tracing::info!("worker {name} left");
            this.part_with(worker);
        });
        Ok(Response::new(UnboundedReceiverStream::new(outgoing)))
    }

    async fn get_upload(&self, request: Request<api::GetUploadRequest>) -> Reply<api::GetUploadResponse> {
        let id = request.into_inner().campaign;
        let head = self.look(|scheduler| Some(scheduler.job(&id)?.head.clone())).ok_or_else(|| unknown(&id))?;
        Ok(Response::new(api::GetUploadResponse { json: task::encode(&head.upload) }))
    }

    type GetBlobsStream = Replies<api::GetBlobsResponse>;

    async fn get_blobs(&self, request: Request<api::GetBlobsRequest>) -> Reply<Self::GetBlobsStream> {
        let files = request
            .into_inner()
            .digests
            .into_iter()
            .map(|digest| self.store().blobs.path(&digest).map(|path| (digest, path)));
        let chunks = blobs::chunks(files.collect::<Result<_, _>>().map_err(storage_failed)?);
        Ok(Response::new(Box::pin(
            chunks.map(|chunk| Ok(api::GetBlobsResponse { chunk: Some(chunk.map_err(storage_failed)?) })),
        )))
    }
}
