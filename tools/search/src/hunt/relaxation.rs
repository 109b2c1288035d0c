//! Iterative relaxation, after Gupta, Mathur and Soffa: measures how each condition of a path changes with each draw,
//! solves that linear model, and starts again from there. On linear conditions one turn is enough.
//!
//! Their method forces the program along the path to take its measures. This one instead probes only in directions
//! that keep the earlier equalities true, so that the target never runs in a state that it could not be in.

use morphgrid_engine::draws::Choice;

use super::aim::Condition;
use super::linear::{Direction, Model, eliminate};
use super::{Aim, Hunt, Judged, Stop};
use crate::outline::Sign;
use crate::tape::{Script, Tape, bounds, extent, is_whole, moved, value_of};

const MOST_VARIABLES: usize = 32;
const MOST_TURNS: usize = 24;
const MOST_IDLE_TURNS: usize = 3;

/// A small step that stays within the bounds. For a float it is a power of two, which rounds least.
pub(super) fn probe_size(choice: Choice) -> f64 {
    let scale = value_of(choice).abs().max(extent(choice).min(1.0));
    let size = if is_whole(choice) { 1.0 } else { libm::exp2(libm::log2(scale).floor() - 22.0) };
    if value_of(choice) + size > bounds(choice).1 { -size } else { size }
}

/// The model of one path around one point.
struct Linearised<'a> {
    aim: &'a Aim,
    point: &'a Judged,
    variables: &'a [usize],
    conditions: Vec<Condition>,
    values: Vec<f64>,
    /// So many units make a whole direction's probe, as one may be lost in a rounding.
    stride: f64,
}

impl Linearised<'_> {
    fn script(&self, moves: impl Iterator<Item = f64>) -> Script {
        let (tape, mut script) = (&self.point.run.case.tape, self.point.run.case.tape.script());
        self.variables.iter().zip(moves).for_each(|(&at, by)| script[at] = moved(tape[at], by));
        script
    }

    /// A probe that falls outside the bounds, or off the path, is tried the other way, and then shorter.
    fn units_of_a_probe(&self, direction: &Direction, attempt: usize) -> Option<f64> {
        let draws = || {
            self.variables
                .iter()
                .map(|&at| self.point.run.case.tape[at])
                .zip(&direction.moves)
                .filter(|it| *it.1 != 0.0)
        };
        let units = match direction.is_whole {
            true => *[self.stride, -self.stride].get(attempt)?,
            false => draws().map(|(it, by)| (probe_size(it) / by).abs()).reduce(f64::min)? * [1.0, -1.0, 1e-4][attempt],
        };
        draws().all(|(it, by)| (bounds(it).0..=bounds(it).1).contains(&(value_of(it) + units * by))).then_some(units)
    }

    /// Measures the directions whose effect on the last condition is not known. That is a slope of NaN.
    fn probe(&self, directions: &mut [Direction], hunt: &mut Hunt<'_, '_>) -> Result<(), Stop> {
        for attempt in 0..3 {
            let unknown = directions.iter_mut().filter(|it| it.slopes.last().is_some_and(|slope| slope.is_nan()));
            let probes = Vec::from_iter(unknown.filter_map(|it| Some((self.units_of_a_probe(it, attempt)?, it))));
            if probes.is_empty() {
                continue;
            }
            let scripts = probes.iter().map(|(units, it)| self.script(it.moves.iter().map(|by| by * units))).collect();
            for ((units, direction), probe) in probes.into_iter().zip(hunt.judge_all(self.aim, scripts)?) {
                for ((slope, condition), value) in direction.slopes.iter_mut().zip(&self.conditions).zip(&self.values) {
                    let measured =
                        probe.as_ref().and_then(|it| condition.value_in(&it.run)).map(|it| (it - value) / units);
                    *slope = measured.filter(|it| it.is_finite()).unwrap_or(*slope);
                }
            }
        }
        Ok(())
    }

    fn model(&self, hunt: &mut Hunt<'_, '_>) -> Result<Model, Stop> {
        let (tape, rows) = (&self.point.run.case.tape, self.conditions.len());
        let along = |(position, &at): (usize, &usize)| Direction {
            moves: (0..self.variables.len()).map(|own| f64::from(own == position)).collect(),
            slopes: vec![f64::NAN; rows],
            is_whole: is_whole(tape[at]),
        };
        let mut directions = Vec::from_iter(self.variables.iter().enumerate().map(along));
        self.probe(&mut directions, hunt)?;
        for row in (0..rows - 1).filter(|&row| self.conditions[row].sign == Sign::Equal) {
            directions.retain(|it| !it.slopes[row].is_nan());
            if directions.iter().any(|it| it.slopes[row] != 0.0 && it.slopes[rows - 1].is_nan()) {
                eliminate(&mut directions, row);
                self.probe(&mut directions, hunt)?;
            }
        }
        directions.retain(|it| !it.slopes[rows - 1].is_nan());
        directions.iter_mut().flat_map(|it| &mut it.slopes).filter(|it| it.is_nan()).for_each(|slope| *slope = 0.0);
        let side = if hunt.random.index(2) == 0 { Sign::Less } else { Sign::Greater };
        let signs = self.conditions.iter().map(|it| if it.sign == Sign::Unequal { side } else { it.sign });
        let room = self
            .variables
            .iter()
            .map(|&at| (bounds(tape[at]).0 - value_of(tape[at]), bounds(tape[at]).1 - value_of(tape[at])));
        let mut model =
            Model { directions, rows: self.values.iter().copied().zip(signs).collect(), room: room.collect() };
        model.keep_the_last_block();
        Ok(model)
    }
}

