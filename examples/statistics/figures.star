def near(a, b):
    return close(a, b, abs_tol=1e-7)

def times(figures, k):
    return [k * figure for figure in figures]

def plus(figures, d):
    return [figure + d for figure in figures]

def scaled(fx, k):
    correlation, covariance, slope = fx["together"]
    return dict(
        {name: times(fx[name], k) for name in ["centres", "spreads", "means"]},
        rising=[times(row, k) for row in fx["rising"]],
        squares=times(fx["squares"], k * k),
        together=[correlation, k * covariance, slope / k],
    )

def mirrored(fx):
    return dict(
        fx,
        centres=plus(times(fx["centres"], -1), 100),
        rising=[plus(times(row[::-1], -1), 100) for row in fx["rising"]],
        means=[],
        together=times(fx["together"], -1),
    )

def shifted(fx, d):
    return dict(fx, centres=plus(fx["centres"], d), rising=[plus(row, d) for row in fx["rising"]], means=[])

def of_the_population(fx):
    return [fx["centres"], fx["means"], fx["spreads"][1], fx["squares"][1], fx["together"][0], fx["together"][2]]
