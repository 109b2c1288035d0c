//! The dashboard's page, and the private routes that feed it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::extract::{Path, State};
use axum::http::header;
use axum::response::{Html, IntoResponse};
use axum::routing::get;
use axum::{Json, Router};
use morphgrid_proto::VERSION;
use morphgrid_report::view::{LIVE_POLICY, View, live_page};
use morphgrid_report::{Annex, Baseline, Report};
use serde_json::json;
use tonic::Status;

use super::http::Refusal;
use crate::Coordinator;
use crate::leader::{Leader, aside};
use crate::store::locked;

const MOST_CAMPAIGNS: usize = 200;
const MOST_WORKERS: usize = 500;
const MOST_RESULTS_KEPT: usize = 32;
const UNUSED_FOR: Duration = Duration::from_secs(30);
/// However many look, a result is built anew for no more than this part of the time.
const BUILDING_SHARE: u32 = 10;

/// A handle that is cheap to clone.
#[derive(Clone)]
pub struct Dashboard(Arc<Shared>);

struct Shared {
    /// The one campaign of a `run`.
    only: Option<String>,
    replay: Box<dyn Fn(&str) -> String + Send + Sync>,
    baseline: Option<Arc<Baseline>>,
    last_visit: Mutex<Option<Instant>>,
    /// With when each was last used, the latest first. It is held while one is built, so that watchers share the work.
    results: tokio::sync::Mutex<VecDeque<(Instant, Arc<Built>)>>,
}

struct Built {
    report: Report,
    annex: Annex,
    /// The campaign's time of submission, and its cursor.
    version: (u64, u64),
    good_until: Instant,
}

impl Default for Dashboard {
    fn default() -> Self {
        Self::new(None, |finding| format!("morphgrid replay CAMPAIGN {finding} --from result.json"), None)
    }
}

impl Dashboard {
    /// `replay` gives the command for a finding's id.
    pub fn new(
        only: Option<String>,
        replay: impl Fn(&str) -> String + Send + Sync + 'static,
        baseline: Option<Arc<Baseline>>,
    ) -> Self {
        let (last_visit, results) = Default::default();
        Self(Arc::new(Shared { only, replay: Box::new(replay), baseline, last_visit, results }))
    }

    pub fn was_visited_within(&self, time: Duration) -> bool {
        locked(&self.0.last_visit).is_some_and(|visit| visit.elapsed() < time)
    }

    pub(super) fn routes(&self, coordinator: &Coordinator) -> Router {
        Router::new()
            .route("/", get(async || ([(header::CONTENT_SECURITY_POLICY, LIVE_POLICY)], Html(live_page()))))
            .route("/ui/cluster", get(cluster))
            .route("/ui/campaigns/{id}/status", get(status))
            .route("/ui/campaigns/{id}/{*part}", get(part))
            .with_state((self.clone(), coordinator.clone()))
    }

    async fn result(&self, leader: &Leader, id: &str) -> Result<Arc<Built>, Status> {
        let mut results = self.0.results.lock().await;
        let (status, began) = (leader.status(id)?, Instant::now());
        let version = (status.submitted_at, status.cursor);
        let known = results.iter().position(|(_, it)| it.report.id == id).and_then(|at| Some(results.remove(at)?.1));
        let built = match known.filter(|known| known.version.0 == version.0) {
            Some(known) if known.version == version || began < known.good_until && !status.ended => known,
            earlier => {
                let snapshot = leader.snapshot(id).await?;
                let sources = match earlier.filter(|earlier| !earlier.annex.sources.is_empty()) {
                    Some(earlier) => aside(move || earlier.annex.sources.clone()).await?,
                    None => leader.sources(&snapshot).await?,
                };
                let (annex, baseline) = (Annex { sources, history: snapshot.history() }, self.0.baseline.clone());
                let mut report = aside(move || snapshot.report()).await?;
                baseline.inspect(|baseline| report.compare_with(baseline));
                Arc::new(Built { report, annex, version, good_until: began + began.elapsed() * BUILDING_SHARE })
            }
        };
        results.retain(|(used, _)| used.elapsed() < UNUSED_FOR);
        results.push_front((Instant::now(), built.clone()));
        results.truncate(MOST_RESULTS_KEPT);
        Ok(built)
    }
}

async fn cluster(
    State((dashboard, coordinator)): State<(Dashboard, Coordinator)>,
) -> Result<impl IntoResponse, Refusal> {
    let (campaigns, (_, campaign_count), mut workers, loads) = coordinator.leader()?.look(|scheduler| {
        (scheduler.latest(MOST_CAMPAIGNS), scheduler.campaign_counts(), scheduler.workers(), scheduler.loads())
    });
    workers.truncate(MOST_WORKERS);
    Ok(Json(json!({
        "version": VERSION, "only": dashboard.0.only, "campaigns": campaigns, "campaign_count": campaign_count,
        "workers": workers, "pools": loads.pools,
    })))
}

/// An open page asks for this every second.
async fn status(
    State((dashboard, coordinator)): State<(Dashboard, Coordinator)>,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, Refusal> {
    *locked(&dashboard.0.last_visit) = Some(Instant::now());
    Ok(Json(coordinator.leader()?.status(&id)?))
}

async fn part(
    State((dashboard, coordinator)): State<(Dashboard, Coordinator)>,
    Path((id, part)): Path<(String, String)>,
) -> Result<impl IntoResponse, Refusal> {
    let built = dashboard.result(&*coordinator.leader()?, &id).await?;
    let view = move || View { report: &built.report, annex: &built.annex, replay: &dashboard.0.replay }.part(&part);
    let json = aside(view).await?.ok_or_else(|| Status::not_found("the campaign has no such thing"))?;
    Ok(([(header::CONTENT_TYPE, "application/json")], json))
}
