from typing import Any

from library import Fraction


def f(a: int, b: int, c: int, d: int) -> Any:
    x, y = Fraction(a, b), Fraction(c, d)
    return [str(z) for z in (x + y, x - y, x * y, round(x), round(x, c % 5 - 2), x.limit_denominator(d), x / y)]
