//! Linear relations of two runs, and those that follow from them.

/// That f(a x + b) = c f(x) + d, as [a, b, c, d].
pub(super) type Symmetry = [f64; 4];

pub(super) fn after([a, b, c, d]: Symmetry, first: Symmetry) -> Symmetry {
    [a * first[0], a * first[1] + b, c * first[2], c * first[3] + d]
}

pub(super) fn is_same_map(a: Symmetry, b: Symmetry) -> bool {
    (a[0] - b[0]).abs() + (a[1] - b[1]).abs() < 1e-9
}

/// What follows from up to four of them, or of their inverses.
pub(super) fn closure(symmetries: &[Symmetry]) -> Vec<Symmetry> {
    let inverses = symmetries.iter().map(|&[a, b, c, d]| [1.0 / a, -b / a, 1.0 / c, -d / c]);
    let (steps, mut all) = (Vec::from_iter(symmetries.iter().copied().chain(inverses)), vec![[1.0, 0.0, 1.0, 0.0]]);
    for _ in 0..4 {
        for next in Vec::from_iter(all.iter().flat_map(|&known| steps.iter().map(move |&step| after(step, known)))) {
            all.extend((all.len() < 400 && !all.iter().any(|&known| is_same_map(known, next))).then_some(next));
        }
    }
    all
}
