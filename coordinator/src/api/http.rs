//! What every HTTP server of ours has: the guard, the probes and the metrics. None of them changes anything.

use axum::extract::{ConnectInfo, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use tonic::Code;

use super::guard::{Guard, Rights};
use super::listener::{Listener, Peer};

const CHALLENGES: [&str; 2] = ["Bearer", "Basic realm=\"morphgrid: the password is the token\", charset=\"UTF-8\""];

/// A process that can be probed and scraped.
pub trait Monitored: Clone + Send + Sync + 'static {
    /// The probes are open to all, so the reason must give nothing away.
    fn readiness(&self) -> Result<(), &'static str>;

    /// In Prometheus' text format.
    fn metrics(&self) -> String;
}

pub(super) struct Refusal(tonic::Status);

impl From<tonic::Status> for Refusal {
    fn from(status: tonic::Status) -> Self {
        Self(status)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = Json(serde_json::json!({"error": self.0.message()})).into_response();
        let mut add = |name, value| response.headers_mut().append(name, HeaderValue::from_static(value));
        let status = match self.0.code() {
            Code::Unauthenticated => {
                CHALLENGES.into_iter().for_each(|challenge| _ = add(header::WWW_AUTHENTICATE, challenge));
                StatusCode::UNAUTHORIZED
            }
            Code::PermissionDenied => StatusCode::FORBIDDEN,
            Code::NotFound => StatusCode::NOT_FOUND,
            Code::DataLoss | Code::Internal => StatusCode::INTERNAL_SERVER_ERROR,
            _ => {
                // A new connection may be led to the leader, where this one would stay with a standby.
                add(header::CONNECTION, "close");
                StatusCode::SERVICE_UNAVAILABLE
            }
        };
        (status, response).into_response()
    }
}

/// Serves `/healthz`, `/readyz` and `/metrics`.
pub async fn serve_probes(subject: impl Monitored, listener: Listener, guard: &Guard) -> std::io::Result<()> {
    serve(subject, Router::new(), listener, guard).await
}

pub(super) async fn serve(
    subject: impl Monitored,
    more: Router,
    listener: Listener,
    guard: &Guard,
) -> std::io::Result<()> {
    let probed = subject.clone();
    let metrics =
        async move || ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], subject.metrics());
    let readiness = async move || match probed.readiness() {
        Ok(()) => (StatusCode::OK, "ok\n".to_owned()),
        Err(why) => (StatusCode::SERVICE_UNAVAILABLE, format!("{why}\n")),
    };
    let routes = more
        .route("/metrics", get(metrics))
        .route_layer(middleware::from_fn_with_state(guard.clone(), admit))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness));
    axum::serve(listener, routes.into_make_service_with_connect_info::<Peer>()).await
}

async fn admit(
    State(guard): State<Guard>,
    ConnectInfo(peer): ConnectInfo<Peer>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let headers = request.headers();
    let given = |name| headers.get(name).map(HeaderValue::as_bytes);
    guard.admit_host(given(header::HOST))?;
    guard.admit(Some(&peer), given(header::AUTHORIZATION), Rights::Viewer)?;
    let mut response = next.run(request).await;
    for (name, value) in [(header::CACHE_CONTROL, "no-store"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    Ok(response)
}
