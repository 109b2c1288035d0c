//! `search` and `concolic` in rounds: which forays go out, and when it is over.

use std::collections::BTreeSet;
use std::sync::Arc;

use morphgrid_engine::host::Halt;
use morphgrid_engine::mutant::Mutant;
use morphgrid_engine::strategy::Field;
use morphgrid_engine::study::Opaque;
use serde::{Deserialize, Serialize};

use super::{Archive, Hunt, Stop};
use crate::concolic;
use crate::course::{Phase, Spent, State};
use crate::options::Method;
use crate::outline::{Language, Way, way};
use crate::tracer::{Detail, Instrumented};

const OPENING_RUNS: u64 = 1_000;
const LEAST_FORAYS: u64 = 4;
const MOST_FORAYS: u64 = 256;
const RUNS_OF_A_FORAY: u64 = 4_000;
/// It starts afresh at each turn, so a short one is of little use. What it leaves goes back.
const LEAST_FOR_THE_SOLVER: u64 = 3_000;
/// Of every so many runs of a foray, one goes to blind changes.
const EXPLORING: u64 = 3;

pub(crate) struct Rounds {
    instrumented: Arc<Instrumented>,
    /// None is the whole portfolio.
    methods: Option<Vec<Method>>,
    is_concolic: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Memory {
    taken: usize,
    /// Rounds in a row that have taken no new way.
    idle: u32,
    /// The size of the frontier when the solver last had its turn, and how many turns it has had.
    solved: (usize, u32),
    has_z3: bool,
}

#[derive(Serialize, Deserialize)]
struct Orders {
    foray: u64,
    forays: u64,
    runs: u64,
    /// If the foray is the solver's, whether that may ask z3.
    solves: Option<bool>,
}

impl Rounds {
    pub(crate) fn of_search(instrumented: Arc<Instrumented>, methods: Option<Vec<Method>>) -> Self {
        Self { instrumented, methods, is_concolic: false }
    }

    pub(crate) fn of_concolic(instrumented: Arc<Instrumented>) -> Self {
        Self { instrumented, methods: None, is_concolic: true }
    }

    fn is_settled(&self, archive: &Archive) -> bool {
        match self.instrumented.goal.last() {
            Some(&mark) => {
                archive.nearest_to_the_goal().is_some_and(|it| it.1) || archive.infeasible.contains(&way(mark, true))
            }
            None => self.instrumented.outline.sought().all(|way| !archive.is_open(way)),
        }
    }

