//! All that a search remembers: a tape for each way taken, the nearest for each that is not, and some for variety.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Run;
use super::aim::{Aim, distance};
use crate::options::METHODS;
use crate::outline::{Outline, Role, Way};
use crate::tape::Tape;
use crate::tracer::Ending;

const MOST_FAILURES: usize = 32;
const CUT_OFF: &str = "cut off";

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Archive {
    /// By id. The other fields name them by that.
    tapes: BTreeMap<u64, Entry>,
    /// By way.
    ways: Vec<Record>,
    /// By cause.
    failures: BTreeMap<String, u64>,
    /// The fitness of the nearest to `goal`.
    goal: Option<(f64, u64)>,
    pub infeasible: BTreeSet<Way>,
    /// The runs that each method has spent on a way, since this was read.
    pub effort: BTreeMap<Way, [u64; METHODS.len()]>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub tape: Tape,
    /// Sorted.
    pub ways: Vec<Way>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Record {
    /// With a rank, the least of which stays.
    taker: Option<(u8, u64)>,
    /// With the distance, and whether that is a true one. Only a way that is not taken has it.
    nearest: Option<(f64, bool, u64)>,
    /// By the order of magnitude of how often they take it.
    repeaters: [Option<u64>; 6],
}

impl Archive {
    pub(crate) fn fit(&mut self, outline: &Outline) {
        self.ways.resize_with(outline.way_count(), Record::default);
    }

    pub(super) fn absorb(&mut self, run: &Run, outline: &Outline, goal: Option<&Aim>) {
        let (id, mut is_kept) = (run.case.tape.id(), false);
        let mut keep = |is_better: bool| {
            is_kept |= is_better;
            is_better
        };
        // What a run that returns has covered, the campaign will cover too, and it gives the relations something to check.
        let rank = match &run.ending {
            Ending::Returned(_) => 0,
            Ending::Rejected => 1,
            Ending::Failed(_) => 2,
            Ending::Stalled => 3,
        };
        // Of two that are as good, the shorter is easier to read, and leaves more room to add to it.
        let is_shorter = |known: u64| self.tapes.get(&known).is_some_and(|it| run.case.tape.len() < it.tape.len());
        let mut ways = Vec::from_iter(run.events.iter().map(|event| event.way));
        ways.sort_unstable();
        for same in ways.chunk_by(PartialEq::eq) {
            let record = &mut self.ways[same[0] as usize];
            if keep(record.taker.is_none_or(|(known, id)| rank < known || rank == known && is_shorter(id))) {
                (record.taker, record.nearest) = (Some((rank, id)), None);
            }
            let magnitude = [1, 2, 3, 7, 31].partition_point(|&most| most < same.len());
            if keep(record.repeaters[magnitude].is_none() && rank < 3) {
                record.repeaters[magnitude] = Some(id);
            }
        }
        for &event in &run.events {
            let (site, other) = (outline.site(event.way), &mut self.ways[event.way as usize ^ 1]);
            if other.taker.is_none() && site.role != Role::Mark {
                let distance = distance(event, site.sign);
                if keep(
                    other.nearest.is_none_or(|(known, _, id)| distance < known || distance == known && is_shorter(id)),
                ) {
                    other.nearest = Some((distance, !event.difference.is_nan(), id));
                }
            }
        }
        let cause = match &run.ending {
            Ending::Failed(cause) => Some(cause.as_str()),
            // A Python process that is stopped takes its events with it.
            Ending::Stalled => Some(if run.events.is_empty() { "out of time" } else { CUT_OFF }),
            _ => None,
        };
        if let Some(cause) = cause
            && keep(self.failures.len() < MOST_FAILURES && !self.failures.contains_key(cause))
        {
            self.failures.insert(cause.into(), id);
        }
        if let Some((fitness, ..)) = goal.map(|goal| goal.measure(&run.events))
            && keep(self.goal.is_none_or(|(known, _)| fitness < known))
        {
            self.goal = Some((fitness, id));
        }
        if is_kept {
            ways.dedup();
            self.tapes.insert(id, Entry { tape: run.case.tape.clone(), ways });
        }
    }

    /// Where the two are as good, ours stays.
    pub(crate) fn merge(&mut self, mut other: Self) {
        self.tapes.append(&mut other.tapes);
        let length = |id: u64| self.tapes[&id].tape.len();
        for (ours, theirs) in self.ways.iter_mut().zip(other.ways) {
            ours.taker = [ours.taker, theirs.taker].into_iter().flatten().min_by_key(|&(rank, id)| (rank, length(id)));
            let nearest = [ours.nearest, theirs.nearest]
                .into_iter()
                .flatten()
                .min_by(|a, b| a.0.total_cmp(&b.0).then(length(a.2).cmp(&length(b.2))));
            ours.nearest = nearest.filter(|_| ours.taker.is_none());
            ours.repeaters.iter_mut().zip(theirs.repeaters).for_each(|(ours, theirs)| *ours = ours.or(theirs));
        }
        for (cause, id) in other.failures.into_iter().take(MOST_FAILURES) {
            self.failures.entry(cause).or_insert(id);
        }
        for (way, more) in other.effort {
            self.effort.entry(way).or_default().iter_mut().zip(more).for_each(|(runs, more)| *runs += more);
        }
        self.goal = [self.goal, other.goal].into_iter().flatten().min_by(|a, b| a.0.total_cmp(&b.0));
        self.infeasible.append(&mut other.infeasible);
        self.tidy();
    }

    /// Drops the tapes that better ones have displaced.
    pub(crate) fn tidy(&mut self) {
        let of_ways = self.ways.iter().flat_map(|it| {
            [it.taker.map(|(_, id)| id), it.nearest.map(|(.., id)| id)].into_iter().chain(it.repeaters).flatten()
        });
        let used = BTreeSet::from_iter(of_ways.chain(self.failures.values().copied()).chain(self.goal.map(|it| it.1)));
        self.tapes.retain(|id, _| used.contains(id));
    }

    pub(crate) fn is_taken(&self, way: Way) -> bool {
        self.ways[way as usize].taker.is_some()
    }

    pub(super) fn has_cut_a_run_off(&self) -> bool {
        self.failures.contains_key(CUT_OFF)
    }

    pub(crate) fn taken_count(&self) -> usize {
        self.ways.iter().filter(|record| record.taker.is_some()).count()
    }

    /// The sites that have gone both ways.
    pub(crate) fn settled_sites(&self) -> Vec<u32> {
        (0..self.ways.len() as u32 / 2).filter(|site| self.is_taken(2 * site) && self.is_taken(2 * site + 1)).collect()
    }

    pub(crate) fn is_open(&self, way: Way) -> bool {
        !self.is_taken(way) && !self.infeasible.contains(&way)
    }

    /// The open ways whose sites have been reached.
    pub(crate) fn frontier(&self, outline: &Outline) -> Vec<Way> {
        outline.sought().filter(|&way| self.is_open(way) && self.ways[way as usize].nearest.is_some()).collect()
    }

    /// With its distance, if that can be measured.
    pub(crate) fn nearest(&self, way: Way) -> Option<(&Tape, Option<f64>)> {
        let (distance, is_true, id) = self.ways[way as usize].nearest?;
        Some((&self.tapes[&id].tape, is_true.then_some(distance)))
    }

    /// With whether it is there.
    pub(crate) fn nearest_to_the_goal(&self) -> Option<(&Tape, bool)> {
        self.goal.map(|(fitness, id)| (&self.tapes[&id].tape, fitness == 0.0))
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.tapes.values()
    }

    /// The goal's witness, a few tapes that take every way between them, and one for each cause of failure.
    pub(crate) fn worth_keeping(&self, outline: &Outline) -> Vec<Tape> {
        let mut kept = Vec::from_iter(self.nearest_to_the_goal().filter(|it| it.1).map(|it| it.0.clone()));
        let mut wanted = BTreeSet::from_iter(outline.sought().filter(|&way| self.is_taken(way)));
        for rank in 0..4 {
            let takers = self.ways.iter().filter_map(|record| record.taker).filter(|(own, _)| *own == rank);
            let candidates = Vec::from_iter(BTreeSet::from_iter(takers).iter().map(|(_, id)| &self.tapes[id]));
            loop {
                let gain = |entry: &Entry| entry.ways.iter().filter(|way| wanted.contains(way)).count();
                let Some(best) = candidates.iter().max_by_key(|it| gain(it)).filter(|it| gain(it) > 0) else { break };
                best.ways.iter().for_each(|way| _ = wanted.remove(way));
                kept.push(best.tape.clone());
            }
        }
        kept.extend(self.failures.values().map(|id| self.tapes[id].tape.clone()));
        kept
    }
}
