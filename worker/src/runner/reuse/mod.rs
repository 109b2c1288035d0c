//! Answers calls from the cluster's cache, where that costs less than making them.

mod cost;
mod courier;
mod entry;
mod shelf;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use morphgrid_engine::bitmap::Bitmap;
use morphgrid_engine::host::Halt;
use morphgrid_engine::target::{Pace, Reply, Target, Trouble};
use morphgrid_engine::value::Value;

pub(super) use courier::deliver;
pub(super) use shelf::Subject;

use super::bench::Bench;
use crate::cache::Key;
use crate::python::marshal;
use cost::Cost;
use entry::Entry;

const MAX_ENTRY_BYTES: usize = 1 << 20;
/// A larger entry takes as long to fetch as a trip does, so it must save that many times more.
const BYTES_WORTH_A_TRIP: f64 = (64 << 10) as f64;

/// What a runner's lanes have found out about their target.
#[derive(Default)]
pub(super) struct Experience {
    identity: OnceLock<Option<Key>>,
    cost: Mutex<Cost>,
    /// Probes that are known to be in the campaign's coverage.
    covered: Mutex<Bitmap>,
    original_is_flaky: AtomicBool,
}

/// A target behind the cache, for the length of one task.
pub(super) struct Cached<'a> {
    target: &'a mut dyn Target,
    subject: Subject<'a>,
    bench: &'a Bench,
    /// None while the cache is off.
    threshold: Option<Duration>,
    /// Of the calls that were reused.
    probes: Bitmap,
    time_saved: Duration,
}

impl<'a> Cached<'a> {
    pub(super) fn new(
        target: &'a mut dyn Target,
        subject: Subject<'a>,
        bench: &'a Bench,
        threshold: Option<Duration>,
    ) -> Self {
        let threshold = threshold.filter(|_| subject.is_cacheable(bench));
        Self { target, subject, bench, threshold, probes: Bitmap::default(), time_saved: Duration::ZERO }
    }

    pub(super) fn never(target: &'a mut dyn Target, bench: &'a Bench) -> Self {
        Self::new(target, Subject::Original, bench, None)
    }

    /// What to add to the clock's time in sizing later work: a tenth of the time saved so far. The
    /// cache's answers can end at any index, and work sized by them alone would then run for hours.
    pub(super) fn notional_time(&self) -> Duration {
        self.time_saved / 10
    }

    pub(super) fn time_saved(&self) -> Duration {
        self.time_saved
    }

