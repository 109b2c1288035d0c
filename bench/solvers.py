"""Measures semantic fusion beside yinyang: formulas `generated`, formulas `checked`, and the first `wrong` answer."""

from __future__ import annotations

import argparse
import contextlib
import itertools
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import measure

from tools import REPOSITORY, Tools

LINEAR = ["QF_LIA/sat", "QF_LIA/unsat"]
STRINGS = "QF_SLIA/unsat"
OLD_Z3 = "z3-solver==4.8.0.0.post1"
# A peer of another benchmark brings the second, and puts it first on PATH.
CHECKERS = {"Debian's": "/usr/bin/z3", "PyPI's": str(Path(sys.executable).with_name("z3"))}
SECONDS = 2


def seeds_in(folder: str) -> Path:
    return Path(os.environ["MORPHGRID_TEST_DATA"]).resolve() / "smt" / folder


def ours(tools: Tools, solver: Sequence[str], folder: str, count: int, *settings: str) -> tuple[Any, float]:
    campaign = tools.write(
        "fusion/campaign.toml",
        f"""target = {{ solver = {json.dumps(solver)}, timeout = "{SECONDS}s" }}
        sources = {{ files = {json.dumps(str(seeds_in(folder) / "*.smt2"))}, count = {count} }}
        relations.fusion.use = "smt.fusion"
        """,
    )
    result, usage = tools.run(campaign, "budget.shrink_steps=0", *settings, cores=1)
    return result, usage.cpu_seconds


def theirs(tools: Tools, solver: str, folder: str, goal: str, most: int, seed: int) -> tuple[Any, float]:
    peer = [sys.executable, str(REPOSITORY / "bench/peers/yinyang_fusion.py"), goal, str(most), str(seed)]
    with contextlib.chdir(tools.write("yinyang/.keep", "").parent):
        usage = measure.run(
            [*peer, "-o", Path(folder).name, "-t", str(SECONDS), solver, str(seeds_in(folder))], cores=1
        )
    return json.loads(usage.output.splitlines()[-1]), usage.cpu_seconds


def compare(what: str, own: Sequence[float], peer: Sequence[float]) -> None:
    ratios = [a / b for a, b in zip(own, peer, strict=True)]
    print(
        f"{what} per CPU-second: {statistics.median(own):,.1f} against {statistics.median(peer):,.1f}, "
        f"{statistics.median(ratios):.1f} times ({min(ratios):.1f} to {max(ratios):.1f})"
    )


def generated(tools: Tools, rounds: int) -> None:
    stand_in = str(tools.work / "agreeable_solver")
    source = str(REPOSITORY / "bench/peers/agreeable_solver.c")
    subprocess.run(["cc", "-O2", "-Wall", "-Wextra", "-Werror", "-o", stand_in, source], check=True)
    for folder in [*LINEAR, STRINGS]:
        own, peer = [], []
        for seed in range(rounds):
            settings = "target.persistent=true", "target.models=false", f"seed={seed}"
            result, seconds = ours(tools, [stand_in, Path(folder).name], folder, 50_000, *settings)
            own.append(result["groups"]["held"] / seconds)
            done, seconds = theirs(tools, "true", folder, "generated", 600, seed)
            peer.append(done["generated"] / (seconds - done["reading"]))
        compare(f"{folder}: formulas generated", own, peer)


def checked(tools: Tools, rounds: int) -> None:
    for (version, z3), folder in itertools.product(CHECKERS.items(), LINEAR):
        own, peer = [], []
        for seed in range(rounds):
            result, seconds = ours(tools, [z3], folder, 600, f"seed={seed}")
            own.append((result["groups"]["held"] + result["groups"]["violated"]) / seconds)
            done, seconds = theirs(tools, z3, folder, "calls", 600, seed)
            peer.append(done["checked"] / seconds)
        compare(f"{folder}, {version} z3: formulas checked", own, peer)


def wrong(tools: Tools, _rounds: int) -> None:
    environment = tools.work / "old-z3"
    if not (old := environment / "bin/z3").exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([environment / "bin/pip", "install", "--quiet", OLD_Z3], check=True)
    own, peer = [], []
    for seed in range(5):
        # A crash or an invalid model may come first, and is no wrong answer.
        for findings in range(1, 10):
            result, seconds = ours(tools, [str(old)], STRINGS, 3_000, f"seed={seed}", f"budget.findings={findings}")
            if any(finding["class"] == "soundness" for finding in result["findings"]):
                break
        else:
            raise SystemExit(f"no wrong answer with seed {seed}")
        own.append(seconds)
        done, seconds = theirs(tools, str(old), STRINGS, "wrong", 3_000, seed)
        peer.append(seconds)
        print(f"seed {seed}: {own[-1]:.2f} CPU-seconds against {seconds:.2f}{'' if done['wrong'] else ' for none'}")
    print(f"first wrong answer: a median of {statistics.median(own):.2f} against {statistics.median(peer):.2f}")


def main() -> None:
    parts = {part.__name__: part for part in (generated, checked, wrong)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--binaries", type=Path, default=REPOSITORY / "target/release")
    arguments = parser.parse_args()
    work = REPOSITORY / "target/bench/solvers"
    work.mkdir(parents=True, exist_ok=True)
    tools = Tools(arguments.binaries / "morphgrid", arguments.binaries / "morphgrid-bare", work)
    for part in arguments.parts:
        parts[part](tools, arguments.rounds)


if __name__ == "__main__":
    main()
