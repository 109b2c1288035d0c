"""Shows how time and memory grow with ten times the sources, relations, mutants and findings.

It exits with 1 if either grows faster than the job, by more than a fifth. For memory, that is what a job
adds to the least one.
"""

from __future__ import annotations

import argparse
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import measure

from tools import REPOSITORY, Tools

MOST_EXCESS = 1.2
# A single peak can be out by as much as a small job adds.
PEAKS_MEASURED = 5
# Two medians for one job differ by this much.
NOISE_MIB = 3
HEAD = "target.python = 'subject:f'\n"
SHIFT = "relations.r{0} = {{ followup = '[v + {0} for v in x]', expect = 'fy == fx' }}\n"
SPREAD = "def f(x):\n    return max(x) - min(x)\n"

# The files of a campaign of some size.
Files = dict[str, str]


def lists(count: int) -> str:
    return f"sources = {{ generate = '[randint(0, 999) for _ in range(8)]', count = {count} }}\n"


def sources(count: int) -> Files:
    return {"campaign.toml": HEAD + lists(count) + SHIFT.format(1), "subject.py": SPREAD}


def rows(count: int) -> Files:
    relation = "relations.r = { followup = 'x | {\"b\": 0}', expect = 'fy == fx' }\n"
    return {
        "campaign.toml": HEAD + "sources.file = 'rows.csv'\n" + relation,
        "rows.csv": "a,b,name\n" + "".join(f"{row},{row / 8},n{row}\n" for row in range(count)),
        "subject.py": "def f(x):\n    return x['a']\n",
    }


def files(count: int) -> Files:
    cases = {f"cases/{case // 100}/{case}.json": f"[{case}, 1]" for case in range(count)}
    return {"campaign.toml": HEAD + "sources.files = 'cases'\n" + SHIFT.format(1), "subject.py": SPREAD, **cases}


def relations(count: int) -> Files:
    return {"campaign.toml": HEAD + lists(100) + "".join(map(SHIFT.format, range(1, count + 1))), "subject.py": SPREAD}


def mutants(mutated_files: int) -> Files:
    """Of one program of ten files, since each mutant has to load all of that."""
    body = "def g{0}(x):\n    spread = max(x) - min(x)\n    return spread * 2 if spread > {0} else spread - 1\n"
    parts = {f"part{n}.py": "".join(map(body.format, range(10 * n, 10 * n + 10))) for n in range(10)}
    subject = "".join(f"from {name.removesuffix('.py')} import *\n" for name in parts)
    subject += "def f(x):\n    return [globals()[f'g{n}'](x) for n in range((x[0] - x[1]) % 10, 100, 10)]\n"
    campaign = HEAD + lists(40) + SHIFT.format(1) + f"mutants.of = {list(parts)[:mutated_files]}\n"
    return {"campaign.toml": campaign, "subject.py": subject, **parts}


def findings(count: int) -> Files:
    relation = "relations.r{} = {{ followup = 'x', expect = 'fy < 0', cause = 'x[0] % 100' }}\n"
    return {
        "campaign.toml": HEAD + lists(2_000) + "".join(map(relation.format, range(count // 100))),
        "subject.py": SPREAD,
    }


def groups(result: Any) -> int:
    return int(sum(result["groups"].values()))


def mutant_count(result: Any) -> int:
    return int(result["mutation"]["total"])


JOBS: dict[str, tuple[Callable[[int], Files], int, Callable[[Any], int]]] = {
    "Generated sources": (sources, 100_000, groups),
    "Rows of a table": (rows, 50_000, groups),
    "Files of one case": (files, 2_000, groups),
    "Relations": (relations, 300, lambda result: len(result["relations"])),
    "Mutants": (mutants, 1, mutant_count),
    "Findings, each shrunk": (findings, 100, lambda result: len(result["findings"])),
}


def run(morphgrid: Path, written: Files, size_of: Callable[[Any], int]) -> tuple[int, float, float]:
    """The job's size, its CPU-seconds, and its median peak MiB."""
    with tempfile.TemporaryDirectory() as folder:
        tools = Tools(morphgrid, morphgrid, Path(folder))
        campaign = Path(folder, "campaign")
        for name, text in written.items():
            tools.write(f"campaign/{name}", text)
        result, usage = tools.run(campaign)
        peak = statistics.median(
            measure.peak_bytes(tools.command(campaign), tools.variables, good_exits=(0, 1))
            for _ in range(PEAKS_MEASURED)
        )
        return size_of(result), usage.cpu_seconds, peak / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--morphgrid", type=Path, default=REPOSITORY / "target/release/morphgrid")
    parser.add_argument("only", nargs="?", default="", help="run only the jobs with this in their name")
    given, is_too_steep = parser.parse_args(), False
    chosen = {name: job for name, job in JOBS.items() if given.only in name}
    if not chosen:
        parser.error(f"no job has `{given.only}` in its name")
    *_, least_mib = run(given.morphgrid, sources(100), groups)
    print(f"The least job takes {least_mib:.0f} MiB.\n\n| Job | Size | CPU-seconds | Peak MiB |\n|---|--:|--:|--:|")
    for name, (write, usual, size_of) in chosen.items():
        pairs = list(zip(*(run(given.morphgrid, write(size), size_of) for size in (usual, 10 * usual))))
        job, time, _ = factors = [large / small for small, large in pairs]
        cells = [
            f"{small:,.{digits}f} to {large:,.{digits}f}, **{factor:.1f}**"
            for (small, large), factor, digits in zip(pairs, factors, (0, 2, 0))
        ]
        print("|", " | ".join([name, *cells]), "|", flush=True)
        if job < 9:
            sys.exit(f"{name}: the job did not grow tenfold")
        small_mib, large_mib = (mib - least_mib for mib in pairs[-1])
        is_too_steep |= max(time, large_mib / max(small_mib, NOISE_MIB)) > MOST_EXCESS * job
    sys.exit(is_too_steep)


if __name__ == "__main__":
    main()
