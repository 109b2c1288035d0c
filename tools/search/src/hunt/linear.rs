//! Solves a linear model of a path: equalities by elimination, which keeps integers whole, and the rest by integer or
//! linear programming, in independent blocks.

use microlp::{ComparisonOp, OptimizationDirection, Problem, SolveOptions};

use crate::outline::Sign;

/// A count of nodes, unlike a time, gives the same answer on every machine.
const MOST_NODES: u64 = 60;
const FARTHEST: f64 = 1e9;
/// Makes whole numbers of the usual fractions in a slope.
const DENOMINATORS: [f64; 7] = [1.0, 2.0, 4.0, 10.0, 120.0, 1_000.0, 720_720.0];

/// A way to move some draws together, and what one unit of it does to each condition.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Direction {
    pub moves: Vec<f64>,
    pub slopes: Vec<f64>,
    /// Whether only whole units can be taken.
    pub is_whole: bool,
}

impl Direction {
    fn add(&mut self, times: f64, other: &Self) {
        let ours = self.moves.iter_mut().chain(&mut self.slopes);
        ours.zip(other.moves.iter().chain(&other.slopes)).for_each(|(ours, theirs)| *ours += times * theirs);
    }

    /// Adds the multiple of `other` that leaves it shortest, and says whether that is any.
    fn shorten_by(&mut self, other: &Self) -> bool {
        let dot = |a: &Self, b: &Self| a.moves.iter().zip(&b.moves).map(|(a, b)| a * b).sum::<f64>();
        let times = dot(self, other) / dot(other, other);
        let is_shorter = times.is_finite() && times.abs() > 0.501;
        is_shorter.then(|| self.add(-times.round(), other));
        is_shorter
    }
}

/// Leaves only directions that do not change the condition `row`, and gives the one that does.
pub(super) fn eliminate(directions: &mut Vec<Direction>, row: usize) -> Option<Direction> {
    let steepness = |direction: &Direction| direction.slopes[row].abs();
    let real = directions.iter().enumerate().filter(|(_, it)| !it.is_whole && steepness(it) > 0.0);
    let pivot = match real.max_by(|a, b| steepness(a.1).total_cmp(&steepness(b.1))).map(|(at, _)| at) {
        Some(at) => {
            let pivot = directions.remove(at);
            directions.iter_mut().for_each(|it| it.add(-it.slopes[row] / pivot.slopes[row], &pivot));
            pivot
        }
        None => eliminate_whole(directions, row)?,
    };
    directions.iter_mut().for_each(|direction| direction.slopes[row] = 0.0);
    for _ in 0..32 {
        let count = directions.len();
        let pairs = (0..count).flat_map(|a| (0..count).map(move |b| [a, b]));
        let shorten = |pair: &[usize; 2]| match directions.get_disjoint_mut(*pair) {
            Ok([a, b]) if a.is_whole && b.is_whole => a.shorten_by(b),
            _ => false,
        };
        if pairs.filter(shorten).count() == 0 {
            break;
        }
    }
    Some(pivot)
}

/// Euclid's algorithm on the slopes, until one direction has their greatest common divisor and the others none.
fn eliminate_whole(directions: &mut Vec<Direction>, row: usize) -> Option<Direction> {
    let is_cleared_by =
        |scale: &f64| directions.iter().map(|it| it.slopes[row] * scale).all(|it| (it - it.round()).abs() < 1e-6);
    let scale = DENOMINATORS.into_iter().find(is_cleared_by);
    let steepest = directions.iter().map(|it| it.slopes[row].abs()).fold(0.0, f64::max);
    let negligible = scale.map_or(steepest * 1e-4, |scale| 0.5 / scale);
    for _ in 0..200 {
        let live = Vec::from_iter((0..directions.len()).filter(|&at| directions[at].slopes[row].abs() > negligible));
        let &least = live
            .iter()
            .min_by(|&&a, &&b| directions[a].slopes[row].abs().total_cmp(&directions[b].slopes[row].abs()))?;
        if live.len() == 1 {
            return Some(directions.remove(least));
        }
        let pivot = directions[least].clone();
        for at in live.into_iter().filter(|&at| at != least) {
            let times = (directions[at].slopes[row] / pivot.slopes[row]).round();
            directions[at].add(-times, &pivot);
        }
    }
    None
}

