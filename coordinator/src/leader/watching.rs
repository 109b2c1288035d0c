//! Follows a campaign for one watcher. Each samples for itself, so a slow one holds nobody up.

use std::time::Duration;

use morphgrid_proto::v1::{self as api, WatchResponse};
use tokio::sync::mpsc;
use tonic::{Code, Status};

use super::Leader;
use crate::store::Fault;

const INTERVAL: Duration = Duration::from_millis(250);

impl Leader {
    /// Returns when the campaign has ended, or the watcher has gone.
    pub(crate) async fn watch(
        &self,
        id: &str,
        resume_from: Option<u64>,
        watcher: &mpsc::Sender<Result<WatchResponse, Status>>,
    ) -> Result<(), Status> {
        let (mut changes, mut last) = (self.changes(), None::<api::Status>);
        while !watcher.is_closed() {
            if self.is_retired() {
                return Err(Fault::Deposed.into());
            }
            let status = self.status(id)?;
            if last.as_ref() != Some(&status) {
                let since = last.as_ref().map(|last| last.cursor).or(resume_from).unwrap_or(0);
                let with_moments = last.is_none() && resume_from.is_some();
                for response in self.news(&status, since, with_moments).await? {
                    let _ = watcher.send(Ok(response)).await;
                }
            }
            if last.insert(status).ended {
                break;
            }
            let _ = tokio::time::timeout(INTERVAL, changes.changed()).await;
        }
        Ok(())
    }

    async fn news(&self, now: &api::Status, since: u64, with_moments: bool) -> Result<Vec<WatchResponse>, Status> {
        let only_the_status = || vec![WatchResponse { status: Some(now.clone()), new_findings: Vec::new() }];
        if since >= now.cursor || !with_moments && now.findings == 0 {
            return Ok(only_the_status());
        }
        match self.with_job(&now.id, |job| job.news(now, since, with_moments)).await {
            Err(damage) if damage.code() == Code::DataLoss => Ok(only_the_status()),
            news => news,
        }
    }
}
