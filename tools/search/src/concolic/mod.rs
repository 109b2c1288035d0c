//! Dynamic symbolic execution: follows a run on symbols, negates one decision of its path, and solves for the draws.
//!
//! If every decision of every path has been either negated or shown to be impossible to negate, all that the target
//! can do has been seen, and a way that no run took is **infeasible**. Whatever falls short of that is a *gap*, and
//! leaves open all that may run after it.

mod domain;
#[cfg(fuzzing)]
pub mod fuzzing;
mod narrowing;
mod path;
mod z3;

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use morphgrid_engine::campaign::{Code, SourcesKind, TargetKind};
use morphgrid_engine::draws::Number;
use morphgrid_engine::target::Target;
use morphgrid_engine::value::Value;
use num_traits::ToPrimitive;

pub(crate) use z3::Z3;

use crate::hunt::{Hunt, Run, Stop};
use crate::options::Kind;
use crate::outline::{Outline, Way};
use crate::tape::{Script, is_whole};
use narrowing::Answer;
use path::Path;

/// In runs, by about the time that each takes.
const COST_OF_NARROWING: u64 = 4;
const COST_OF_Z3: u64 = 60;
/// Before all sites.
const ANYWHERE: i64 = -1;
const MOST_WAITING: usize = 50_000;

/// One decision of a path, to be negated with all before it kept.
struct Turn {
    path: Rc<Path>,
    at: usize,
}

struct Explorer<'e, 'h, 'f> {
    hunt: &'e mut Hunt<'h, 'f>,
    follower: Box<dyn Target>,
    z3: Option<z3::Solver>,
    waiting: VecDeque<Turn>,
    /// Where something was lost, as positions of [`path::Constraint`].
    gaps: BTreeSet<i64>,
}

pub(crate) fn explore(hunt: &mut Hunt<'_, '_>, has_z3: bool) -> Result<(), Stop> {
    let (instrumented, campaign) = (hunt.instrumented, hunt.field.lab.campaign());
    let own = own_sites(hunt);
    let file =
        own.first().map(|&site| &instrumented.outline.files[instrumented.outline.sites[site as usize].file].path);
    let setup = Value::record([
        ("sites", own.iter().map(|&site| Value::Int(site.into())).collect()),
        ("file", (*hunt.field.rig.root().join(file.map_or("", |it| it)).to_string_lossy()).into()),
        ("name", campaign.target.function().map_or("", |function| &function.value.name).into()),
    ]);
    let follower = instrumented.start_python("concolic", ("own", setup), hunt.field)?;
    let z3 = has_z3.then(|| hunt.field.host.programs(&instrumented.place).map(z3::Solver::new)).transpose()?;
    let mut explorer = Explorer { hunt, follower, z3, waiting: VecDeque::new(), gaps: BTreeSet::new() };

    let (sources, is_batched) =
        (&campaign.sources, matches!(&campaign.target.kind, TargetKind::Python(it) if it.batch));
    let iterates = sources.strategy.iter().flat_map(|it| &it.names).any(|name| name.value == Kind::Iterative.name());
    // Or else the function gets something other than one generated input.
    let is_known = campaign.script.is_none()
        && campaign.target.deterministic
        && sources.corpus.is_none()
        && !iterates
        && !is_batched;
    let is_plain = matches!(&campaign.sources.kind, SourcesKind::Generate(it)
        if is_known && matches!(&it.code, Code::Starlark(text) if domain::is_plain(&text.value)));
    let frontier = explorer.hunt.archive.frontier(&instrumented.outline);
    let nearest = frontier.iter().filter_map(|&way| Some(explorer.hunt.archive.nearest(way)?.0.script()));
    let mut starts = Vec::from_iter(nearest.chain([Script::new()]));
    explorer.hunt.random.shuffle(&mut starts);
    // All paths of a plain domain can be reached from any one.
    let outcome = starts.into_iter().take(if is_plain { 1 } else { 8 }).try_for_each(|script| explorer.begin(script));
    let outcome = outcome.and_then(|()| explorer.take_turns());

    explorer.gaps.extend(explorer.waiting.iter().map(|turn| turn.path.constraints[turn.at].position));
    if is_plain && !matches!(outcome, Err(Stop::Halt(_))) && explorer.hunt.archive.taken_count() > 0 {
        let (Explorer { hunt, gaps, .. }, outline) = (explorer, &instrumented.outline);
        let is_seen = |way: Way| hunt.archive.is_taken(way ^ 1) || own.contains(&(way / 2));
        let in_doubt = after_gaps(&gaps, &own, outline);
        let is_proven = |&way: &Way| is_seen(way) && !in_doubt[way as usize];
        let proven = Vec::from_iter(outline.sought().filter(|&way| !hunt.archive.is_taken(way)).filter(is_proven));
        hunt.archive.infeasible.extend(proven);
    }
    outcome
}

