//! The metrics that say how things stand, read afresh at each scrape. Their names are public for good.

use morphgrid_engine::text::{clipped, printable};
use morphgrid_proto::VERSION;
use morphgrid_proto::v1::Status;
use prometheus::{GaugeVec, Opts, Registry, TextEncoder};

use super::counters::registered;
use crate::leader::Leader;
use crate::scheduler::{Loads, PoolLoad};

/// Names are labels, so only this many have series at a time.
const MOST_CAMPAIGNS: usize = 50;
const MOST_NAME_BYTES: usize = 100;

/// A metric's name, its help, and its value for one pool or campaign.
type Reading<T> = (&'static str, &'static str, fn(&T) -> Option<f64>);

const OF_A_POOL: [Reading<PoolLoad>; 8] = [
    ("workers", "Workers that are connected.", |it| Some(it.workers as f64)),
    ("cores", "The cores that they offer.", |it| Some(it.cores as f64)),
    ("busy_cores", "The cores that tasks hold.", |it| Some(it.busy_cores as f64)),
    ("gpus", "The GPUs that they offer.", |it| Some(it.gpus as f64)),
    ("running_tasks", "Tasks that workers hold.", |it| Some(it.running_tasks as f64)),
    ("queued_tasks", "An estimate of the tasks still to be handed out.", |it| Some(it.queued_tasks as f64)),
    ("queued_work_seconds", "An estimate of how long what is left takes, one task at a time.", |it| {
        Some(it.queued_seconds)
    }),
    ("wanted_workers", "The workers that would finish in about half a minute.", |it| Some(it.wanted_workers as f64)),
];

fn share(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

const OF_A_CAMPAIGN: [Reading<Status>; 7] = [
    ("campaign_progress_ratio", "How much of its present phase is done.", |it| Some(it.progress)),
    ("campaign_findings", "Its findings.", |it| Some(it.findings as f64)),
    ("campaign_set_aside", "Its groups and mutants that kept ending workers.", |it| Some(it.set_aside as f64)),
    ("campaign_mutants", "Its mutants.", |it| (it.mutants_total > 0).then_some(it.mutants_total as f64)),
    ("campaign_killed_mutants", "Those that are killed.", |it| {
        (it.mutants_total > 0).then_some(it.mutants_killed as f64)
    }),
    ("campaign_line_coverage_ratio", "The share of its lines that ran.", |it| share(it.lines_covered, it.lines_total)),
    ("campaign_branch_coverage_ratio", "The share of its branches that were taken.", |it| {
        share(it.branches_covered, it.branches_total)
    }),
];

struct Gauges(Registry);

impl Gauges {
    fn one(&self, name: &str, help: &str, value: f64) {
        self.named(name, help, &[]).with_label_values::<&str>(&[]).set(value);
    }

    fn by<L: AsRef<str>>(&self, name: &str, help: &str, label: &str, values: impl IntoIterator<Item = (L, f64)>) {
        let gauge = self.named(name, help, &[label]);
        values.into_iter().for_each(|(of, value)| gauge.with_label_values(&[of.as_ref()]).set(value));
    }

    fn named(&self, name: &str, help: &str, labels: &[&str]) -> GaugeVec {
        registered(&self.0, GaugeVec::new(Opts::new(format!("morphgrid_{name}"), help), labels))
    }

    fn add_those_of(&self, leader: &Leader) {
        let (Loads { pools, unplaceable }, states, campaigns, is_up) = leader.look(|it| {
            (it.loads(), it.campaigns_by_state(), it.latest_of_each_name(MOST_CAMPAIGNS), it.store_trouble().is_none())
        });
        self.one("store_up", "1 while progress can be stored.", is_up.into());
        self.one("cache_memory_bytes", "The cached executions that are in memory.", leader.cache_bytes() as f64);
        self.one(
            "unplaceable_campaigns",
            "Running campaigns that no worker or declared pool can take.",
            unplaceable as f64,
        );
        self.by(
            "campaigns",
            "Campaigns that are kept.",
            "state",
            states.into_iter().map(|(state, count)| (state, count as f64)),
        );
        for (name, help, read) in OF_A_POOL {
            self.by(name, help, "pool", pools.iter().filter_map(|pool| Some((&pool.name, read(pool)?))));
        }
        let label = |status: &Status| clipped(&printable(&status.name), MOST_NAME_BYTES);
        for (name, help, read) in OF_A_CAMPAIGN {
            self.by(name, help, "campaign", campaigns.iter().filter_map(|it| Some((label(it), read(it)?))));
        }
    }
}

/// In Prometheus' text format. A standby says only that it is one.
pub(crate) fn metrics(leader: Option<&Leader>) -> String {
    let gauges = Gauges(Registry::new());
    gauges.by("build_info", "Always 1. Its label has the release.", "version", [(VERSION, 1.0)]);
    gauges.one("leader", "1 on the coordinator that leads, and 0 on a standby.", leader.is_some().into());
    leader.inspect(|leader| gauges.add_those_of(leader));
    let counters = leader.map(|leader| leader.telemetry.counters.gather()).unwrap_or_default();
    TextEncoder::new().encode_to_string(&[gauges.0.gather(), counters].concat()).expect("no family is empty")
}
