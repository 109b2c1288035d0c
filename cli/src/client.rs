//! Talks to a coordinator, embedded or far away, and follows the lead from one to the next.

use std::time::{Duration, Instant};

use morphgrid_engine::corpus::Corpus;
use morphgrid_engine::message;
use morphgrid_proto::bunches::bunched;
use morphgrid_proto::finder::{Finder, Miss};
use morphgrid_proto::link::{Link, Pings, is_transient};
use morphgrid_proto::v1::coordinator_service_client::CoordinatorServiceClient;
use morphgrid_proto::v1::{self as api, Action, NewFinding, Status};
use morphgrid_proto::{MAX_MESSAGE_BYTES, blobs};
use morphgrid_report::{Annex, Report};
use serde::de::DeserializeOwned;
use tokio_stream::StreamExt;
use tonic::{Code, Response, Streaming};

use crate::arguments::Common;
use crate::failure::Failure;
use crate::output;
use crate::upload::Gathered;

/// How long a command waits for a coordinator that may have been started just before it.
const CONNECT_LIMIT: Duration = Duration::from_secs(2);
/// How long a command waits for an election, or tries again after a failure.
const RETRY_LIMIT: Duration = Duration::from_secs(20);
/// How long every coordinator may stay away, as for a restart, before a watching client gives up.
const RECONNECT_LIMIT: Duration = Duration::from_secs(120);
const RETRY_PAUSE: Duration = Duration::from_millis(250);

type Rpc = CoordinatorServiceClient<Link>;

/// `token_file` stands in for `--token-file`.
pub fn finder(common: &Common, token_file: Option<&std::path::Path>) -> Result<Finder, Failure> {
    if common.coordinator.is_empty() {
        return Err(Failure::wrong("this command needs --coordinator ADDR, or MORPHGRID_COORDINATOR"));
    }
    Finder::new(common.coordinator.clone(), common.security.credentials(token_file)?).map_err(Failure::wrong)
}

pub struct Client {
    rpc: Rpc,
    /// Absent for an embedded coordinator, which cannot come back.
    finder: Option<Finder>,
}

impl Client {
    pub fn embedded(link: Link) -> Self {
        Self { rpc: Rpc::new(link).max_decoding_message_size(MAX_MESSAGE_BYTES), finder: None }
    }

    pub async fn connect(common: &Common) -> Result<Self, Failure> {
        Self::through(finder(common, None)?).await
    }

    pub async fn through(mut finder: Finder) -> Result<Self, Failure> {
        let patience = |miss: &Miss| match miss {
            Miss::Refused(_) => Duration::ZERO,
            Miss::Unreachable(_) => CONNECT_LIMIT,
            Miss::Leaderless(_) => RETRY_LIMIT,
        };
        let link = finder.find(Pings::EAGER, patience).await?;
        Ok(Self { finder: Some(finder), ..Self::embedded(link) })
    }

    /// For requests that are safe to make twice.
    async fn persist<T>(&mut self, mut request: impl AsyncFnMut(&mut Rpc) -> tonic::Result<T>) -> Result<T, Failure> {
        let mut first_failure = None;
        loop {
            match (request(&mut self.rpc).await, &mut self.finder) {
                (Err(status), Some(finder))
                    if is_transient(&status)
                        && first_failure.get_or_insert_with(Instant::now).elapsed() < RETRY_LIMIT =>
                {
                    tokio::time::sleep(RETRY_PAUSE).await;
                    // It may have been our own upload that kept a ping from being answered.
                    self.rpc = Self::embedded(finder.find(Pings::PATIENT, |_| RETRY_LIMIT).await?).rpc;
                }
                (outcome, _) => return Ok(outcome?),
            }
        }
    }

    /// Sends the contents that the coordinator lacks.
    pub async fn put_files(&mut self, gathered: &Gathered) -> Result<(), Failure> {
        self.persist(async |rpc| put_files(rpc, gathered).await).await
    }

