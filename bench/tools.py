"""The binaries under test, and the folder that a benchmark works in."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import measure

REPOSITORY = Path(__file__).resolve().parents[1]


class Claims:
    """Says of each whether it holds, and counts those that do not."""

    def __init__(self) -> None:
        self.faults = 0

    def expect(self, holds: bool, claim: str) -> None:
        print("ok   " if holds else "FAULT", claim, flush=True)
        self.faults += not holds


@dataclass(frozen=True)
class Tools:
    morphgrid: Path
    bare: Path
    work: Path
    variables: ClassVar = {"MORPHGRID_PYTHON": sys.executable}

    def command(self, campaign: Path, *settings: str) -> list[str]:
        command = [str(self.morphgrid), "run", str(campaign), "--json", "--no-cache", "--data", str(self.work / "data")]
        return command + [part for setting in settings for part in ("--set", setting)]

    def run(self, campaign: Path, *settings: str, cores: int | None = None) -> tuple[Any, measure.Usage]:
        """The result, and what all of its processes used."""
        usage = measure.run(self.command(campaign, *settings), self.variables, cores, good_exits=(0, 1))
        return json.loads(usage.output), usage

    def write(self, name: str, text: str) -> Path:
        campaign = self.work / name
        campaign.parent.mkdir(parents=True, exist_ok=True)
        campaign.write_text(text)
        return campaign

    def copy(self, folder: str, name: str = "own") -> Path:
        """A fresh copy of a folder of the repository, with what its `fetch` brings."""
        fetched = self.work / "fetched" / folder
        shutil.copytree(REPOSITORY / folder, fetched, dirs_exist_ok=True)
        if (fetched / "fetch").exists() and not (mark := fetched.with_suffix(".done")).exists():
            subprocess.run([fetched / "fetch"], check=True)
            mark.touch()
        shutil.rmtree(self.work / name, ignore_errors=True)
        # Or else the repository's own .gitignore would keep all of it from travelling.
        (self.work / name / ".git").mkdir(parents=True)
        return Path(shutil.copytree(fetched, self.work / name, dirs_exist_ok=True))
