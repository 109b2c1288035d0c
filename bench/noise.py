"""Counts the seeds on which `examples/monte-carlo` fails: correct, against the stated rate, and then biased."""

from __future__ import annotations

import argparse
import math
from pathlib import Path

from tools import REPOSITORY, Tools


def binomial_bound(trials: int, rate: float, confidence: float = 0.99) -> int:
    """The least count that is exceeded with a chance of no more than 1 - `confidence`."""
    total = 0.0
    for count in range(trials):
        total += math.comb(trials, count) * rate**count * (1 - rate) ** (trials - count)
        if total >= confidence:
            return count
    return trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--rates", type=float, nargs="+", default=[0.05])
    parser.add_argument("--binaries", type=Path, default=REPOSITORY / "target/release")
    parser.add_argument("--work", type=Path, default=REPOSITORY / "target/bench/noise")
    arguments = parser.parse_args()
    tools = Tools(arguments.binaries / "morphgrid", arguments.binaries / "morphgrid-bare", arguments.work)
    campaign = tools.copy("examples/monte-carlo")

    def failing(seeds: int, *settings: str) -> int:
        results = (tools.run(campaign, f"seed={seed}", *settings)[0] for seed in range(seeds))
        return sum(bool(result["findings"]) for result in results)

    for rate in arguments.rates:
        alarms, bound = failing(arguments.seeds, f"noise.false_alarms={rate}"), binomial_bound(arguments.seeds, rate)
        print(f"correct, at a rate of {rate}: {alarms} of {arguments.seeds} seeds fail; the 99% bound is {bound}")
    seeds = arguments.seeds // 10
    caught = failing(seeds, 'target.python="ball:volume_biased"')
    print(f"biased, at the example's own rate: caught on {caught} of {seeds} seeds")


if __name__ == "__main__":
    main()
