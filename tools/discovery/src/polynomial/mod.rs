//! Polynomial relations, as MRI and AutoMR infer them: a linear map of one number of the input, and an equation of
//! up to the second degree in the outputs of two or three runs.
//!
//! Those two search for maps and coefficients together. Here only the map's offset is searched for, as the coefficients
//! then follow by linear algebra.

mod algebra;
mod constants;
mod wording;

use std::f64::consts::PI;

use morphgrid_engine::host::Halt;
use morphgrid_engine::strategy::Field;
use morphgrid_engine::target::{Answer, Pace, Target};
use morphgrid_engine::value::Value;

use crate::cases::{Case, Cases};
use crate::draft::{Change, Claim};
use crate::shape::{Shape, Slot};
use constants::Constant;
use wording::{Map, Terms};

const POINTS: usize = 64;
/// While an offset is searched for, so many points do.
const FEW_POINTS: usize = 8;
const GRID: usize = 240;
const REFINEMENTS: usize = 45;
const MOST_DIPS: usize = 3;
const MOST_SLOTS: usize = 3;
const MOST_TERMS: usize = 4;
/// Of the second degree, and of three runs.
const MOST_OF_A_KIND: usize = 3;
const FACTORS: [f64; 4] = [1.0, -1.0, 2.0, 0.5];
/// Where every offset gives some equation, a search has no dip to find. These are always tried.
const OFFSETS: [f64; 7] = [0.0, 1.0, PI / 2.0, PI, 2.0 * PI, 2.0, PI / 4.0];
const MAPS_OF_THREE_RUNS: [(f64, f64); 7] =
    [(1.0, -1.0), (1.0, 1.0), (1.0, 2.0), (-1.0, 0.0), (-1.0, PI / 2.0), (2.0, 0.0), (3.0, 0.0)];

/// That f(a x + b) = c f(x) + d, as [a, b, c, d].
type Symmetry = [f64; 4];

struct Probe<'a, 'f> {
    slot: &'a Slot<'a>,
    is_whole: bool,
    points: &'a [Case],
    target: &'a mut dyn Target,
    field: &'a mut Field<'f>,
}

pub(crate) fn drafts(cases: &mut Cases, field: &mut Field<'_>) -> Result<Vec<(Change, Claim)>, Halt> {
    let (Shape::Number { .. }, mut drafts) = (&cases.output, Vec::new()) else { return Ok(Vec::new()) };
    let slots = cases.input.slots().into_iter().filter(|slot| matches!(slot.shape, Shape::Number { .. }));
    for slot in &Vec::from_iter(slots.take(MOST_SLOTS)) {
        let (is_whole, points) =
            (slot.shape.numbers().is_some_and(|it| it.0), &cases.random[..POINTS.min(cases.random.len())]);
        let found = Probe { slot, is_whole, points, target: &mut *cases.target, field }.find()?;
        drafts.extend(found.iter().map(|(maps, terms)| wording::draft(maps, terms, slot, cases.output.float_scale())));
    }
    Ok(drafts)
}

fn map(factor: f64, offset: f64) -> Option<Map> {
    Some(Map { factor: Constant::near(factor, 1e-12)?, offset: Constant::near(offset, 1e-6)? })
}

fn complexity((maps, terms): &(Vec<Map>, Terms)) -> i64 {
    let constants = maps.iter().flat_map(|map| [map.factor, map.offset]).chain(terms.iter().map(|term| term.0));
    constants.map(Constant::complexity).sum::<i64>() + 2 * terms.len() as i64
}

fn after([a, b, c, d]: Symmetry, first: Symmetry) -> Symmetry {
    [a * first[0], a * first[1] + b, c * first[2], c * first[3] + d]
}

fn is_same_map(a: Symmetry, b: Symmetry) -> bool {
    (a[0] - b[0]).abs() + (a[1] - b[1]).abs() < 1e-9
}

/// What follows from up to four of them, or of their inverses.
fn closure(symmetries: &[Symmetry]) -> Vec<Symmetry> {
    let inverses = symmetries.iter().map(|&[a, b, c, d]| [1.0 / a, -b / a, 1.0 / c, -d / c]);
    let (steps, mut all) = (Vec::from_iter(symmetries.iter().copied().chain(inverses)), vec![[1.0, 0.0, 1.0, 0.0]]);
    for _ in 0..4 {
        for next in Vec::from_iter(all.iter().flat_map(|&known| steps.iter().map(move |&step| after(step, known)))) {
            all.extend((all.len() < 400 && !all.iter().any(|&known| is_same_map(known, next))).then_some(next));
        }
    }
    all
}

