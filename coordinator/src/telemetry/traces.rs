//! OpenTelemetry traces: one for each campaign, with a span for each task.
//!
//! Their ids follow from the campaign's, so that every leader adds to the same trace.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use morphgrid_proto::VERSION;
use morphgrid_proto::v1::Status;
use opentelemetry::trace::{self, SpanContext, SpanId, SpanKind, TraceFlags, TraceId, TraceState};
use opentelemetry::{InstrumentationScope, KeyValue};
use opentelemetry_otlp::{SpanExporter, WithExportConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::{SpanData, SpanExporter as _};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, timeout_at};

use crate::scheduler::{Ending, TaskEnd};
use crate::store::locked;

/// Past this, spans are dropped: a slow collector must not slow a campaign, or fill the memory.
const MOST_WAITING: usize = 8_192;
const BATCH_SPANS: usize = 512;
const BATCH_TIME: Duration = Duration::from_secs(1);
/// A campaign's first tasks all have spans. From then on about this many have, each time that their number doubles.
const SPANS_FOR_EACH_DOUBLING: u64 = 500;

pub struct Traces {
    queue: mpsc::Sender<Message>,
    /// By campaign, the tasks that were done and those that were not.
    counts: Mutex<HashMap<String, [u64; 2]>>,
}

enum Message {
    Span(Box<SpanData>),
    Flush(oneshot::Sender<()>),
}

impl Traces {
    /// Sends OTLP over HTTP to `base`, or else where the standard variables say.
    pub fn start(base: Option<&str>) -> Result<Self, String> {
        super::install_tls();
        let endpoint = base.map(|base| format!("{}/v1/traces", base.trim_end_matches('/'))).unwrap_or_default();
        let mut exporter =
            SpanExporter::builder().with_http().with_endpoint(endpoint).build().map_err(|error| error.to_string())?;
        let resource = Resource::builder().with_attribute(KeyValue::new("service.version", VERSION));
        let is_named = std::env::var_os("OTEL_SERVICE_NAME").is_some();
        exporter.set_resource(&if is_named { resource } else { resource.with_service_name("morphgrid") }.build());
        let (queue, spans) = mpsc::channel(MOST_WAITING);
        tokio::spawn(export(exporter, spans));
        Ok(Self { queue, counts: Mutex::default() })
    }

    pub(super) fn task(&self, task: &TaskEnd) {
        let (outcome, status) = match &task.ending {
            Ending::Done(_) => ("done", trace::Status::Unset),
            Ending::HandedBack => ("handed_back", trace::Status::Unset),
            Ending::WorkerLost => ("worker_lost", trace::Status::error("its worker was lost")),
            Ending::Failed(why) => ("failed", trace::Status::error(why.clone())),
        };
        if task.kind != "prepare" && !self.samples(&task.campaign, outcome == "done") {
            return;
        }
        let mut attributes = vec![
            KeyValue::new("morphgrid.worker", task.worker.clone()),
            KeyValue::new("morphgrid.pool", task.pool.clone()),
            KeyValue::new("morphgrid.outcome", outcome),
        ];
        if let Some(area) = &task.area {
            let axes =
                [("relations", area.relations.clone()), ("sources", area.sources.clone()), ("mutants", area.mutants())];
            let axes = axes.into_iter().filter(|(_, range)| !range.is_empty());
            attributes
                .extend(axes.map(|(axis, range)| KeyValue::new(format!("morphgrid.{axis}"), format!("{range:?}"))));
        }
        let root = root(&task.campaign, task.head.submitted_at);
        let own = SpanId::from(getrandom::u64().unwrap_or(1).max(1));
        self.send(SpanData {
            span_context: SpanContext::new(
                root.span_context.trace_id(),
                own,
                TraceFlags::SAMPLED,
                false,
                TraceState::NONE,
            ),
            parent_span_id: root.span_context.span_id(),
            name: task.kind.into(),
            start_time: root.end_time - task.took,
            attributes: [root.attributes, attributes].concat(),
            status,
            ..root
        });
    }

    fn samples(&self, campaign: &str, is_done: bool) -> bool {
        let mut counts = locked(&self.counts);
        let count = &mut counts.entry(campaign.into()).or_default()[usize::from(is_done)];
        *count += 1;
        count.is_multiple_of((*count / (2 * SPANS_FOR_EACH_DOUBLING) + 1).next_power_of_two())
    }

    /// For one that has ended for good.
    pub(super) fn campaign(&self, status: &Status) {
        locked(&self.counts).remove(&status.id);
        let mut span = root(&status.id, status.submitted_at);
        span.attributes.extend([
            KeyValue::new("morphgrid.name", status.name.clone()),
            KeyValue::new("morphgrid.submitter", status.submitter.clone()),
            KeyValue::new("morphgrid.state", status.state.clone()),
            KeyValue::new("morphgrid.findings", status.findings as i64),
        ]);
        if !status.message.is_empty() {
            span.status = trace::Status::error(status.message.clone());
        }
        self.send(span);
    }

    fn send(&self, span: SpanData) {
        let _ = self.queue.try_send(Message::Span(Box::new(span)));
    }

    pub(super) async fn flush(&self) {
        let (sender, flushed) = oneshot::channel();
        let _ = self.queue.send(Message::Flush(sender)).await;
        let _ = flushed.await;
    }
}

/// A campaign's own span, from its submission until now.
fn root(campaign: &str, submitted_at: u64) -> SpanData {
    let hash = blake3::hash(format!("{campaign} {submitted_at}").as_bytes());
    let (trace, span) = (hash.as_bytes().first_chunk(), hash.as_bytes().last_chunk());
    let (trace, span) = trace.zip(span).expect("a hash has 32 bytes");
    let (trace, span) = (TraceId::from_bytes(*trace), SpanId::from_bytes(*span));
    SpanData {
        span_context: SpanContext::new(trace, span, TraceFlags::SAMPLED, false, TraceState::NONE),
        parent_span_id: SpanId::INVALID,
        parent_span_is_remote: false,
        span_kind: SpanKind::Internal,
        name: "campaign".into(),
        start_time: SystemTime::UNIX_EPOCH + Duration::from_secs(submitted_at),
        end_time: SystemTime::now(),
        attributes: vec![KeyValue::new("morphgrid.campaign", campaign.to_owned())],
        dropped_attributes_count: 0,
        events: Default::default(),
        links: Default::default(),
        status: trace::Status::Unset,
        instrumentation_scope: InstrumentationScope::builder("morphgrid").with_version(VERSION).build(),
    }
}

async fn export(exporter: SpanExporter, mut queue: mpsc::Receiver<Message>) {
    let mut is_failing = false;
    while let Some(first) = queue.recv().await {
        let (mut batch, mut next, due) = (Vec::new(), Some(first), Instant::now() + BATCH_TIME);
        let flusher = loop {
            match next {
                Some(Message::Span(span)) => batch.push(*span),
                Some(Message::Flush(flusher)) => break Some(flusher),
                None => break None,
            }
            next = if batch.len() < BATCH_SPANS { timeout_at(due, queue.recv()).await.ok().flatten() } else { None };
        };
        if !batch.is_empty() {
            let outcome = exporter.export(batch).await;
            if let (Err(error), false) = (&outcome, std::mem::replace(&mut is_failing, outcome.is_err())) {
                tracing::warn!("spans are dropped until the collector takes them: {error}");
            }
        }
        drop(flusher);
    }
}
