//! The gRPC services for clients.

use morphgrid_engine::corpus::{self, Corpus};
use morphgrid_engine::message;
use morphgrid_proto::VERSION;
use morphgrid_proto::v1::cluster_service_server::ClusterService;
use morphgrid_proto::v1::coordinator_service_server::CoordinatorService;
use morphgrid_proto::v1::{self as api, Action};
use morphgrid_report::{Annex, State};
use tokio::sync::mpsc;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use super::{Replies, Reply};
use crate::Coordinator;
use crate::leader::aside;
use crate::node::Role;

const PIECE_BYTES: usize = 1 << 20;

fn in_pieces<T: Send + 'static>(json: &[u8], message: impl Fn(Vec<u8>) -> T) -> Reply<Replies<T>> {
    let pieces: Vec<_> = json.chunks(PIECE_BYTES).map(|piece| Ok(message(piece.into()))).collect();
    Ok(Response::new(Box::pin(tokio_stream::iter(pieces))))
}

#[tonic::async_trait]
impl ClusterService for Coordinator {
    async fn describe(&self, _: Request<api::DescribeRequest>) -> Reply<api::DescribeResponse> {
        let (leading, leader, message) = match self.role() {
            Role::Leading(_) => (true, String::new(), String::new()),
            Role::StandingBy { leader, why } => (false, leader.map(|it| it.grpc).unwrap_or_default(), why),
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

    async fn watch(&self, request: Request<api::WatchRequest>) -> Reply<Self::WatchStream> {
        let (api::WatchRequest { id, cursor }, leader) = (request.into_inner(), self.leader()?);
        leader.status(&id)?;
        let (sender, receiver) = mpsc::channel(1);
        tokio::spawn(async move {
            if let Err(why) = leader.watch(&id, cursor, &sender).await {
                let _ = sender.send(Err(why)).await;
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
        let snapshot = self.leader()?.snapshot(&request.into_inner().id).await?;
        in_pieces(&aside(move || message::encode(&snapshot.report())).await?, |json| api::GetResultResponse { json })
    }

    type GetAnnexStream = Replies<api::GetAnnexResponse>;

    async fn get_annex(&self, request: Request<api::GetAnnexRequest>) -> Reply<Self::GetAnnexStream> {
        let leader = self.leader()?;
        let snapshot = leader.snapshot(&request.into_inner().id).await?;
        let annex = Annex { sources: leader.sources(&snapshot).await?, history: snapshot.history() };
        in_pieces(&aside(move || message::encode(&annex)).await?, |json| api::GetAnnexResponse { json })
    }

    async fn list_campaigns(&self, _: Request<api::ListCampaignsRequest>) -> Reply<api::ListCampaignsResponse> {
        let campaigns = self.leader()?.look(|scheduler| scheduler.statuses());
        Ok(Response::new(api::ListCampaignsResponse { campaigns }))
    }

    async fn list_corpora(&self, _: Request<api::ListCorporaRequest>) -> Reply<api::ListCorporaResponse> {
        Ok(Response::new(api::ListCorporaResponse { corpora: self.leader()?.list_corpora().await? }))
    }

    type GetCorpusStream = Replies<api::GetCorpusResponse>;

    async fn get_corpus(&self, request: Request<api::GetCorpusRequest>) -> Reply<Self::GetCorpusStream> {
        let corpus = self.leader()?.corpus(&request.into_inner().name).await?;
        in_pieces(&corpus.write(), |lines| api::GetCorpusResponse { lines })
    }

    async fn change_corpus(
        &self,
        request: Request<Streaming<api::ChangeCorpusRequest>>,
    ) -> Reply<api::ChangeCorpusResponse> {
        let (leader, mut pieces) = (self.leader()?, request.into_inner());
        let mut whole = pieces.message().await?.unwrap_or_default();
        while let Some(piece) = pieces.message().await? {
            whole.added.extend(piece.added);
            whole.removed.extend(piece.removed);
            if whole.added.len().max(whole.removed.len()) > 4 * corpus::MAX_BYTES {
                return Err(Status::invalid_argument("that is far more than a corpus can hold"));
            }
        }
        let api::ChangeCorpusRequest { name, added, removed } = whole;
        let cases = aside(move || Ok::<_, String>((Corpus::read(&added)?, Corpus::read(&removed)?))).await?;
        let (added, removed) =
            cases.map_err(|why| Status::invalid_argument(format!("cannot read the cases: {why}")))?;
        Ok(Response::new(api::ChangeCorpusResponse { cases: leader.change_corpus(&name, added, &removed).await? }))
    }

    async fn delete_corpus(&self, request: Request<api::DeleteCorpusRequest>) -> Reply<api::DeleteCorpusResponse> {
        self.leader()?.delete_corpus(&request.into_inner().name).await?;
        Ok(Response::new(api::DeleteCorpusResponse {}))
    }

    async fn list_workers(&self, _: Request<api::ListWorkersRequest>) -> Reply<api::ListWorkersResponse> {
        Ok(Response::new(api::ListWorkersResponse { workers: self.leader()?.look(|scheduler| scheduler.workers()) }))
    }
}