impl Probe<'_, '_> {
    /// For each map, the output at each point. It is NaN where there is none.
    fn outputs(&mut self, maps: &[(f64, f64)], points: usize) -> Result<Vec<Vec<f64>>, Halt> {
        let (points, slot) = (&self.points[..points.min(self.points.len())], self.slot);
        let moved = |&(factor, offset): &(f64, f64), case: &Case| {
            let new = factor * slot.get(&case.input).and_then(Value::as_f64).unwrap_or(0.0) + offset;
            slot.put(&case.input, if self.is_whole { Value::Int(new as i64) } else { Value::Float(new) })
        };
        let inputs = Vec::from_iter(
            maps.iter().flat_map(|map| points.iter().map(move |case| (map, case))).map(|(a, b)| moved(a, b)),
        );
        let replies = self.target.call(&inputs, Pace::StopAtTimeout)?;
        self.field.executions.run += replies.len() as u64;
        let number = |at: usize| match replies.get(at).map(|reply| &reply.answer) {
            Some(Answer::Output(output)) => output.as_f64().unwrap_or(f64::NAN),
            _ => f64::NAN,
        };
        Ok((0..maps.len()).map(|map| (0..points.len()).map(|at| number(map * points.len() + at)).collect()).collect())
    }

    /// None, if too few points have all of the outputs.
    fn table(&self, columns: &[&Vec<f64>]) -> Option<Vec<Vec<f64>>> {
        let row = |at: usize| {
            Vec::from_iter(self.points[at].output.as_f64().into_iter().chain(columns.iter().map(|column| column[at])))
        };
        let rows = Vec::from_iter((0..columns[0].len()).map(row).filter(|row| row.iter().all(|it| it.abs() < 1e150)));
        (4 * rows.len() >= 3 * columns[0].len()).then_some(rows)
    }

    /// A fault may spoil an equation at a few points, so one that two small sets of them agree on will do.
    fn terms(&self, columns: &[&Vec<f64>], degree: usize) -> Option<Terms> {
        let snapped = |rows: &[Vec<f64>]| -> Option<Terms> {
            let equation = algebra::equation(rows, degree).filter(|it| it.len() <= MOST_TERMS)?;
            let snap = |(coefficient, monomial)| {
                Some((
                    Constant::near(coefficient, algebra::PRECISION[degree].max(1e-7)).filter(|it| it.value != 0.0)?,
                    monomial,
                ))
            };
            equation.into_iter().map(snap).collect()
        };
        let rows = self.table(columns)?;
        snapped(&rows).or_else(|| {
            let of_parts = Vec::from_iter(rows.chunks_exact(3 + 3 * degree * columns.len()).filter_map(snapped));
            of_parts.iter().find(|terms| of_parts.iter().filter(|other| other == terms).count() > 1).cloned()
        })
    }

    /// How far the output after each offset is from being a linear function of the source's.
    fn misfits(&mut self, factor: f64, offsets: &[f64]) -> Result<Vec<f64>, Halt> {
        let columns = self.outputs(&Vec::from_iter(offsets.iter().map(|&offset| (factor, offset))), FEW_POINTS)?;
        Ok(columns
            .iter()
            .map(|it| self.table(&[it]).map_or(1.0, |rows| algebra::dependencies(&rows, 1)[2].0))
            .collect())
    }

    /// Scans the offsets up to `reach`, and narrows in on the first few dips by golden sections.
    fn dips(&mut self, factor: f64, reach: f64) -> Result<Vec<f64>, Halt> {
        let step = if self.is_whole { 1.0 } else { reach / GRID as f64 };
        let grid = Vec::from_iter((0..=GRID + if self.is_whole { GRID } else { 0 }).map(|at| at as f64 * step));
        let misfits = self.misfits(factor, &grid)?;
        if self.is_whole {
            return Ok(grid
                .iter()
                .zip(misfits)
                .skip(1)
                .filter(|it| it.1 < 1e-9)
                .map(|it| *it.0)
                .take(MOST_DIPS)
                .collect());
        }
        let is_a_dip = |&at: &usize| {
            misfits[at] < 0.3
                && misfits[at] < misfits[at - 1]
                && misfits[at] <= misfits[at + 1]
                && misfits[at - 1] > 1e-9
        };
        let mut found = Vec::new();
        for at in (1..GRID).filter(is_a_dip).take(2 * MOST_DIPS) {
            let (mut low, mut high) = (grid[at - 1], grid[at + 1]);
            for _ in 0..REFINEMENTS {
                let inner = [low + 0.382 * (high - low), low + 0.618 * (high - low)];
                let misfits = self.misfits(factor, &inner)?;
                (low, high) = if misfits[0] < misfits[1] { (low, inner[1]) } else { (inner[0], high) };
            }
            found.push(low.midpoint(high));
        }
        Ok(found)
    }

