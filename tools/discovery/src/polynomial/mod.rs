//! Polynomial relations, as MRI and AutoMR infer them: a linear map of one number of the input, and an equation of
//! up to the second degree in the outputs of two or three runs.
//!
//! Those two search for maps and coefficients together. Here only the map's offset is searched for, as the coefficients
//! then follow by linear algebra.

mod algebra;
mod constants;
mod probe;
mod symmetry;
mod wording;

use std::f64::consts::PI;

use morphgrid_engine::host::Halt;
use morphgrid_engine::strategy::Field;

use crate::cases::Cases;
use crate::draft::{Change, Claim};
use crate::shape::Shape;
use constants::Constant;
use probe::{POINTS, Probe, map};
use symmetry::{Symmetry, after, closure, is_same_map};
use wording::{Map, Terms};

const MOST_SLOTS: usize = 3;
/// Of the second degree, and of three runs.
const MOST_OF_A_KIND: usize = 3;
const MAPS_OF_THREE_RUNS: [(f64, f64); 6] =
    [(1.0, -1.0), (1.0, 1.0), (-1.0, 0.0), (-1.0, PI / 2.0), (2.0, 0.0), (3.0, 0.0)];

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

fn complexity((maps, terms): &(Vec<Map>, Terms)) -> i64 {
    let constants = maps.iter().flat_map(|map| [map.factor, map.offset]).chain(terms.iter().map(|term| term.0));
    constants.map(Constant::complexity).sum::<i64>() + 2 * terms.len() as i64
}

impl Probe<'_, '_> {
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
