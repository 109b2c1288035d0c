//! Runs a shard on mutants: its band on the original, and then whole mutants until the shard or its patience ends.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use morphgrid_engine::area::{Area, length};
use morphgrid_engine::host::Halt;
use morphgrid_engine::lab::{Lab, Slice};
use morphgrid_engine::mutant::{Change, Code, MutantTally};
use morphgrid_engine::study::Study;
use morphgrid_engine::tally::Tally;
use morphgrid_engine::target::Target;
use morphgrid_engine::task::{Compare, Done, Shard, Trial};
use morphgrid_engine::trial::{Baseline, Tried};

use super::host::ThreadHost;
use super::mutants::is_woven;
use super::reuse::{Cached, Subject};

const MOST_OUTCOMES_KEPT: usize = 4_096;

/// A hash of code, its probe, and the indices and relations that it ran on.
type Question = (u64, Option<u32>, Range<u64>, Vec<u64>);

type Slot = Arc<Mutex<Option<Tried>>>;

/// Lets mutants that have been built to the same code run once.
#[derive(Default)]
pub(super) struct Outcomes(Mutex<HashMap<Question, Slot>>);

impl Outcomes {
    fn once(&self, question: Question, run: impl FnOnce() -> Result<Tried, Halt>) -> Result<Tried, Halt> {
        let mut known = self.0.lock().expect("a panic aborts");
        if known.len() >= MOST_OUTCOMES_KEPT {
            known.clear();
        }
        let slot = known.entry(question).or_default().clone();
        drop(known);
        let mut slot = super::cores::lock_without_them(&slot);
        match &*slot {
            Some(tried) => Ok(tried.clone()),
            None => Ok(slot.insert(run()?).clone()),
        }
    }
}

pub(super) struct Trials<'a, 'h> {
    pub lab: &'a Lab,
    pub original: &'a mut dyn Target,
    /// How the cache is to know `original`.
    pub subject: Subject<'a>,
    pub host: &'a mut ThreadHost<'h>,
    pub cache_from: Option<Duration>,
}

impl Trials<'_, '_> {
    pub(super) fn run(
        mut self,
        Shard { area, trials, patience, round }: &Shard,
        kept: &mut Option<Baseline>,
    ) -> Result<Done, Halt> {
        let (bench, lab, mut tally) = (self.host.bench, self.lab, Tally::default());
        let baseline = match kept.take().filter(|known| known.is_of(&area.relations, &area.sources)) {
            Some(known) => known,
            None => {
                let slice =
                    Slice { relations: area.relations.clone(), indices: area.sources.clone(), round: round.as_ref() };
                let original = &mut Cached::new(&mut *self.original, self.subject, bench, self.cache_from);
                Baseline::new(lab, slice, original, self.host, &mut tally.executions)?
            }
        };
        let (baseline, mode) =
            (kept.insert(baseline), lab.campaign().mutants.as_ref().map(|it| it.mode).unwrap_or_default());
        let (began, mut done, mut notional) = (Instant::now(), area.clone(), Duration::ZERO);
        for (tried, trial) in trials.iter().enumerate() {
            if tried > 0 && began.elapsed() > *patience {
                done.variants.end = trial.position + 1;
                break;
            }
            let mut trial = trial.clone();
            // This worker's compiler may have refused other sites than the plan's.
            if is_woven(&trial) {
                bench.with_woven(|woven| {
                    woven.place(&mut trial.mutant);
                    if woven.is_literal && !trial.mutant.may_be_compiled_out {
                        trial.compare = Compare::No;
                    }
                    Ok(())
                })?;
            }
            let Tried { tally: mut found, kills } = match baseline.concerns(&trial) {
                true => self.try_mutant(baseline, &trial, area, &mut tally, &mut notional)?,
                false => Tried::default(),
            };
            let is_due = trial.compare == Compare::Yes || (trial.compare == Compare::IfReached && found.reached);
            let is_compared = is_due && found.is_quiet() && found.code.is_none();
            if is_compared {
                found.code = Some(match bench.own_build(&trial) {
                    Err(Halt::Unusable(_)) => Code::Unknown,
                    built => built?.1,
                });
            }
            if is_compared || !trial.relations.iter().any(|&relation| found.needs(mode, relation, area.sources.end)) {
                bench.built.variants.retire(trial.position);
            }
            if lab.compares_relations() && !kills.is_empty() {
                let contrast = tally.contrast.get_or_insert_default();
                match lab.guide().is_some() || length(&area.relations) == lab.campaign().relations.len() as u64 {
                    true => contrast.count(&kills, 1 + trial.mutant.twins),
                    false => {
                        contrast.loose.extend(kills.iter().map(|&(index, relation)| (trial.position, index, relation)))
                    }
                }
            }
            baseline.learn_from(&found);
            if lab.campaign().sources.save.is_some() {
                let kept = tally.keepsakes.get_or_insert_default();
                baseline.keep_killers(trial.position, &found, kept);
                kept.tidy();
            }
            tally.mutants.extend((found != MutantTally::default()).then_some((trial.position, found)));
        }
        Ok(Done::Tallied { area: done, tally, took: began.elapsed() + notional })
    }

    fn try_mutant(
        &mut self,
        baseline: &Baseline,
        trial: &Trial,
        area: &Area,
        tally: &mut Tally,
        notional: &mut Duration,
    ) -> Result<Tried, Halt> {
        let Self { lab, ref mut original, ref mut host, cache_from, .. } = *self;
        let bench = host.bench;
        // Every mutant runs at index 0, and being invalid outranks any kill.
        let is_to_be_vetted =
            |_: &&dyn Study| area.sources.start == 0 && matches!(trial.mutant.change, Change::Recipe(_));
        let outcome = bench.with_mutant(trial, lab.study(), |mutant, code| {
            lab.study().filter(is_to_be_vetted).map(|study| study.vet(lab, *original, mutant, *host)).transpose()?;
            let mutant = &mut Cached::new(mutant, Subject::Mutant(&trial.mutant.change), bench, cache_from);
            let mut run = || baseline.try_mutant(lab, trial, mutant, *host, &mut tally.executions);
            let mut tried = match code {
                Some(Code::Other(hash)) => {
                    let question = (hash, trial.mutant.probe, area.sources.clone(), trial.relations.clone());
                    bench.built.outcomes.once(question, run)?
                }
                // One with the original's code runs too, in case the program reads its source.
                _ => run()?,
            };
            (tried.tally.code, *notional) = (code, *notional + mutant.notional_time());
            Ok(tried)
        });
        match outcome {
            Err(Halt::Unusable(why)) => {
                Ok(Tried { tally: MutantTally { invalid: Some(why), ..Default::default() }, kills: Vec::new() })
            }
            other => other,
        }
    }
}
