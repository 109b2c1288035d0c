"""A follow-up written in Python. A hook names as parameters the values that it wants."""

import random
from typing import Any


def repeat_samples(x: dict[str, Any], fx: dict[str, Any], rng: random.Random) -> dict[str, Any]:
    """Adds copies of some training samples of the predicted class."""
    own = [row for row, label in zip(x["rows"], x["labels"]) if label == fx["label"]]
    # Drawing from `rng` lets a finding be replayed.
    copies = rng.choices(own, k=rng.randint(1, 5))
    return x | {"rows": x["rows"] + copies, "labels": x["labels"] + [fx["label"]] * len(copies)}
