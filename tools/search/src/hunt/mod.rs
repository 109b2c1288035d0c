//! One foray's runs of the instrumented target, and the methods that steer them toward a branch.

mod aim;
mod alternating;
mod archive;
mod evolution;
mod linear;
mod newton;
mod portfolio;
mod relaxation;
mod rounds;
mod spelling;
mod summary;

use std::collections::HashMap;
use std::rc::Rc;

use morphgrid_engine::draws::Draws;
use morphgrid_engine::host::Halt;
use morphgrid_engine::strategy::Field;

pub(crate) use aim::{Aim, Demand};
pub(crate) use archive::Archive;
pub(crate) use rounds::Rounds;
pub(crate) use summary::summarise;

use crate::course::Spent;
use crate::outline::Outline;
use crate::tape::{self, Case, Script};
use crate::tracer::{Detail, Ending, Event, Instrumented, Tracer};

/// A call that hangs takes as long as very many others. This keeps a target that often does from taking for ever.
const COST_OF_A_STALL: u64 = 200;
/// So many scripts that come to no run cost as much as one that does, so that a small domain is soon done with.
const TRIES_TO_A_RUN: u64 = 4;
const MOST_EVENTS_REMEMBERED: usize = 2_000_000;

pub(crate) struct Run {
    pub case: Case,
    pub events: Vec<Event>,
    pub ending: Ending,
}

/// Why a method ends before it has given up.
pub(crate) enum Stop {
    Reached,
    Spent,
    Halt(Halt),
}

impl From<Halt> for Stop {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}

impl Stop {
    /// Running out of runs is how a foray usually ends.
    pub(crate) fn settle<T>(outcome: Result<T, Self>) -> Result<(), Halt> {
        if let Err(Self::Halt(halt)) = outcome { Err(halt) } else { Ok(()) }
    }
}

pub(crate) struct Hunt<'h, 'f> {
    pub instrumented: &'h Instrumented,
    pub outline: &'h Outline,
    pub field: &'h mut Field<'f>,
    pub archive: Archive,
    pub random: Draws,
    pub spent: Spent,
    /// What `spent.cost` may come to.
    pub limit: u64,
    /// Takes every new run, if it is there.
    pub log: Option<Vec<Rc<Run>>>,
    tracer: Box<dyn Tracer>,
    /// By tape.
    known: HashMap<u64, Rc<Run>>,
    known_events: usize,
    idle_tries: u64,
    levels: HashMap<u32, Rc<[u32]>>,
    /// By the bounds of their draws.
    alphabets: HashMap<(i128, i128), spelling::Alphabet>,
    goal: Option<Aim>,
}

impl<'h, 'f> Hunt<'h, 'f> {
    pub(crate) fn start(
        instrumented: &'h Instrumented,
        (archive, random, limit): (Archive, Draws, u64),
        log: Option<Vec<Rc<Run>>>,
        field: &'h mut Field<'f>,
    ) -> Result<Self, Halt> {
        let (tracer, outline) = (
            instrumented.start(&Detail { outputs: log.is_some(), settled: archive.settled_sites() }, field)?,
            &instrumented.outline,
        );
        let (spent, known, known_events, idle_tries, levels, alphabets, goal) = Default::default();
        let mut hunt = Self {
            instrumented,
            outline,
            field,
            archive,
            random,
            spent,
            limit,
            log,
            tracer,
            known,
            known_events,
            idle_tries,
            levels,
            alphabets,
            goal,
        };
        let marks = Vec::from_iter(instrumented.goal.iter().map(|&mark| (mark, Demand::Outcome(true))));
        hunt.goal = (!marks.is_empty()).then(|| hunt.aim(&marks));
        Ok(hunt)
    }

    /// At these sites, in this order.
    pub(crate) fn aim(&mut self, steps: &[(u32, Demand)]) -> Aim {
        Aim::new(
            steps
                .iter()
                .map(|&(site, demand)| (site, self.outline.sites[site as usize].sign, demand, self.levels(site))),
        )
    }

