//! Korel's alternating variable method: moves one draw at a time, with steps that double while they help.

use morphgrid_engine::draws::{Choice, Number};

use super::{Aim, Hunt, Judged, Stop};
use crate::tape::{extent, is_whole, moved, value_of};

const MOST_SWEEPS: usize = 6;
const MOST_MOVES: usize = 150;
/// A draw with so few values, such as a letter, need not have them in any order. All are tried.
const FEW_VALUES: f64 = 128.0;

impl Hunt<'_, '_> {
    pub(super) fn alternate(&mut self, aim: &Aim, mut best: Judged) -> Result<Judged, Stop> {
        for _ in 0..MOST_SWEEPS {
            let (before, mut variables) = (best.fitness, best.run.case.tape.variables());
            self.random.shuffle(&mut variables);
            for at in variables {
                if at < best.run.case.tape.len() {
                    best = self.descend(aim, best, at)?;
                }
            }
            if best.fitness >= before {
                break;
            }
        }
        Ok(best)
    }

    /// The best of some numbers for one draw, and whether they make any difference.
    fn best_of(
        &mut self,
        aim: &Aim,
        from: &Judged,
        at: usize,
        numbers: &[Number],
    ) -> Result<(Option<Judged>, bool), Stop> {
        let tried = self.judge_all(aim, numbers.iter().map(|&number| from.run.case.tape.with(at, number)).collect())?;
        let matters = tried.iter().flatten().any(|it| it.fitness != from.fitness);
        let best = tried.into_iter().flatten().min_by(|a, b| a.fitness.total_cmp(&b.fitness));
        Ok((best.filter(|it| it.fitness < from.fitness && at < it.run.case.tape.len()), matters))
    }

    fn descend(&mut self, aim: &Aim, mut best: Judged, at: usize) -> Result<Judged, Stop> {
        let first = best.run.case.tape[at];
        let mut size = if is_whole(first) { 1.0 } else { extent(first) * libm::exp2(-4.0 - 10.0 * self.random.unit()) };
        let (mut has_mattered, mut direction) = (false, None);
        for _ in 0..MOST_MOVES {
            let choice = best.run.case.tape[at];
            let least = if is_whole(choice) { 1.0 } else { (value_of(choice).abs() * f64::EPSILON).max(1e-300) };
            let signs = direction.map_or(vec![1.0, -1.0], |sign| vec![sign]);
            let numbers = Vec::from_iter(signs.iter().map(|sign| moved(choice, sign * size.max(least))));
            let (better, matters) = self.best_of(aim, &best, at, &numbers)?;
            has_mattered |= matters;
            match better {
                Some(better) => {
                    let sign = (value_of(better.run.case.tape[at]) - value_of(choice)).signum();
                    (best, direction, size) = (better, Some(sign), size * 2.0);
                }
                // On a plateau, only a longer step can tell anything.
                None if !has_mattered && size < extent(choice) / 4.0 => size = (size * 32.0).min(extent(choice) / 3.0),
                None if !matters && direction.is_none() || size <= least && direction.is_none() => break,
                None => {
                    (direction, size) =
                        (None, if is_whole(choice) { (size / 3.0).floor().max(1.0) } else { size / 4.0 })
                }
            }
        }
        if let Choice::Int { low, high, .. } = best.run.case.tape[at]
            && has_mattered
            && extent(first) <= FEW_VALUES
            && best.pivot.is_some_and(|pivot| best.run.events[pivot].difference.fract() != 0.0)
        {
            let all = Vec::from_iter((low..=high).map(Number::Int));
            best = self.best_of(aim, &best, at, &all)?.0.unwrap_or(best);
        }
        Ok(best)
    }
}
