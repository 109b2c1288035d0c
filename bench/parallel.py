"""Plants each fault of `examples/parallel`. `races` counts the runs that it takes to show, with and without
perturbation. `classes` prints what it is classed as, and runs each correct program on 1,000 groups."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from tools import REPOSITORY, Tools

RACES = {
    "threads": ["LOST_UPDATE", "ORDER", "DEADLOCK"],
    "openmp": ["LOST_UPDATE", "ORDER", "DEADLOCK"],
    "mpi": ["WILDCARD", "DEADLOCK"],
}
# Plain repetition gets ten times as many. Starting MPI takes a hundred times as long as starting threads.
PERTURBED_GROUPS = {"threads": 500, "openmp": 500, "mpi": 30}


def run(tools: Tools, program: str, fault: str, *settings: str) -> Any:
    campaign = tools.copy("examples/parallel") / f"{program}.toml"
    return tools.run(campaign, f'target.env.FAULT="{fault}"', *settings)[0]


def races(tools: Tools, programs: list[str]) -> None:
    print("| Program | Fault | Runs for each failing group, repeated | Perturbed | Ratio |\n|---|---|--:|--:|--:|")
    for program in programs:
        for fault in RACES[program]:
            figures = []
            for perturb, groups in (("false", 10 * PERTURBED_GROUPS[program]), ("true", PERTURBED_GROUPS[program])):
                count = groups // 2 if program == "mpi" else groups
                schedule = f"schedule={{perturb={perturb}, repeat=1}}"
                result = run(tools, program, fault, schedule, f"sources.count={count}", "budget.shrink_steps=0")
                figures.append((result["executions"]["run"], result["groups"]["violated"] + result["groups"]["failed"]))
            (plain_runs, plain_found), (runs, found) = figures
            plain, perturbed, over = (
                plain_runs / max(plain_found, 1),
                runs / max(found, 1),
                "" if plain_found else "over ",
            )
            print(
                f"| {program} | {fault} | {over}{plain:,.0f} ({plain_found} in {plain_runs:,}) "
                f"| {perturbed:,.1f} ({found} in {runs:,}) | {over}{plain / perturbed:,.0f} |",
                flush=True,
            )


def classes(tools: Tools, programs: list[str]) -> None:
    for program in programs:
        for fault in [*RACES[program], "ARITHMETIC"]:
            findings = run(tools, program, fault)["findings"]
            print(
                program, fault, [(found["class"], found["count"], found["schedule"]) for found in findings], flush=True
            )
        count = 500 if program == "mpi" else 1000
        print(program, "as it should be", run(tools, program, "", f"sources.count={count}")["groups"], flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["races", "classes"], nargs="?", default="races")
    parser.add_argument("--programs", nargs="+", choices=list(RACES), default=list(RACES))
    parser.add_argument("--binaries", type=Path, default=REPOSITORY / "target/release")
    parser.add_argument("--work", type=Path, default=REPOSITORY / "target/bench/parallel")
    arguments = parser.parse_args()
    tools = Tools(arguments.binaries / "morphgrid", arguments.binaries / "morphgrid-bare", arguments.work)
    (races if arguments.what == "races" else classes)(tools, arguments.programs)


if __name__ == "__main__":
    main()
