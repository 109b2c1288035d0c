import math


def stddev(values: list[float]) -> float:
    """The population standard deviation."""
    if not values:
        raise ValueError("no values")
    mean = sum(values) / len(values)
    squares = 0.0
    for value in values:
        squares += (value - mean) ** 2
    return math.sqrt(squares / len(values))
