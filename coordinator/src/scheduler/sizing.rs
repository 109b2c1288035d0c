//! How large a shard should be, from what earlier ones cost.

use std::time::Duration;

use morphgrid_engine::area::{Area, length};

/// Long enough that handing it out costs nothing, and short enough to lose without regret.
const SHARD_SECONDS: f64 = 0.5;
/// Beside a GPU, every core makes a batch at once. The GPU waits for the first of them, and the cores for the last, so
/// the two work together only in a shard of several batches for each core.
const SHARD_SECONDS_ON_A_GPU: f64 = 3.0;
/// Shards shrink toward the end so that all workers finish together, but not below this part of their length.
const SHORTEST_PART: f64 = 0.04;
/// In a cluster large enough to finish more, shards grow longer, and so the coordinator's load stays level.
const MOST_SHARDS_A_SECOND: f64 = 2_000.0;
/// Likewise for the briefs and states that shards carry.
const MOST_LUGGAGE_BYTES_A_SECOND: f64 = 30e6;

/// A call takes at least this long before a trip to the cache pays.
const CACHE_FROM: Duration = Duration::from_millis(2);
/// Each busy core raises that by this much. It keeps the cluster to 20,000 calls a second that use the
/// cache, and their batches to fewer messages than the coordinator has time for.
const CACHE_FROM_FOR_EACH_CORE: Duration = Duration::from_micros(50);

/// The part of the cluster that a campaign can use.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    /// How many of its tasks can run at once.
    pub slots: u64,
    /// Of the whole cluster.
    pub cores: u64,
    /// What travels with each of its shards.
    pub luggage_bytes: usize,
    pub uses_a_gpu: bool,
    /// The operator's choice, if any.
    pub shard_time: Option<Duration>,
}

impl Scale {
    pub(super) fn shard_seconds(self) -> f64 {
        let for_luggage = self.slots as f64 * self.luggage_bytes as f64 / MOST_LUGGAGE_BYTES_A_SECOND;
        let level = for_luggage.max(self.cores as f64 / MOST_SHARDS_A_SECOND);
        let usual = if self.uses_a_gpu { SHARD_SECONDS_ON_A_GPU } else { SHARD_SECONDS };
        self.shard_time.map_or(usual.max(level), |time| time.as_secs_f64())
    }

    pub(super) fn patience(self) -> Duration {
        Duration::from_secs_f64(2.0 * self.shard_seconds())
    }
}

pub(super) fn cache_from(busy_cores: u64) -> Duration {
    CACHE_FROM.max(CACHE_FROM_FOR_EACH_CORE * busy_cores as u32)
}

/// Splitting by relation runs a source again for each part, so it takes an index this slow.
const SLOW_INDEX_SECONDS: f64 = 30.0;

/// What a shard takes while nothing is known of the cost.
const FIRST_INDICES: u64 = 8;
const FIRST_MUTANTS: u64 = 4;
const MOST_MUTANTS: u64 = 256;
/// A worker holds all the original's groups of a band in memory.
const MOST_BAND_GROUPS: u64 = 16_384;

/// Seconds for each unit of work, with recent shards counting most.
#[derive(Default)]
struct Rate {
    seconds: f64,
    units: f64,
}

impl Rate {
    fn observe(&mut self, units: u64, took: Duration) {
        self.seconds = self.seconds / 2.0 + took.as_secs_f64();
        self.units = self.units / 2.0 + units as f64;
    }

    fn seconds_for(&self, units: u64) -> Option<f64> {
        (self.units > 0.0).then(|| units as f64 * self.seconds / self.units)
    }

    /// How many items of `each` units fit in `seconds`; at least one.
    fn fitting(&self, seconds: f64, each: u64) -> Option<u64> {
        (self.units > 0.0).then(|| ((seconds * self.units / self.seconds / each as f64) as u64).max(1))
    }
}

#[derive(Default)]
pub(super) struct Sizing {
    /// For a group on the original.
    groups: Rate,
    /// For an index on a mutant.
    trials: Rate,
}

impl Sizing {
    pub(super) fn observe(&mut self, done: &Area, trials: usize, took: Duration) {
        if done.is_original() {
            self.groups.observe(done.volume() as u64, took);
        } else {
            self.trials.observe(length(&done.sources) * trials as u64, took);
        }
    }

    /// How long a shard should take, once that is known.
    pub(super) fn expected_seconds(&self, area: &Area, trials: usize) -> Option<f64> {
        let on_the_original = self.groups.seconds_for(length(&area.sources) * length(&area.relations))?;
        if area.is_original() {
            return Some(on_the_original);
        }
        Some(on_the_original + self.trials.seconds_for(length(&area.sources) * trials as u64)?)
    }

    /// What is not known yet counts as nothing.
    pub(super) fn seconds_for(&self, groups: f64, trials: f64) -> f64 {
        groups * self.groups.seconds_for(1).unwrap_or(0.0) + trials * self.trials.seconds_for(1).unwrap_or(0.0)
    }

    /// The indices for a shard on the original, where `left` are still to do.
    pub(super) fn indices(&self, relations: u64, left: u64, scale: Scale) -> u64 {
        let shortest = self.groups.fitting(SHORTEST_PART * scale.shard_seconds(), relations).unwrap_or(1);
        // A lone slot has nobody to finish together with.
        let fair = left.div_ceil(2 * scale.slots - 1).max(shortest);
        self.groups.fitting(scale.shard_seconds(), relations).unwrap_or(FIRST_INDICES).min(fair)
    }

    /// The width of the band of indices that mutants are tried on next. Bands start narrow and grow,
    /// since most mutants die early, and each band costs a run of the original.
    pub(super) fn band(&self, area: &Area, scale: Scale) -> u64 {
        let relations = length(&area.relations);
        let affordable = self.groups.fitting(scale.shard_seconds() / 2.0, relations).unwrap_or(FIRST_INDICES);
        let width =
            (3 * area.sources.start).max(FIRST_INDICES).min(affordable).min(MOST_BAND_GROUPS / relations).max(1);
        // What is left of an earlier band stays whole, so that workers can use their baseline again.
        if length(&area.sources) <= 2 * width { length(&area.sources) } else { width }
    }

    /// How many live mutants to try on a band, out of `left` in it.
    pub(super) fn mutants(&self, band: u64, left: u64, scale: Scale) -> u64 {
        let fitting = self.trials.fitting(scale.shard_seconds(), band).unwrap_or(FIRST_MUTANTS);
        fitting.min(MOST_MUTANTS).min(left.div_ceil(scale.slots))
    }

    /// How many of `relations` to take: all, unless cores would idle while a few slow indices run.
    pub(super) fn relations(&self, relations: u64, cells_left: u64, slots: u64) -> u64 {
        self.groups.fitting(SLOW_INDEX_SECONDS, 1).filter(|_| cells_left < slots).unwrap_or(relations).min(relations)
    }
}
