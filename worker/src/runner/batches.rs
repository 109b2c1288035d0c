//! Runs a shard on the original, a batch of indices at a time, until the shard or its patience ends.

use std::ops::Range;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use morphgrid_engine::area::{Area, length};
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::lab::{Lab, Overlap, Slice};
use morphgrid_engine::tally::Tally;
use morphgrid_engine::target::Target;
use morphgrid_engine::task::Shard;

use super::STACK_BYTES;
use super::host::{Companions, ThreadHost};
use super::reuse::Cached;
use super::warden::{self, ThreadWarden};

/// Long enough to hide the cost of waking the target, and short enough that little is run again
/// when one call takes its process down.
const BATCH_TIME: Duration = Duration::from_millis(20);

/// Past this, a batch's values outgrow the processor's cache and nothing more is gained.
const MAX_BATCH_GROUPS: u64 = 2_048;

/// A slow target's batches take longer, up to this many indices, which then share their trips to the cache.
const SLOW_BATCH_INDICES: u64 = 16;

/// What one batch leaves to the next.
#[derive(Default)]
pub(super) struct Batches {
    indices: u64,
    overlap: Overlap,
}

/// A thread that makes inputs while the lane's own waits for outputs, as it is kept from shard to shard.
pub(super) struct Mate {
    target: Box<dyn Target>,
    companions: Companions,
    batches: Batches,
}

impl Mate {
    pub(super) fn of(target: &dyn Target, companions: &Companions) -> Option<Self> {
        Some(Self { target: target.share()?, companions: companions.shared(), batches: Batches::default() })
    }
}

struct Run<'a> {
    shard: &'a Shard,
    lab: &'a Lab,
    began: Instant,
    threads: u64,
    /// The first index that no thread has taken.
    next: Mutex<u64>,
}

/// Gives the part that it has done, its tally, and the time to size later shards by.
pub(super) fn run(
    shard: &Shard,
    lab: &Lab,
    original: &mut Cached<'_>,
    host: &mut ThreadHost<'_>,
    batches: &mut Batches,
    mates: &mut [Mate],
) -> Result<(Area, Tally, Duration), Halt> {
    let (sources, threads) = (&shard.area.sources, mates.len() as u64 + 1);
    let run = &Run { shard, lab, began: Instant::now(), threads, next: Mutex::new(sources.start) };
    let (bench, request) = (host.bench, warden::request());
    let tally = std::thread::scope(|scope| {
        let mut helping = Vec::new();
        for Mate { target, companions, batches } in mates {
            helping.push(std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || {
                warden::serving(request);
                let host = &mut ThreadHost { bench, lab: Some(lab), warden: &ThreadWarden::new(), companions };
                run.work(&mut Cached::never(&mut **target, bench), host, batches)
            })?);
        }
        let mut tally = run.work(original, host, batches)?;
        for thread in helping {
            tally.merge(thread.join().expect("a panic aborts")?);
        }
        Ok::<_, Halt>(tally)
    })?;
    let done = sources.start..*run.next.lock().expect("a panic aborts");
    let took = run.began.elapsed() + original.notional_time();
    Ok((Area { sources: done, ..shard.area.clone() }, tally, took))
}

impl Run<'_> {
    /// What is taken is done, so what is done has no gap.
    fn take(&self, wanted: u64, grain: u64) -> Option<Range<u64>> {
        let (mut next, sources) = (self.next.lock().expect("a panic aborts"), &self.shard.area.sources);
        if *next >= sources.end || (*next > sources.start && self.began.elapsed() >= self.shard.patience) {
            return None;
        }
        let length = wanted.clamp(1, length(sources).div_ceil(self.threads)).next_multiple_of(grain);
        let end = (*next + length).min(sources.end);
        Some(std::mem::replace(&mut *next, end)..end)
    }

    fn work(&self, original: &mut Cached<'_>, host: &mut dyn Host, batches: &mut Batches) -> Result<Tally, Halt> {
        let Shard { area: Area { relations, .. }, round, patience, .. } = self.shard;
        let (most, mut tally) = ((MAX_BATCH_GROUPS / length(relations)).max(1), Tally::default());
        while let Some(indices) = self.take(batches.indices, original.fixed_batch().unwrap_or(1) as u64) {
            let (batch_began, notional_before, taken) = (Instant::now(), original.notional_time(), length(&indices));
            let slice = Slice { relations: relations.clone(), indices, round: round.as_ref() };
            self.lab.tally(slice, original, host, &mut batches.overlap, &mut tally)?;
            let took = batch_began.elapsed() + (original.notional_time() - notional_before);
            let fitting = |time: Duration| (taken as f64 * time.div_duration_f64(took)) as u64;
            let wanted = fitting(BATCH_TIME).max(fitting(*patience / 2).min(SLOW_BATCH_INDICES));
            batches.indices = wanted.min(batches.indices.max(taken) * 4).min(most);
        }
        Ok(tally)
    }
}
