//! The metrics that count what has happened. Their names are public for good.

use std::time::Duration;

use morphgrid_engine::tally::{Counts, Executions};
use morphgrid_proto::TASK_SECONDS;
use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{Histogram, HistogramOpts, HistogramVec, IntCounterVec, Opts, Registry};

use crate::scheduler::{Counted, Ending, Event};

pub(crate) struct Counters {
    registry: Registry,
    groups: IntCounterVec,
    executions: IntCounterVec,
    retries: IntCounterVec,
    notices: IntCounterVec,
    shard_time: HistogramVec,
    commit_time: Histogram,
}

pub(super) fn registered<M: Collector + Clone + 'static>(registry: &Registry, metric: prometheus::Result<M>) -> M {
    let metric = metric.expect("our names and labels are valid");
    registry.register(Box::new(metric.clone())).expect("each name is used once");
    metric
}

impl Default for Counters {
    fn default() -> Self {
        let registry = Registry::new();
        // A series that starts at 0 has a rate from its first rise on.
        let counter = |name: &str, help: &str, label: &str, values: &[&str]| {
            let counter = registered(&registry, IntCounterVec::new(Opts::new(name, help), &[label]));
            values.iter().for_each(|value| drop(counter.with_label_values(&[value])));
            counter
        };
        let shard_time = HistogramOpts::new(
            "morphgrid_shard_duration_seconds",
            "The time from handing a shard out to having its tally.",
        );
        let commit_time =
            HistogramOpts::new("morphgrid_commit_duration_seconds", "The time that it takes to store progress.");
        Self {
            groups: counter(
                "morphgrid_groups_total",
                "Groups judged on the original.",
                "verdict",
                &Counts::default().by_verdict().map(|(verdict, _)| verdict),
            ),
            executions: counter(
                "morphgrid_executions_total",
                "Calls, by whether the target or the cache answered.",
                "source",
                &Executions::default().by_source().map(|(source, _)| source),
            ),
            retries: counter(
                "morphgrid_task_retries_total",
                "Tasks that failed, were lost with their workers, or got a second copy.",
                "reason",
                &["failed", "worker_lost", "slow"],
            ),
            notices: counter(
                "morphgrid_webhook_notices_total",
                "Tries at telling the webhook of something.",
                "outcome",
                &["delivered", "retried", "dropped", "needless"],
            ),
            shard_time: registered(&registry, HistogramVec::new(shard_time.buckets(TASK_SECONDS.into()), &["pool"])),
            commit_time: registered(&registry, Histogram::with_opts(commit_time)),
            registry,
        }
    }
}

impl Counters {
    pub(super) fn observe(&self, event: &Event) {
        let retry = |reason| self.retries.with_label_values(&[reason]).inc();
        let Event::TaskEnded(task) = event else { return retry("slow") };
        match &task.ending {
            Ending::Done(Counted { groups, executions }) if task.area.is_some() => {
                self.shard_time.with_label_values(&[&*task.pool]).observe(task.took.as_secs_f64());
                for (verdict, count) in groups.by_verdict() {
                    self.groups.with_label_values(&[verdict]).inc_by(count);
                }
                for (source, count) in executions.by_source() {
                    self.executions.with_label_values(&[source]).inc_by(count);
                }
            }
            Ending::Failed(_) => retry("failed"),
            Ending::WorkerLost => retry("worker_lost"),
            Ending::Done(_) | Ending::HandedBack => {}
        }
    }

    pub(crate) fn observe_commit(&self, took: Duration) {
        self.commit_time.observe(took.as_secs_f64());
    }

    pub(crate) fn count_notice(&self, outcome: &str) {
        self.notices.with_label_values(&[outcome]).inc();
    }

    pub(super) fn gather(&self) -> Vec<MetricFamily> {
        self.registry.gather()
    }
}
