//! A worker's readiness and metrics. Their names are public for good, and they hold no campaign's text.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use morphgrid_engine::campaign::Resources;
use morphgrid_engine::host::Halt;
use morphgrid_engine::tally::Executions;
use morphgrid_engine::task::Done;
use morphgrid_proto::{TASK_SECONDS, VERSION};
use prometheus::core::Collector;
use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, IntGauge, Opts, Registry, TextEncoder};

/// A handle that is cheap to clone.
#[derive(Clone)]
pub struct Vitals {
    registry: Registry,
    is_leaving: Arc<AtomicBool>,
    joined: IntGauge,
    running: IntGauge,
    tasks: IntCounterVec,
    executions: IntCounterVec,
    task_time: HistogramVec,
}

/// Counts a task as running until it is dropped.
pub(super) struct UnderWay {
    vitals: Vitals,
    kind: &'static str,
    began: Instant,
    outcome: &'static str,
}

impl Vitals {
    pub(super) fn new(offers: &Resources, pool: &str) -> Self {
        fn add<M: Collector + Clone + 'static>(registry: &Registry, metric: prometheus::Result<M>) -> M {
            let metric = metric.expect("our names and labels are valid");
            registry.register(Box::new(metric.clone())).expect("each name is used once");
            metric
        }
        let registry = Registry::new();
        let named =
            |name: &str, help: &str| Opts::new(format!("morphgrid_worker_{name}"), help).const_label("pool", pool);
        let gauge = |name, help| add(&registry, IntGauge::with_opts(named(name, help)));
        let info = named("info", "Always 1. Its labels have the pool and the release.").const_label("version", VERSION);
        add(&registry, IntGauge::with_opts(info)).set(1);
        gauge("cores", "The cores that it offers.").set(offers.cpus.into());
        gauge("gpus", "The GPUs that it offers.").set(offers.gpus.into());

        let tasks = named("tasks_total", "Tasks that have ended.");
        let executions = named("executions_total", "Calls, by whether the target or the cache answered.");
        let task_time = HistogramOpts::from(named("task_duration_seconds", "The time of the tasks that were done."));
        let vitals = Self {
            is_leaving: Arc::default(),
            joined: gauge("joined", "1 while it has a stream to the leader."),
            running: gauge("running_tasks", "The tasks that it is running."),
            tasks: add(&registry, IntCounterVec::new(tasks, &["outcome"])),
            executions: add(&registry, IntCounterVec::new(executions, &["source"])),
            task_time: add(&registry, HistogramVec::new(task_time.buckets(TASK_SECONDS.into()), &["kind"])),
            registry,
        };
        // A series that starts at 0 has a rate from its first rise on.
        ["done", "failed", "stopped"].into_iter().for_each(|outcome| drop(vitals.tasks.with_label_values(&[outcome])));
        vitals.count(Executions::default());
        vitals
    }

    fn count(&self, executions: Executions) {
        for (source, count) in executions.by_source() {
            self.executions.with_label_values(&[source]).inc_by(count);
        }
    }

    pub(super) fn set_joined(&self, is_joined: bool) {
        self.joined.set(is_joined.into());
    }

    pub(super) fn set_leaving(&self) {
        self.is_leaving.store(true, Ordering::Relaxed);
    }

    pub(super) fn begin(&self, kind: &'static str) -> UnderWay {
        self.running.inc();
        UnderWay { vitals: self.clone(), kind, began: Instant::now(), outcome: "stopped" }
    }

    pub fn readiness(&self) -> Result<(), &'static str> {
        match (self.is_leaving.load(Ordering::Relaxed), self.joined.get()) {
            (true, _) => Err("draining"),
            (false, 0) => Err("no leader"),
            (false, _) => Ok(()),
        }
    }

    /// In Prometheus' text format.
    pub fn metrics(&self) -> String {
        TextEncoder::new().encode_to_string(&self.registry.gather()).expect("no family is empty")
    }
}

impl UnderWay {
    pub(super) fn end(mut self, outcome: &Result<Done, Halt>) {
        self.outcome = if outcome.is_ok() { "done" } else { "failed" };
        if outcome.is_ok() {
            self.vitals.task_time.with_label_values(&[self.kind]).observe(self.began.elapsed().as_secs_f64());
        }
        if let Ok(Done::Tallied { tally, .. }) = outcome {
            self.vitals.count(tally.executions);
        }
    }
}

impl Drop for UnderWay {
    fn drop(&mut self) {
        self.vitals.running.dec();
        self.vitals.tasks.with_label_values(&[self.outcome]).inc();
    }
}
