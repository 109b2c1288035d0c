//! What a search is after, and how near a run has come: its approach level, and then its branch distance.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Judged, Run, Stop};
use crate::outline::{Outline, Sign, UNREACHABLE};
use crate::tracer::Event;

/// More than the logarithm of any distance.
const LEVEL: f64 = 1_000.0;
const MOST_LEVELS: u32 = 1_000;
/// Of the conditions before a pivot, those that are nearest to it.
const MOST_CONDITIONS: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Demand {
    Outcome(bool),
    /// That the two sides are exactly so far apart.
    Difference(f64),
}

struct Step {
    site: u32,
    sign: Sign,
    demand: Demand,
    /// By way.
    levels: Rc<[u32]>,
}

pub(crate) struct Aim(Vec<Step>);

/// That one evaluation of a site has a difference that stands so to `offset`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Condition {
    pub site: u32,
    occurrence: usize,
    pub sign: Sign,
    offset: f64,
}

/// How far an event is from its other outcome. It is never zero.
pub(super) fn distance(event: Event, sign: Sign) -> f64 {
    match sign.when(event.way.is_multiple_of(2)) {
        _ if event.difference.is_nan() => 1.0,
        Sign::Unequal => 1.0,
        _ => event.difference.abs().clamp(f64::MIN_POSITIVE, f64::MAX),
    }
}

impl Step {
    fn is_met_by(&self, event: Event) -> bool {
        event.way / 2 == self.site
            && match self.demand {
                Demand::Outcome(outcome) => (event.way % 2 == 1) == outcome,
                Demand::Difference(wanted) => event.difference == wanted,
            }
    }

    /// The level and the distance, if the event has turned away from this step.
    fn miss(&self, event: Event) -> Option<(u32, f64)> {
        let (taken, other) = (self.levels[event.way as usize], self.levels[event.way as usize ^ 1]);
        match self.demand {
            // Whichever sign it has, its other outcome lies across zero.
            _ if event.way / 2 != self.site => (other < taken).then(|| (other, distance(event, Sign::Less))),
            Demand::Outcome(_) => Some((0, distance(event, self.sign))),
            Demand::Difference(wanted) => {
                Some((0, distance(Event { difference: event.difference - wanted, ..event }, Sign::Less)))
            }
        }
    }
}

impl Aim {
    pub(super) fn new(steps: impl Iterator<Item = (u32, Sign, Demand, Rc<[u32]>)>) -> Self {
        Self(steps.map(|(site, sign, demand, levels)| Step { site, sign, demand, levels }).collect())
    }

    /// Where the events have taken each step, as far as they have.
    fn progress(&self, events: &[Event]) -> Vec<usize> {
        let mut rest = events.iter().enumerate();
        self.0.iter().map_while(|step| Some(rest.find(|(_, event)| step.is_met_by(**event))?.0)).collect()
    }

    /// The fitness, which is zero only for a run that has arrived, and the pivot.
    pub(super) fn measure(&self, events: &[Event]) -> (f64, Option<usize>, usize) {
        let progress = self.progress(events);
        let Some(step) = self.0.get(progress.len()) else { return (0.0, None, progress.len()) };
        let later = events.iter().enumerate().skip(progress.last().map_or(0, |at| at + 1));
        let misses = later.filter_map(|(at, &event)| Some((step.miss(event)?, at)));
        let best = misses.min_by(|(a, _), (b, _)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let (level, distance) = best.map_or((UNREACHABLE, 1.0), |(miss, _)| miss);
        let levels = (self.0.len() - progress.len() - 1) as u32 * (MOST_LEVELS + 1) + level.min(MOST_LEVELS);
        (f64::from(levels) * LEVEL + libm::log1p(distance), best.map(|(_, at)| at), progress.len())
    }

    pub(crate) fn judge(&self, run: Rc<Run>) -> Result<Judged, Stop> {
        match self.measure(&run.events) {
            (0.0, ..) => Err(Stop::Reached),
            (fitness, pivot, steps_taken) => Ok(Judged { run, fitness, pivot, steps_taken }),
        }
    }

    /// What must stay as it is, and last the pivot, which must change. Unless `whole_path`, a condition is left free
    /// if its other outcome leads to the aim as well.
    pub(super) fn conditions(&self, judged: &Judged, whole_path: bool, outline: &Outline) -> Option<Vec<Condition>> {
        let (events, pivot, step) = (&judged.run.events, judged.pivot?, &self.0[judged.steps_taken]);
        let (progress, mut counts, mut held) = (self.progress(events), BTreeMap::new(), BTreeMap::new());
        let mut condition = |event: Event| {
            let (site, count) = (event.way / 2, counts.entry(event.way / 2).or_insert(0));
            *count += 1;
            Condition {
                site,
                occurrence: *count - 1,
                sign: outline.site(event.way).sign.when(event.way % 2 == 1),
                offset: 0.0,
            }
        };
        for (at, &event) in events[..pivot].iter().enumerate() {
            let (kept, toward) = (condition(event), &self.0[progress.partition_point(|&taken| taken < at)]);
            let is_needed = progress.contains(&at) || toward.levels[event.way as usize ^ 1] == UNREACHABLE;
            if (whole_path || is_needed) && event.difference.is_finite() && kept.sign != Sign::Unequal {
                // Of a loop's many, the last of each outcome says the most.
                held.insert(event.way, (at, kept));
            }
        }
        let mut held = Vec::from_iter(held.into_values());
        held.sort_by_key(|(at, _)| *at);
        let taken = condition(events[pivot]);
        let wanted = match step.demand {
            Demand::Difference(offset) if taken.site == step.site => Condition { sign: Sign::Equal, offset, ..taken },
            _ => Condition { sign: taken.sign.when(false), ..taken },
        };
        let nearest = held.iter().skip(held.len().saturating_sub(MOST_CONDITIONS)).map(|(_, kept)| *kept);
        events[pivot].difference.is_finite().then(|| nearest.chain([wanted]).collect())
    }
}

impl Condition {
    /// In another run, which may not get so far.
    pub(super) fn value_in(self, run: &Run) -> Option<f64> {
        let event = run.events.iter().filter(|event| event.way / 2 == self.site).nth(self.occurrence)?;
        Some(event.difference - self.offset).filter(|value| value.is_finite())
    }

    pub(super) fn admits(self, value: f64) -> bool {
        value.partial_cmp(&0.0).is_some_and(|order| self.sign.admits(order))
    }
}
