"""The `sine` campaign in GeMTest, which runs under pytest with one test for each group."""

import math
import os
import random

import gemtest as gmt

rng = random.Random(0)
sources = [rng.uniform(-100, 100) for _ in range(int(os.environ["SOURCES"]))]


def one_turn_on(x: float) -> float:
    return x + 2 * math.pi


def complement(x: float) -> float:
    return math.pi / 2 - x


def equal(fx: float, fy: float) -> bool:
    return math.isclose(fy, fx, abs_tol=1e-12)


def squares_add_to_one(fx: float, fy: float) -> bool:
    return math.isclose(fx * fx + fy * fy, 1, abs_tol=1e-12)


period = gmt.create_metamorphic_relation(name="period", data=sources, transform=one_turn_on, relation=equal)
pythagoras = gmt.create_metamorphic_relation(
    name="pythagoras", data=sources, transform=complement, relation=squares_add_to_one
)


@gmt.system_under_test(period, pythagoras)
def test_sine(x: float) -> float:
    return math.sin(x)
