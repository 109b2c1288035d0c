"""Sine twice: `sine` has a planted fault, and `sine_fixed` has none."""

import math


def sine(x: float) -> float:
    # The fault: int() cuts toward zero, so adding 0.5 rounds to the nearest only when x is positive.
    # Spot checks miss it: positive angles come out right, and negative ones still have six good decimals.
    return from_half_turns(x, int(x / math.pi + 0.5))


def sine_fixed(x: float) -> float:
    return from_half_turns(x, round(x / math.pi))


def from_half_turns(x: float, half_turns: int) -> float:
    """Each half turn taken off x flips the sign."""
    value = series(x - half_turns * math.pi)
    return -value if half_turns % 2 else value


def series(x: float) -> float:
    """The Taylor series up to x**21, which is enough while abs(x) <= pi / 2."""
    term = total = x
    for n in range(2, 22, 2):
        term *= -x * x / (n * (n + 1))
        total += term
    return total
