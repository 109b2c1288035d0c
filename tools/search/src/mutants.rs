//! `weak-mutation`: looks for inputs on which the mutants that the kept cases leave alive differ from the original.
//!
//! The instrumented original is steered to each one's statement, and to the very edge of the comparisons there, where
//! a changed operator or constant shows. Those inputs then go to the mutant itself. One that makes it differ is kept,
//! and rather one with which a relation kills it.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use morphgrid_engine::host::Halt;
use morphgrid_engine::message;
use morphgrid_engine::mutant::{Change, Mutant};
use morphgrid_engine::strategy::Field;
use morphgrid_engine::study::Opaque;
use morphgrid_engine::target::{Pace, Target};
use serde::{Deserialize, Serialize};

use crate::course::{Phase, Spent, State};
use crate::hunt::{Archive, Demand, Hunt, Run, Stop};
use crate::outline::{Outline, Role, Way};
use crate::plain::groups_of;
use crate::tape::{Script, Tape};
use crate::tracer::{Detail, Ending, Instrumented};
use crate::vary::one_of;

const ROUNDS: u64 = 3;
const MUTANTS_OF_A_FORAY: usize = 48;
const MOST_FORAYS: usize = 64;
/// In one round, of the inputs that reach a mutant and of those that make it differ.
const MOST_CALLS: usize = 1_024;
const MOST_JUDGED: usize = 24;
const BATCH: usize = 128;

pub(crate) struct WeakMutation(pub Arc<Instrumented>);

#[derive(Clone, Serialize, Deserialize)]
enum Fate {
    /// By a case that was kept before, or it is invalid.
    Settled,
    Killed(Tape),
    Differs(Tape),
}

/// By the mutant's position.
type Fates = BTreeMap<u64, Fate>;

#[derive(Serialize, Deserialize)]
struct Orders {
    foray: u64,
    runs: u64,
    /// In JSON, with their positions.
    mutants: Vec<u8>,
}

impl Phase for WeakMutation {
    fn regroup(
        &self,
        state: &mut State,
        hauls: &[Opaque],
        mutants: &[Mutant],
        field: &mut Field<'_>,
    ) -> Result<Vec<Opaque>, Halt> {
        state.archive.fit(&self.0.outline);
        let mut fates: Fates = match state.round {
            0 => self.0.start(&Detail::default(), field).map(|_| Fates::new())?,
            _ => Opaque::from(state.own.clone()).unpack()?,
        };
        for haul in hauls {
            let (archive, more): (Archive, Fates) = haul.unpack()?;
            state.archive.merge(archive);
            state.keep(
                more.values().filter_map(|fate| if let Fate::Killed(tape) = fate { Some(tape.clone()) } else { None }),
            );
            fates.extend(more);
        }
        let is_alive = |(position, mutant): &(u64, &Mutant)| {
            mutant.proof.is_none() && matches!(fates.get(position), None | Some(Fate::Differs(_)))
        };
        let alive = Vec::from_iter((0..).zip(mutants).filter(is_alive));
        if alive.is_empty() || state.round == ROUNDS || state.left() == 0 {
            let differing = Vec::from_iter(
                fates
                    .values()
                    .filter_map(|fate| if let Fate::Differs(tape) = fate { Some(tape.clone()) } else { None }),
            );
            let killed = fates.values().filter(|fate| matches!(fate, Fate::Killed(_))).count();
            state.remark =
                Some(format!("of the survivors, they kill {killed} and make {} more differ", differing.len()));
            state.keep(differing);
            return Ok(Vec::new());
        }
        state.own = Opaque::pack(&fates).to_vec();
        // Neighbours lie on the same paths, and so share their inputs.
        let shares = alive.chunks(alive.len().div_ceil(alive.len().div_ceil(MUTANTS_OF_A_FORAY).min(MOST_FORAYS)));
        let runs = state.left() / (ROUNDS - state.round) / shares.len() as u64;
        Ok((0..)
            .zip(shares)
            .map(|(foray, own)| Opaque::pack(&Orders { foray, runs, mutants: message::encode(&own) }))
            .collect())
    }

