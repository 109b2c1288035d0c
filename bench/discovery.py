"""Finds relations of real functions, and checks them on a million fresh sources. It also measures composites."""

from __future__ import annotations

import argparse
import inspect
import json
import re
import shutil
import statistics
from pathlib import Path
from typing import Any

import measure

from tools import REPOSITORY, Tools

REAL, POSITIVE = "uniform(-10, 10)", "uniform(0.001, 1000)"
LIST = "[uniform(-100, 100) for _ in range(randint(2, 6))]"
COUNTS = "[randint(0, 9) for _ in range(randint(1, 8))]"
TWO_LISTS = "[[uniform(-100, 100) for _ in range(7)] for _ in range(2)]"
# Each with its generator, and whether that gives its arguments.
FUNCTIONS = {
    **{f"math:{name}": (REAL, False) for name in ["sin", "cos", "tan", "atan", "exp", "sinh", "tanh", "erf"]},
    **{f"math:{name}": (POSITIVE, False) for name in ["log", "sqrt"]},
    "math:asin": ("uniform(-1, 1)", False),
    "math:gamma": ("uniform(0.1, 20)", False),
    "math:hypot": (f"[{REAL}, {REAL}]", True),
    "math:atan2": (f"[{REAL}, {REAL}]", True),
    "math:gcd": ("[randint(1, 9999), randint(1, 9999)]", True),
    "math:fsum": (LIST, False),
    **{f"statistics:{name}": (LIST, False) for name in ["fmean", "median", "stdev"]},
    "statistics:geometric_mean": ("[uniform(0.1, 100) for _ in range(randint(1, 6))]", False),
    "statistics:multimode": (COUNTS, False),
    "statistics:covariance": (TWO_LISTS, True),
    **{f"numpy:{name}": (LIST, False) for name in ["ptp", "cumsum"]},
    "numpy:sort": (COUNTS, False),
    "numpy:dot": (TWO_LISTS, True),
    "hashed:digest": ("text(1, 20)", False),
}
HASHED = "import hashlib\n\n\ndef digest(text):\n    return hashlib.sha256(text.encode()).hexdigest()\n"


def discover(tools: Tools, campaign: Path, *flags: str) -> tuple[Any, float]:
    """Appends what it finds to the campaign, and gives that with the CPU seconds."""
    command = [str(tools.morphgrid), "discover", str(campaign), "--json", "--data", str(tools.work / "data"), *flags]
    usage = measure.run(command, tools.variables, cores=1)
    found = json.loads(usage.output)
    campaign.write_text(campaign.read_text() + "".join("\n" + relation["toml"] for relation in found["relations"]))
    return found, usage.cpu_seconds


def score(tools: Tools, campaign: Path, function: str) -> str:
    """Of the mutants in the function's own lines. The modules other than `statistics` are C, and have none."""
    shutil.copy(statistics.__file__, campaign.parent)
    result, _ = tools.run(campaign, 'mutants.of=["statistics.py"]', "mutants.quick=true", "sources.count=100")
    campaign.with_name("statistics.py").unlink()
    lines, first = inspect.getsourcelines(getattr(statistics, function))
    own = [it["status"] for it in result["mutation"]["mutants"] if first <= it["line"] < first + len(lines)]
    return f"{own.count('killed')} of {own.count('killed') + own.count('survived')}"


def functions(tools: Tools, names: list[str], count: int) -> None:
    print("| Function | Relations | Hold | Near misses | CPU s | Mutants killed |\n|---|--:|--:|--:|--:|--:|")
    printed = holding = 0
    for name in names:
        generate, spread = FUNCTIONS[name]
        (tools.work / "own/.git").mkdir(parents=True, exist_ok=True)
        tools.write("own/hashed.py", HASHED)
        head = f'[target]\npython = "{name}"\nspread = {json.dumps(spread)}\n'
        campaign = tools.write("own/campaign.toml", f'{head}[sources]\ngenerate = "{generate}"\ncount = {count}\n')
        found, seconds = discover(tools, campaign)
        checked = tools.run(campaign, "seed=1", "budget.shrink_steps=0")[0]["relations"] if found["relations"] else []
        broken = [relation["name"] for relation in checked if relation["violated"] or relation["failed"]]
        printed, holding = printed + len(checked), holding + len(checked) - len(broken)
        killed = score(tools, campaign, name.partition(":")[2]) if name.startswith("statistics:") else ""
        held = f"{len(checked) - len(broken)}" + (f" (not {', '.join(broken)})" if broken else "")
        cells = [name.replace(":", "."), len(checked), held, len(found["near_misses"]), f"{seconds:.1f}", killed]
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    print(f"{holding} of {printed} hold on {count:,} fresh sources")


def composites(tools: Tools) -> None:
    campaign = tools.copy("examples/stddev") / "campaign.toml"
    for state in ("as it is", "with composites"):
        killed = [tools.run(campaign, f"seed={seed}")[0]["mutation"]["killed"] for seed in range(1, 6)]
        original = campaign.with_name("original.toml")
        original.write_text(re.sub(r"(?ms)^\[mutants\]$.*?(?=^\[)", "", campaign.read_text()))
        runs = tools.run(original)[0]["executions"]["run"]
        print(f"stddev {state}: {runs} runs of the original, and over five seeds {killed} mutants killed")
        if state == "as it is":
            discover(tools, campaign, "--compose")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*FUNCTIONS, "composites"])
    parser.add_argument("--count", type=int, default=1_000_000)
    parser.add_argument("--binaries", type=Path, default=REPOSITORY / "target/release")
    arguments = parser.parse_args()
    work = REPOSITORY / "target/bench/discovery"
    tools = Tools(arguments.binaries / "morphgrid", arguments.binaries / "morphgrid-bare", work)
    functions(tools, [name for name in arguments.names if name != "composites"], arguments.count)
    if "composites" in arguments.names:
        composites(tools)


if __name__ == "__main__":
    main()
