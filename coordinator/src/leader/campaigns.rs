//! What clients do to campaigns. Each change is stored before it is confirmed, and is safe to ask for twice.

use morphgrid_engine::campaign::Campaign;
use morphgrid_engine::files::{MAX_CAMPAIGN_BYTES, Upload, UploadedFile};
use morphgrid_engine::problem::Document;
use morphgrid_engine::{message, text};
use morphgrid_proto::v1 as api;
use morphgrid_proto::{MAX_PRIORITY, MAX_WEIGHT};
use morphgrid_report::State;
use tonic::Status;

use super::{Leader, MOST_NAME_BYTES, Scope};
use crate::scheduler::{Head, Scheduler};
use crate::store::{Fault, wall_clock};

/// Running or paused.
pub(crate) const MAX_QUEUED: usize = 1_000;
const MAX_KEPT: usize = 100_000;

pub(super) fn unknown(id: &str) -> Status {
    Status::not_found(format!("there is no campaign {}", text::clipped(id, MOST_NAME_BYTES)))
}

fn check_room(scheduler: &Scheduler) -> Result<(), Status> {
    if let Some(why) = scheduler.store_trouble() {
        return Err(Fault::Unavailable(why.into()).into());
    }
    match scheduler.campaign_counts() {
        (MAX_QUEUED.., _) => Err(Status::resource_exhausted(format!(
            "the limit of {MAX_QUEUED} running or paused campaigns is reached; wait for one to end, or cancel one"
        ))),
        (_, MAX_KEPT..) => Err(Status::resource_exhausted(format!(
            "the limit of {MAX_KEPT} kept campaigns is reached; delete some, or give the coordinator --keep"
        ))),
        _ => Ok(()),
    }
}

fn check_terms(request: &api::SubmitRequest) -> Result<(), String> {
    if !(-MAX_PRIORITY..=MAX_PRIORITY).contains(&request.priority) {
        Err(format!("the priority must be from -{MAX_PRIORITY} to {MAX_PRIORITY}"))
    } else if request.weight > MAX_WEIGHT {
        Err(format!("the weight must be at most {MAX_WEIGHT}"))
    } else if request.submitter.len() > MOST_NAME_BYTES || request.submitter.contains(char::is_control) {
        Err(format!("the submitter must be one line of at most {MOST_NAME_BYTES} bytes"))
    } else {
        Ok(())
    }
}

impl Leader {
    pub(crate) async fn submit(&self, request: api::SubmitRequest) -> Result<String, Status> {
        check_terms(&request).map_err(Status::invalid_argument)?;
        let api::SubmitRequest { campaign, overrides, files, request_id, submitter, priority, weight, no_cache } =
            request;
        let as_uploaded = |api::File { path, digest, executable }| UploadedFile { path, digest, executable };
        let mut upload = Upload { campaign, overrides, files: files.into_iter().map(as_uploaded).collect() };
        upload.files.sort_by(|a, b| a.path.cmp(&b.path));
        upload.validate().map_err(Status::invalid_argument)?;

        let id = match &self.scope {
            Scope::Run(id) => id.clone(),
            // The id follows from the request, so any leader knows a repeat for what it is.
            _ => {
                let unique = request_id.is_empty().then(|| (wall_clock(), getrandom::u64().unwrap_or_default()));
                blake3::hash(&message::encode(&(request_id, unique, &submitter, &upload))).to_hex()[..12].to_owned()
            }
        };
        let digests: Vec<_> = upload.files.iter().map(|file| file.digest.clone()).collect();
        if self.status(&id).is_err() {
            self.look(check_room)?;
            let Campaign { name, resources, sources, .. } = self.read_campaign(&upload, &digests).await?;
            self.pin_corpus(&sources, &mut upload).await?;
            let (submitted_at, weight, uses_cache) = (wall_clock().as_secs(), weight.max(1), !no_cache);
            let head = Head { name, submitted_at, submitter, priority, weight, resources, uses_cache, upload };
            self.enter(&id, head)?;
        }
        confirm(self.flush_states().await, &format!("it has accepted the campaign as {id}"))?;
        self.files.unpin(&digests).await;
        Ok(id)
    }

    /// Does nothing if the campaign is there already.
    pub(crate) fn enter(&self, id: &str, head: Head) -> Result<(), Status> {
        self.act(|scheduler| match scheduler.status(id) {
            Some(_) => Ok(()),
            None => check_room(scheduler).map(|()| scheduler.handle_submit(id, head)),
        })
    }

    /// Also checks that every file is there.
    async fn read_campaign(&self, upload: &Upload, digests: &[String]) -> Result<Campaign, Status> {
        let mut written = String::new();
        for (UploadedFile { path, digest, .. }, size) in
            upload.files.iter().zip(self.files.sizes(digests, false).await?)
        {
            let size =
                size.ok_or_else(|| Status::aborted(format!("the contents of {path:?} have not been uploaded")))?;
            if *path == upload.campaign && size > MAX_CAMPAIGN_BYTES {
                let mebibytes = MAX_CAMPAIGN_BYTES >> 20;
                return Err(Status::invalid_argument(format!("the campaign file passes the limit of {mebibytes} MiB")));
            } else if *path == upload.campaign {
                written = text::decode(&self.files.read(digest).await.map_err(|fault| match fault {
                    Fault::Damaged(why) => Status::aborted(why),
                    fault => fault.into(),
                })?);
            }
        }
        Campaign::parse(&Document::new(upload.as_written(&upload.campaign), written), &upload.overrides)
            .map_err(|problem| Status::invalid_argument(problem.to_string()))
    }

    pub(crate) fn status(&self, id: &str) -> Result<api::Status, Status> {
        self.look(|scheduler| scheduler.status(id)).ok_or_else(|| unknown(id))
    }

    pub(crate) fn upload(&self, id: &str) -> Result<Vec<u8>, Status> {
        let head = self.look(|scheduler| Some(scheduler.job(id)?.head.clone())).ok_or_else(|| unknown(id))?;
        Ok(message::encode(&head.upload))
    }

    /// A refusal is given only once the state that it rests on is stored, since a failover could undo that.
    async fn try_to(&self, change: impl FnOnce(&mut Scheduler) -> Result<(), String>) -> Result<(), Status> {
        let Err(why) = self.act(change) else { return Ok(()) };
        self.flush_states().await?;
        Err(Status::failed_precondition(why))
    }

    pub(crate) async fn steer(&self, id: &str, wanted: State) -> Result<api::Status, Status> {
        self.status(id)?;
        self.try_to(|scheduler| scheduler.handle_steer(id, wanted)).await?;
        confirm(self.flush().await, &format!("it has campaign {id} as {}", wanted.name()))?;
        self.status(id)
    }

    pub(crate) async fn delete(&self, id: &str) -> Result<(), Status> {
        // An earlier try may have taken it from the scheduler, and not yet from the store.
        self.status(id).map(drop).or_else(|unknown| self.journal.has(id).then_some(()).ok_or(unknown))?;
        self.try_to(|scheduler| scheduler.handle_delete(id)).await?;
        confirm(self.flush_states().await, &format!("it has deleted campaign {id}"))
    }
}

/// A change cannot be taken back, as a write that failed may still land. So the client is told that it stands.
fn confirm(stored: Result<(), Fault>, change: &str) -> Result<(), Status> {
    stored.map_err(|fault| match fault {
        Fault::Deposed => fault.into(),
        _ => Status::unavailable(format!(
            "{change}, but cannot store that yet: {fault}\nIt takes effect once the store works, unless this coordinator stops first."
        )),
    })
}
