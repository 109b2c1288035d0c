//! HTTP for monitoring. It only reads.

use axum::extract::{ConnectInfo, Path, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use morphgrid_proto::v1::{Status, Worker};
use tonic::Code;

use super::guard::{Guard, Rights};
use super::listener::{Listener, Peer};
use crate::Coordinator;
use crate::node::Role;

struct Refusal(tonic::Status);

impl From<tonic::Status> for Refusal {
    fn from(status: tonic::Status) -> Self {
        Self(status)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let body = Json(serde_json::json!({"error": self.0.message()}));
        match self.0.code() {
            Code::Unauthenticated => {
                (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], body).into_response()
            }
            Code::PermissionDenied => (StatusCode::FORBIDDEN, body).into_response(),
            Code::NotFound => (StatusCode::NOT_FOUND, body).into_response(),
            _ => (StatusCode::SERVICE_UNAVAILABLE, body).into_response(),
        }
    }
}

impl Coordinator {
    pub async fn serve_http(&self, listener: Listener, guard: &Guard) -> std::io::Result<()> {
        let guarded = Router::new()
            .route("/api/v1/workers", get(workers))
            .route("/api/v1/campaigns", get(campaigns))
            .route("/api/v1/campaigns/{id}", get(campaign))
            .route_layer(middleware::from_fn_with_state(guard.clone(), admit));
        let routes = guarded.route("/healthz", get(async || "ok\n")).route("/readyz", get(readiness));
        axum::serve(listener, routes.with_state(self.clone()).into_make_service_with_connect_info::<Peer>()).await
    }
}

async fn admit(
    State(guard): State<Guard>,
    ConnectInfo(peer): ConnectInfo<Peer>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let authorization = request.headers().get(header::AUTHORIZATION).map(|value| value.as_bytes());
    guard.admit(Some(&peer), authorization, Rights::Client)?;
    Ok(next.run(request).await)
}

/// A standby is ready too, as it can point to the leader. It is open to all, and so gives no reason.
async fn readiness(State(coordinator): State<Coordinator>) -> (StatusCode, &'static str) {
    match coordinator.role() {
        Role::StandingBy { leader: None, .. } => (StatusCode::SERVICE_UNAVAILABLE, "no leader\n"),
        _ => (StatusCode::OK, "ok\n"),
    }
}

async fn workers(State(coordinator): State<Coordinator>) -> Result<Json<Vec<Worker>>, Refusal> {
    Ok(Json(coordinator.leader()?.look(|scheduler| scheduler.workers())))
}

async fn campaigns(State(coordinator): State<Coordinator>) -> Result<Json<Vec<Status>>, Refusal> {
    Ok(Json(coordinator.leader()?.look(|scheduler| scheduler.statuses())))
}

async fn campaign(State(coordinator): State<Coordinator>, Path(id): Path<String>) -> Result<Json<Status>, Refusal> {
    Ok(Json(coordinator.leader()?.status(&id)?))
}
