//! One thread of the pool, with the target processes that it keeps from task to task.

use std::sync::Arc;
use std::time::{Duration, Instant};

use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::lab::{Lab, Slice};
use morphgrid_engine::mutant::{Change, MutantTally};
use morphgrid_engine::study::Study;
use morphgrid_engine::tally::Tally;
use morphgrid_engine::target::Target;
use morphgrid_engine::task::{Done, Order, Shard, Task};
use morphgrid_engine::trial::Baseline;

use super::batches::{self, Batches, Mate};
use super::bench::{Bench, Shared};
use super::host::{Companions, ThreadHost, started};
use super::prepare;
use super::reuse::{Cached, Subject};
use super::warden::ThreadWarden;
use crate::target::{Launchers, Probing};

pub(super) struct Lane {
    lab: Arc<Lab>,
    bench: Bench,
    warden: ThreadWarden,
    companions: Companions,
    original: Option<Box<dyn Target>>,
    tracer: Option<Box<dyn Target>>,
    /// Successive shards often try other mutants on the same indices.
    baseline: Option<Baseline>,
    batches: Batches,
    mates: Option<Vec<Mate>>,
}

impl Lane {
    pub(super) fn new(shared: &Shared, launchers: Launchers) -> Result<Self, Halt> {
        let (bench, warden, mut companions) = (shared.bench(launchers)?, ThreadWarden::new(), Companions::default());
        let lab =
            shared.lab(&mut ThreadHost { bench: &bench, lab: None, warden: &warden, companions: &mut companions })?;
        let (original, tracer, baseline, batches, mates) = Default::default();
        Ok(Self { lab, bench, warden, companions, original, tracer, baseline, batches, mates })
    }

    pub(super) fn run(&mut self, Order { task, cache_from, brief, resources, .. }: &Order) -> Result<Done, Halt> {
        let (lab, bench, study) = (&*self.lab, &self.bench, self.lab.study());
        let host = &mut ThreadHost { bench, lab: Some(lab), warden: &self.warden, companions: &mut self.companions };
        if let Some((study, brief)) = study.zip(brief.as_ref()) {
            study.brief(lab, brief)?;
        }
        let start = || bench.start_original(study, Probing::Coverage(&bench.built.covered));
        let shard = match task {
            Task::Shard(shard) => shard,
            Task::Prepare => {
                // The files are looked at first: their errors say more than the target's failure to load them.
                let plan = prepare::plan(bench, lab)?;
                let plan = prepare::complete(plan, bench, lab, started(&mut self.original, start)?, host)?;
                return Ok(Done::Planned(Box::new(plan)));
            }
            Task::Advance(task) => {
                let guide = lab.guide().ok_or_else(|| Halt::Machine("the campaign has no rounds".into()))?;
                return Ok(Done::Advanced(guide.advance(&task.latest, &task.harvest, task.indices.clone())?));
            }
            Task::Shrink(task) => {
                let mut original =
                    Cached::new(started(&mut self.original, start)?, Subject::Original, bench, *cache_from);
                return Ok(Done::Shrunk(lab.shrink(task, &mut original, host)?));
            }
            Task::Replay(_) | Task::Sample => {
                let original = started(&mut self.original, start)?;
                study.map(|study| study.survey(lab, original, host, false)).transpose()?;
                return Ok(Done::Shown(match task {
                    Task::Replay(replay) => vec![lab.replay(replay, original, host)?],
                    _ => lab.sample(original, host)?,
                }));
            }
        };
        if !shard.area.is_original() {
            let original = match bench.built.traced.is_empty() && bench.built.covered.is_empty() {
                true => started(&mut self.original, start)?,
                false => {
                    started(&mut self.tracer, || bench.start_original(study, Probing::Reach(&bench.built.traced)))?
                }
            };
            return run_mutants(shard, lab, original, &mut self.baseline, host, *cache_from);
        }
        let original = started(&mut self.original, start)?;
        if self.mates.is_none() {
            // Beside a GPU, every core makes inputs. On the processor they are the target's, and where tasks fill all
            // of them, one task's inputs are made while another's run.
            let count = if resources.gpus > 0 { resources.cpus } else { bench.supplies.has_spare_cores.into() };
            (0..bench.rivals.len()).try_for_each(|position| host.rival(position).map(drop))?;
            self.mates = Some((0..count).map_while(|_| Mate::of(original, host.companions)).collect());
        }
        let (original, mates) = (&mut Cached::new(original, Subject::Original, bench, *cache_from), &mut self.mates);
        batches::run(shard, lab, original, host, &mut self.batches, mates.get_or_insert_default())
    }
}

/// Tries whole mutants, in order, until the shard or its patience ends.
fn run_mutants(
    Shard { area, trials, patience, round }: &Shard,
    lab: &Lab,
    original: &mut dyn Target,
    kept: &mut Option<Baseline>,
    host: &mut ThreadHost<'_>,
    cache_from: Option<Duration>,
) -> Result<Done, Halt> {
    let (bench, mut tally) = (host.bench, Tally::default());
    let baseline = match kept.take().filter(|known| known.is_of(&area.relations, &area.sources)) {
        Some(known) => known,
        None => {
            let slice =
                Slice { relations: area.relations.clone(), indices: area.sources.clone(), round: round.as_ref() };
            let original = &mut Cached::new(&mut *original, Subject::Tracer, bench, cache_from);
            Baseline::new(lab, slice, original, host, &mut tally.executions)?
        }
    };
    let baseline = kept.insert(baseline);

    let (began, mut done, mut notional) = (Instant::now(), area.clone(), Duration::ZERO);
    for (tried, trial) in trials.iter().enumerate() {
        if tried > 0 && began.elapsed() > *patience {
            done.variants.end = trial.position + 1;
            break;
        }
        if !baseline.concerns(trial) {
            continue;
        }
        // Every mutant runs at index 0, and being invalid outranks any kill.
        let is_to_be_vetted =
            |_: &&dyn Study| area.sources.start == 0 && matches!(trial.mutant.change, Change::Recipe(_));
        let outcome = bench.with_mutant(trial, lab.study(), |mutant| {
            lab.study().filter(is_to_be_vetted).map(|study| study.vet(lab, original, mutant, host)).transpose()?;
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