    fn pursue(&self, hunt: &mut Hunt<'_, '_>, orders: &Orders) -> Result<(), Stop> {
        let (earlier, methods) = (std::mem::take(&mut hunt.archive.effort), self.methods.as_deref());
        // The ways that are open at the start are shared out. One that opens later is its finder's.
        let frontier = hunt.archive.frontier(hunt.outline);
        let share = |at: usize| at as u64 % orders.forays == orders.foray % (frontier.len() as u64).min(orders.forays);
        let others = BTreeSet::from_iter((0..frontier.len()).filter(|&at| !share(at)).map(|at| frontier[at]));
        let goal = self.instrumented.goal.last().map(|&mark| way(mark, true));
        let (mut explored, mut turns) = (0, 0..);
        if hunt.archive.taken_count() == 0 {
            hunt.sample()?;
        }
        while !self.is_settled(&hunt.archive) {
            let effort =
                |way: &Way| [&earlier, &hunt.archive.effort].iter().filter_map(|it| it.get(way)).flatten().sum::<u64>();
            let own =
                hunt.archive.frontier(hunt.outline).into_iter().filter(|way| !others.contains(way)).min_by_key(effort);
            // The other branches get a turn too, as the outline may not know every road to the goal.
            let next = goal.filter(|_| own.is_none() || turns.next().is_some_and(|turn| turn % 4 < 3)).or(own);
            let before = hunt.spent.cost;
            match next.filter(|_| methods.is_some() || explored * EXPLORING >= before) {
                Some(way) => hunt.attack(way, methods, earlier.get(&way).copied().unwrap_or_default())?,
                None if next.is_none() && !others.is_empty() && explored * EXPLORING >= orders.runs => break,
                None => {
                    if methods.is_some() { hunt.sample() } else { hunt.explore(&[], None) }?;
                    explored += hunt.spent.cost - before;
                }
            }
        }
        Ok(())
    }
}

impl Phase for Rounds {
    fn regroup(
        &self,
        state: &mut State,
        hauls: &[Opaque],
        _: &[Mutant],
        field: &mut Field<'_>,
    ) -> Result<Vec<Opaque>, Halt> {
        let (instrumented, outline) = (&*self.instrumented, &self.instrumented.outline);
        let can_solve = instrumented.language == Language::Python && self.methods.is_none();
        state.archive.fit(outline);
        let mut memory: Memory = if state.round == 0 {
            instrumented.start(&Detail::default(), field)?;
            let has_z3 = can_solve && field.host.programs(&instrumented.place)?.find(concolic::Z3).is_some();
            if self.is_concolic && !has_z3 {
                state.warnings.push("z3 is not on PATH, so `concolic` solves only what interval narrowing can".into());
            }
            Memory { has_z3, ..Memory::default() }
        } else {
            Opaque::from(state.own.clone()).unpack()?
        };
        hauls.iter().try_for_each(|haul| haul.unpack().map(|more| state.archive.merge(more)))?;
        let (taken, frontier) = (state.archive.taken_count(), state.archive.frontier(outline).len());
        memory.idle = if taken == memory.taken && state.round > 0 { memory.idle + 1 } else { 0 };
        memory.taken = taken;

        if state.left() == 0 || self.is_settled(&state.archive) || self.is_concolic && memory.idle >= 2 {
            state.keep(state.archive.worth_keeping(outline));
            return Ok(Vec::new());
        }
        let runs = (state.spent.cost / 2).max(OPENING_RUNS).min(state.left());
        let forays =
            if state.round == 0 { 1 } else { (runs / RUNS_OF_A_FORAY).clamp(LEAST_FORAYS, MOST_FORAYS).min(runs) };
        let solves = self.is_concolic.then_some(memory.has_z3);
        let mut orders =
            Vec::from_iter((0..forays).map(|foray| Orders { foray, forays, runs: (runs + foray) / forays, solves }));
        let (last_frontier, turns) = memory.solved;
        let is_stuck = memory.idle > 0 && frontier > 0 && (frontier != last_frontier && turns < 3 || turns == 0);
        if self.is_concolic && state.round == 0 {
            orders[0].runs = state.left().div_ceil(2);
        } else if can_solve && !self.is_concolic && is_stuck {
            memory.solved = (frontier, turns + 1);
            let runs = state.left().div_ceil(8).max(LEAST_FOR_THE_SOLVER.min(state.left() / 3));
            orders = vec![Orders { foray: 0, forays: 1, runs, solves: Some(memory.has_z3) }];
        }
        state.own = Opaque::pack(&memory).to_vec();
        Ok(orders.iter().map(Opaque::pack).collect())
    }

    fn run(&self, state: &State, orders: &Opaque, field: &mut Field<'_>) -> Result<(Opaque, Spent), Halt> {
        let orders: Orders = orders.unpack()?;
        let outfit = (state.archive.clone(), state.stream(orders.foray, field), orders.runs);
        let mut hunt = Hunt::start(&self.instrumented, outfit, None, field)?;
        Stop::settle(match orders.solves {
            Some(has_z3) => {
                hunt.archive.effort.clear();
                concolic::explore(&mut hunt, has_z3)
            }
            None => self.pursue(&mut hunt, &orders),
        })?;
        hunt.archive.tidy();
        Ok((Opaque::pack(&hunt.archive), hunt.spent))
    }
}
