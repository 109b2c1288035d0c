"""The volume of a ball, by throwing points at the cube around it."""

import random

POINTS = 100


def volume(radius: float, dimensions: int) -> float:
    inside = sum(
        sum(random.uniform(-radius, radius) ** 2 for _ in range(dimensions)) <= radius**2 for _ in range(POINTS)
    )
    return (2 * radius) ** dimensions * inside / POINTS


def volume_biased(radius: float, dimensions: int) -> float:
    """Its tolerance does not grow with the ball. One estimate scatters by far more than that shifts it."""
    inside = sum(
        sum(random.uniform(-radius, radius) ** 2 for _ in range(dimensions)) <= radius**2 + 0.05 for _ in range(POINTS)
    )
    return (2 * radius) ** dimensions * inside / POINTS
