"""Much of what `statistics` can say about some pairs of positive numbers, sorted by how it follows a change of unit."""

from __future__ import annotations

import statistics


def describe(pairs: list[list[float]]) -> dict[str, object]:
    xs, ys = [x for x, _ in pairs], [y for _, y in pairs]
    normal, line = statistics.NormalDist.from_samples(xs), statistics.linear_regression(xs, ys)
    return {
        "centres": [statistics.mean(xs), statistics.fmean(xs), statistics.median(xs), normal.mean],
        "rising": [
            [statistics.median_low(xs), statistics.median_high(xs)],
            statistics.quantiles(xs),
            statistics.quantiles(xs, method="inclusive"),
            normal.quantiles(),
        ],
        "spreads": [statistics.stdev(xs), statistics.pstdev(xs), normal.stdev],
        "squares": [statistics.variance(xs), statistics.pvariance(xs)],
        "means": [statistics.geometric_mean(xs), statistics.harmonic_mean(xs)],
        "together": [statistics.correlation(xs, ys), statistics.covariance(xs, ys), line.slope],
    }
