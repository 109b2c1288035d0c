//! Makes a source and its follow-up smaller together: first by dropping edits, and then by cutting the source under them.
//!
//! A cut may let dead code run, or make a program undefined. So for wrong code, the references must vouch for each pair anew.

mod cuts;

use std::collections::HashSet;

use morphgrid_engine::host::Halt;

use crate::build::Outcome;
use crate::edit::{Edit, applied};
use crate::examine::{Suspicion, expected};
use cuts::Cut;

/// A step is one build. Steps, unlike a clock, give the same programs on every machine.
const STEPS_OF_A_HANG: u64 = 100;
const STEPS_OF_A_SLOW_RUN: u64 = 10;

#[derive(Clone)]
pub(crate) struct Pair {
    pub source: String,
    pub edits: Vec<Edit>,
}

impl Pair {
    /// An edit goes if all that it was on goes, or more than that is replaced.
    fn after(&self, Cut(spans): &Cut) -> Self {
        let mut pair = self.clone();
        for (cut, by) in spans.iter().rev().filter(|(cut, _)| !cut.is_empty()) {
            pair.source.replace_range(cut.clone(), by);
            let moved = |position: usize| position.max(cut.end) - cut.len() + by.len();
            pair.edits.retain_mut(|Edit { span, .. }| {
                let is_within = cut.start <= span.start && span.end <= cut.end && (by.is_empty() || span != cut);
                *span = if span.start <= cut.start { span.start } else { moved(span.start) }
                    ..if span.end <= cut.start { span.end } else { moved(span.end) };
                !is_within
            });
        }
        pair
    }
}

pub(crate) struct Reducer<'a> {
    best: Pair,
    suspicion: Suspicion<'a>,
    steps: u64,
    /// Whether the references' warnings are errors, which they are unless the first pair has some.
    is_strict: bool,
    /// For wrong code: which of the two runs is at fault.
    wrong: usize,
}

impl<'a> Reducer<'a> {
    pub(crate) fn new(best: Pair, suspicion: Suspicion<'a>, steps: u64) -> Result<Self, Halt> {
        let (mut is_strict, mut wrong) = (false, 0);
        if let Suspicion::Differ(runs, behaviours) = &suspicion {
            let programs = [&*best.source, &applied(&best.source, &best.edits)];
            let strictly = expected(*runs, programs, true)?;
            is_strict = strictly.is_ok();
            let right = if is_strict { strictly } else { expected(*runs, programs, false)? };
            wrong = usize::from(right.as_ref() != Ok(&behaviours[1]));
        }
        Ok(Self { best, suspicion, steps, is_strict, wrong })
    }

    pub(crate) fn reduce(mut self) -> Result<Pair, Halt> {
        let mut size = usize::MAX;
        while self.best.source.len() < size && self.steps > 0 {
            size = self.best.source.len();
            self.drop_edits()?;
            self.cut()?;
        }
        Ok(self.best)
    }

    fn drop_edits(&mut self) -> Result<(), Halt> {
        let mut length = (self.best.edits.len() + 1).next_power_of_two();
        while length > 1 {
            length /= 2;
            for start in (0..self.best.edits.len()).step_by(length).rev() {
                let mut smaller = self.best.clone();
                smaller.edits.drain(start..smaller.edits.len().min(start + length));
                self.attempt(smaller)?;
            }
        }
        Ok(())
    }

    /// Always tries the largest cut that has not failed yet.
    fn cut(&mut self) -> Result<(), Halt> {
        let mut failed = HashSet::new();
        'programs: while self.steps > 0 {
            let source = self.best.source.clone();
            for cut in cuts::of(&source) {
                // By what it takes and what stands just before, as positions move.
                let mut name = blake3::Hasher::new();
                for (span, by) in &cut.0 {
                    name.update(&source.as_bytes()[span.start.saturating_sub(16)..span.end]).update(by.as_bytes());
                }
                if self.steps > 0 && !failed.contains(&name.finalize()) {
                    if self.attempt(self.best.after(&cut))? {
                        continue 'programs;
                    }
                    failed.insert(name.finalize());
                }
            }
            break;
        }
        Ok(())
    }

    fn attempt(&mut self, smaller: Pair) -> Result<bool, Halt> {
        let shows_it = self.steps > 0 && self.shows_it([&smaller.source, &applied(&smaller.source, &smaller.edits)])?;
        shows_it.then(|| self.best = smaller);
        Ok(shows_it)
    }

    fn shows_it(&mut self, programs: [&str; 2]) -> Result<bool, Halt> {
        let steps = &mut self.steps;
        let mut paid = |outcome: Outcome| {
            *steps = steps.saturating_sub(match &outcome {
                Outcome::Hung => STEPS_OF_A_HANG,
                Outcome::Ran(behaviour) if !behaviour.has_ended() => STEPS_OF_A_SLOW_RUN,
                _ => 1,
            });
            outcome
        };
        match &self.suspicion {
            Suspicion::Breaks(run, first) => Ok(match (first, paid(run.outcome(programs, 1)?)) {
                (Outcome::Crashed { cause, .. }, Outcome::Crashed { cause: own, .. }) => *cause == own,
                (first, own) => *first == own,
            }),
            Suspicion::Differ(runs, _) => {
                let right = match paid(runs[1 - self.wrong].outcome(programs, 1)?) {
                    Outcome::Ran(behaviour) if behaviour.has_ended() => behaviour,
                    _ => return Ok(false),
                };
                let wrong = match paid(runs[self.wrong].outcome(programs, 1)?) {
                    Outcome::Ran(behaviour) if behaviour != right => behaviour,
                    _ => return Ok(false),
                };
                self.steps = self.steps.saturating_sub(2 * runs[0].compiler.references.checks()?.len() as u64);
                Ok(expected(*runs, programs, self.is_strict)?.is_ok_and(|expected| expected != wrong))
            }
        }
    }
}
