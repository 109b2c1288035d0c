//! One thread of the pool, with the target processes that it keeps from task to task.

use std::sync::Arc;
use std::time::Instant;

use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::lab::{Lab, Overlap, Slice};
use morphgrid_engine::tally::Tally;
use morphgrid_engine::target::Target;
use morphgrid_engine::task::{Done, Order, Shard, Task};
use morphgrid_engine::trial::Baseline;

use super::batches::{self, Batches, Mate};
use super::bench::{Bench, Shared};
use super::gauge::{Gauge, Gauged};
use super::host::{Companions, ThreadHost, started};
use super::mutants::is_woven;
use super::reuse::{Cached, Subject};
use super::trials::Trials;
use super::warden::ThreadWarden;
use super::{external, inquiry, prepare, profile, rig};
use crate::target::{Launchers, Probing};

pub(super) struct Lane {
    lab: Arc<Lab>,
    bench: Bench,
    warden: ThreadWarden,
    companions: Companions,
    kept: Kept,
}

#[derive(Default)]
struct Kept {
    original: Option<Box<dyn Target>>,
    /// These two tell which mutants a call reaches, in Python and in compiled files.
    tracer: Option<Box<dyn Target>>,
    woven: Option<Box<dyn Target>>,
    /// It tells the paths of relations.
    watcher: Option<Box<dyn Target>>,
    gauge: Option<Gauge>,
    /// Successive shards often try other mutants on the same indices.
    baseline: Option<Baseline>,
    batches: Batches,
    mates: Option<Vec<Mate>>,
}

fn original<'k>(slot: &'k mut Option<Box<dyn Target>>, lab: &Lab, bench: &Bench) -> Result<&'k mut dyn Target, Halt> {
    started(slot, || bench.start_original(lab.study(), Probing::Coverage(&bench.built.files.covered)))
}

/// Runs a shard again, on a target that tells what each call reaches.
fn keep_what_covers(
    Shard { area, round, .. }: &Shard,
    lab: &Lab,
    watcher: &mut dyn Target,
    host: &mut dyn Host,
    tally: &mut Tally,
) -> Result<(), Halt> {
    const BATCH: u64 = 256;
    for start in area.sources.clone().step_by(BATCH as usize) {
        let indices = start..area.sources.end.min(start + BATCH);
        let slice = Slice { relations: area.relations.clone(), indices, round: round.as_ref() };
        let parts = lab.judged(slice, watcher, host, &mut Overlap::default(), tally)?;
        let kept = tally.keepsakes.get_or_insert_default();
        parts.iter().for_each(|part| part.groups.iter().for_each(|group| kept.note_reach(part.position, group)));
        kept.tidy();
    }
    Ok(())
}

impl Lane {
    pub(super) fn new(shared: &Shared, launchers: Launchers) -> Result<Self, Halt> {
        let (bench, warden, mut companions) = (shared.bench(launchers)?, ThreadWarden::new(), Companions::default());
        let lab =
            shared.lab(&mut ThreadHost { bench: &bench, lab: None, warden: &warden, companions: &mut companions })?;
        Ok(Self { lab, bench, warden, companions, kept: Kept::default() })
    }

    pub(super) fn run(&mut self, order: &Order) -> Result<Done, Halt> {
        if let Some(spec) = &self.lab.campaign().external {
            return external::run(spec, &order.task, &self.bench);
        }
        let (lab, bench, study, kept) = (&*self.lab, &self.bench, self.lab.study(), &mut self.kept);
        let host = &mut ThreadHost { bench, lab: Some(lab), warden: &self.warden, companions: &mut self.companions };
        if let Some((study, brief)) = study.zip(order.brief.as_ref()) {
            study.brief(lab, brief)?;
        }
        lab.learn(&order.picks);
        match &order.task {
            Task::Foray(task) => {
                let (haul, executions) = rig::take_step(lab, host, |strategy, field| strategy.run(task, field))?;
                Ok(Done::Hauled(haul, executions))
            }
            Task::Regroup(task) => {
                let (stage, executions) = rig::take_step(lab, host, |strategy, field| strategy.regroup(task, field))?;
                Ok(Done::Regrouped(stage, executions))
            }
            Task::Shard(shard) if shard.area.is_original() => kept.on_the_original(shard, order, lab, host),
            Task::Shard(shard) => kept.on_mutants(shard, order, lab, host),
            Task::Prepare => {
                // The files are looked at first: their errors say more than the target's failure to load them.
                let plan = prepare::plan(lab, host)?;
                let plan = prepare::complete(plan, lab, original(&mut kept.original, lab, bench)?, host)?;
                Ok(Done::Planned(Box::new(plan)))
            }
            Task::Advance(task) => {
                let guide = lab.guide().ok_or_else(|| Halt::Machine("the campaign has no rounds".into()))?;
                Ok(Done::Advanced(guide.advance(&task.latest, &task.harvest, task.indices.clone())?))
            }
            Task::Shrink(task) => {
                let original = original(&mut kept.original, lab, bench)?;
                Ok(Done::Shrunk(lab.shrink(
                    task,
                    &mut Cached::new(original, Subject::Original, bench, order.cache_from),
                    host,
                )?))
            }
            Task::Replay(_) | Task::Sample | Task::Explain(_) => {
                let original = original(&mut kept.original, lab, bench)?;
                study.map(|study| study.survey(lab, original, host, false)).transpose()?;
                Ok(match &order.task {
                    Task::Replay(replay) => Done::Shown(vec![lab.replay(replay, original, host)?]),
                    Task::Explain(task) => Done::Explained(Box::new(inquiry::explain(task, lab, host)?)),
                    _ => Done::Shown(lab.sample(original, host)?),
                })
            }
        }
    }
}

