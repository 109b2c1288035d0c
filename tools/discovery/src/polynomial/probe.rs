//! Runs the target on maps of a few inputs, and searches for the offsets at which their outputs fit an equation.

use std::f64::consts::PI;

use morphgrid_engine::host::Halt;
use morphgrid_engine::strategy::Field;
use morphgrid_engine::target::{Answer, Pace, Target};
use morphgrid_engine::value::Value;

use super::algebra;
use super::constants::Constant;
use super::wording::{Map, Terms};
use crate::cases::Case;
use crate::shape::Slot;

pub(super) const POINTS: usize = 64;
/// While an offset is searched for, so many points do.
const FEW_POINTS: usize = 8;
const GRID: usize = 240;
const REFINEMENTS: usize = 45;
const MOST_DIPS: usize = 3;
const MOST_TERMS: usize = 4;
const FACTORS: [f64; 4] = [1.0, -1.0, 2.0, 0.5];
/// Where every offset gives some equation, a search has no dip to find. These are always tried.
const OFFSETS: [f64; 7] = [0.0, 1.0, PI / 2.0, PI, 2.0 * PI, 2.0, PI / 4.0];

pub(super) struct Probe<'a, 'f> {
    pub slot: &'a Slot<'a>,
    pub is_whole: bool,
    pub points: &'a [Case],
    pub target: &'a mut dyn Target,
    pub field: &'a mut Field<'f>,
}

pub(super) fn map(factor: f64, offset: f64) -> Option<Map> {
    Some(Map { factor: Constant::near(factor, 1e-12)?, offset: Constant::near(offset, 1e-6)? })
}

impl Probe<'_, '_> {
    /// For each map, the output at each point. It is NaN where there is none.
    pub(super) fn outputs(&mut self, maps: &[(f64, f64)], points: usize) -> Result<Vec<Vec<f64>>, Halt> {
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
    pub(super) fn table(&self, columns: &[&Vec<f64>]) -> Option<Vec<Vec<f64>>> {
        let row = |at: usize| {
            Vec::from_iter(self.points[at].output.as_f64().into_iter().chain(columns.iter().map(|column| column[at])))
        };
        let rows = Vec::from_iter((0..columns[0].len()).map(row).filter(|row| row.iter().all(|it| it.abs() < 1e150)));
        (4 * rows.len() >= 3 * columns[0].len()).then_some(rows)
    }

    /// A fault may spoil an equation at a few points, so one that two small sets of them agree on will do.
    pub(super) fn terms(&self, columns: &[&Vec<f64>], degree: usize) -> Option<Terms> {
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

    pub(super) fn maps(&mut self) -> Result<Vec<Map>, Halt> {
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
}
