//! The undone work that no worker holds, and what has gone wrong with it so far.
//!
//! It lives in memory only: a new leader starts with all that is undone, and no suspicion of any of it.

use std::collections::BTreeMap;

use morphgrid_engine::area::{Area, length};

use super::region::Region;

/// Losing one worker says nothing about its work. Losing a second with the same work makes it a suspect.
const DEATHS_OF_A_SUSPECT: u32 = 2;
/// Work that cannot be split is blamed once it has ended this many workers that ran nothing else.
const DEATHS_TO_CONVICT: u32 = 3;
/// Each round of narrowing down costs a worker, so a suspect is cut finely.
const PARTS_OF_A_SUSPECT: u64 = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Strikes {
    failures: u32,
    deaths: u32,
    deaths_alone: u32,
}

/// Why a task came back undone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Setback {
    /// It was recalled or cut short, or its worker left in good order.
    Blameless,
    Failure,
    Death,
}

impl Strikes {
    pub(super) fn after(mut self, setback: Setback, was_alone: bool) -> Self {
        self.failures += u32::from(setback == Setback::Failure);
        self.deaths += u32::from(setback == Setback::Death);
        self.deaths_alone += u32::from(setback == Setback::Death && was_alone);
        self
    }

    pub(super) fn is_suspect(self) -> bool {
        self.deaths >= DEATHS_OF_A_SUSPECT
    }

    pub(super) fn is_convicted(self) -> bool {
        #[cfg(test)]
        if crate::simulator::is_running() {
            return false;
        }
        self.deaths_alone >= DEATHS_TO_CONVICT
    }
}

/// Whether `area` is as narrow as blame gets: one group of the original, or one mutant.
pub(super) fn is_one_culprit(area: &Area) -> bool {
    if area.is_original() { area.volume() == 1 } else { length(&area.variants) == 1 }
}

/// The original first, and then low indices.
type Position = (bool, [u64; 6]);

fn position(area: &Area) -> Position {
    let Area { relations, sources, variants } = area;
    (!area.is_original(), [sources.start, variants.start, relations.start, sources.end, variants.end, relations.end])
}

#[derive(Default)]
pub(super) struct Backlog {
    fresh: Region,
    /// What lost workers held. It goes first, as later work may be waiting for it, or share its fault.
    dropped: BTreeMap<Position, (Area, Strikes)>,
    /// What has failed. It goes last, so that it cannot hold up the rest.
    troubled: BTreeMap<Position, (Area, Strikes)>,
}

impl Backlog {
    pub(super) fn add(&mut self, area: Area, strikes: Strikes) {
        if strikes == Strikes::default() {
            self.fresh.insert(&area);
        } else {
            let queue = if strikes.failures > 0 { &mut self.troubled } else { &mut self.dropped };
            queue.insert(position(&area), (area, strikes));
        }
    }

    /// Adds what has just had a setback, in parts that will show where the trouble lies.
    pub(super) fn add_in_parts(&mut self, area: Area, strikes: Strikes, setback: Setback) {
        let parts = match setback {
            Setback::Failure => 2,
            Setback::Death if strikes.is_suspect() && !is_one_culprit(&area) => PARTS_OF_A_SUSPECT,
            _ => 1,
        };
        area.split(parts).into_iter().for_each(|part| self.add(part, strikes));
    }

    /// Takes out an area that a worker holds or has done, and returns its strikes.
    pub(super) fn remove(&mut self, area: &Area) -> Strikes {
        self.fresh.remove(area);
        let listed = self.dropped.remove(&position(area)).or_else(|| self.troubled.remove(&position(area)));
        listed.map(|(_, strikes)| strikes).unwrap_or_default()
    }

    pub(super) fn first(&self) -> Option<(Area, Strikes)> {
        let dropped = self.dropped.values().next().cloned();
        let fresh = || Some((self.fresh.areas().next()?, Strikes::default()));
        dropped.or_else(fresh).or_else(|| self.troubled.values().next().cloned())
    }

    /// Takes `part` of what [`Backlog::first`] gave, and leaves the rest.
    pub(super) fn take(&mut self, whole: &Area, strikes: Strikes, part: &Area) {
        if strikes == Strikes::default() {
            return self.fresh.remove(part);
        }
        self.remove(whole);
        whole.without(part).into_iter().for_each(|rest| self.add(rest, strikes));
    }

    /// Roughly how many (index, variant) pairs of one sort are free. It is asked for at every shard, so it
    /// looks at few areas: where there are more, the end is not near.
    pub(super) fn cells(&self, of_the_original: bool) -> u64 {
        const MOST_AREAS: usize = 64;
        let areas = self.fresh.areas().filter(|area| area.is_original() == of_the_original);
        let cells: Vec<_> = areas.take(MOST_AREAS).map(|area| length(&area.sources) * length(&area.variants)).collect();
        if cells.len() == MOST_AREAS { u64::MAX / 2 } else { cells.iter().sum() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.fresh.is_empty() && self.dropped.is_empty() && self.troubled.is_empty()
    }

    pub(super) fn has_suspects(&self) -> bool {
        self.dropped.values().any(|(_, strikes)| strikes.is_suspect())
    }
}
