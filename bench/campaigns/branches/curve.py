import math


def f(u: float, v: float) -> str:
    if u < 100.0:
        return "low"
    if abs(v) > 5000.0:
        return "wide"
    gap = 3.0 * math.sin(u / 700.0) + 4.0 - math.exp(v / 900.0)
    if abs(gap) < 1e-6:
        if u > 6.0 * v + 2000.0:
            return "on_curve_far"
        return "on_curve_near"
    if gap > 0.0:
        return "above"
    return "below"
