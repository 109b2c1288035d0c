//! Finds the polynomial equations that the outputs of two or three runs meet, from a table of them.

/// A product of outputs, by their columns. The source's is column 0.
pub(super) type Monomial = Vec<usize>;

/// Terms that sum to zero. The first has the coefficient 1.
pub(super) type Equation = Vec<(f64, Monomial)>;

/// By degree, the share of a column below which what is left of it counts as error. The square of an equation that is
/// nearly met is met far better, and must not pass where the equation itself does not.
pub(super) const PRECISION: [f64; 3] = [0.0, 1e-4, 1e-9];

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn monomials(runs: usize, degree: usize) -> Vec<Monomial> {
    let squares = (0..runs).flat_map(|second| (0..=second).map(move |first| vec![first, second]));
    [Vec::new()].into_iter().chain((0..runs).map(|run| vec![run])).chain(squares.filter(|_| degree > 1)).collect()
}

/// Each monomial in turn, with how much of it the independent ones before it leave unexplained, and the equation that
/// says so. It is Gram–Schmidt, done twice over for its precision.
pub(super) fn dependencies(rows: &[Vec<f64>], degree: usize) -> Vec<(f64, Equation)> {
    let all = monomials(rows.first().map_or(0, Vec::len), degree);
    // So that no row drowns the others, however large its outputs.
    let weighted = |row: &Vec<f64>| {
        let terms = Vec::from_iter(all.iter().map(|monomial| monomial.iter().map(|&run| row[run]).product::<f64>()));
        let largest = terms.iter().fold(0.0, |most: f64, term| most.max(term.abs()));
        Vec::from_iter(terms.iter().map(|term| term / largest))
    };
    let table = Vec::from_iter(rows.iter().map(weighted));
    // Unit columns, each with the sum of monomials that it is.
    let (mut basis, mut found) = (Vec::<(Vec<f64>, Vec<f64>)>::new(), Vec::new());
    let norms = Vec::from_iter((0..all.len()).map(|at| table.iter().map(|row| row[at] * row[at]).sum::<f64>().sqrt()));
    for (at, monomial) in all.iter().enumerate() {
        let mut column = Vec::from_iter(table.iter().map(|row| row[at]));
        let mut sum = Vec::from_iter((0..all.len()).map(|own| f64::from(own == at)));
        for (unit, of_unit) in basis.iter().chain(&basis) {
            let share = dot(&column, unit);
            column
                .iter_mut()
                .zip(unit)
                .chain(sum.iter_mut().zip(of_unit))
                .for_each(|(ours, theirs)| *ours -= share * theirs);
        }
        let left = dot(&column, &column).sqrt();
        let others = (0..at)
            .rev()
            .filter(|&own| sum[own].abs() * norms[own] > 30.0 * PRECISION[degree] * norms[at])
            .map(|own| (sum[own], all[own].clone()));
        found.push((
            left / norms[at].max(f64::MIN_POSITIVE),
            [(1.0, monomial.clone())].into_iter().chain(others).collect(),
        ));
        if left > PRECISION[degree] * norms[at] {
            basis.push((column.iter().map(|it| it / left).collect(), sum.iter().map(|it| it / left).collect()));
        }
    }
    found
}

/// The first equation that has every run in it, unless one of the first degree makes some run needless.
pub(super) fn equation(rows: &[Vec<f64>], degree: usize) -> Option<Equation> {
    let has_all = |equation: &Equation| (0..rows[0].len()).all(|run| equation.iter().any(|(_, it)| it.contains(&run)));
    let mut exact = dependencies(rows, degree)
        .into_iter()
        .filter(|(left, _)| *left <= PRECISION[degree])
        .map(|(_, equation)| equation);
    exact.find(|equation| has_all(equation) || equation[0].1.len() < 2).filter(has_all)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_a_circle_and_nothing_in_noise() {
        let rows = |second: fn(f64) -> f64| Vec::from_iter((1..30).map(f64::from).map(|x| vec![x.sin(), second(x)]));
        let circle = equation(&rows(f64::cos), 2).unwrap();
        let rounded =
            Vec::from_iter(circle.into_iter().map(|(coefficient, term)| ((coefficient * 1e6).round() / 1e6, term)));
        assert_eq!(rounded, [(1.0, vec![1, 1]), (1.0, vec![0, 0]), (-1.0, vec![])]);
        assert_eq!(equation(&rows(f64::cos), 1), None);
        assert_eq!(equation(&rows(|x| (x * x).sin()), 2), None);
    }
}