    fn run(&self, state: &State, orders: &Opaque, field: &mut Field<'_>) -> Result<(Opaque, Spent), Halt> {
        let orders: Orders = orders.unpack()?;
        let mutants: Vec<(u64, Mutant)> =
            message::decode(&orders.mutants).map_err(|error| Halt::Machine(error.to_string()))?;
        let (rig, outfit) = (field.rig, (state.archive.clone(), state.stream(orders.foray, field), orders.runs));
        let mut hunt = Hunt::start(&self.0, outfit, Some(Vec::new()), field)?;
        hunt.archive.effort.clear();
        let known =
            Vec::from_iter(state.kept_tapes().chain(state.archive.entries().map(|it| &it.tape)).map(Tape::script));
        Stop::settle(hunt.within(orders.runs / 3, |hunt| {
            known.chunks(BATCH).try_for_each(|it| hunt.run_all(it.to_vec()).map(drop))
        }))?;
        let kept = state.kept_tapes().map(Tape::id).collect();
        let mut trial =
            Pursuit { hunt, original: rig.original()?, kept, adopted: BTreeSet::new(), holding: BTreeMap::new() };
        let mut fates = Fates::new();
        for (done, (position, mutant)) in mutants.iter().enumerate() {
            let spot = Whereabouts::of(mutant, &self.0.outline);
            let runs = (orders.runs - trial.hunt.spent.cost) / (mutants.len() - done) as u64;
            let outcome = rig.with_mutant(*position, mutant, &mut |target| {
                fates.extend(trial.seek(&spot, runs, target)?.map(|fate| (*position, fate)));
                Ok(())
            });
            match outcome {
                Err(Halt::Unusable(_)) => drop(fates.insert(*position, Fate::Settled)),
                other => other?,
            }
        }
        trial.hunt.archive.tidy();
        Ok((Opaque::pack(&(&trial.hunt.archive, fates)), trial.hunt.spent))
    }
}

/// Where a mutant lies in the outline.
struct Whereabouts {
    /// Any run reaches one that has none.
    ways: Option<Vec<Way>>,
    /// The comparisons on its line.
    sites: Vec<u32>,
}

impl Whereabouts {
    fn of(mutant: &Mutant, outline: &Outline) -> Self {
        let Change::Edit(edit) = &mutant.change else { return Self { ways: None, sites: Vec::new() } };
        let file = outline.files.iter().position(|file| file.path == edit.path);
        let on_its_line = (0..)
            .zip(&outline.sites)
            .filter(|(_, it)| Some(it.file) == file && it.line == edit.line && it.role != Role::Mark);
        let mut sites = Vec::from_iter(on_its_line.map(|(at, site)| (!site.span.contains(&edit.start), at)));
        sites.sort_unstable();
        let ways = file.and_then(|file| outline.ways_to(file, edit.start)).filter(|ways| !ways.is_empty());
        Self { ways, sites: sites.into_iter().map(|(_, at)| at).collect() }
    }

    fn is_reached_by(&self, run: &Run) -> bool {
        self.ways.as_ref().is_none_or(|ways| run.events.iter().any(|event| ways.contains(&event.way)))
    }
}

struct Pursuit<'h, 'f> {
    hunt: Hunt<'h, 'f>,
    original: Box<dyn Target>,
    /// The ids of the tapes that were kept before this foray, and of those that it has added.
    kept: BTreeSet<u64>,
    adopted: BTreeSet<u64>,
    /// By tape, the relations that hold on the original.
    holding: BTreeMap<u64, Vec<u64>>,
}

impl Pursuit<'_, '_> {
    fn logged(&self) -> &[Rc<Run>] {
        self.hunt.log.as_deref().unwrap_or_default()
    }

    /// The inputs that there are come first, and then so many `runs` of new ones.
    fn seek(&mut self, spot: &Whereabouts, runs: u64, mutant: &mut dyn Target) -> Result<Option<Fate>, Halt> {
        let (mut seen, mut fate) = (0, None);
        for is_searched in [false, true] {
            if is_searched {
                Stop::settle(self.steer(spot, runs))?;
            }
            let is_fit = |run: &&Rc<Run>| matches!(run.ending, Ending::Returned(_)) && spot.is_reached_by(run);
            let mut candidates = Vec::from_iter(self.logged()[seen..].iter().filter(is_fit).cloned());
            seen = self.logged().len();
            candidates.sort_by_cached_key(|run| {
                let edge = run
                    .events
                    .iter()
                    .filter(|it| spot.sites.contains(&(it.way / 2)))
                    .any(|it| it.difference.abs() <= 1.0);
                let id = run.case.tape.id();
                (!self.kept.contains(&id), !self.adopted.contains(&id), !edge, id)
            });
            candidates.truncate(MOST_CALLS);
            match self.try_on(&candidates, mutant)? {
                Some(Fate::Differs(tape)) => fate = fate.or(Some(Fate::Differs(tape))),
                None => {}
                settled => return Ok(settled),
            }
        }
        if let Some(Fate::Differs(tape)) = &fate {
            self.adopted.insert(tape.id());
        }
        Ok(fate)
    }