    /// `terms` has all but the campaign and the request's id.
    pub async fn submit(&mut self, gathered: &Gathered, terms: api::SubmitRequest) -> Result<String, Failure> {
        let upload = gathered.upload.clone();
        let files = upload.files.into_iter();
        let request = api::SubmitRequest {
            campaign: upload.campaign,
            overrides: upload.overrides,
            files: files.map(|it| api::File { path: it.path, digest: it.digest, executable: it.executable }).collect(),
            request_id: format!("{:016x}", getrandom::u64().map_err(Failure::broken)?),
            ..terms
        };
        self.persist(async |rpc| {
            put_files(rpc, gathered).await?;
            Ok(rpc.submit(request.clone()).await?.into_inner().id)
        })
        .await
    }

    pub async fn campaigns(&mut self) -> Result<Vec<Status>, Failure> {
        let reply = self.persist(async |rpc| rpc.list_campaigns(api::ListCampaignsRequest {}).await).await?;
        Ok(reply.into_inner().campaigns)
    }

    pub async fn workers(&mut self) -> Result<Vec<api::Worker>, Failure> {
        Ok(self.persist(async |rpc| rpc.list_workers(api::ListWorkersRequest {}).await).await?.into_inner().workers)
    }

    pub async fn status(&mut self, id: &str) -> Result<Status, Failure> {
        let reply = self.persist(async |rpc| rpc.get_status(api::GetStatusRequest { id: id.into() }).await).await?;
        Ok(reply.into_inner().status.unwrap_or_default())
    }

    pub async fn steer(&mut self, id: &str, action: Action) -> Result<Status, Failure> {
        let request = api::SteerRequest { id: id.into(), action: action.into() };
        Ok(self.persist(async |rpc| rpc.steer(request.clone()).await).await?.into_inner().status.unwrap_or_default())
    }

    pub async fn delete(&mut self, id: &str) -> Result<(), Failure> {
        let mut tries = 0..;
        self.persist(async |rpc| match (rpc.delete(api::DeleteRequest { id: id.into() }).await, tries.next()) {
            // The earlier try worked, and only its reply was lost.
            (Err(status), Some(1..)) if status.code() == Code::NotFound => Ok(()),
            (outcome, _) => outcome.map(drop),
        })
        .await
    }

    /// Hands each status to `show` until the campaign ends, with the findings that are new. It rides through
    /// restarts and failovers, and goes on from its `cursor`.
    pub async fn watch(
        &mut self,
        id: &str,
        mut cursor: Option<u64>,
        mut show: impl FnMut(&Status, &[NewFinding]),
    ) -> Result<(), Failure> {
        loop {
            let followed = async {
                let mut updates = self.rpc.watch(api::WatchRequest { id: id.into(), cursor }).await?.into_inner();
                while let Some(api::WatchResponse { status: Some(status), new_findings }) = updates.message().await? {
                    show(&status, &new_findings);
                    cursor = Some(status.cursor);
                    if status.ended {
                        return Ok(());
                    }
                }
                Err(tonic::Status::unavailable("it closed the stream"))
            };
            match (followed.await, &mut self.finder) {
                (Err(lost), Some(finder)) if is_transient(&lost) => {
                    output::note("lost the coordinator; trying to reach it again");
                    tokio::time::sleep(RETRY_PAUSE).await;
                    self.rpc = Self::embedded(find_again(finder).await?).rpc;
                }
                (outcome, _) => return Ok(outcome?),
            }
        }
    }

    pub async fn report(&mut self, id: &str) -> Result<Report, Failure> {
        let request = api::GetResultRequest { id: id.into() };
        let json = self.persist(async |rpc| joined(rpc.get_result(request.clone()).await?, |piece| piece.json).await);
        decoded(&json.await?)
    }

    pub async fn annex(&mut self, id: &str) -> Result<Annex, Failure> {
        let request = api::GetAnnexRequest { id: id.into() };
        let json = self.persist(async |rpc| joined(rpc.get_annex(request.clone()).await?, |piece| piece.json).await);
        decoded(&json.await?)
    }