    fn maps(&mut self) -> Result<Vec<Map>, Halt> {
        let inputs = self.points.iter().filter_map(|case| self.slot.get(&case.input)?.as_f64());
        let (widest, mut maps) = (inputs.fold(0.0, |most: f64, it| most.max(it.abs())), Vec::<Map>::new());
        for factor in FACTORS {
            let mut offsets = OFFSETS[..if factor.abs() == 1.0 { OFFSETS.len() } else { 1 }].to_vec();
            for reach in [8.0]
                .into_iter()
                .chain((widest > 16.0 && !self.is_whole).then_some(widest))
                .filter(|_| factor.abs() == 1.0)
            {
                offsets.extend(self.dips(factor, reach)?);
            }
            for new in offsets.into_iter().filter_map(|offset| map(factor, offset)) {
                let fits = !self.is_whole || new.factor.value.fract() == 0.0 && new.offset.value.fract() == 0.0;
                maps.extend((fits && !maps.contains(&new) && (factor, new.offset.value) != (1.0, 0.0)).then_some(new));
            }
        }
        Ok(maps)
    }

    fn find(&mut self) -> Result<Vec<(Vec<Map>, Terms)>, Halt> {
        let (maps, of) = (self.maps()?, |map: &Map| [map.factor.value, map.offset.value, 1.0, 0.0]);
        let columns =
            self.outputs(&Vec::from_iter(maps.iter().map(|it| (it.factor.value, it.offset.value))), POINTS)?;
        let of_degree = |degree| {
            Vec::from_iter(
                maps.iter().zip(&columns).filter_map(|(map, it)| Some((vec![*map], self.terms(&[it], degree)?))),
            )
        };
        let (mut linear, mut quadratic, mut found, mut symmetries) =
            (of_degree(1), of_degree(2), Vec::new(), Vec::new());

        let coefficient =
            |terms: &Terms, of: &[usize]| terms.iter().find(|term| term.1 == of).map_or(0.0, |term| -term.0.value);
        // Those that leave the output as it is are the plainest, though they may follow from others.
        let rank = |(maps, terms): &(Vec<Map>, Terms)| {
            (
                (coefficient(terms, &[0]), terms.len()) != (1.0, 2),
                maps[0].factor.value.abs() != 1.0,
                (maps[0].offset.value * 1e3) as i64,
            )
        };
        linear.sort_by_key(|it| (rank(it).0, rank(it).1, rank(it).0 || it.0[0].factor.value != 1.0, rank(it).2));
        for (maps, terms) in linear {
            let own = [maps[0].factor.value, maps[0].offset.value, coefficient(&terms, &[0]), coefficient(&terms, &[])];
            if !closure(&symmetries).iter().any(|&known| is_same_map(known, own)) {
                symmetries.push(own);
                found.push((maps, terms));
            }
        }
        let known = closure(&symmetries);
        let is_like = |a: &Map, b: Symmetry| {
            known.iter().any(|&it| is_same_map(after(it, of(a)), b) || is_same_map(after(of(a), it), b))
        };
        let (mut taken, unmoved) = (Vec::<Map>::new(), known[0]);
        quadratic.retain(|(_, terms)| terms.iter().any(|term| term.1.len() > 1));
        quadratic.sort_by_key(|it| (complexity(it), it.0[0].factor.value > 0.0));
        for (maps, terms) in quadratic {
            let inverse = [1.0 / maps[0].factor.value, -maps[0].offset.value / maps[0].factor.value, 1.0, 0.0];
            let is_new = !is_like(&maps[0], unmoved)
                && !taken.iter().any(|it| is_like(it, of(&maps[0])) || is_like(it, inverse));
            if is_new && taken.len() < MOST_OF_A_KIND {
                taken.push(maps[0]);
                found.push((maps, terms));
            }
        }

        let fits = |&(_, offset): &(f64, f64)| !self.is_whole || offset.fract() == 0.0;
        let maps = Vec::from_iter(MAPS_OF_THREE_RUNS.into_iter().filter(fits));
        let columns = self.outputs(&maps, POINTS)?;
        // Where two runs say all, a third adds nothing.
        let is_open = |at: usize| {
            self.table(&[&columns[at]])
                .is_some_and(|rows| algebra::equation(&rows, 2).is_none_or(|it| it[0].1 == [1, 1]))
        };
        let pairs = (0..maps.len())
            .flat_map(|second| (0..second).map(move |first| [first, second]))
            .filter(|pair| pair.iter().all(|&at| is_open(at)));
        let of_three = |pair: [usize; 2]| {
            let maps = pair.iter().map(|&at| map(maps[at].0, maps[at].1)).collect::<Option<_>>()?;
            Some((maps, self.terms(&pair.map(|at| &columns[at]), 2)?))
        };
        let mut of_three = Vec::from_iter(pairs.filter_map(of_three));
        of_three.sort_by_key(complexity);
        found.extend(of_three.into_iter().take(MOST_OF_A_KIND - 1));
        Ok(found)
    }
}
