//! One thread of the pool, with the target processes that it keeps from task to task.

use std::sync::Arc;
use std::time::{Duration, Instant};

use morphgrid_engine::area::Area;
use morphgrid_engine::host::{Halt, Host, Warden};
use morphgrid_engine::lab::{Lab, Overlap};
use morphgrid_engine::mutant::MutantTally;
use morphgrid_engine::tally::Tally;
use morphgrid_engine::target::Target;
use morphgrid_engine::task::{Done, Order, Shard, Task};
use morphgrid_engine::trial::Baseline;

use super::bench::{Bench, Shared};
use super::prepare;
use super::reuse::{Cached, Subject};
use super::warden::ThreadWarden;
use crate::python::Service;
use crate::target::{Launcher, Probing};

/// Long enough to hide the cost of waking the target, and short enough that little is run again
/// when one call takes its process down.
const BATCH_TIME: Duration = Duration::from_millis(20);

/// Past this, a batch's values outgrow the processor's cache and nothing more is gained.
const MAX_BATCH_GROUPS: u64 = 1_024;

/// A slow target's batches take longer, up to this many indices, which then share their trips to the cache.
const SLOW_BATCH_INDICES: u64 = 16;

pub(super) struct Lane {
    lab: Arc<Lab>,
    host: LaneHost,
    original: Option<Box<dyn Target>>,
    tracer: Option<Box<dyn Target>>,
    /// Successive shards often try other mutants on the same indices.
    baseline: Option<Baseline>,
    batches: Batches,
}

/// What one batch on the original leaves to the next.
#[derive(Default)]
struct Batches {
    indices: u64,
    overlap: Overlap,
}

struct LaneHost {
    bench: Bench,
    warden: ThreadWarden,
    hooks: Option<Box<dyn Target>>,
}

impl Host for LaneHost {
    fn warden(&self) -> &dyn Warden {
        &self.warden
    }

    fn hooks(&mut self) -> Result<&mut dyn Target, Halt> {
        started(&mut self.hooks, || self.bench.start_service(Service::Hooks))
    }
}

fn started(
    slot: &mut Option<Box<dyn Target>>,
    start: impl FnOnce() -> Result<Box<dyn Target>, Halt>,
) -> Result<&mut dyn Target, Halt> {
    Ok(&mut **match slot {
        Some(target) => target,
        None => slot.insert(start()?),
    })
}

impl Lane {
    pub(super) fn new(shared: &Shared, launcher: Arc<Launcher>) -> Result<Self, Halt> {
        let mut host = LaneHost { bench: shared.bench(launcher)?, warden: ThreadWarden::new(), hooks: None };
        Ok(Self {
            lab: shared.lab(&mut host)?,
            host,
            original: None,
            tracer: None,
            baseline: None,
            batches: Batches::default(),
        })
    }

    pub(super) fn run(&mut self, Order { task, cache_from, .. }: &Order) -> Result<Done, Halt> {
        let bench = self.host.bench.clone();
        let (lab, host) = (&*self.lab, &mut self.host);
        if let Task::Prepare = task {
            // The files are looked at first: their errors say more than the target's failure to load them.
            let plan = prepare::plan(&bench, lab)?;
            started(&mut self.original, || bench.start_original(Probing::Coverage(&bench.built.covered)))?;
            return Ok(Done::Planned(prepare::with_versions(plan, &bench)));
        }
        if let Task::Shard(shard) = task
            && !shard.area.is_original()
        {
            return self.run_mutants(shard, &bench, *cache_from);
        }
        let original = started(&mut self.original, || bench.start_original(Probing::Coverage(&bench.built.covered)))?;
        match task {
            Task::Shard(shard) => {
                let mut original = Cached::new(original, Subject::Original, &bench, *cache_from);
                run_original(shard, lab, &mut original, host, &mut self.batches)
            }
            Task::Shrink { relation, index, finding } => {
                let mut original = Cached::new(original, Subject::Original, &bench, *cache_from);
                Ok(Done::Shrunk(lab.shrink(*relation, *index, finding, &mut original, host)?))
            }
            Task::Replay(replay) => Ok(Done::Shown(vec![lab.replay(replay, original, host)?])),
            Task::Sample | Task::Prepare => Ok(Done::Shown(lab.sample(original, host)?)),
        }
    }