impl Kept {
    fn on_the_original(
        &mut self,
        shard: &Shard,
        order: &Order,
        lab: &Lab,
        host: &mut ThreadHost<'_>,
    ) -> Result<Done, Halt> {
        let (bench, Order { resources, cache_from, .. }) = (host.bench, order);
        let original = original(&mut self.original, lab, bench)?;
        if self.mates.is_none() {
            // Beside a GPU, every core makes inputs. On the processor they are the target's, and where tasks fill all
            // of them, one task's inputs are made while another's run.
            let count = if resources.gpus > 0 { resources.cpus } else { bench.supplies.has_spare_cores.into() };
            (0..bench.rivals.len()).try_for_each(|position| host.rival(position).map(drop))?;
            self.mates = Some((0..count).map_while(|_| Mate::of(original, host.companions)).collect());
        }
        if self.gauge.is_none() && !bench.built.files.compiled_and_covered.is_empty() {
            self.gauge = Some(Gauge::start(bench)?);
        }
        let (batches, mates) = (&mut self.batches, self.mates.get_or_insert_default());
        let mut run = |target: &mut Cached<'_>| batches::run(shard, lab, target, host, batches, mates);
        let (area, mut tally, mut took) = match &mut self.gauge {
            Some(gauge) => run(&mut Cached::never(&mut Gauged { original, gauge }, bench))?,
            None => run(&mut Cached::new(original, Subject::Original, bench, *cache_from))?,
        };
        if let Some(gauge) = &mut self.gauge {
            let began = Instant::now();
            tally.probes.merge(&gauge.read(bench)?);
            took += began.elapsed();
        }
        let (profiled, campaign) = (profile::part_of(&area, lab), lab.campaign());
        let saves_coverage = campaign.sources.save.is_some() && !campaign.coverage.is_empty();
        if self.watcher.is_none() && (profiled.is_some() || saves_coverage) {
            self.watcher = bench.start_watching(lab.study())?;
        }
        if let Some(part) = profiled {
            profile::run(&part, lab, (original, self.watcher.as_mut()), host, *cache_from, &mut tally)?;
        }
        if let Some(watcher) = self.watcher.as_mut().filter(|_| saves_coverage) {
            let (began, watcher) =
                (Instant::now(), &mut Cached::new(&mut **watcher, Subject::Watcher, bench, *cache_from));
            keep_what_covers(&Shard { area: area.clone(), ..shard.clone() }, lab, watcher, host, &mut tally)?;
            took += began.elapsed();
        }
        Ok(Done::Tallied { area, tally, took })
    }

    fn on_mutants(&mut self, shard: &Shard, order: &Order, lab: &Lab, host: &mut ThreadHost<'_>) -> Result<Done, Halt> {
        let (bench, files) = (host.bench, &host.bench.built.files);
        if self.woven.is_none() && shard.trials.iter().any(is_woven) {
            (self.woven, self.baseline) = (Some(bench.with_woven(|woven| bench.start_tracing(woven))?), None);
        }
        let (original, subject) = match &mut self.woven {
            Some(woven) => (&mut **woven as &mut dyn Target, Subject::Woven),
            None if files.python().is_empty() => (original(&mut self.original, lab, bench)?, Subject::Original),
            _ => (
                started(&mut self.tracer, || bench.start_original(lab.study(), Probing::Reach(&files.traced)))?,
                Subject::Tracer,
            ),
        };
        Trials { lab, original, subject, host, cache_from: order.cache_from }.run(shard, &mut self.baseline)
    }
}
