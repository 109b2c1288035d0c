//! What a coordinator tells the outside of its work: metrics, traces, logs and the webhook.

mod counters;
mod gauges;
mod traces;
pub(crate) mod webhook;

pub(crate) use gauges::metrics;
pub use traces::Traces;
pub use webhook::Webhook;

use crate::scheduler::{Batch, Event};
use counters::Counters;

/// One for a process, through all of its terms.
#[derive(Default)]
pub struct Telemetry {
    pub(crate) counters: Counters,
    pub(crate) traces: Option<Traces>,
    pub(crate) webhook: Option<Webhook>,
}

impl Telemetry {
    pub fn new(traces: Option<Traces>, webhook: Option<Webhook>) -> Self {
        Self { counters: Counters::default(), traces, webhook }
    }

    pub(crate) fn observe(&self, event: &Event) {
        self.counters.observe(event);
        if let (Event::TaskEnded(task), Some(traces)) = (event, &self.traces) {
            traces.task(task);
        }
    }

    pub(crate) fn observe_stored(&self, batch: &Batch) {
        for update in &batch.updates {
            let (campaign, name) = (update.id.as_str(), update.head.name.as_str());
            if update.cursor == 1 {
                tracing::info!(campaign, name, submitter = update.head.submitter, "a campaign was submitted");
            }
            if update.has_first_finding {
                tracing::info!(campaign, name, "a campaign has its first finding");
            }
            if update.state != update.state_before {
                tracing::info!(campaign, name, "a campaign is {}", update.state.name());
            }
            if let (Some(status), Some(traces)) = (&update.last_status, &self.traces) {
                traces.campaign(status);
            }
        }
    }

    /// Returns once the spans so far have been sent, or could not be.
    pub async fn flush(&self) {
        if let Some(traces) = &self.traces {
            traces.flush().await;
        }
    }
}

/// reqwest has no TLS of its own here, and takes the process's.
fn install_tls() {
    let _ = crate::tls_provider().install_default();
}