pub(super) struct Model {
    pub directions: Vec<Direction>,
    /// Each condition's value now, and how that is to stand to zero.
    pub rows: Vec<(f64, Sign)>,
    /// How far each draw can move, down and up.
    pub room: Vec<(f64, f64)>,
}

impl Model {
    /// Keeps the block of the last row: the directions that change it, the rows that those change, and so on.
    /// The other blocks hold already, and need not move.
    pub(super) fn keep_the_last_block(&mut self) {
        let (mut rows, mut block) = (vec![self.rows.len() - 1], Vec::new());
        while let Some(row) = rows.pop() {
            for direction in self.directions.extract_if(.., |it| it.slopes[row] != 0.0) {
                rows.extend((0..self.rows.len()).filter(|&row| direction.slopes[row] != 0.0));
                block.push(direction);
            }
        }
        self.directions = block;
    }

    /// A short move of each draw that meets every row. An equality with no whole solution is met as nearly as can be.
    pub(super) fn solve(mut self) -> Option<Vec<f64>> {
        let values = self.rows.iter().map(|(value, _)| *value).collect();
        let mut point = Direction { moves: vec![0.0; self.room.len()], slopes: values, is_whole: true };
        for row in (0..self.rows.len()).filter(|&row| self.rows[row].1 == Sign::Equal) {
            if let Some(pivot) = eliminate(&mut self.directions, row) {
                let times = -point.slopes[row] / pivot.slopes[row];
                point.add(if pivot.is_whole { times.round() } else { times }, &pivot);
                let whole = || self.directions.iter().filter(|it| it.is_whole && pivot.is_whole);
                (0..16).take_while(|_| whole().filter(|it| point.shorten_by(it)).count() > 0).count();
            }
        }
        let times = self.meet_inequalities(&point)?;
        self.directions.iter().zip(times).for_each(|(direction, times)| point.add(times, direction));
        point.moves.iter().all(|it| it.is_finite()).then_some(point.moves)
    }

    /// Each as slopes, whose sum over the units taken must be at least a number.
    fn inequalities(&self, point: &Direction) -> Vec<(Vec<f64>, f64)> {
        let mut all = Vec::new();
        for (row, &(_, sign)) in self.rows.iter().enumerate().filter(|(_, it)| it.1 != Sign::Equal) {
            let toward = if matches!(sign, Sign::Less | Sign::AtMost) { -1.0 } else { 1.0 };
            let slopes = Vec::from_iter(self.directions.iter().map(|it| toward * it.slopes[row]));
            let (slack, is_strict) = (toward * point.slopes[row], !matches!(sign, Sign::AtMost | Sign::AtLeast));
            let is_whole =
                |(direction, slope): (&Direction, &f64)| *slope == 0.0 || direction.is_whole && slope.fract() == 0.0;
            let margin = match self.directions.iter().zip(&slopes).all(is_whole) && slack.fract() == 0.0 {
                true => f64::from(u8::from(is_strict)),
                // Aiming a little beyond the boundary makes Newton's steps cross it, and not only come ever closer.
                false if slack == 0.0 && is_strict => 1e-9,
                false => slack.abs() * 1e-3,
            };
            all.push((slopes, margin - slack));
        }
        for (at, (down, up)) in self.room.iter().enumerate() {
            let slopes = |toward: f64| Vec::from_iter(self.directions.iter().map(|it| toward * it.moves[at]));
            all.extend([(slopes(1.0), down - point.moves[at]), (slopes(-1.0), point.moves[at] - up)]);
        }
        all
    }