    fn steer(&mut self, spot: &Whereabouts, runs: u64) -> Result<(), Stop> {
        let end = self.hunt.spent.cost + runs;
        while self.hunt.spent.cost < end {
            let reaching = self.logged().iter().rev().filter(|run| spot.is_reached_by(run)).take(BATCH);
            let bases = Vec::from_iter(reaching.map(|run| run.case.tape.clone()));
            let (left, hunt) = (end - self.hunt.spent.cost, &mut self.hunt);
            let step = match spot.ways.as_ref().and_then(|ways| one_of(ways, &mut hunt.random)) {
                Some(&way) if bases.is_empty() => Some((way / 2, Demand::Outcome(way % 2 == 1))),
                _ if spot.sites.is_empty() || hunt.random.index(8) == 0 => None,
                _ => {
                    let site = spot.sites[hunt.random.index(spot.sites.len()).min(hunt.random.index(spot.sites.len()))];
                    Some((site, Demand::Difference([0.0, 0.0, 1.0, -1.0][hunt.random.index(4)])))
                }
            };
            let from = one_of(&bases, &mut hunt.random)
                .filter(|_| hunt.random.index(3) > 0)
                .map_or_else(Script::new, Tape::script);
            let before = hunt.spent.cost;
            hunt.within(left.min(runs / 2 + 16), |hunt| match step.map(|step| hunt.aim(&[step])) {
                Some(aim) => hunt.approach(&aim, from),
                None => hunt.explore(&bases, spot.sites.first().copied()),
            })?;
            hunt.pay(u64::from(hunt.spent.cost == before))?;
        }
        Ok(())
    }

    fn try_on(&mut self, mut candidates: &[Rc<Run>], mutant: &mut dyn Target) -> Result<Option<Fate>, Halt> {
        let (mut fate, mut judged, mut batch) = (None, 0, 2);
        while !candidates.is_empty() && judged < MOST_JUDGED {
            let inputs = Vec::from_iter(candidates.iter().take(batch).map(|run| run.case.value.clone()));
            let replies = mutant.call(&inputs, Pace::StopAtTimeout)?;
            self.hunt.field.executions.run += replies.len() as u64;
            let tried = candidates.split_off(..replies.len()).unwrap_or_default();
            for (run, _) in tried.iter().zip(&replies).filter(|(run, reply)| Ending::of(reply) != run.ending) {
                let (tape, id) = (run.case.tape.clone(), run.case.tape.id());
                if judged < MOST_JUDGED && self.kills(run, mutant)? {
                    self.adopted.insert(id);
                    return Ok(Some(if self.kept.contains(&id) { Fate::Settled } else { Fate::Killed(tape) }));
                }
                (fate, judged) = (fate.or(Some(Fate::Differs(tape))), judged + 1);
            }
            batch = (batch * 4).min(BATCH);
        }
        Ok(fate)
    }

    fn kills(&mut self, run: &Run, mutant: &mut dyn Target) -> Result<bool, Halt> {
        let (id, source, hunt) = (run.case.tape.id(), &run.case.value, &mut self.hunt);
        let relations = hunt.field.lab.campaign().relations.len() as u64;
        if !self.holding.contains_key(&id) && hunt.spent.cost + relations < hunt.limit {
            let before = hunt.field.executions.run;
            let groups = groups_of(source, 0..relations, (id, &mut *self.original), hunt.field)?;
            hunt.spent.runs += hunt.field.executions.run - before;
            Stop::settle(hunt.pay(hunt.field.executions.run - before))?;
            self.holding.insert(id, groups.into_iter().filter(|(_, group)| group.held()).map(|it| it.0).collect());
        }
        let holding = self.holding.get(&id).into_iter().flatten().copied();
        let groups = groups_of(source, holding, (id, mutant), hunt.field)?;
        Ok(groups.iter().any(|(_, group)| group.kill().is_some()))
    }
}