/// Those in the body of the target's function, if only one function has its name.
fn own_sites(hunt: &Hunt<'_, '_>) -> Vec<u32> {
    let (name, sites) = (hunt.field.lab.campaign().target.function().map(|it| &it.value.name), &hunt.outline.sites);
    let own = Vec::from_iter((0..sites.len() as u32).filter(|&at| sites[at as usize].home.function.as_ref() == name));
    let homes =
        BTreeSet::from_iter(own.iter().map(|&at| (sites[at as usize].file, sites[at as usize].home.function_start)));
    if homes.len() == 1 { own } else { Vec::new() }
}

/// For each way, whether it may be taken after one of the gaps. Only the target's own function is followed so exactly.
fn after_gaps(gaps: &BTreeSet<i64>, own: &[u32], outline: &Outline) -> Vec<bool> {
    let ways_at = |&gap: &i64| {
        (0..2).filter(move |outcome| gap % 3 == 2 || gap % 3 == *outcome).map(move |it| (gap / 3 * 2 + it) as Way)
    };
    if gaps.contains(&ANYWHERE) {
        return vec![true; outline.way_count()];
    }
    let later = outline.nearest_of(gaps.iter().flat_map(ways_at));
    let is_after = |(way, from): (Way, Option<_>)| from.is_some() || !gaps.is_empty() && !own.contains(&(way / 2));
    (0..).zip(later).map(is_after).collect()
}

impl Explorer<'_, '_, '_> {
    fn begin(&mut self, script: Script) -> Result<(), Stop> {
        self.gaps.insert(ANYWHERE);
        let Some(run) = self.hunt.run(script)? else { return Ok(()) };
        if let Some(path) = self.follow(run)? {
            self.gaps.remove(&ANYWHERE);
            self.queue(path, 0);
        }
        Ok(())
    }

    fn follow(&mut self, run: Rc<Run>) -> Result<Option<Path>, Stop> {
        let leaves = domain::leaves(&run.case, &mut self.hunt.random, self.hunt.field)?;
        self.hunt.pay(1)?;
        self.hunt.spent.runs += 1;
        self.hunt.field.executions.run += 1;
        Ok(Path::follow(run, leaves, &mut *self.follower)?)
    }

    fn queue(&mut self, path: Path, from: usize) {
        self.gaps.extend(&path.gaps);
        let path = Rc::new(path);
        for at in (from..path.constraints.len()).filter(|&at| path.constraints[at].is_a_decision) {
            let (turn, constraint) = (Turn { path: path.clone(), at }, &path.constraints[at]);
            match constraint.way {
                _ if self.waiting.len() >= MOST_WAITING => drop(self.gaps.insert(constraint.position)),
                Some(way) if self.hunt.archive.is_open(way ^ 1) && self.hunt.random.index(4) > 0 => {
                    self.waiting.push_front(turn)
                }
                _ => self.waiting.push_back(turn),
            }
        }
    }

    fn take_turns(&mut self) -> Result<(), Stop> {
        while let Some(turn) = self.waiting.pop_front() {
            let outcome = self.take(&turn);
            if !matches!(outcome, Ok(true)) {
                self.gaps.insert(turn.path.constraints[turn.at].position);
            }
            outcome?;
        }
        Ok(())
    }

    /// Says whether the turn is settled: made, or shown to be impossible.
    fn take(&mut self, Turn { path, at }: &Turn) -> Result<bool, Stop> {
        let question = path.negating(*at);
        self.hunt.pay(COST_OF_NARROWING)?;
        let mut answer = narrowing::solve(&question, &mut self.hunt.random);
        if let (Answer::Unknown, Some(z3)) = (&answer, &mut self.z3) {
            self.hunt.pay(COST_OF_Z3)?;
            answer = z3.solve(&question)?;
        }
        let Answer::Values(values) = answer else { return Ok(answer == Answer::None) };
        let (tape, mut script) = (&path.run.case.tape, path.run.case.tape.script());
        for (variable, value) in values.iter().filter(|(variable, _)| **variable < tape.len()) {
            script[*variable] = match is_whole(tape[*variable]) {
                true => Number::Int(value.to_integer().to_i128().unwrap_or(0)),
                false => Number::Float(value.to_f64().unwrap_or(0.0)),
            };
        }
        let Some(run) = self.hunt.run(script)? else { return Ok(false) };
        let Some(next) = self.follow(run)? else { return Ok(false) };
        let has_turned = next.turns_off(path, *at);
        if has_turned {
            self.queue(next, at + 1);
        }
        Ok(has_turned)
    }
}
