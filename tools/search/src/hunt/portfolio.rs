//! Chooses where an attempt on a branch starts, and by which method; and explores where no distance leads.

use std::collections::BTreeSet;

use super::{Aim, Demand, Hunt, Judged, Stop};
use crate::options::{METHODS, Method};
use crate::outline::{Role, UNREACHABLE, Way};
use crate::tape::{Script, Tape};
use crate::vary::{havoc, in_a_style, one_of, other_number};

const BATCH: usize = 32;
/// The share of the runs that each of [`METHODS`] gets.
const WEIGHTS: [u64; METHODS.len()] = [10, 6, 1, 1, 1, 1];
/// No attempt takes more, so that no branch can use up a foray.
const LONGEST_ATTEMPT: u64 = 1_500;

impl Hunt<'_, '_> {
    /// A batch of blind changes to `bases`, or to whatever the archive has, and of fresh cases.
    pub(crate) fn explore(&mut self, bases: &[Tape], site: Option<u32>) -> Result<(), Stop> {
        let (all, mut scripts) = (Vec::from_iter(self.archive.entries().map(|entry| entry.tape.clone())), Vec::new());
        for _ in 0..BATCH {
            let (base, sort) =
                (one_of(if bases.is_empty() { &all } else { bases }, &mut self.random), self.random.index(10));
            let spelled =
                base.filter(|_| sort >= if site.is_some() { 5 } else { 7 }).map(|tape| self.with_words(tape, site));
            scripts.push(match (spelled.transpose()?.flatten(), base, one_of(&all, &mut self.random), sort) {
                (Some(script), ..) => script,
                (_, Some(tape), _, 0) => in_a_style(tape, &mut self.random),
                (_, Some(tape), Some(other), 2..) => havoc(tape, other, &mut self.random),
                (_, Some(tape), ..) if self.random.index(2) == 0 => in_a_style(tape, &mut self.random),
                _ => Script::new(),
            });
        }
        self.run_all(scripts).map(drop)
    }

    pub(super) fn sample(&mut self) -> Result<(), Stop> {
        self.run_all(vec![Script::new(); BATCH]).map(drop)
    }

    /// The tapes that come to a site.
    pub(crate) fn reaching(&self, site: u32) -> Vec<Tape> {
        let reaches =
            |ways: &[Way]| ways.get(ways.partition_point(|way| way / 2 < site)).is_some_and(|way| way / 2 == site);
        self.archive.entries().filter(|entry| reaches(&entry.ways)).map(|entry| entry.tape.clone()).collect()
    }

    /// One attempt on a way, by the method that has had the least of its share. `earlier` is what other forays spent.
    pub(super) fn attack(
        &mut self,
        way: Way,
        methods: Option<&[Method]>,
        earlier: [u64; METHODS.len()],
    ) -> Result<(), Stop> {
        let own = self.archive.effort.get(&way).copied().unwrap_or_default();
        let allowed = (0..METHODS.len()).filter(|&at| methods.is_none_or(|chosen| chosen.contains(&METHODS[at].1)));
        // The dearer methods start as if they had had a turn.
        let due = allowed.min_by_key(|&at| (earlier[at] + own[at] + 40 * at as u64) / WEIGHTS[at]).unwrap_or(0);
        let (before, is_first) = (self.spent.cost, earlier[due] + own[due] == 0);
        let outcome =
            self.within(LONGEST_ATTEMPT, |hunt| hunt.attempt(way, METHODS[due].1, is_first, methods.is_none()));
        self.archive.effort.entry(way).or_default()[due] += (self.spent.cost - before).max(1);
        outcome
    }

    /// Gives `work` at most so many runs, and takes it as done if it arrives or uses them up.
    pub(crate) fn within<T>(&mut self, runs: u64, work: impl FnOnce(&mut Self) -> Result<T, Stop>) -> Result<(), Stop> {
        let limit = self.limit;
        self.limit = limit.min(self.spent.cost + runs);
        let outcome = work(self);
        self.limit = limit;
        Stop::settle(outcome)?;
        self.pay(0)
    }

