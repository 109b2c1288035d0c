import math


def stddev(values: list[float]) -> float:
    """Divides by n - 1, which gives the sample's deviation in place of the population's."""
    mean = sum(values) / len(values)
    squares = sum((value - mean) ** 2 for value in values)
    return math.sqrt(squares / (len(values) - 1))
