import math


def stddev(values: list[float]) -> float:
    """Right in algebra and wrong in floats: far from zero, the subtraction cancels the digits that matter."""
    mean = sum(values) / len(values)
    mean_square = sum(value * value for value in values) / len(values)
    return math.sqrt(mean_square - mean * mean)
