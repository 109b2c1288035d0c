//! HTTP for monitoring. It only reads.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use tokio::net::TcpListener;

use crate::Coordinator;

impl Coordinator {
    pub async fn serve_http(&self, listener: TcpListener) -> std::io::Result<()> {
        let routes = Router::new()
            .route("/healthz", get(async || "ok\n"))
            // It listens only once its store is loaded, so to answer is to be ready.
            .route("/readyz", get(async || "ok\n"))
            .route(
                "/api/v1/workers",
                get(async |State(this): State<Self>| Json(this.look(|scheduler| scheduler.workers()))),
            )
            .route(
                "/api/v1/campaigns",
                get(async |State(this): State<Self>| Json(this.look(|scheduler| scheduler.statuses()))),
            )
            .route(
                "/api/v1/campaigns/{id}",
                get(async |State(this): State<Self>, Path(id): Path<String>| {
                    this.look(|scheduler| scheduler.status(&id)).map(Json).ok_or(StatusCode::NOT_FOUND)
                }),
            );
        axum::serve(listener, routes.with_state(self.clone())).await
    }
}
