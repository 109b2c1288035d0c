"""Plants faults in the examples' libraries, and sees where `explain` ranks their lines.

The faults are drawn at random from the mutants that a relation kills, so no one has chosen them.
"""

from __future__ import annotations

import json
import random
from pathlib import Path
from typing import Any

import measure

from tools import Tools

FAULTS = {"statistics": 8, "zlib": 6, "roxmltree": 6}
SETTINGS = ["sources.count=30", "target.timeout='300ms'", "budget.shrink_steps=100"]
TOP = 5


def plant(folder: Path, mutant: Any) -> None:
    lines = (folder / mutant["file"]).read_text().split("\n")
    first, last = mutant["line"] - 1, mutant["end_line"] - 1
    changed = lines[first][: mutant["column"] - 1] + mutant["replacement"] + lines[last][mutant["end_column"] - 1 :]
    (folder / mutant["file"]).write_text("\n".join([*lines[:first], changed, *lines[last + 1 :]]))


def worst_rank(lines: list[Any], mutant: Any, keys: list[str]) -> int | None:
    """Lines that tie with the faulty one count against it."""
    scores = [[line[key] for key in keys] for line in lines]
    own = [
        it
        for it, line in zip(scores, lines)
        if line["file"] == mutant["file"] and line["line"] <= mutant["line"] <= line["last_line"]
    ]
    return sum(score >= max(own) for score in scores) if own else None


def explain(tools: Tools, folder: Path) -> Any:
    """Of the finding with the most groups, as a person would begin."""
    (folder / "alone.toml").write_text((folder / "campaign.toml").read_text().partition("[mutants]")[0])
    result = tools.run(folder / "alone.toml", *SETTINGS)[0]
    if not result["findings"]:
        return None
    finding, saved = max(result["findings"], key=lambda it: it["count"]), tools.write("result.json", json.dumps(result))
    command = [str(tools.morphgrid), "explain", str(folder), finding["id"], "--json", "--from", str(saved)]
    usage = measure.run([*command, "--data", str(tools.work / "data")], tools.variables)
    return {**json.loads(usage.output), "kind": finding["kind"], "seconds": usage.wall_seconds}


def rank_faults(tools: Tools, examples: list[str], seed: int) -> None:
    ranks: list[list[int | None]] = []
    for example in examples:
        listing = ["sources.count=8", "mutants={matrix=false, quick=true, equivalence='none'}"]
        mutants = tools.run(tools.copy(f"examples/{example}"), *listing)[0]["mutation"]["mutants"]
        killed, wanted = [it for it in mutants if it["status"] == "killed"], len(ranks) + FAULTS[example]
        for mutant in random.Random(seed).sample(killed, len(killed)):
            if len(ranks) == wanted:
                break
            plant(folder := tools.copy(f"examples/{example}"), mutant)
            # A mutant that is killed for its steps may be only slow, and then no relation detects it.
            if explanation := explain(tools, folder):
                ranks.append([worst_rank(explanation["lines"], mutant, keys) for keys in (["score"], ["suspicion"])])
                what = f"{explanation['kind']}, {len(explanation['repairs'])} repairs, {explanation['seconds']:.0f} s"
                rank = f"rank {ranks[-1][0]}, by Ochiai alone {ranks[-1][1]}"
                print(f"{mutant['id']} line {mutant['line']}: {rank}; {what}", flush=True)
    both, alone = (sum(rank is not None and rank <= TOP for rank in column) for column in zip(*ranks))
    print(f"In the top {TOP}: {both} of {len(ranks)}, and {alone} by Ochiai alone")
