"""Measures the fuzzing loop against bare inference (`speed`), and its strategies against each other (`strategies`)."""

from __future__ import annotations

import argparse
import os
import statistics
import sys
from collections.abc import Iterable
from pathlib import Path

import measure
from subjects import NetworkTools as Tools
from subjects import added_rate, runtime_library

from tools import REPOSITORY

STRATEGIES = {
    "the default: `margin`, `frontier`": [],
    "`kmnc:1000`, `frontier`": ['guide="kmnc:1000"'],
    "`none`, `frontier`": ['guide="none"', 'select="frontier"'],
    "**the control: `none`, `uniform`**": ['guide="none"'],
    "the control with `steps = 1`": ['guide="none"', "steps=1"],
    "`kmnc:1000`, `uniform`": ['guide="kmnc:1000"', 'select="uniform"'],
    "`kmnc:1000`, `recent`": ['guide="kmnc:1000"', 'select="recent"'],
    "`kmnc:1000`, `rare`": ['guide="kmnc:1000"', 'select="rare"'],
    "`kmnc:1000`, `cluster`": ['guide="kmnc:1000"', 'select="cluster"'],
    "`nbc`, `rare`": ['guide="nbc"', 'select="rare"'],
    "`novelty:2`, `recent`": ['guide="novelty:2"', 'select="recent"'],
}


def best_of(commands: Iterable[list[str]]) -> float:
    """Each prints its inputs a second."""
    return max(float(measure.run(command, cores=1).output) for command in commands)


def bare_onnx(tools: Tools, model: Path, engine: str, sizes: list[int]) -> float:
    library = [runtime_library()] if engine == "onnxruntime" else []
    return best_of([str(tools.bare), str(model), str(size), "2", *library] for size in sizes)


def report(name: str, rounds: list[tuple[float, float]]) -> None:
    """Each round is our rate and the peer's, taken one after the other."""
    ours, peers = (statistics.median(rates) for rates in zip(*rounds))
    ratios = sorted(own / peer for own, peer in rounds)
    spread = f"{statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
    print(f"{name}: {ours:,.1f} a CPU-second, against {peers:,.1f}: {spread}", flush=True)


def lenet(tools: Tools, data: Path, rounds: int) -> None:
    campaign = tools.mnist(data, "lenet5", guided=True)

    def ours(engine: str) -> float:
        result, usage = tools.run(campaign, f'target.engine="{engine}"', "fuzz.groups=300_000", cores=1)
        return float(result["neural"]["queries"] / usage.cpu_seconds)

    def bare(engine: str) -> float:
        return bare_onnx(tools, data / "lenet5.onnx", engine, [16, 64, 256])

    def numpy_loop() -> float:
        script = str(REPOSITORY / "bench/peers/fuzz_loop.py")
        usage = measure.run([sys.executable, script, str(data), "100000"], cores=1)
        return int(usage.output) / usage.cpu_seconds

    report("LeNet-5, embedded", [(ours("embedded"), bare("embedded")) for _ in range(rounds)])
    on_runtime = [(bare("onnxruntime"), ours("onnxruntime"), numpy_loop()) for _ in range(rounds)]
    report("LeNet-5, onnxruntime", [(own, peer) for peer, own, _ in on_runtime])
    report("LeNet-5, onnxruntime, and numpy and Pillow", [(own, peer) for _, own, peer in on_runtime])


def resnet(tools: Tools) -> None:
    for engine in ("torch", "onnxruntime", "embedded"):
        campaign, settings = tools.resnet(engine != "torch"), [] if engine == "torch" else [f'target.engine="{engine}"']
        if engine == "torch":
            script = str(REPOSITORY / "bench/peers/torch_inference.py")
            bare = best_of([sys.executable, script, size, "3", "cpu"] for size in ("4", "16"))
        else:
            bare = bare_onnx(tools, tools.work / "resnet.onnx", engine, [1, 4, 16])
        # Shrinking costs the same however long the run is, but not the same in two runs.
        settings.append("budget.shrink_steps=0")
        runs = (tools.run(campaign, *settings, f"fuzz.groups={groups}", cores=1) for groups in (48, 848))
        ours, fixed = added_rate(runs, clock="cpu_seconds")
        print(f"ResNet-18, {engine}: {ours:.1f} a CPU-second after {fixed:.0f} s, bare {bare:.1f}: {ours / bare:.0%}")


def strategies(tools: Tools, data: Path, models: list[str], groups: int) -> None:
    print("| `guide`, `select` |", " | ".join(models), "|\n|---|" + "---|" * len(models))
    for name, keys in STRATEGIES.items():
        cells = []
        for model in models:
            campaign = tools.mnist(data, model, guided=any("kmnc" in key or "nbc" in key for key in keys))
            settings = [f"fuzz.{key}" for key in [*keys, f"groups={groups}"]] + ["budget.shrink_steps=0"]
            found = [
                tools.run(campaign, *settings, f"seed={seed}")[0]["neural"]["failing_sources"] for seed in range(5)
            ]
            cells.append(f"{statistics.median(found)} ({min(found)} to {max(found)})")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "lenet", "resnet", "strategies"])
    parser.add_argument("--binaries", type=Path, default=REPOSITORY / "target/release")
    parser.add_argument("--models", nargs="+", default=["lenet5"], help="for strategies")
    parser.add_argument("--groups", type=int, default=100_000, help="for strategies")
    parser.add_argument("--rounds", type=int, default=3, help="for lenet")
    given = parser.parse_args()
    tools = Tools(given.binaries / "morphgrid", given.binaries / "morphgrid-bare", REPOSITORY / "target/bench/networks")
    data = Path(os.environ.get("MORPHGRID_TEST_DATA", ""), "mnist").resolve()
    if given.what != "resnet" and not data.is_dir():
        raise SystemExit("this needs the MNIST models and pictures in $MORPHGRID_TEST_DATA/mnist")
    if given.what == "strategies":
        strategies(tools, data, given.models, given.groups)
    if given.what in ("speed", "lenet"):
        lenet(tools, data, given.rounds)
    if given.what in ("speed", "resnet"):
        resnet(tools)


if __name__ == "__main__":
    main()