    /// Tries whole mutants, in order, until the shard or its patience ends.
    fn run_mutants(&mut self, shard: &Shard, bench: &Bench, cache_from: Option<Duration>) -> Result<Done, Halt> {
        let Shard { area, trials, patience } = shard;
        let (lab, host) = (&*self.lab, &mut self.host);
        let mut tally = Tally::default();
        let baseline = match self.baseline.take().filter(|known| known.is_of(&area.relations, &area.sources)) {
            Some(known) => known,
            None => {
                let original = started(&mut self.tracer, || bench.start_original(Probing::Reach(&bench.built.traced)))?;
                let original = &mut Cached::new(original, Subject::Tracer, bench, cache_from);
                Baseline::new(lab, area.relations.clone(), area.sources.clone(), original, host, &mut tally.executions)?
            }
        };
        let baseline = self.baseline.insert(baseline);

        let (began, mut done, mut notional) = (Instant::now(), area.clone(), Duration::ZERO);
        for (tried, trial) in trials.iter().enumerate() {
            if tried > 0 && began.elapsed() > *patience {
                done.variants.end = trial.position + 1;
                break;
            }
            if !baseline.concerns(trial) {
                continue;
            }
            let outcome = bench.with_mutant(trial, |mutant| {
                let mutant = &mut Cached::new(mutant, Subject::Mutant(&trial.mutant.change), bench, cache_from);
                let found = baseline.try_mutant(lab, trial, mutant, host, &mut tally.executions);
                notional += mutant.notional_time();
                found
            });
            let found = match outcome {
                Err(Halt::Unusable(why)) => MutantTally { invalid: Some(why), ..MutantTally::default() },
                other => other?,
            };
            let mode = bench.supplies.campaign.mutants.as_ref().map(|mutants| mutants.mode).unwrap_or_default();
            if !trial.relations.iter().any(|&relation| found.needs(mode, relation, area.sources.end)) {
                bench.built.variants.retire(trial.position);
            }
            tally.mutants.insert(trial.position, found);
        }
        Ok(Done::Tallied { area: done, tally, took: began.elapsed() + notional })
    }
}

/// Runs batches of indices, in order, until the shard or its patience ends.
fn run_original(
    shard: &Shard,
    lab: &Lab,
    original: &mut Cached<'_>,
    host: &mut dyn Host,
    batches: &mut Batches,
) -> Result<Done, Halt> {
    let Area { relations, sources, .. } = &shard.area;
    let most = (MAX_BATCH_GROUPS / (relations.end - relations.start)).max(1);
    let (began, mut tally, mut next) = (Instant::now(), Tally::default(), sources.start);
    while next < sources.end && (next == sources.start || began.elapsed() < shard.patience) {
        let (batch_began, length) = (Instant::now(), batches.indices.clamp(1, sources.end - next));
        let notional_before = original.notional_time();
        lab.tally(relations.clone(), next..next + length, original, host, &mut batches.overlap, &mut tally)?;
        next += length;
        let took = batch_began.elapsed() + (original.notional_time() - notional_before);
        let fitting = |time: Duration| (length as f64 * time.div_duration_f64(took)) as u64;
        let wanted = fitting(BATCH_TIME).max(fitting(shard.patience / 2).min(SLOW_BATCH_INDICES));
        batches.indices = wanted.min(batches.indices.max(1) * 4).min(most);
    }
    Ok(Done::Tallied {
        area: Area { sources: sources.start..next, ..shard.area.clone() },
        tally,
        took: began.elapsed() + original.notional_time(),
    })
}