    fn levels(&mut self, site: u32) -> Rc<[u32]> {
        self.levels.entry(site).or_insert_with(|| self.outline.levels(site).into()).clone()
    }

    pub(crate) fn pay(&mut self, cost: u64) -> Result<(), Stop> {
        if self.spent.cost >= self.limit {
            return Err(Stop::Spent);
        }
        self.spent.cost = (self.spent.cost + cost).min(self.limit);
        Ok(())
    }

    /// Runs what the generator makes of each script. None stands for one on which that fails.
    pub(crate) fn run_all(&mut self, scripts: Vec<Script>) -> Result<Vec<Option<Rc<Run>>>, Stop> {
        self.pay(0)?;
        let cases = tape::generate(scripts, &mut self.random, self.field)?;
        if self.known_events > MOST_EVENTS_REMEMBERED {
            (self.known, self.known_events) = Default::default();
        }
        let ids = Vec::from_iter(cases.iter().map(|case| Some(case.as_ref()?.tape.id())));
        let is_new =
            |at: usize| ids[at].is_some_and(|id| !self.known.contains_key(&id)) && !ids[..at].contains(&ids[at]);
        let mut new: Vec<_> =
            cases.into_iter().enumerate().filter(|(at, _)| is_new(*at)).filter_map(|it| it.1).collect();
        self.idle_tries += (ids.len() - new.len()) as u64 + u64::from(ids.is_empty());
        let is_cut_short = new.len() as u64 > self.limit - self.spent.cost;
        new.truncate((self.limit - self.spent.cost) as usize);
        let mut cost = self.idle_tries / TRIES_TO_A_RUN;
        self.idle_tries %= TRIES_TO_A_RUN;

        let inputs = Vec::from_iter(new.iter().map(|case| case.value.clone()));
        let traces = if inputs.is_empty() { Vec::new() } else { self.tracer.trace(&inputs)? };
        for (case, trace) in new.into_iter().zip(traces) {
            let run = Rc::new(Run { case, events: trace.events, ending: trace.ending });
            cost += if run.ending == Ending::Stalled { COST_OF_A_STALL } else { 1 };
            self.spent.runs += 1;
            self.field.executions.run += 1;
            self.archive.absorb(&run, self.outline, self.goal.as_ref());
            self.log.iter_mut().for_each(|log| log.push(run.clone()));
            self.known_events += run.events.len() + 4 * run.case.tape.len() + 16;
            self.known.insert(run.case.tape.id(), run);
        }
        self.pay(cost)?;
        if is_cut_short {
            return Err(Stop::Spent);
        }
        Ok(ids.iter().map(|id| self.known.get(id.as_ref()?).cloned()).collect())
    }

    pub(crate) fn run(&mut self, script: Script) -> Result<Option<Rc<Run>>, Stop> {
        Ok(self.run_all(vec![script])?.pop().flatten())
    }

    /// Each run with its fitness. It stops at one that has none left to gain.
    pub(crate) fn judge_all(&mut self, aim: &Aim, scripts: Vec<Script>) -> Result<Vec<Option<Judged>>, Stop> {
        let judge = |run: Option<Rc<Run>>| run.map(|run| aim.judge(run)).transpose();
        self.run_all(scripts)?.into_iter().map(judge).collect()
    }

    pub(crate) fn judge(&mut self, aim: &Aim, script: Script) -> Result<Option<Judged>, Stop> {
        Ok(self.judge_all(aim, vec![script])?.pop().flatten())
    }
}

#[derive(Clone)]
pub(crate) struct Judged {
    pub run: Rc<Run>,
    /// Less is better.
    pub fitness: f64,
    /// The event that should have gone the other way, if any lies on the way to the aim.
    pub pivot: Option<usize>,
    /// How many steps of the aim it has taken.
    pub steps_taken: usize,
}