    pub async fn corpora(&mut self) -> Result<Vec<api::Corpus>, Failure> {
        Ok(self.persist(async |rpc| rpc.list_corpora(api::ListCorporaRequest {}).await).await?.into_inner().corpora)
    }

    pub async fn corpus(&mut self, name: &str) -> Result<Corpus, Failure> {
        let request = api::GetCorpusRequest { name: name.into() };
        let lines = self.persist(async |rpc| joined(rpc.get_corpus(request.clone()).await?, |piece| piece.lines).await);
        Corpus::read(&lines.await?).map_err(|why| Failure::broken(format!("cannot read the corpus: {why}")))
    }

    /// Gives the number of cases that it then has.
    pub async fn change_corpus(&mut self, name: &str, added: &Corpus, removed: &Corpus) -> Result<u64, Failure> {
        const PIECE_BYTES: usize = 1 << 20;
        let (blank, added, removed) = (api::ChangeCorpusRequest::default, added.write(), removed.write());
        let mut pieces = vec![api::ChangeCorpusRequest { name: name.into(), ..blank() }];
        pieces.extend(added.chunks(PIECE_BYTES).map(|it| api::ChangeCorpusRequest { added: it.into(), ..blank() }));
        pieces.extend(removed.chunks(PIECE_BYTES).map(|it| api::ChangeCorpusRequest { removed: it.into(), ..blank() }));
        Ok(self
            .persist(async |rpc| rpc.change_corpus(tokio_stream::iter(pieces.clone())).await)
            .await?
            .into_inner()
            .cases)
    }

    pub async fn delete_corpus(&mut self, name: &str) -> Result<(), Failure> {
        self.persist(async |rpc| rpc.delete_corpus(api::DeleteCorpusRequest { name: name.into() }).await)
            .await
            .map(drop)
    }
}

async fn joined<T>(pieces: Response<Streaming<T>>, bytes_of: fn(T) -> Vec<u8>) -> tonic::Result<Vec<u8>> {
    let (mut pieces, mut whole) = (pieces.into_inner(), Vec::new());
    while let Some(piece) = pieces.message().await? {
        whole.extend(bytes_of(piece));
    }
    Ok(whole)
}

fn decoded<T: DeserializeOwned>(json: &[u8]) -> Result<T, Failure> {
    message::decode(json).map_err(|error| {
        Failure::broken(format!("cannot read the coordinator's result; is it a newer version? {error}"))
    })
}

/// A cluster that answers but has no leader is waited for without limit, as its campaigns are only paused.
async fn find_again(finder: &mut Finder) -> Result<Link, Miss> {
    let mut before_a_note = RETRY_LIMIT;
    loop {
        let patience = |miss: &Miss| if matches!(miss, Miss::Leaderless(_)) { before_a_note } else { RECONNECT_LIMIT };
        match finder.find(Pings::EAGER, patience).await {
            Err(miss @ Miss::Leaderless(_)) => output::note(&format!("{miss}; still waiting")),
            other => return other,
        }
        before_a_note *= 2;
    }
}

async fn put_files(rpc: &mut Rpc, gathered: &Gathered) -> tonic::Result<()> {
    let digests = gathered.contents.keys().cloned().collect();
    let missing = rpc.find_missing_blobs(api::FindMissingBlobsRequest { digests }).await?.into_inner().digests;
    let with_path = |digest| gathered.contents.get(&digest).cloned().map(|path| (digest, path));
    let (failed, mut failure) = tokio::sync::mpsc::unbounded_channel();
    let chunks = bunched(blobs::chunks(missing.into_iter().filter_map(with_path).collect()));
    let chunks = chunks.map_while(move |chunk| chunk.map_err(|error| failed.send(error)).ok());
    rpc.put_blobs(chunks.map(|chunk| api::PutBlobsRequest { chunk: Some(chunk) })).await?;
    failure.try_recv().map_or(Ok(()), |error| Err(tonic::Status::invalid_argument(format!("cannot read {error}"))))
}
