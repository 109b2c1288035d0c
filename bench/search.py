"""Counts the branches that each source strategy reaches, beside Hypothesis and CrossHair, and the CPU time it takes."""

from __future__ import annotations

import argparse
import importlib
import json
import shutil
import statistics
import string
import sys
from pathlib import Path
from typing import Any

import measure

from tools import REPOSITORY, Tools

RUNS = 10_000
CROSSHAIR_SECONDS = 20
ASCII = "\t\n" + "".join(sorted(string.printable[:95]))
WIDE = ["randint", -10_000, 10_000]
# The arguments of each subject's function. One that begins with `of_` calls that module of the standard library.
SUBJECTS: dict[str, list[list[Any]]] = {
    "triangle": [WIDE] * 3,
    "linear": [WIDE] * 3,
    "loop_flag": [WIDE] * 3,
    "curve": [["uniform", -10_000.0, 10_000.0]] * 2,
    "dates": [WIDE] * 3,
    "request": [["text", 0, 16, ASCII]],
    "of_colorsys": [["randint", 0, 2], *[["uniform", 0.0, 1.0]] * 3],
    "of_fractions": [WIDE] * 4,
    "of_fnmatch": [["text", 0, 12, ASCII]],
    "of_shlex": [["text", 0, 16, ASCII], ["randint", 0, 2]],
    "of_textwrap": [["text", 0, 30, ASCII], ["randint", 0, 20], ["randint", 0, 3]],
    "of_ipaddress": [["text", 0, 20, "%./0123456789:af"]],
}
STRATEGIES = ["random", "boundary", "adaptive", "partition", "iterative", "concolic", "search"]
METHODS = ["avm", "quasi-newton", "relaxation", "genetic", "annealing", "hybrid"]
PEERS = {"hypothesis": RUNS, "crosshair": CROSSHAIR_SECONDS}
# `iterative` needs a relation. This one draws one of the arguments anew.
REDRAW = """
[relations.redraw]
let.fresh = '''{generate}'''
let.at = "randint(0, len(x) - 1)"
followup = "x[:at] + [fresh[at]] + x[at + 1:]"
expect = "True"
"""


def lay_out(tools: Tools, subject: str, sources: str, more: str = "") -> Path:
    folder = tools.work / subject
    (folder / ".git").mkdir(parents=True, exist_ok=True)
    shutil.copy(REPOSITORY / f"bench/campaigns/branches/{subject}.py", folder / "subject.py")
    covered = "subject.py"
    if subject.startswith("of_"):
        covered = "library.py"
        shutil.copy(str(importlib.import_module(subject[3:]).__file__), folder / covered)
    head = '[target]\npython = "subject:f"\nspread = true\nrejects = ["Exception"]\n'
    return tools.write(
        f"{subject}/campaign.toml", f'{head}[coverage]\nof = ["{covered}"]\n[sources]\n{sources}\n{more}'
    )


def reach(tools: Tools, subject: str, way: str, seed: int) -> tuple[int, float]:
    """The branches, as morphgrid counts them on anyone's inputs, and the CPU seconds that it took to find those."""
    domains = SUBJECTS[subject]
    if way in PEERS:
        campaign = lay_out(tools, subject, 'file = "tried.jsonl"')
        finder = [sys.executable, str(REPOSITORY / "bench/peers/branch_finders.py"), way, str(campaign.parent)]
        usage = measure.run([*finder, json.dumps(domains), str(seed), str(PEERS[way])], cores=1)
        found = campaign.with_name("tried.jsonl").stat().st_size and count(tools, campaign)[0]
        return found, usage.cpu_seconds
    generate = "[" + ", ".join(f"{kind}({', '.join(map(json.dumps, rest))})" for kind, *rest in domains) + "]"
    choice = f'strategy = "search"\nmethod = "{way}"' if way in METHODS else f'strategy = "{way}"'
    # A search spends its runs before the campaign, which then needs only room for what it keeps.
    sources = {"search": 200, "concolic": 200, "iterative": RUNS // 2}.get("search" if way in METHODS else way, RUNS)
    keys = f"generate = '''{generate}'''\ncount = {sources}\n{choice}\nruns = {RUNS - 200}"
    campaign = lay_out(tools, subject, keys, REDRAW.format(generate=generate) if way == "iterative" else "")
    return count(tools, campaign, f"seed={seed}")


def count(tools: Tools, campaign: Path, *settings: str) -> tuple[int, float]:
    # Nothing is checked where the subject rejects every input, but its coverage still stands.
    usage = measure.run(tools.command(campaign, *settings), tools.variables, cores=1, good_exits=(0, 1, 2))
    return json.loads(usage.output)["coverage"]["branches"]["covered"], usage.cpu_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ways", nargs="*", default=[*STRATEGIES, *METHODS, *PEERS], help="strategies, methods or peers")
    parser.add_argument("--subjects", nargs="+", default=list(SUBJECTS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--binaries", type=Path, default=REPOSITORY / "target/release")
    parser.add_argument("--work", type=Path, default=REPOSITORY / "target/bench/search")
    arguments = parser.parse_args()
    tools = Tools(arguments.binaries / "morphgrid", arguments.binaries / "morphgrid-bare", arguments.work)
    print("| | " + " | ".join(name.removeprefix("of_") for name in arguments.subjects) + " | all | CPU s |")
    print("|---" + "|--:" * (len(arguments.subjects) + 2) + "|")
    for way in arguments.ways:
        runs = [[reach(tools, name, way, seed) for seed in range(arguments.seeds)] for name in arguments.subjects]
        branches = [statistics.median_low(found for found, _ in seeds) for seeds in runs]
        seconds = sum(statistics.median(spent for _, spent in seeds) for seeds in runs)
        print(f"| {way} | {' | '.join(map(str, branches))} | {sum(branches)} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
