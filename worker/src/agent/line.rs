//! The way to whichever coordinator leads now. Tasks hold on to it, and so outlive any one stream.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use morphgrid_engine::files::Upload;
use morphgrid_engine::host::Halt;
use morphgrid_engine::message;
use morphgrid_proto::MAX_CACHED_BYTES;
use morphgrid_proto::blobs::BlobFolder;
use morphgrid_proto::gates::Answer;
use morphgrid_proto::link::{Link, explain, is_transient};
use morphgrid_proto::worker::v1::dispatch_service_client::DispatchServiceClient;
use morphgrid_proto::worker::v1::work_request::Message;
use morphgrid_proto::worker::v1::{
    AskTurn, EndTurn, Found, GetBlobsRequest, GetUploadRequest, Keep, LookUp, Turn, WorkRequest,
};
use tokio::sync::{mpsc, oneshot, watch};
use tonic::Status;

use crate::cache::{Key, SharedCache};
use crate::gate::Gate;

pub(super) type Client = DispatchServiceClient<Link>;

const FETCH_PAUSE: Duration = Duration::from_millis(500);
/// Tries are made only while there is a leader, so waiting for one uses none up.
const FETCH_TRIES: usize = 20;
/// Of the largest values, these still fit in a message.
const ENTRIES_AT_ONCE: usize = 256;

#[derive(Default)]
pub(super) struct Line {
    client: watch::Sender<Option<Client>>,
    stream: Mutex<Option<Stream>>,
    /// They wait for a leader, as only one can keep a rate. It is locked before `stream`.
    unanswered: Mutex<BTreeMap<u64, (AskTurn, Answer)>>,
}

struct Stream {
    outbox: mpsc::UnboundedSender<WorkRequest>,
    look_ups: HashMap<u64, oneshot::Sender<Vec<Vec<u8>>>>,
    next_look_up: u64,
}

impl Line {
    fn stream(&self) -> MutexGuard<'_, Option<Stream>> {
        self.stream.lock().expect("nothing panics under this lock")
    }

    fn unanswered(&self) -> MutexGuard<'_, BTreeMap<u64, (AskTurn, Answer)>> {
        self.unanswered.lock().expect("nothing panics under this lock")
    }

    pub(super) fn open(&self, client: Client, outbox: mpsc::UnboundedSender<WorkRequest>) {
        let unanswered = self.unanswered();
        unanswered.values().for_each(|(ask, _)| drop(outbox.send(Message::AskTurn(ask.clone()).into())));
        *self.stream() = Some(Stream { outbox, look_ups: HashMap::new(), next_look_up: 0 });
        self.client.send_replace(Some(client));
    }

    /// Ends our side of the stream. Look-ups under way become misses.
    pub(super) fn close(&self) {
        *self.stream() = None;
        self.client.send_replace(None);
    }

    /// Without a stream it is dropped. Whatever must arrive is said again in the next greeting.
    pub(super) fn send(&self, request: impl Into<WorkRequest>) {
        if let Some(stream) = self.stream().as_ref() {
            let _ = stream.outbox.send(request.into());
        }
    }

    pub(super) fn deliver(&self, Found { id, values }: Found) {
        let asker = self.stream().as_mut().and_then(|stream| stream.look_ups.remove(&id));
        let _ = asker.map(|asker| asker.send(values));
    }

    pub(super) fn start_turn(&self, turn: Turn) {
        if let Some((_, answer)) = self.unanswered().remove(&turn.id) {
            answer(turn);
        }
    }

    /// Downloads the campaign's files that `blobs` lacks.
    pub(super) async fn fetch(&self, campaign: &str, blobs: &BlobFolder) -> Result<Upload, Halt> {
        let (mut clients, mut tries) = (self.client.subscribe(), 1..FETCH_TRIES);
        loop {
            let client = clients.wait_for(Option::is_some).await.ok().and_then(|client| client.clone());
            match download(client.expect("we hold the sender"), campaign, blobs).await {
                Ok(upload) => return Ok(upload),
                Err(status) if is_transient(&status) && tries.next().is_some() => tokio::time::sleep(FETCH_PAUSE).await,
                Err(status) => {
                    return Err(Halt::Machine(format!("cannot fetch the campaign's files: {}", explain(&status))));
                }
            }
        }
    }
}

async fn download(mut client: Client, campaign: &str, blobs: &BlobFolder) -> Result<Upload, Status> {
    let json = client.get_upload(GetUploadRequest { campaign: campaign.into() }).await?.into_inner().json;
    let upload: Upload = message::decode(&json).map_err(|error| Status::data_loss(error.to_string()))?;
    let digests: BTreeSet<_> =
        upload.files.iter().map(|file| &file.digest).filter(|digest| !blobs.has(digest)).collect();
    if !digests.is_empty() {
        let request = GetBlobsRequest { digests: digests.into_iter().cloned().collect() };
        let (mut chunks, mut receiver) = (client.get_blobs(request).await?.into_inner(), blobs.receiver());
        while let Some(response) = chunks.message().await? {
            // Flushing a large file takes longer than the coordinator waits for a ping.
            let store = move || receiver.accept(&response.chunk.unwrap_or_default()).map(|()| receiver);
            let stored = tokio::task::spawn_blocking(store).await.map_err(std::io::Error::from).flatten();
            receiver = stored.map_err(|error| Status::data_loss(format!("{}: {error}", blobs.folder().display())))?;
        }
    }
    Ok(upload)
}

impl Gate for Line {
    fn ask(&self, ask: AskTurn, answer: Answer) {
        let mut unanswered = self.unanswered();
        self.send(Message::AskTurn(ask.clone()));
        unanswered.insert(ask.id, (ask, answer));
    }

    fn end(&self, end: EndTurn) {
        self.unanswered().remove(&end.id);
        self.send(Message::EndTurn(end));
    }
}

impl SharedCache for Line {
    fn look_up(&self, shelf: Key, keys: Vec<Key>) -> oneshot::Receiver<Vec<Vec<u8>>> {
        let (asker, answer) = oneshot::channel();
        if let Some(stream) = self.stream().as_mut() {
            stream.next_look_up += 1;
            stream.look_ups.insert(stream.next_look_up, asker);
            let keys = keys.into_iter().map(Vec::from).collect();
            let _ = stream
                .outbox
                .send(Message::LookUp(LookUp { id: stream.next_look_up, shelf: shelf.into(), keys }).into());
        }
        answer
    }

    fn keep(&self, shelf: Key, entries: Vec<(Key, Vec<u8>)>) {
        let mut entries = entries.into_iter().filter(|(_, value)| value.len() <= MAX_CACHED_BYTES).peekable();
        while entries.peek().is_some() {
            let (keys, values) =
                entries.by_ref().take(ENTRIES_AT_ONCE).map(|(key, value)| (Vec::from(key), value)).unzip();
            self.send(Message::Keep(Keep { shelf: shelf.into(), keys, values }));
        }
    }
}