    fn attempt(&mut self, way: Way, method: Method, is_first: bool, may_explore: bool) -> Result<(), Stop> {
        let (step, bases) = ((way / 2, Demand::Outcome(way % 2 == 1)), self.reaching(way / 2));
        let goal = self
            .goal
            .as_ref()
            .filter(|_| self.instrumented.goal.last() == Some(&step.0))
            .and(self.archive.nearest_to_the_goal());
        let nearest = goal.map(|it| it.0).or(self.archive.nearest(way).map(|it| it.0)).cloned().unwrap_or_default();
        let mut steps = match goal {
            Some(_) => self.instrumented.goal.iter().map(|&mark| (mark, Demand::Outcome(true))).collect(),
            None => vec![step],
        };
        let base = if is_first || self.random.index(2) == 0 {
            &nearest
        } else {
            one_of(&bases, &mut self.random).unwrap_or(&nearest)
        };
        let aim = self.aim(&steps);
        let Some(mut start) = self.judge(&aim, base.script())? else { return self.sample() };
        // Where the input is text, blind changes and the source's words do more than a distance can.
        if may_explore && self.with_words(base, Some(way / 2))?.is_some() && (is_first || self.random.index(4) > 0) {
            return (0..2).try_for_each(|turn| {
                self.explore(if turn == 0 { std::slice::from_ref(&nearest) } else { &bases }, Some(way / 2))
            });
        }
        let is_flat =
            start.pivot.is_none_or(|pivot| start.run.events[pivot].difference.is_nan() || self.is_a_flag(&start));
        if steps.len() == 1 && (is_flat || !is_first && self.random.index(4) == 0) {
            match self.detour(&start, way).filter(|_| self.random.index(4) > 0) {
                Some(detour) => steps.insert(0, (detour / 2, Demand::Outcome(detour % 2 == 1))),
                None if is_flat && may_explore && self.random.index(3) > 0 => {
                    return self.explore(&bases, Some(way / 2));
                }
                None => {}
            }
        }
        let (aim, mut frozen) = (self.aim(&steps), None);
        start = aim.judge(start.run)?;
        if !is_first {
            let variable = one_of(&base.variables(), &mut self.random).copied();
            let script = match (self.random.index(8), variable) {
                (0, _) => Script::new(),
                (1 | 2, _) => in_a_style(base, &mut self.random),
                (3, _) => havoc(base, base, &mut self.random),
                // With one draw held, what is a product of two becomes linear.
                (_, Some(at)) => base.with(at, other_number(base, *frozen.insert(at), &mut self.random)),
                (_, None) => Script::new(),
            };
            start = self.judge(&aim, script)?.unwrap_or(start);
        }
        match method {
            Method::Relaxation => self.relax(&aim, start, frozen.filter(|_| base.variables().len() > 1)),
            Method::AlternatingVariable => self.alternate(&aim, start),
            Method::QuasiNewton => self.minimise(&aim, start),
            Method::Annealing => self.anneal(&aim, start, None),
            Method::Genetic => self.evolve(&aim, start, false),
            Method::Hybrid => self.evolve(&aim, start, true),
        }
        .map(drop)
    }

    /// In C, a flag is a number that is 0 or 1.
    fn is_a_flag(&self, judged: &Judged) -> bool {
        judged.pivot.is_some_and(|pivot| {
            let event = judged.run.events[pivot];
            self.outline.site(event.way).is_a_truth_test && event.difference.abs() <= 1.0
        })
    }

    /// A flag has no distance of its own, but was set by some earlier condition. This gives the other outcome of one,
    /// and if it can, of one with which no run has come to `goal`'s site yet.
    fn detour(&mut self, start: &Judged, goal: Way) -> Option<Way> {
        let (levels, events) = (self.levels(goal / 2), &start.run.events[..start.pivot?]);
        // A site in a function that has returned seems to lead nowhere, whichever way it goes.
        let may_lead_there =
            |&way: &Way| levels[way as usize] != UNREACHABLE || levels[way as usize ^ 1] == UNREACHABLE;
        let others = events.iter().filter(|it| it.way / 2 != goal / 2 && self.outline.site(it.way).role != Role::Mark);
        let others = BTreeSet::from_iter(others.map(|event| event.way ^ 1).filter(may_lead_there));
        let together = self.archive.entries().filter(|entry| entry.ways.binary_search(&(goal ^ 1)).is_ok());
        let seen = BTreeSet::from_iter(together.flat_map(|entry| entry.ways.iter().copied()));
        let (novel, all) = (Vec::from_iter(others.difference(&seen).copied()), Vec::from_iter(others));
        one_of(if novel.is_empty() || self.random.index(4) == 0 { &all } else { &novel }, &mut self.random).copied()
    }

    /// For an aim that is no branch: the two strongest methods, one after the other.
    pub(crate) fn approach(&mut self, aim: &Aim, from: Script) -> Result<(), Stop> {
        let Some(start) = self.judge(aim, from)? else { return Ok(()) };
        let nearer = self.relax(aim, start, None)?;
        self.alternate(aim, nearer).map(drop)
    }
}
