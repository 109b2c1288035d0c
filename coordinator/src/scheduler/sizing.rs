//! How large a shard should be, from what earlier ones cost.

use std::time::Duration;

use morphgrid_engine::area::{Area, length};

/// Long enough that handing it out costs nothing, and short enough to lose without regret.
const SHARD_SECONDS: f64 = 0.5;
/// Shards shrink toward the end so that all workers finish together, but not below this.
const SHORTEST_SECONDS: f64 = 0.02;
pub(super) const PATIENCE: Duration = Duration::from_secs(1);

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

    /// The indices for a shard on the original, where `left` are still to do on `slots` cores.
    pub(super) fn indices(&self, relations: u64, left: u64, slots: u64) -> u64 {
        let fair = left.div_ceil(2 * slots).max(self.groups.fitting(SHORTEST_SECONDS, relations).unwrap_or(1));
        self.groups.fitting(SHARD_SECONDS, relations).unwrap_or(FIRST_INDICES).min(fair)
    }

    /// The width of the band of indices that mutants are tried on next. Bands start narrow and grow,
    /// since most mutants die early, and each band costs a run of the original.
    pub(super) fn band(&self, area: &Area) -> u64 {
        let relations = length(&area.relations);
        let affordable = self.groups.fitting(SHARD_SECONDS / 2.0, relations).unwrap_or(FIRST_INDICES);
        let width =
            (3 * area.sources.start).max(FIRST_INDICES).min(affordable).min(MOST_BAND_GROUPS / relations).max(1);
        // What is left of an earlier band stays whole, so that workers can use their baseline again.
        if length(&area.sources) <= 2 * width { length(&area.sources) } else { width }
    }

    /// How many live mutants to try on a band, out of `left` in it.
    pub(super) fn mutants(&self, band: u64, left: u64, slots: u64) -> u64 {
        self.trials.fitting(SHARD_SECONDS, band).unwrap_or(FIRST_MUTANTS).min(MOST_MUTANTS).min(left.div_ceil(slots))
    }

    /// How many of `relations` to take: all, unless cores would idle while a few slow indices run.
    pub(super) fn relations(&self, relations: u64, cells_left: u64, slots: u64) -> u64 {
        self.groups.fitting(SLOW_INDEX_SECONDS, 1).filter(|_| cells_left < slots).unwrap_or(relations).min(relations)
    }
}
