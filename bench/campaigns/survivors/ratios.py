from library import Fraction


def combine(numbers: list[int]) -> list[tuple[int, int]]:
    x, y = Fraction(*numbers[:2]), Fraction(*numbers[2:])
    return [Fraction(z).as_integer_ratio() for z in (x + y, x * y, x - y, round(x), round(x, 1), int(x))]