    fn cost(&self) -> MutexGuard<'a, Cost> {
        self.bench.experience.cost.lock().expect("a panic aborts")
    }

    fn covered(&self) -> MutexGuard<'a, Bitmap> {
        self.bench.experience.covered.lock().expect("a panic aborts")
    }

    /// A mutant's times are left out: its process is new, and it may loop.
    fn observe(&self, calls: usize, took: Duration) {
        if !matches!(self.subject, Subject::Mutant(_)) {
            self.cost().observe(calls, took);
        }
    }

    /// Makes the calls, and gives the mean time of one. A batch with trouble says little about that.
    fn run(&mut self, inputs: &[Value], pace: Pace, itemise: bool) -> Result<(Vec<Reply>, Duration), Halt> {
        self.target.itemise_probes(itemise);
        let (began, replies) = (Instant::now(), self.target.call(inputs, pace)?);
        let took = began.elapsed();
        if replies.iter().any(|reply| matches!(reply.trouble, Some(Trouble::AtLimit | Trouble::Recovered))) {
            return Ok((replies, self.cost().of_a_call()));
        }
        self.observe(replies.len(), took);
        let each = took / replies.len().max(1) as u32;
        Ok((replies, each))
    }

    /// Takes over an entry's probes. False if coverage might then differ from that of making the call.
    fn accept(&mut self, entry: &Entry) -> bool {
        let reach = entry.reach.iter().flatten().copied();
        match self.subject {
            Subject::Original => {
                let (mut covered, own): (_, Bitmap) = (self.covered(), reach.collect());
                if !entry.lingering.iter().all(|&probe| own.contains(probe) || covered.contains(probe)) {
                    return false;
                }
                covered.merge(&own);
                self.probes.merge(&own);
            }
            Subject::Tracer | Subject::Woven => entry.lingering.iter().for_each(|&probe| self.probes.insert(probe)),
            Subject::Watcher | Subject::Timed(_) | Subject::Mutant(_) => {}
        }
        true
    }

    fn through_cache(
        &mut self,
        shelf: Key,
        inputs: &[Value],
        repeats: &[usize],
        pace: Pace,
    ) -> Result<Vec<Reply>, Halt> {
        let subject = self.subject.hash(self.bench);
        let keys: Vec<Key> =
            inputs.iter().map(|input| blake3::keyed_hash(&subject, &marshal::write(input)).into()).collect();
        let distinct = Vec::from_iter(BTreeSet::from_iter(keys.iter().copied()));
        let found = distinct.iter().zip(courier::look_up(shelf, &distinct));
        let known: BTreeMap<_, _> =
            found.filter_map(|(key, value)| Some((*key, Entry::decode(key, &value)?))).collect();

        let (mut reused, mut missed, mut missed_keys, mut saved) = (Vec::new(), Vec::new(), Vec::new(), Duration::ZERO);
        for (position, (key, input)) in keys.iter().zip(inputs).enumerate() {
            let may_stand_in = |entry: &&Entry| entry.confirmed || repeats.binary_search(&position).is_err();
            let entry = known.get(key).filter(may_stand_in).filter(|entry| self.accept(entry));
            match entry {
                Some(entry) => saved += entry.took,
                None => {
                    missed.push(input.clone());
                    missed_keys.push(*key);
                }
            }
            reused.push(entry.map(Entry::reply));
        }
        self.observe(inputs.len() - missed.len(), saved);
        self.time_saved += saved;

        let (fresh, each) =
            if missed.is_empty() { Default::default() } else { self.run(&missed, pace, self.counts_coverage())? };
        self.keep(shelf, known, missed_keys.into_iter().zip(&fresh), each);
        let mut fresh = fresh.into_iter();
        Ok(reused.into_iter().map_while(|reply| reply.or_else(|| fresh.next())).collect())
    }

    fn counts_coverage(&self) -> bool {
        matches!(self.subject, Subject::Original) && !self.bench.built.files.covered.is_empty()
    }

    /// Stores new answers, and checks repeated ones against those that are `known`.
    fn keep<'r>(
        &mut self,
        shelf: Key,
        mut known: BTreeMap<Key, Entry>,
        fresh: impl Iterator<Item = (Key, &'r Reply)>,
        took: Duration,
    ) {
        let Some(threshold) = self.threshold else { return };
        let (lingering, mut changed, mut contradicted) = (self.target.lingering_probes(), BTreeSet::new(), Vec::new());
        for (key, reply) in fresh {
            if self.counts_coverage() {
                self.covered().merge(&reply.reach.iter().flat_map(|reach| reach.iter().copied()).collect());
            }
            let Some(entry) = Entry::of(reply, &lingering, took) else { continue };
            match known.get_mut(&key) {
                Some(first) if first.agrees_with(reply) => first.confirm(entry),
                Some(_) => contradicted.push(key),
                None => drop(known.insert(key, entry)),
            }
            changed.insert(key);
        }
        if !contradicted.is_empty() {
            // Its other answers are worth no more, and each would hide a chance to see it vary.
            self.threshold = None;
            if !matches!(self.subject, Subject::Mutant(_)) {
                self.bench.experience.original_is_flaky.store(true, Ordering::Relaxed);
            }
            return courier::keep(shelf, contradicted.into_iter().map(|key| (key, Vec::new())));
        }
        let cost = self.cost().of_a_call();
        if cost >= threshold {
            let room = (BYTES_WORTH_A_TRIP * cost.as_secs_f64() / threshold.as_secs_f64()).min(MAX_ENTRY_BYTES as f64);
            let entries = changed.into_iter().map(|key| (key, known[&key].encode(&key)));
            courier::keep(shelf, entries.filter(|(_, value)| value.len() <= room as usize));
        }
    }
}

impl Target for Cached<'_> {
    fn call(&mut self, inputs: &[Value], pace: Pace) -> Result<Vec<Reply>, Halt> {
        self.call_with_repeats(inputs, &[], pace)
    }

    fn call_with_repeats(&mut self, inputs: &[Value], repeats: &[usize], pace: Pace) -> Result<Vec<Reply>, Halt> {
        let is_worthwhile = self.threshold.is_some_and(|threshold| self.cost().may_reach(threshold))
            && !self.bench.experience.original_is_flaky.load(Ordering::Relaxed);
        match is_worthwhile.then(|| shelf::of_target(self.bench)).flatten() {
            Some(shelf) => self.through_cache(shelf, inputs, repeats, pace),
            None => Ok(self.run(inputs, pace, false)?.0),
        }
    }

    fn fixed_batch(&self) -> Option<usize> {
        self.target.fixed_batch()
    }

    fn as_any(&mut self) -> Option<&mut dyn std::any::Any> {
        self.target.as_any()
    }

    fn take_probes(&mut self) -> Bitmap {
        let mut probes = std::mem::take(&mut self.probes);
        probes.merge(&self.target.take_probes());
        if self.counts_coverage() {
            self.covered().merge(&probes);
        }
        probes
    }
}
