//! `adaptive`: of some random candidates, takes the one that lies farthest from earlier sources and their follow-ups.

use morphgrid_engine::hash;
use morphgrid_engine::host::Halt;
use morphgrid_engine::mutant::Mutant;
use morphgrid_engine::strategy::Field;
use morphgrid_engine::study::Opaque;
use morphgrid_engine::value::Value;
use serde::{Deserialize, Serialize};

use super::groups_of;
use crate::course::{Phase, Spent, State};
use crate::tape::{self, Script, Tape};

const CANDIDATES: usize = 10;
/// Older points are forgotten, so that the time grows no faster than the count.
const REMEMBERED: usize = 1_024;
const DIMENSIONS: usize = 64;
const SAMPLES: usize = 64;
/// Forays of one round cannot see each other's cases, so the first cases all come from one.
const OPENING: u64 = 64;
const FORAYS: u64 = 4;

pub(crate) struct Adaptive;

type Point = Vec<f32>;

#[derive(Default, Serialize, Deserialize)]
struct Seen {
    /// The least value and the range of each coordinate, among random sources.
    scales: Vec<(f64, f64)>,
    points: Vec<Point>,
    taken: u64,
}

#[derive(Serialize, Deserialize)]
struct Orders {
    foray: u64,
    cases: u64,
    runs: u64,
}

impl Phase for Adaptive {
    fn regroup(
        &self,
        state: &mut State,
        hauls: &[Opaque],
        _: &[Mutant],
        field: &mut Field<'_>,
    ) -> Result<Vec<Opaque>, Halt> {
        let mut seen: Seen = match state.round {
            0 => Seen { scales: scales(state, field)?, ..Seen::default() },
            _ => Opaque::from(state.own.clone()).unpack()?,
        };
        let kept_before = state.kept.len();
        for haul in hauls {
            let (tapes, points): (Vec<Tape>, Vec<Point>) = haul.unpack()?;
            seen.taken += tapes.len() as u64;
            seen.points.extend(points);
            state.keep(tapes.into_iter().take(state.room(field) as usize));
        }
        seen.points.drain(..seen.points.len().saturating_sub(REMEMBERED));
        state.own = Opaque::pack(&seen).to_vec();
        if state.room(field) == 0 || state.left() < FORAYS || state.round > 0 && state.kept.len() == kept_before {
            return Ok(Vec::new());
        }
        let (forays, cases) = if seen.taken == 0 { (1, OPENING) } else { (FORAYS, seen.taken.div_ceil(4 * FORAYS)) };
        Ok((0..forays).map(|foray| Opaque::pack(&Orders { foray, cases, runs: state.left() / forays })).collect())
    }

    fn run(&self, state: &State, orders: &Opaque, field: &mut Field<'_>) -> Result<(Opaque, Spent), Halt> {
        let (orders, seen): (Orders, Seen) = (orders.unpack()?, Opaque::from(state.own.clone()).unpack()?);
        let (random, relations) = (&mut state.stream(orders.foray, field), field.lab.campaign().relations.len() as u64);
        let mut target = (relations > 0).then(|| field.rig.original()).transpose()?;
        let (mut tapes, mut points) = (Vec::new(), Vec::new());
        for _ in 0..orders.cases {
            if relations > 0 && field.executions.run + 1 + relations > orders.runs {
                break;
            }
            let candidates = tape::cases(vec![Script::new(); CANDIDATES], random, field)?.into_iter().map(|case| {
                let point = point(&case.value, &seen.scales);
                let earlier = seen.points.iter().chain(&points).rev().take(REMEMBERED);
                (earlier.map(|other| distance(&point, other)).fold(f32::INFINITY, f32::min), point, case)
            });
            let Some((_, own, case)) = candidates.max_by(|a, b| a.0.total_cmp(&b.0)) else { continue };
            points.push(own);
            if let Some(target) = &mut target {
                let groups = groups_of(&case.value, 0..relations, (random.word(), &mut **target), field)?;
                points.extend(groups.iter().flat_map(|(_, group)| &group.followups).map(|it| point(it, &seen.scales)));
            }
            tapes.push(case.tape);
        }
        Ok((Opaque::pack(&(tapes, points)), Spent { runs: field.executions.run, cost: field.executions.run }))
    }
}

fn scales(state: &State, field: &mut Field<'_>) -> Result<Vec<(f64, f64)>, Halt> {
    let samples = tape::cases(vec![Script::new(); SAMPLES], &mut state.stream(0, field), field)?;
    let samples: Vec<_> = samples.iter().map(|case| coordinates(&case.value)).collect();
    let scale = |at: usize| {
        let column = || samples.iter().filter_map(|sample| sample.get(at).copied());
        let (least, most) = (column().reduce(f64::min)?, column().reduce(f64::max)?);
        Some((least, if most > least { most - least } else { 1.0 }))
    };
    Ok((0..DIMENSIONS).map_while(scale).collect())
}

fn coordinates(value: &Value) -> Vec<f64> {
    fn add(value: &Value, all: &mut Vec<f64>) {
        match value {
            _ if all.len() >= DIMENSIONS => {}
            Value::Null => all.push(0.0),
            &Value::Bool(flag) => all.push(flag.into()),
            Value::Str(text) => {
                all.extend([text.len() as f64].into_iter().chain(text.bytes().map(f64::from)).take(DIMENSIONS));
            }
            Value::Bytes(bytes) => all.push((hash::of_bytes(bytes) >> 40) as f64),
            Value::List(items) => {
                all.push(items.len() as f64);
                items.iter().for_each(|item| add(item, all));
            }
            Value::Dict(entries) => entries.iter().for_each(|(_, item)| add(item, all)),
            Value::Tensor(tensor) => {
                let floats = tensor.as_floats();
                all.extend(floats.iter().step_by(floats.len().div_ceil(DIMENSIONS).max(1)).map(|&it| f64::from(it)));
            }
            number => all.push(number.as_f64().filter(|it| it.is_finite()).unwrap_or(0.0)),
        }
    }
    let mut all = Vec::new();
    add(value, &mut all);
    all
}

fn point(value: &Value, scales: &[(f64, f64)]) -> Point {
    coordinates(value).iter().zip(scales).map(|(it, (least, range))| ((it - least) / range) as f32).collect()
}

/// The mean square over the coordinates that both have, so that the longest inputs do not always win.
fn distance(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f32>() / a.len().min(b.len()).max(1) as f32
}
