"""The `sine` campaign in Hypothesis, at its fastest: one example checks both relations."""

import math
import sys

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

groups = 0


@settings(
    max_examples=int(sys.argv[1]),
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(st.floats(-100, 100))
def check(x: float) -> None:
    global groups
    fx = math.sin(x)
    assert math.isclose(math.sin(x + 2 * math.pi), fx, abs_tol=1e-12)
    assert math.isclose(fx**2 + math.sin(math.pi / 2 - x) ** 2, 1, abs_tol=1e-12)
    groups += 2


if __name__ == "__main__":
    check()
    print(groups)
