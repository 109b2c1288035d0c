"""Compares the mutation score of `search` and `weak-mutation` with that of `random`, at as many runs."""

from __future__ import annotations

import argparse
import importlib
import shutil
import statistics
from pathlib import Path

from tools import REPOSITORY, Tools

RUNS = 6_000
# A source and the follow-ups of two relations.
RUNS_OF_A_SOURCE = 3
SOURCES_AFTER_A_SEARCH = 200
WAYS = {
    "random": [f"sources.count={RUNS // RUNS_OF_A_SOURCE}"],
    "search": ['sources.strategy="search"'],
    "search, weak-mutation": ['sources.strategy=["search", "weak-mutation"]'],
}


def score(tools: Tools, module: str, settings: list[str], seed: int) -> tuple[int, int, float]:
    """The mutants killed, the valid ones, and the CPU seconds."""
    folder = tools.copy("bench/campaigns/survivors")
    shutil.copy(str(importlib.import_module(module).__file__), folder / "library.py")
    if any("strategy" in setting for setting in settings):
        runs = RUNS - RUNS_OF_A_SOURCE * SOURCES_AFTER_A_SEARCH
        settings = [*settings, f"sources.count={SOURCES_AFTER_A_SEARCH}", f"sources.runs={runs}"]
    watched = ['mutants.of=["library.py"]', "mutants.quick=true", 'coverage.of=["library.py"]', "budget.shrink_steps=0"]
    result, usage = tools.run(folder / f"{module}.toml", *settings, *watched, f"seed={seed}")
    mutation = result["mutation"]
    return mutation["killed"], mutation["killed"] + mutation["survived"], usage.cpu_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", default=["colorsys", "fractions", "fnmatch"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--binaries", type=Path, default=REPOSITORY / "target/release")
    arguments = parser.parse_args()
    work = REPOSITORY / "target/bench/survivors"
    tools = Tools(arguments.binaries / "morphgrid", arguments.binaries / "morphgrid-bare", work)
    for module in arguments.modules:
        for way, settings in WAYS.items():
            killed, valid, seconds = zip(*(score(tools, module, settings, seed) for seed in range(arguments.seeds)))
            print(
                f"{module}, {way}: kills {statistics.median_low(killed)} ({min(killed)} to {max(killed)}) "
                f"of {valid[0]} in {statistics.median(seconds):.1f} CPU-seconds",
                flush=True,
            )


if __name__ == "__main__":
    main()