impl Hunt<'_, '_> {
    /// Some draws that can move without changing what the others mean.
    pub(super) fn movable(&mut self, tape: &Tape) -> Vec<usize> {
        let mut variables = tape.variables();
        variables.retain(|&at| tape.len() <= 4 || tape.span_at(at).is_none_or(|span| span.items == 0));
        self.random.shuffle(&mut variables);
        variables.truncate(MOST_VARIABLES);
        variables
    }

    pub(super) fn relax(&mut self, aim: &Aim, mut point: Judged, frozen: Option<usize>) -> Result<Judged, Stop> {
        let (whole_path, stride) = (self.random.index(3) == 0, [1.0, 1.0, 1.0, 1.0, 16.0, 300.0][self.random.index(6)]);
        let mut all = self.movable(&point.run.case.tape);
        all.retain(|&at| Some(at) != frozen);
        let (mut best, mut idle, mut block) = (point.clone(), 0, None::<(u32, Vec<usize>)>);
        for _ in 0..MOST_TURNS {
            let Some(conditions) = aim.conditions(&point, whole_path, self.outline) else { break };
            let Some(values) = conditions.iter().map(|it| it.value_in(&point.run)).collect::<Option<Vec<_>>>() else {
                break;
            };
            let (site, gap) = (conditions[conditions.len() - 1].site, values[values.len() - 1].abs());
            let mut variables = block.take().filter(|(known, _)| *known == site).map_or_else(|| all.clone(), |it| it.1);
            variables.retain(|&at| at < point.run.case.tape.len());
            // A difference is a float, and cannot show a change of one in a large integer.
            let stride = libm::exp2(libm::log2(gap).floor() - 40.0).max(stride);
            let survey = Linearised { aim, point: &point, variables: &variables, conditions, values, stride };
            let model = survey.model(self)?;
            let moving = (0..variables.len()).filter(|&own| model.directions.iter().any(|it| it.moves[own] != 0.0));
            block = Some((site, moving.map(|own| variables[own]).collect()));
            let Some(moves) = model.solve().filter(|moves| moves.iter().any(|&by| by != 0.0)) else { break };
            let mut next = self.judge(aim, survey.script(moves.iter().copied()))?;
            // A step that lands farther from the same condition has overshot a curve.
            for share in [0.5, 0.125] {
                let site_of = |it: &Judged| Some(it.run.events[it.pivot?].way / 2);
                if next
                    .as_ref()
                    .is_none_or(|it| it.fitness >= point.fitness && site_of(it).is_none_or(|own| own == site))
                {
                    next = self.judge(aim, survey.script(moves.iter().map(|by| by * share)))?;
                }
            }
            let Some(next) = next else { break };
            idle += usize::from(next.fitness >= point.fitness - (point.fitness % 1e3).min(1.0) * 0.05);
            point = next;
            if point.fitness < best.fitness {
                best = point.clone();
            }
            if idle >= MOST_IDLE_TURNS {
                break;
            }
        }
        Ok(best)
    }
}