    fn meet_inequalities(&self, point: &Direction) -> Option<Vec<f64>> {
        let inequalities = self.inequalities(point);
        let steepest = |slopes: &[f64]| slopes.iter().fold(0.0, |most: f64, slope| most.max(slope.abs()));
        let need = inequalities
            .iter()
            .filter(|it| it.1 > 0.0)
            .map(|(slopes, least)| least / steepest(slopes))
            .reduce(f64::max);
        let Some(need) = need else { return Some(vec![0.0; self.directions.len()]) };
        if !need.is_finite() || need == 0.0 {
            return None;
        }
        // The solver's tolerances are absolute, so a real direction is measured in units of the move that is needed.
        let units = Vec::from_iter(
            self.directions.iter().map(|it| if it.is_whole && need < FARTHEST / 1e3 { 1.0 } else { need }),
        );
        let mut problem = Problem::new(OptimizationDirection::Minimize);
        let mut variables = Vec::new();
        for (direction, &unit) in self.directions.iter().zip(&units) {
            let (bounds, length) =
                ((-FARTHEST, FARTHEST), direction.moves.iter().map(|it| it.abs()).sum::<f64>() * unit / need);
            let times = if direction.is_whole && unit == 1.0 {
                problem.add_integer_var(0.0, bounds)
            } else {
                problem.add_var(0.0, bounds)
            };
            let size = problem.add_var(length.clamp(1e-6, 1e6), (0.0, FARTHEST));
            [1.0, -1.0]
                .into_iter()
                .for_each(|side| _ = problem.add_constraint([(size, 1.0), (times, side)], ComparisonOp::Ge, 0.0));
            variables.push(times);
        }
        for (slopes, least) in inequalities {
            let slopes = Vec::from_iter(slopes.iter().zip(&units).map(|(slope, unit)| slope * unit));
            let scale = steepest(&slopes);
            if scale > 0.0 && scale.is_finite() && least / scale > -FARTHEST {
                let terms =
                    variables.iter().zip(slopes).filter(|it| it.1 != 0.0).map(|(&it, slope)| (it, slope / scale));
                problem.add_constraint(Vec::from_iter(terms), ComparisonOp::Ge, least / scale);
            }
        }
        let mut options = SolveOptions::default();
        (options.node_limit, options.mip_gap) = (Some(MOST_NODES), 0.5);
        let solution = problem.solve_with(options).ok()?.into_solution().ok()?;
        let times = self
            .directions
            .iter()
            .zip(variables)
            .zip(units)
            .map(|((it, variable), unit)| (it, solution.var_value(variable) * unit));
        Some(times.map(|(direction, times)| if direction.is_whole { times.round() } else { times }).collect())
    }
}

#[cfg(test)]
mod tests {
    use morphgrid_engine::draws::Streams;

    use super::*;

    #[test]
    fn it_finds_a_whole_solution_of_systems_that_have_one() {
        for seed in 0..200 {
            let random = &mut Streams::of_sources(1).at(seed);
            let answer = [(); 4].map(|()| random.int(-500, 500) as f64);
            let slopes = [(); 4].map(|()| [(); 4].map(|()| random.int(-9, 9) as f64));
            let value =
                |row: usize, moves: &[f64]| (0..4).map(|at| slopes[row][at] * (moves[at] - answer[at])).sum::<f64>();
            let rows = [(0.0, Sign::Equal), (0.0, Sign::Equal), (300.0, Sign::Greater), (-300.0, Sign::AtMost)];
            let along = |at: usize| Direction {
                moves: (0..4).map(|own| f64::from(own == at)).collect(),
                slopes: slopes.iter().map(|row| row[at]).collect(),
                is_whole: true,
            };
            let model = Model {
                directions: (0..4).map(along).collect(),
                rows: (0..4).map(|row| (value(row, &[0.0; 4]) + rows[row].0, rows[row].1)).collect(),
                room: vec![(-10_000.0, 10_000.0); 4],
            };
            let moves = model.solve().unwrap_or_else(|| panic!("no solution for seed {seed}"));
            for (row, (offset, sign)) in rows.into_iter().enumerate() {
                assert!(
                    sign.admits((value(row, &moves) + offset).partial_cmp(&0.0).unwrap()),
                    "seed {seed}, row {row}"
                );
            }
            assert!(moves.iter().all(|it| it.fract() == 0.0));
        }
    }
}
