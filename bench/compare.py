"""Measures morphgrid beside its peers, and prints the ratios as a Markdown table. Start it through `bench/run`."""

from __future__ import annotations

import argparse
import json
import re
import shutil
import statistics
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import measure

HERE = Path(__file__).resolve().parent

# Ours, and the peer's.
Pair = tuple[float, float]


@dataclass(frozen=True)
class Comparison:
    what: str
    unit: str
    target: str
    measure: Callable[[], Pair]


@dataclass(frozen=True)
class Morphgrid:
    binary: str
    data: str

    def command(self, campaign: str, sources: int, jobs: int) -> list[str]:
        folder = str(HERE / "campaigns" / campaign)
        return [
            self.binary,
            "run",
            folder,
            f"--count={sources}",
            f"--jobs={jobs}",
            f"--data={self.data}",
            "--no-cache",
            "--json",
        ]

    def groups_per_cpu_second(self, campaign: str, sources: int, jobs: int = 1) -> float:
        usage = measure.run(self.command(campaign, sources, jobs))
        return float(sum(json.loads(usage.output)["groups"].values())) / usage.cpu_seconds

    def calls_per_cpu_second(self, campaign: str, sources: int) -> float:
        usage = measure.run(self.command(campaign, sources, 1))
        return float(json.loads(usage.output)["executions"]["run"]) / usage.cpu_seconds

    def groups_per_second(self, campaign: str, sources: int, cores: int) -> float:
        usage = measure.run(self.command(campaign, sources, cores), cores=cores)
        return float(sum(json.loads(usage.output)["groups"].values())) / usage.wall_seconds


def counted_per_cpu_second(command: list[str], env: dict[str, str] | None = None) -> float:
    """For a peer that prints how much it did."""
    usage = measure.run(command, env)
    return int(usage.output) / usage.cpu_seconds


def hypothesis() -> float:
    return counted_per_cpu_second([sys.executable, str(HERE / "peers/sine_hypothesis.py"), "10000"])


def gemtest() -> float:
    pytest = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", str(HERE / "peers/sine_gemtest.py")]
    usage = measure.run(pytest, {"SOURCES": "2500"})
    return int(re.findall(r"(\d+) passed", usage.output)[-1]) / usage.cpu_seconds


def plain_loop(sources: int) -> float:
    command = [sys.executable, str(HERE / "peers/shortest_path_loop.py"), str(sources)]
    return counted_per_cpu_second(command, {"PYTHONPATH": str(HERE / "campaigns/shortest-path")})


def bare_spawns(calls: int) -> float:
    return counted_per_cpu_second(["spawn_loop", shutil.which("sort") or "sort", str(calls)])


def comparisons(ours: Morphgrid) -> Iterator[Comparison]:
    def sine(peer: Callable[[], float]) -> Callable[[], Pair]:
        return lambda: (ours.groups_per_cpu_second("sine", 100_000), peer())

    def shortest_path(sources: int) -> Callable[[], Pair]:
        return lambda: (ours.groups_per_cpu_second("shortest-path", sources), plain_loop(sources))

    def sort(sources: int) -> Callable[[], Pair]:
        return lambda: (ours.calls_per_cpu_second("sort", sources), bare_spawns(3 * sources))

    def scaling(campaign: str, sources: int) -> Callable[[], Pair]:
        return lambda: (ours.groups_per_second(campaign, sources, 2), ours.groups_per_second(campaign, sources, 1))

    def memory() -> Pair:
        large, small = (
            measure.peak_bytes(ours.command("sine", sources, 2)) / 2**20 for sources in (5_000_000, 500_000)
        )
        return large, small

    rate = "groups per CPU-second"
    yield Comparison("sine, 100,000 sources, against Hypothesis", rate, "≥ 200", sine(hypothesis))
    yield Comparison("sine, 100,000 sources, against GeMTest", rate, "≥ 200", sine(gemtest))
    for sources in (2_000, 50_000):
        yield Comparison(
            f"shortest-path, {sources:,} sources, against a plain loop", rate, "≥ 1", shortest_path(sources)
        )
    for sources in (300, 3_000):
        yield Comparison(
            f"sort, {sources:,} sources, against bare spawns", "calls per CPU-second", "≥ 0.8", sort(sources)
        )
    for campaign, sources in (("sine", 5_000_000), ("shortest-path", 100_000), ("sort", 3_000)):
        yield Comparison(
            f"{campaign}, {sources:,} sources, two cores against one",
            "groups per second",
            "≥ 1.8",
            scaling(campaign, sources),
        )
    yield Comparison("sine, 10 million groups against 1 million", "peak MiB", "≤ 1.2", memory)


def three_digits(number: float) -> str:
    return f"{float(f'{number:.3g}'):,g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--morphgrid", required=True)
    parser.add_argument("--data", required=True)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("only", nargs="?", default="", help="run only the comparisons with this in their name")
    arguments = parser.parse_args()
    ours = Morphgrid(arguments.morphgrid, arguments.data)
    # The peers' packages were installed beforehand, and so are ours.
    ours.groups_per_cpu_second("shortest-path", 1)

    print("| Comparison | Unit | morphgrid | Against | Ratio (range) | Target |\n|---|---|--:|--:|--:|--:|")
    for comparison in comparisons(ours):
        if arguments.only in comparison.what:
            pairs = [comparison.measure() for _ in range(arguments.rounds)]
            ratios = [first / second for first, second in pairs]
            first, second = (statistics.median(side) for side in zip(*pairs))
            ratio = "**{}** ({} to {})".format(*(three_digits(of(ratios)) for of in (statistics.median, min, max)))
            cells = [comparison.what, comparison.unit, f"{first:,.0f}", f"{second:,.0f}", ratio, comparison.target]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
