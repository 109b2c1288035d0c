//! The tasks that are running, and the stations that they run on.

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use morphgrid_engine::host::Halt;
use morphgrid_engine::message;
use morphgrid_engine::task::{Done, Order};
use morphgrid_proto::MAX_MESSAGE_BYTES;
use morphgrid_proto::worker::v1::Assignment;
use tokio::sync::{OnceCell, mpsc};
use tokio::task::JoinHandle;

use super::Vitals;
use super::line::Line;
use crate::{Station, Workshop};

/// Each holds processes and builds. Past this many without a task, the longest unused is given up.
const MOST_IDLE_STATIONS: usize = 8;
const SPARE_INTERVAL: Duration = Duration::from_secs(20);
const DAY: Duration = Duration::from_secs(86_400);

pub(super) struct Tasks {
    workshop: Arc<Workshop>,
    line: Arc<Line>,
    vitals: Vitals,
    campaigns: HashMap<String, Held>,
    finisher: mpsc::UnboundedSender<Finished>,
    finished: mpsc::UnboundedReceiver<Finished>,
}

struct Held {
    station: Arc<OnceCell<Station>>,
    /// By lease.
    running: BTreeMap<u64, JoinHandle<()>>,
    last_used: Instant,
    /// Whether a task has failed for the machine's reasons, which may lie in the station.
    is_suspect: bool,
}

pub(super) struct Finished {
    pub lease: u64,
    pub json: Vec<u8>,
    campaign: String,
    has_failed: bool,
}

impl Tasks {
    pub(super) fn new(workshop: Workshop, line: Arc<Line>, vitals: Vitals) -> Self {
        let (finisher, finished) = mpsc::unbounded_channel();
        Self { workshop: Arc::new(workshop), line, vitals, campaigns: HashMap::new(), finisher, finished }
    }

    /// Never returns. It looks only now and then, so that a spare does not start beside the campaign that took the last.
    pub(super) fn keep_a_spare(&self) -> impl Future<Output = Infallible> + use<> {
        let workshop = self.workshop.clone();
        async move {
            loop {
                workshop.keep_a_spare();
                tokio::time::sleep(SPARE_INTERVAL).await;
            }
        }
    }

    pub(super) fn campaigns(&self) -> Vec<String> {
        self.campaigns.keys().cloned().collect()
    }

    pub(super) async fn start(&mut self, Assignment { lease, campaign, json, .. }: Assignment) {
        self.make_room(&campaign).await;
        let new =
            || Held { station: Arc::default(), running: BTreeMap::new(), last_used: Instant::now(), is_suspect: false };
        let held = self.campaigns.entry(campaign.clone()).or_insert_with(new);
        let (station, workshop, line) = (held.station.clone(), self.workshop.clone(), self.line.clone());
        let (finisher, vitals) = (self.finisher.clone(), self.vitals.clone());
        let run = async move {
            let order = message::decode::<Order>(&json);
            let under_way = vitals.begin(order.as_ref().map_or("", |order| order.task.kind()));
            let outcome = async {
                let order = order.map_err(|error| Halt::Machine(format!("cannot read a task: {error}")))?;
                let open = async || {
                    let upload = line.fetch(&campaign, &workshop.blobs).await?;
                    Station::new(&workshop, upload, Some(line.clone())).map(|station| station.behind(line.clone()))
                };
                station.get_or_try_init(open).await?.run(order).await
            };
            let outcome = outcome.await;
            under_way.end(&outcome);
            match &outcome {
                Ok(_) => tracing::debug!(campaign, lease, "a task is done"),
                Err(halt) => tracing::warn!(campaign, error = halt.to_string(), "a task failed"),
            }
            let has_failed = matches!(outcome, Err(Halt::Machine(_)));
            let _ = finisher.send(Finished { lease, json: sendable(&outcome), campaign, has_failed });
        };
        held.last_used = Instant::now();
        held.running.insert(lease, tokio::spawn(run));
    }

    async fn make_room(&mut self, campaign: &str) {
        let needless = match self.campaigns.get(campaign) {
            // Starting afresh also fetches any file that has gone bad.
            Some(held) => (held.is_suspect && held.running.is_empty()).then(|| campaign.to_owned()),
            None => {
                let idle = || self.campaigns.iter().filter(|(_, held)| held.running.is_empty());
                let oldest = idle().min_by_key(|(_, held)| held.last_used).map(|(campaign, _)| campaign.clone());
                oldest.filter(|_| idle().count() >= MOST_IDLE_STATIONS)
            }
        };
        if let Some(campaign) = needless {
            self.stop(&campaign, &[], false).await;
        }
    }

    /// It may be dropped while it waits.
    pub(super) async fn next_finished(&mut self) -> Finished {
        let finished = self.finished.recv().await.expect("we hold a sender");
        if let Some(held) = self.campaigns.get_mut(&finished.campaign) {
            held.is_suspect |= held.running.remove(&finished.lease).is_some() && finished.has_failed;
        }
        finished
    }

    /// Drops these tasks. If the campaign has no others, it returns once none of its processes is left.
    pub(super) async fn stop(&mut self, campaign: &str, leases: &[u64], keep_files: bool) {
        let Some(held) = self.campaigns.get_mut(campaign) else { return };
        let dropped: Vec<_> = leases.iter().filter_map(|lease| held.running.remove(lease)).collect();
        dropped.iter().for_each(JoinHandle::abort);
        for task in dropped {
            let _ = task.await;
        }
        if held.running.is_empty() {
            if let Some(station) = held.station.get() {
                station.stop().await;
            }
            if !keep_files {
                self.campaigns.remove(campaign);
                let blobs = self.workshop.blobs.clone();
                // Files that stay only take up room, so a failure is no matter.
                let _ = tokio::task::spawn_blocking(move || blobs.prune(7 * DAY, DAY)).await;
            }
        }
    }

    pub(super) async fn stop_all(&mut self) {
        for campaign in self.campaigns() {
            let leases: Vec<_> = self.campaigns[&campaign].running.keys().copied().collect();
            self.stop(&campaign, &leases, false).await;
        }
    }
}

/// An oversized message would end the stream, and look like the loss of this worker.
fn sendable(outcome: &Result<Done, Halt>) -> Vec<u8> {
    let json = message::encode(outcome);
    if json.len() < MAX_MESSAGE_BYTES - 1024 {
        return json;
    }
    message::encode(&Err::<Done, _>(Halt::Machine(format!(
        "a task's outcome is larger than the limit of {} MiB",
        MAX_MESSAGE_BYTES >> 20
    ))))
}
