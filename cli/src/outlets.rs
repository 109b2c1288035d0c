//! The webhook and the collector of traces: their flags, and their start and end.

use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use morphgrid_coordinator::{Coordinator, Telemetry, Traces, Webhook};

use crate::failure::Failure;
use crate::output;

/// How long a process that is ending waits for each.
const LAST_WAIT: Duration = Duration::from_secs(10);

#[derive(Args)]
pub struct Outlets {
    /// Post JSON to this URL at each campaign's first finding, and at its end
    #[arg(long, value_name = "URL", env = "MORPHGRID_WEBHOOK", hide_env_values = true)]
    webhook: Option<String>,
    /// Send traces to this OTLP collector over HTTP, as in http://HOST:4318 [default: $OTEL_EXPORTER_OTLP_ENDPOINT]
    #[arg(long, value_name = "URL", env = "MORPHGRID_OTLP_ENDPOINT", hide_env_values = true)]
    otlp_endpoint: Option<String>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl Outlets {
    pub fn open(&self) -> Result<Arc<Telemetry>, Failure> {
        let webhook = self.webhook.as_deref().filter(|url| !url.is_empty()).map(Webhook::new).transpose();
        let webhook = webhook.map_err(|why| Failure::wrong(format!("cannot use --webhook: {why}")))?;
        Ok(Arc::new(Telemetry::new(self.traces()?, webhook)))
    }

    fn traces(&self) -> Result<Option<Traces>, Failure> {
        if let Some(base) = self.otlp_endpoint.as_deref().filter(|url| !url.is_empty()) {
            let started = match base.starts_with("http://") || base.starts_with("https://") {
                true => Traces::start(Some(base)),
                false => Err("it must be a URL that begins with http:// or https://".into()),
            };
            return started.map(Some).map_err(|why| Failure::wrong(format!("cannot use --otlp-endpoint: {why}")));
        }
        let setting = |name| {
            variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}")).or(variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
        };
        let is_off = variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true"))
            || variable("OTEL_TRACES_EXPORTER").is_some_and(|exporters| !exporters.contains("otlp"));
        if is_off || setting("ENDPOINT").is_none() {
            return Ok(None);
        }
        // These variables may be meant for other programs, so what does not suit us is no error.
        let started = match setting("PROTOCOL").as_deref() {
            Some("grpc") => Err("it speaks OTLP over HTTP, and the OTEL variables ask for gRPC".into()),
            _ => Traces::start(None),
        };
        Ok(started.inspect_err(|why| output::warn(&format!("morphgrid sends no traces: {why}"))).ok())
    }
}

/// Waits a little for what is still to be sent.
pub async fn close(coordinator: &Coordinator, telemetry: &Telemetry) {
    let wait = async |work| tokio::time::timeout(LAST_WAIT, work).await;
    let (notified, _) =
        tokio::join!(wait(coordinator.all_notified()), tokio::time::timeout(LAST_WAIT, telemetry.flush()));
    if notified.is_err() {
        output::warn("the webhook has not been told of everything");
    }
}
