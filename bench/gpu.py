"""Checks the CUDA path against the processor's, and measures it against bare inference. It exits with 1 on any fault.

Its interpreter needs torch with CUDA, timm, scikit-image, onnx and onnxruntime-gpu. `bench/run gpu` sees to that.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import measure
from subjects import NetworkTools as Tools
from subjects import added_rate, runtime_library

from tools import REPOSITORY, Claims

ON_GPU = ("resources.gpus=1", "resources.cpus=2")
# The example's network in torch, with the weights of its ONNX file.
TWIN = """
import onnx, torch, train
def load():
    model, stored = train.network(), onnx.load("model.onnx").graph.initializer
    model.load_state_dict({it.name: torch.tensor(onnx.numpy_helper.to_array(it)) for it in stored})
    return model
"""
SEARCH = '[relations.gradient]\nuse = "neural.dlfuzz"\nepsilon = 20\n'


class Checks(Claims):
    def __init__(self, tools: Tools) -> None:
        super().__init__()
        self.tools = tools

    def morphgrid(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [str(self.tools.morphgrid), *arguments, "--data", str(self.tools.work / "data")]
        return subprocess.run(
            command, env={**os.environ, "MORPHGRID_PYTHON": sys.executable}, capture_output=True, text=True
        )

    def shapes(self, engine: str) -> None:
        shutil.copytree(REPOSITORY / "examples/shapes", self.tools.work / "shapes", dirs_exist_ok=True)
        text = (self.tools.work / "shapes/campaign.toml").read_text().replace("count = 2", "count = 1")
        if engine == "torch":
            self.tools.write("shapes/twin.py", TWIN)
            text = text.replace('onnx = "model.onnx"', 'torch = "twin:load"').replace(
                "[sources]", "[sources]\nchannels = 1"
            )
            text = text.replace("[coverage]", SEARCH + "[coverage]")
        plain = self.tools.write(f"shapes/{engine}-plain.toml", text.partition("[fuzz]")[0].replace(SEARCH, ""))
        cpu, gpu = (self.tools.run(plain, "sources.count=3000", *settings)[0] for settings in ((), ON_GPU))
        where = f"{gpu['neural']['engine']} on {gpu['neural']['device']}"
        self.expect(gpu["neural"]["device"] != "cpu" and gpu["neural"]["batch"] > 1, f"{where} runs batches")
        self.expect(not gpu["warnings"], f"{engine}: there is no warning {gpu['warnings']}")
        self.expect(is_near(cpu["groups"]["violated"], gpu["groups"]["violated"]), f"{engine}: {gpu['groups']}")
        for name in ("nc:0.5", "kmnc:100", "nbc", "tknp:1"):
            counts = [result["coverage"][name]["covered"] for result in (cpu, gpu)]
            self.expect(is_near(*counts), f"{engine}: {name} covers {counts} on the processor and the GPU")
        self.fuzzing(engine, text)

    def fuzzing(self, engine: str, text: str) -> None:
        fuzzed = self.tools.write(f"shapes/{engine}-fuzz.toml", text.partition("[mutants]")[0])
        first, second = (self.tools.run(fuzzed, "resources.gpus=1", f"resources.cpus={cpus}")[0] for cpus in (1, 4))
        self.expect(first["digest"] == second["digest"], f"{engine}: fuzzing gives one digest with 2 and 5 threads")
        found = [finding["relation"] for finding in second["findings"] if finding["kind"] == "violation"]
        self.expect(bool(found) and (engine != "torch" or "gradient" in found), f"{engine}: it finds {found}")
        self.tools.write("result.json", json.dumps(second))
        for finding in second["findings"]:
            done = self.morphgrid("replay", str(fuzzed), finding["id"], "--from", str(self.tools.work / "result.json"))
            self.expect(done.returncode == 1, f"{engine}: the finding in {finding['relation']} replays")
        mutated = self.tools.write(f"shapes/{engine}-mutants.toml", text.replace("[fuzz]\ngroups = 6_000", ""))
        fates = [[it["status"] for it in self.tools.run(mutated, *on)[0]["mutation"]["mutants"]] for on in ((), ON_GPU)]
        self.expect(fates[0] == fates[1], f"{engine}: mutants fare as on the processor: {fates[1]}")
        # No such device exists, so CUDA finds none.
        done = self.morphgrid("run", str(fuzzed), "--gpus", "999", "--set", ON_GPU[0])
        self.expect(done.returncode == 2 and "asks for a GPU" in done.stderr, f"{engine}: it never falls back")


def is_near(a: int, b: int) -> bool:
    return abs(a - b) <= max(2, a // 200)


def benchmark(tools: Tools, engine: str) -> None:
    campaign, cpus = tools.resnet(engine != "torch"), len(os.sched_getaffinity(0))
    commands: list[list[str]] = []
    for size in ("64", "256"):
        in_torch = [sys.executable, str(REPOSITORY / "bench/peers/torch_inference.py"), size, "2", "cuda"]
        in_onnx = [str(tools.bare), str(tools.work / "resnet.onnx"), size, "2", runtime_library(), "cuda"]
        commands.append(in_torch if engine == "torch" else in_onnx)
    bare = max(float(measure.run(command, cuda_libraries()).output) for command in commands)
    settings = ("resources.gpus=1", f"resources.cpus={cpus}", "budget.shrink_steps=0")
    runs = (tools.run(campaign, *settings, f"fuzz.groups={groups}") for groups in (4_000, 64_000))
    ours, fixed = added_rate(runs, clock="wall_seconds")
    print(f"ResNet-18, {engine}, {cpus} cores: {ours:,.0f}/s after {fixed:.0f} s, bare {bare:,.0f}: {ours / bare:.0%}")


def cuda_libraries() -> dict[str, str]:
    """Those that pip has installed, which the system's loader does not know of."""
    package: Any = find_spec("nvidia")
    folders = [
        str(it) for root in (package.submodule_search_locations if package else []) for it in Path(root).glob("*/lib")
    ]
    return {"LD_LIBRARY_PATH": ":".join([*folders, *filter(None, [os.environ.get("LD_LIBRARY_PATH")])])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binaries", type=Path, default=REPOSITORY / "target/release")
    parser.add_argument("--engines", nargs="+", choices=["torch", "onnxruntime"], default=["torch", "onnxruntime"])
    parser.add_argument("--only", choices=["check", "benchmark"])
    given = parser.parse_args()
    tools = Tools(given.binaries / "morphgrid", given.binaries / "morphgrid-bare", REPOSITORY / "target/bench/networks")
    checks = Checks(tools)
    for engine in given.engines:
        if given.only != "benchmark":
            checks.shapes(engine)
        if given.only != "check":
            benchmark(tools, engine)
    sys.exit(checks.faults > 0)


if __name__ == "__main__":
    main()
