//! Minimises a penalty, the sum of squares by which a path's conditions are missed, by BFGS on measured gradients.

use super::aim::Condition;
use super::relaxation::probe_size;
use super::{Aim, Hunt, Judged, Stop};
use crate::outline::Sign;
use crate::tape::{is_whole, moved, value_of};

const MOST_PATHS: usize = 4;
const MOST_STEPS: usize = 24;
const MOST_HALVINGS: usize = 6;

/// A condition that a run does not get to counts as it did at the start.
fn penalty(conditions: &[(Condition, f64)], point: &Judged) -> f64 {
    let miss = |&(condition, at_first): &(Condition, f64)| match condition.value_in(&point.run).unwrap_or(at_first) {
        value if condition.admits(value) => 0.0,
        // A strict inequality needs a step beyond its boundary.
        value if matches!(condition.sign, Sign::Less | Sign::Greater | Sign::Unequal) && value.fract() == 0.0 => {
            value.abs() + 1.0
        }
        value => value.abs(),
    };
    conditions.iter().map(miss).map(|miss| miss * miss).sum()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl Hunt<'_, '_> {
    pub(super) fn minimise(&mut self, aim: &Aim, mut point: Judged) -> Result<Judged, Stop> {
        for _ in 0..MOST_PATHS {
            let Some(conditions) = aim.conditions(&point, false, self.outline) else { break };
            let conditions = Vec::from_iter(conditions.iter().filter_map(|&it| Some((it, it.value_in(&point.run)?))));
            let end = self.follow_gradients(aim, point.clone(), &conditions)?;
            if end.fitness >= point.fitness {
                break;
            }
            point = end;
        }
        Ok(point)
    }

    fn follow_gradients(
        &mut self,
        aim: &Aim,
        mut point: Judged,
        conditions: &[(Condition, f64)],
    ) -> Result<Judged, Stop> {
        let (variables, draws) = (self.movable(&point.run.case.tape), point.run.case.tape.len());
        // Pairs of a step and the change of gradient over it, from which the inverse Hessian is worked out.
        let (mut history, mut last) = (Vec::<(Vec<f64>, Vec<f64>)>::new(), None::<(Vec<f64>, Vec<f64>)>);
        for _ in 0..MOST_STEPS {
            let (tape, height) = (point.run.case.tape.clone(), penalty(conditions, &point));
            if height == 0.0 || tape.len() != draws {
                break;
            }
            let probes = variables.iter().map(|&at| tape.with(at, moved(tape[at], probe_size(tape[at]))));
            let slope = |(&at, probe): (&usize, Option<Judged>)| {
                let probe = probe?;
                // Of the root, which is straight where one linear condition is missed.
                let rise = penalty(conditions, &probe).sqrt() - height.sqrt();
                Some(2.0 * height.sqrt() * rise / (value_of(*probe.run.case.tape.get(at)?) - value_of(tape[at])))
            };
            let slopes = variables.iter().zip(self.judge_all(aim, probes.collect())?).map(slope);
            let gradient = Vec::from_iter(slopes.map(|slope| slope.filter(|it| it.is_finite()).unwrap_or(0.0)));
            let place = Vec::from_iter(variables.iter().map(|&at| value_of(tape[at])));
            if let Some((earlier_place, earlier_gradient)) = last.replace((place.clone(), gradient.clone())) {
                let less = |a: &[f64], b: &[f64]| Vec::from_iter(a.iter().zip(b).map(|(a, b)| a - b));
                let pair = (less(&place, &earlier_place), less(&gradient, &earlier_gradient));
                history.extend((dot(&pair.0, &pair.1) > 0.0).then_some(pair));
            }
            let direction = descent(&gradient, &history, 2.0 * height / dot(&gradient, &gradient));
            let steepest = (0..direction.len()).max_by(|&a, &b| direction[a].abs().total_cmp(&direction[b].abs()));
            let mut next = None;
            for halvings in (0..MOST_HALVINGS).take_while(|_| direction.iter().all(|it| it.is_finite())) {
                let mut script = tape.script();
                for (position, (&at, by)) in variables.iter().zip(&direction).enumerate() {
                    let by = by * 1.001 / f64::from(1 << halvings);
                    let must_move = is_whole(tape[at]) && Some(position) == steepest && by.abs() < 1.0;
                    script[at] = moved(tape[at], if must_move { by.signum() } else { by });
                }
                next = self.judge(aim, script)?.filter(|it| penalty(conditions, it) < height);
                if next.is_some() {
                    break;
                }
            }
            match next {
                Some(next) => point = next,
                None if history.is_empty() => break,
                None => (history, last) = (Vec::new(), None),
            }
        }
        Ok(point)
    }
}

/// The two-loop recursion. `scale` stands for the inverse Hessian before any step is known.
fn descent(gradient: &[f64], history: &[(Vec<f64>, Vec<f64>)], scale: f64) -> Vec<f64> {
    let (mut direction, mut weights) = (Vec::from_iter(gradient.iter().map(|it| -it)), Vec::new());
    for (step, change) in history.iter().rev() {
        let weight = dot(step, &direction) / dot(step, change);
        direction.iter_mut().zip(change).for_each(|(own, change)| *own -= weight * change);
        weights.push(weight);
    }
    let scale = history.last().map_or(scale, |(step, change)| dot(step, change) / dot(change, change));
    direction.iter_mut().for_each(|own| *own *= scale);
    for ((step, change), weight) in history.iter().zip(weights.iter().rev()) {
        let correction = weight - dot(change, &direction) / dot(step, change);
        direction.iter_mut().zip(step).for_each(|(own, step)| *own += correction * step);
    }
    direction
}
