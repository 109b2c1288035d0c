//! A coordinator's public HTTP routes.

use axum::extract::{Path, State};
use axum::http::header;
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};
use morphgrid_engine::message;
use morphgrid_proto::v1::{Status, Worker};

use super::dashboard::Dashboard;
use super::guard::Guard;
use super::http::{self, Monitored, Refusal};
use super::listener::Listener;
use crate::leader::aside;
use crate::node::Role;
use crate::scheduler::PoolLoad;
use crate::{Coordinator, telemetry};

impl Coordinator {
    pub async fn serve_http(&self, listener: Listener, guard: &Guard, dashboard: &Dashboard) -> std::io::Result<()> {
        let routes = Router::new()
            .route("/api/v1/workers", get(workers))
            .route("/api/v1/pools", get(pools))
            .route("/api/v1/pools/{name}", get(pool))
            .route("/api/v1/campaigns", get(campaigns))
            .route("/api/v1/campaigns/{id}", get(campaign))
            .route("/api/v1/campaigns/{id}/result", get(result))
            .with_state(self.clone());
        http::serve(self.clone(), routes.merge(dashboard.routes(self)), listener, guard).await
    }
}

impl Monitored for Coordinator {
    /// A standby is ready too, as it can point to the leader.
    fn readiness(&self) -> Result<(), &'static str> {
        if matches!(self.role(), Role::StandingBy { leader: None, .. }) { Err("no leader") } else { Ok(()) }
    }

    fn metrics(&self) -> String {
        telemetry::metrics(self.leader().ok().as_deref())
    }
}

async fn workers(State(coordinator): State<Coordinator>) -> Result<Json<Vec<Worker>>, Refusal> {
    Ok(Json(coordinator.leader()?.look(|scheduler| scheduler.workers())))
}

async fn pools(State(coordinator): State<Coordinator>) -> Result<Json<Vec<PoolLoad>>, Refusal> {
    Ok(Json(coordinator.leader()?.look(|scheduler| scheduler.loads().pools)))
}

async fn pool(coordinator: State<Coordinator>, Path(name): Path<String>) -> Result<Json<PoolLoad>, Refusal> {
    let found = pools(coordinator).await?.0.into_iter().find(|pool| pool.name == name);
    Ok(Json(found.ok_or_else(|| tonic::Status::not_found("no such pool is declared, or has had a worker"))?))
}

async fn campaigns(State(coordinator): State<Coordinator>) -> Result<Json<Vec<Status>>, Refusal> {
    Ok(Json(coordinator.leader()?.look(|scheduler| scheduler.statuses())))
}

async fn campaign(State(coordinator): State<Coordinator>, Path(id): Path<String>) -> Result<Json<Status>, Refusal> {
    Ok(Json(coordinator.leader()?.status(&id)?))
}

async fn result(State(coordinator): State<Coordinator>, Path(id): Path<String>) -> Result<impl IntoResponse, Refusal> {
    let snapshot = coordinator.leader()?.snapshot(&id).await?;
    Ok(([(header::CONTENT_TYPE, "application/json")], aside(move || message::encode(&snapshot.report())).await?))
}
