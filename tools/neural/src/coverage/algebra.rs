//! The little linear algebra that profiles need, in a fixed order of operations, so that every worker gets the same bits.

/// A square matrix, by rows.
pub(super) type Matrix = Vec<Vec<f64>>;

pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The sample covariance of points of `width` coordinates each.
pub(super) fn covariance(points: &[f32], width: usize) -> Matrix {
    let (count, mut mean) = ((points.len() / width) as f64, vec![0.0; width]);
    points
        .chunks(width)
        .for_each(|point| mean.iter_mut().zip(point).for_each(|(sum, &it)| *sum += f64::from(it) / count));
    let mut matrix = vec![vec![0.0; width]; width];
    for point in points.chunks(width) {
        let centred: Vec<_> = point.iter().zip(&mean).map(|(&it, mean)| f64::from(it) - mean).collect();
        for (row, own) in matrix.iter_mut().zip(&centred) {
            let weight = own / (count - 1.0).max(1.0);
            row.iter_mut().zip(&centred).for_each(|(sum, other)| *sum += weight * other);
        }
    }
    matrix
}

/// The unit eigenvectors of a covariance that have the `count` largest eigenvalues, by power iteration.
pub(super) fn principal_axes(covariance: &Matrix, count: usize) -> Vec<Vec<f64>> {
    const ITERATIONS: usize = 200;
    let mut axes: Vec<Vec<f64>> = Vec::new();
    for _ in 0..count {
        let mut axis: Vec<_> = (0..covariance.len()).map(|at| libm::sin((at * (axes.len() + 1) + 1) as f64)).collect();
        for _ in 0..ITERATIONS {
            axis = covariance.iter().map(|row| dot(row, &axis)).collect();
            for known in &axes {
                let shared = dot(known, &axis);
                axis.iter_mut().zip(known).for_each(|(own, known)| *own -= shared * known);
            }
            let length = dot(&axis, &axis).sqrt().max(f64::MIN_POSITIVE);
            axis.iter_mut().for_each(|own| *own /= length);
        }
        axes.push(axis);
    }
    axes
}

/// The lower triangular L for which L Lᵀ is `matrix`, which must be positive definite.
pub(super) fn cholesky(matrix: &Matrix) -> Matrix {
    let mut lower: Matrix = Vec::new();
    for (at, row) in matrix.iter().enumerate() {
        let mut own = solve(&lower, &row[..at]);
        own.push((row[at] - dot(&own, &own)).max(f64::MIN_POSITIVE).sqrt());
        lower.push(own);
    }
    lower
}

/// The x for which L x is `wanted`.
pub(super) fn solve(lower: &Matrix, wanted: &[f64]) -> Vec<f64> {
    let mut solution = Vec::with_capacity(wanted.len() + 1);
    for (row, wanted) in lower.iter().zip(wanted) {
        solution.push((wanted - dot(row, &solution)) / row[solution.len()]);
    }
    solution
}
