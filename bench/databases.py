"""Measures the share of a SQL campaign's CPU time that does not go to the engine."""

from __future__ import annotations

import argparse
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import measure

from tools import REPOSITORY, Tools

QUERIES = {"sqlite3": 40_000, "duckdb": 1_500}


def share(tools: Tools, shell: str, cores: int, seed: int) -> tuple[float, float]:
    """Ours, and the queries per CPU-second. The engine's time is sampled, so its last moments count as ours."""
    settings = f'target.sql=["{shell}"]', f"sources.count={QUERIES[shell]}", f"seed={seed}", "budget.shrink_steps=0"
    engines: dict[int, float] = {}
    with ThreadPoolExecutor() as pool:
        running = pool.submit(tools.run, REPOSITORY / "examples/sql", *settings, cores=cores)
        while not running.done():
            engines.update(measure.cpu_seconds_so_far(shell))
            time.sleep(0.1)
    seconds = running.result()[1].cpu_seconds
    return 1 - sum(engines.values()) / seconds, QUERIES[shell] / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--binaries", type=Path, default=REPOSITORY / "target/release")
    arguments = parser.parse_args()
    work = REPOSITORY / "target/bench/databases"
    tools = Tools(arguments.binaries / "morphgrid", arguments.binaries / "morphgrid-bare", work)
    for shell, cores in [("sqlite3", 1), ("sqlite3", 2), ("duckdb", 1)]:
        shares, rates = zip(*(share(tools, shell, cores, seed) for seed in range(arguments.rounds)), strict=True)
        print(
            f"{shell} on {cores}: morphgrid takes {statistics.median(shares):.1%} ({min(shares):.1%} to "
            f"{max(shares):.1%}), at {statistics.median(rates):,.0f} queries per CPU-second"
        )


if __name__ == "__main__":
    main()
