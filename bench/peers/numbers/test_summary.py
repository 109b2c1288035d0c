"""The relations of `campaigns/numbers` as one test, which like `quick` stops at its first failure."""

from __future__ import annotations

import json
import math
import os
from pathlib import Path

from summary import describe


def close(got: list[list[float]], wanted: list[list[float]]) -> bool:
    pairs = (pair for rows in zip(got, wanted, strict=True) for pair in zip(*rows, strict=True))
    return all(math.isclose(a, b, abs_tol=1e-9) for a, b in pairs)


def test_relations() -> None:
    for x in json.loads(Path(os.environ["CASES"]).read_text()):
        places, spreads, [balance] = fx = describe(x)
        assert close(describe(x[::-1]), fx)
        assert close(describe([-v for v in x]), [[-v for v in places], spreads, [-balance]])
        assert close(describe([3 * v for v in x]), [[3 * v for v in places], [3 * v for v in spreads], [balance]])
        assert close(describe([v + 100 for v in x]), [[v + 100 for v in places], spreads, [balance]])
        assert close(describe(x + x), [places, spreads, [2 * balance]])
