"""Measures mutation testing: against its peers (`python`, `rust`), the fork server (`fork`), under load (`load`), and
`explain` on planted faults (`faults`)."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import measure
import planted

from tools import REPOSITORY, Tools

SOURCES = 100
# cargo-mutants takes a build for each of its mutants, so it gets every eighth.
SHARDS = 8
# All three tools stop a mutant after about a second.
MUTMUT = (
    "[mutmut]\npaths_to_mutate=summary.py\ntests_dir=test_summary.py\ntimeout_constant=0.9\ntimeout_multiplier=1.0\n"
)
COSMIC_RAY = """[cosmic-ray]
module-path = "summary.py"
timeout = 1.0
excluded-modules = []
test-command = "python -m pytest -x -q -p no:cacheprovider test_summary.py"
distributor.name = "local"
"""


def rate(name: str, mutants: int, cpu_seconds: float, fates: Any) -> float:
    print(
        f"{name}: {mutants:,} mutants in {cpu_seconds:.2f} CPU-seconds, {mutants / cpu_seconds:.2f} each; {dict(fates)}"
    )
    return mutants / cpu_seconds


def ours(tools: Tools, campaign: Path, *settings: str) -> float:
    result, usage = tools.run(campaign, "mutants.quick=true", *settings, cores=1)
    fates = Counter(mutant["status"] for mutant in result["mutation"]["mutants"])
    return rate(" ".join(["morphgrid", *settings]), fates.total(), usage.cpu_seconds, fates)


def python(tools: Tools) -> None:
    folder, rng = tools.copy("bench/campaigns/numbers"), random.Random(0)
    cases = [[rng.randint(-50, 50) for _ in range(rng.randint(1, 12))] for _ in range(SOURCES)]
    (folder / "cases.json").write_text(json.dumps(cases))
    own, peer, variables = (
        ours(tools, folder),
        tools.copy("bench/peers/numbers", "peer"),
        {"CASES": str(folder / "cases.json")},
    )
    shutil.copy(folder / "summary.py", peer)
    with contextlib.chdir(peer):
        Path("setup.cfg").write_text(MUTMUT)
        usage = measure.run(["mutmut", "run", "--max-children", "1"], variables, cores=1)
        fates = Counter(
            line.split(": ")[-1] for line in measure.run(["mutmut", "results", "--all", "true"]).output.splitlines()
        )
        mutmut = rate("mutmut", fates.total(), usage.cpu_seconds, fates)

        shutil.rmtree("mutants")
        Path("cosmic.toml").write_text(COSMIC_RAY)
        steps = [
            measure.run(["cosmic-ray", step, "cosmic.toml", "session"], variables, cores=1) for step in ("init", "exec")
        ]
        fates = Counter(
            outcome for (outcome,) in sqlite3.connect("session").execute("SELECT test_outcome FROM work_results")
        )
        cosmic_ray = rate("cosmic-ray", fates.total(), sum(step.cpu_seconds for step in steps), fates)
    print(f"Python: {own / max(mutmut, cosmic_ray):.1f} times the faster")


def write_groups(tools: Tools, folder: Path, path: Path) -> None:
    """A finding for each group is the way to have a campaign give out its inputs."""
    names = [relation["name"] for relation in tools.run(folder / "groups.toml", "sources.count=1")[0]["relations"]]
    settings = [f"relations.{name}={{expect='False', cause='hash(x)'}}" for name in names]
    followups: dict[tuple[int, str], list[str]] = defaultdict(list)
    for finding in tools.run(folder / "groups.toml", "budget.shrink_steps=0", *settings)[0]["findings"]:
        followups[finding["index"], finding["sources"][0]] += finding["followups"]
    path.write_bytes(
        "".join("\1".join([source, *own, "\2"]) for (_, source), own in sorted(followups.items())).encode()
    )


def rust(tools: Tools) -> None:
    folder = tools.copy("examples/roxmltree")
    text = (folder / "campaign.toml").read_text().partition("[coverage]")[0]
    (folder / "campaign.toml").write_text(text)
    (folder / "groups.toml").write_text(text.partition("[mutants]")[0])
    own = ours(tools, folder)

    peer = tools.copy("examples/roxmltree", "peer")
    write_groups(tools, folder, peer / "groups")
    (peer / "Cargo.toml").write_text((peer / "Cargo.toml").read_text().replace("exclude =", "members ="))
    (peer / "tests").mkdir()
    shutil.copy(REPOSITORY / "bench/peers/same_outline.rs", peer / "tests")
    # Without the program, the library's own tests and any copying, it has the least to build.
    (peer / "src/main.rs").unlink()
    test = ["--offline", "--package=outline", "--test=same_outline"]
    command = [
        "cargo",
        "mutants",
        "--in-place",
        "--package=roxmltree",
        "--test-package=outline",
        "--baseline=skip",
        "--timeout=1",
    ]
    command += [
        f"--shard=0/{SHARDS}",
        "--sharding=round-robin",
        "--cap-lints=true",
        *(f"--cargo-arg={it}" for it in test[::2]),
    ]
    with contextlib.chdir(peer):
        variables = {"GROUPS": str(peer / "groups")}
        measure.run(["cargo", "test", *test], {**variables, "RUSTFLAGS": "--cap-lints=warn"})
        usage = measure.run(command, variables, cores=1, good_exits=(0, 2, 3))
        fates = Counter(it["summary"] for it in json.loads(Path("mutants.out/outcomes.json").read_text())["outcomes"])
    theirs = rate("cargo-mutants", fates.total(), usage.cpu_seconds, fates)
    print(f"Rust: {own / theirs:.1f} times cargo-mutants")


def fork(tools: Tools) -> None:
    folder = tools.copy("examples/zlib")
    (folder / "campaign.toml").write_text((folder / "campaign.toml").read_text().partition("[mutants]")[0])
    for is_on in ("true", "false"):
        runs = [
            tools.run(folder, f"target.fork_server={is_on}", f"sources.count={count}", cores=1) for count in (1, 3_000)
        ]
        (few, short), (many, long) = ((result["executions"]["run"], usage.cpu_seconds) for result, usage in runs)
        print(f"fork_server = {is_on}: {(many - few) / (long - short):,.0f} calls a CPU-second")


@contextlib.contextmanager
def overloaded() -> Iterator[None]:
    """Beside a run that fills every core, three more busy processes for each. They end within half an hour."""
    spin = [sys.executable, "-c", "import time\nend = time.time() + 1800\nwhile time.time() < end: pass"]
    spinners = [subprocess.Popen(spin, start_new_session=True) for _ in range(3 * len(os.sched_getaffinity(0)))]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def load(tools: Tools, examples: list[str]) -> None:
    settings = ["sources.count=8", "target.timeout='100ms'", "mutants={matrix=false, equivalence='none'}"]
    for example in examples:
        folder = tools.copy(f"examples/{example}")
        calm, command = tools.run(folder, *settings)[0], tools.command(folder, *settings)
        with overloaded():
            loaded = json.loads(
                subprocess.check_output(command, env={**os.environ, **tools.variables}, stderr=subprocess.DEVNULL)
            )
        moved = [
            a["id"]
            for a, b in zip(*(it["mutation"]["mutants"] for it in (calm, loaded)))
            if a["killed_by"] != b["killed_by"]
        ]
        figures = (f"{it['mutation']['score']:.4f} in {it['seconds']:.0f} s" for it in (calm, loaded))
        is_one = calm["digest"] == loaded["digest"]
        print(f"{example}: {' calm, '.join(figures)} overloaded; one digest: {is_one}; moved: {moved}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", nargs="+", choices=["python", "rust", "fork", "load", "faults"])
    parser.add_argument("--binaries", type=Path, default=REPOSITORY / "target/release")
    parser.add_argument(
        "--examples", nargs="+", default=["statistics", "zlib", "roxmltree"], help="for load and faults"
    )
    parser.add_argument("--seed", type=int, default=0, help="for faults")
    given = parser.parse_args()
    tools = Tools(given.binaries / "morphgrid", given.binaries / "morphgrid-bare", REPOSITORY / "target/bench/mutation")
    for what in given.what:
        if what == "load":
            load(tools, given.examples)
        elif what == "faults":
            planted.rank_faults(tools, given.examples, given.seed)
        else:
            {"python": python, "rust": rust, "fork": fork}[what](tools)


if __name__ == "__main__":
    main()
