"""Figures of a list of integers, worked out by hand: the hundred lines that the Python mutation tools are timed on."""

from __future__ import annotations

import math


def merge(left: list[int], right: list[int]) -> list[int]:
    merged, i, j = [], 0, 0
    while i < len(left) and j < len(right):
        if left[i] <= right[j]:
            merged.append(left[i])
            i += 1
        else:
            merged.append(right[j])
            j += 1
    return merged + left[i:] + right[j:]


def ordered(values: list[int]) -> list[int]:
    if len(values) < 2:
        return values
    middle = len(values) // 2
    return merge(ordered(values[:middle]), ordered(values[middle:]))


def median(values: list[int]) -> float:
    values, middle = ordered(values), len(values) // 2
    if len(values) % 2 == 1:
        return values[middle]
    return (values[middle - 1] + values[middle]) / 2


def mean(values: list[int]) -> float:
    total = 0
    for value in values:
        total += value
    return total / len(values)


def deviation(values: list[int]) -> float:
    centre, squares = mean(values), 0.0
    for value in values:
        squares += (value - centre) ** 2
    return math.sqrt(squares / len(values))


def extent(values: list[int]) -> int:
    least = most = values[0]
    for value in values[1:]:
        if value < least:
            least = value
        elif value > most:
            most = value
    return most - least


def divisor(a: int, b: int) -> int:
    while b != 0:
        a, b = b, a % b
    return abs(a)


def grain(values: list[int]) -> int:
    """The largest step of which every difference is a multiple."""
    step = 0
    for value in values:
        step = divisor(step, value - values[0])
    return step


def widest_gap(values: list[int]) -> int:
    values, widest = ordered(values), 0
    for at in range(1, len(values)):
        if values[at] - values[at - 1] > widest:
            widest = values[at] - values[at - 1]
    return widest


def count_below(values: list[int], bound: float) -> int:
    low, high = 0, len(values)
    while low < high:
        middle = (low + high) // 2
        if values[middle] < bound:
            low = middle + 1
        else:
            high = middle
    return low


def balance(values: list[int]) -> int:
    """How many more lie above the mean than below it."""
    centre, mirrored = mean(values), [-value for value in values]
    return count_below(ordered(mirrored), -centre) - count_below(ordered(values), centre)


def describe(values: list[int]) -> list[list[float]]:
    places = [mean(values), median(values)]
    spreads = [deviation(values), extent(values), grain(values), widest_gap(values)]
    return [places, spreads, [balance(values)]]
