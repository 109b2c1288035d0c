"""Runs pytest, cargo-mutants and AFL++ alone, as shards here, and on three workers. Their totals must agree."""

from __future__ import annotations

import argparse
import base64
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import tomllib

from tools import REPOSITORY, Tools

PARTS = ("lines", "branches")


@dataclass(frozen=True)
class Site:
    """Where campaigns run."""

    name: str
    morphgrid: Path
    flags: list[str]
    start: list[str]

    def ask(self, *arguments: str | Path) -> Any:
        done = subprocess.run([self.morphgrid, *arguments, "--json", *self.flags], capture_output=True, text=True)
        if done.returncode not in (0, 1):
            raise SystemExit(f"{self.name}: {done.stdout[-2000:]}{done.stderr[-2000:]}")
        return json.loads(done.stdout)

    def run(self, campaign: Path, *settings: str) -> Any:
        return self.ask(*self.start, campaign, *(f"--set={setting}" for setting in settings))


@contextmanager
def sites(tools: Tools) -> Iterator[list[Site]]:
    with ExitStack() as stack:

        def serve(name: str, *arguments: str) -> subprocess.Popen[bytes]:
            command = [str(tools.morphgrid), *arguments, f"--data={tools.work / name}"]
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL))
            stack.callback(process.terminate)
            return process

        coordinator = serve("coordinator", "coordinator", "--listen=127.0.0.1:0", "--json")
        assert coordinator.stdout
        address = f"--coordinator={json.loads(coordinator.stdout.readline())['listen']}"
        keep = f"--allow-write={tools.work / 'kept'}"
        for name in "abc":
            serve(name, "worker", address, "--jobs=1", keep)
        yield [
            Site("run", tools.morphgrid, [f"--data={tools.work / 'data'}"], ["run", keep]),
            Site("3 workers", tools.morphgrid, [address, f"--data={tools.work / 'client'}"], ["submit", "--wait"]),
        ]


def agree(tool: str, totals: dict[str, Any]) -> None:
    for where, figures in totals.items():
        print(f"{tool:14} {where:10} {figures}")
    if any(figures != totals["alone"] for figures in totals.values()):
        raise SystemExit(f"{tool}: the totals differ")


def pytest(tools: Tools, everywhere: list[Site]) -> None:
    folder = tools.copy("examples/pytest")
    results = {site.name: site.run(folder) for site in everywhere}
    requirements = tomllib.loads((folder / "campaign.toml").read_text())["external"]["requirements"]
    subprocess.run([sys.executable, "-m", "venv", tools.work / "venv"], check=True)
    subprocess.run([tools.work / "venv/bin/pip", "install", "--quiet", *requirements], check=True)
    flags = ["--junitxml=junit.xml", "--cov=durations", "--cov-branch", "--cov-report=json"]
    subprocess.run([tools.work / "venv/bin/pytest", *flags], cwd=folder, check=True, capture_output=True)
    suite = ElementTree.parse(folder / "junit.xml").getroot()[0].attrib
    failed, skipped = int(suite["failures"]) + int(suite["errors"]), int(suite["skipped"])
    covered = json.loads((folder / "coverage.json").read_text())["totals"]
    totals = {
        "alone": {
            "passed": int(suite["tests"]) - failed - skipped,
            "failed": failed,
            "skipped": skipped,
            "lines": (covered["covered_lines"], covered["num_statements"]),
            "branches": (covered["covered_branches"], covered["num_branches"]),
        }
    }
    for name, result in results.items():
        totals[name] = {status: result["external"]["tests"][status] for status in ("passed", "failed", "skipped")}
        totals[name] |= {part: tuple(result["coverage"][part].values()) for part in PARTS}
    agree("pytest", totals)
    one_digest(results)


def cargo_mutants(tools: Tools, everywhere: list[Site]) -> None:
    folder = tools.copy("examples/cargo-mutants")
    results = {site.name: site.run(folder) for site in everywhere}
    subprocess.run(["cargo", "mutants"], cwd=folder, capture_output=True)
    own = json.loads((folder / "mutants.out/outcomes.json").read_text())
    alone = Counter(killed=own["caught"] + own["timeout"], survived=own["missed"], invalid=own["unviable"])
    totals = {name: Counter(it["status"] for it in result["mutation"]["mutants"]) for name, result in results.items()}
    agree("cargo-mutants", {"alone": alone, **totals})
    one_digest(results)


def afl(tools: Tools, everywhere: list[Site]) -> None:
    """What AFL++ tries depends on how long its runs take, so only the queues of the very same run must match."""
    folder, kept = tools.copy("examples/afl"), tools.work / "kept"
    table = tomllib.loads((folder / "fuzz.toml").read_text())["external"]
    command, seeds = table["command"], {file.read_bytes() for file in (folder / "seeds").iterdir()}
    for number, site in enumerate(everywhere):
        keeping = ["sh", "-c", '"$@" && cp -r "{out}/default/queue" "$0"', f"{kept}/{number}-{{seed}}", *command]
        site.ask("corpus", "import", "escapes", folder / "seeds", "--bytes")
        before = site.run(folder)["coverage"]
        site.run(folder / "fuzz.toml", f"external.command={json.dumps(keeping)}")
        after = site.run(folder)["coverage"]
        queued = {file.read_bytes() for file in kept.glob(f"{number}-*/id*")}
        saved = {base64.b64decode(case["$bytes"]) for case in site.ask("corpus", "export", "escapes")}
        rises = [f"{it} {before[it]['covered']} to {after[it]['covered']} of {after[it]['total']}" for it in PARTS]
        print(
            f"{'AFL++':14} {site.name:10} {len(queued | seeds)} inputs queued, {len(saved)} saved; {', '.join(rises)}"
        )
        if saved != queued | seeds or any(after[part]["covered"] <= before[part]["covered"] for part in PARTS):
            raise SystemExit("AFL++: the corpus is not what was queued, or it raises no coverage")
    subprocess.run(table["build"], cwd=folder, check=True, capture_output=True)
    variables = os.environ | {name: str(value) for name, value in table["env"].items()}
    for seed in [queue.name.removeprefix("0-") for queue in kept.glob("0-*")]:
        alone = [word.format(corpus="seeds", out=f"out-{seed}", seed=seed) for word in command]
        subprocess.run(alone, cwd=folder, env=variables, check=True, capture_output=True)
    found = seeds | {file.read_bytes() for file in folder.glob("out-*/default/queue/id*")}
    print(f"{'AFL++':14} {'alone':10} {len(found)} inputs queued, of which the cluster saved {len(found & saved)}")


def one_digest(results: dict[str, Any]) -> None:
    if len({result["digest"] for result in results.values()}) > 1:
        raise SystemExit("the digests differ")


def main() -> None:
    checks = {"pytest": pytest, "cargo-mutants": cargo_mutants, "afl": afl}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=checks, default=list(checks))
    parser.add_argument("--binaries", type=Path, default=REPOSITORY / "target/release")
    arguments = parser.parse_args()
    binaries = arguments.binaries.resolve()
    tools = Tools(binaries / "morphgrid", binaries / "morphgrid-bare", REPOSITORY / "target/bench/external")
    shutil.rmtree(tools.work, ignore_errors=True)
    (tools.work / "kept").mkdir(parents=True)
    os.environ.pop("MORPHGRID_COORDINATOR", None)
    with sites(tools) as everywhere:
        for name in arguments.only:
            checks[name](tools, everywhere)


if __name__ == "__main__":
    main()
