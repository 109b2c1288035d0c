"""Runs each benchmark that the manual names on a small job, to see that it ends and prints its figures.

No figure is held against a target here. Only `growth`, `limits`, `soak`, `external` and `gpu` judge their own results.
"""

import os
import re
import shutil

import pytest
from manual import commands_of, output_of

# By how a command begins: the flags that make it short, and the last of what it prints. N is a number.
BENCHMARKS = {
    "--rounds": ("--rounds 1", r"peak MiB \| N \| N \| \*\*N\*\*"),
    "cluster": ("--workers 50", r"(?s)against Dask \| N .*speed-up \| N .*work again \| N .*sources \| N"),
    "databases": ("--rounds 1", r"duckdb on 1: morphgrid takes N%"),
    "discovery": ("math:sin statistics:fmean composites --count 1000", r"(?s)N of N hold on .* N\]? mutants killed"),
    "external": ("", r"AFL\+\+ +alone +N inputs queued"),
    "gpu": ("", r"ResNet-18, onnxruntime, N cores: N/s"),
    "growth": ("Relations", r"\| Relations \| 300 to 3,000"),
    "limits": ("", r"(ok +.*: N s, N MiB\n){43}"),
    "mutation faults": ("--examples statistics", r"In the top 5: N of 8"),
    "mutation load": ("--examples statistics", r"one digest: True; moved: \[\]"),
    "mutation python rust fork": ("", r"(?s)Python: N times.*Rust: N times.*fork_server = false: N calls"),
    "networks speed": ("--rounds 1", r"(?s)LeNet-5, onnxruntime: N.*ResNet-18, embedded: N a CPU-second"),
    "networks strategies": ("--groups 500", r"`novelty:2`, `recent` \| N \(N to N\)"),
    "noise": ("--seeds 10", r"(?s)at a rate of 0.5: N of 10 .*caught on 1 of 1 seeds"),
    "parallel races": ("--programs threads", r"\| threads \| DEADLOCK \| .* \| N \(N in N\)"),
    "search": ("--subjects triangle --seeds 1", r"\| crosshair \| N \| N \| N \|"),
    "selection": ("--groups 1000", r"the bandit N times as many"),
    "soak": ("--minutes 5", r"ok +no scratch folder is left"),
    "solvers generated checked wrong": ("--rounds 1", r"(?s)generated per .*checked per .*a median of N against N"),
    "survivors": ("--seeds 1 colorsys", r"colorsys, search, weak-mutation: kills N"),
}
NEED_DATA = ("networks", "selection", "solvers")


@pytest.mark.parametrize("command", commands_of("bench/run"))
def test_a_benchmark_prints_its_figures(command):
    arguments = command.removeprefix("bench/run ")
    known = [entry for start, entry in BENCHMARKS.items() if arguments.startswith(start)]
    assert known, f"BENCHMARKS needs a line for `{command}`"
    if arguments.startswith(NEED_DATA) and "MORPHGRID_TEST_DATA" not in os.environ:
        pytest.skip("needs MORPHGRID_TEST_DATA")
    if arguments == "gpu" and not shutil.which("nvidia-smi"):
        pytest.skip("needs an NVIDIA GPU")

    shorter, figures = known[0]
    assert re.search(re.sub(r"\bN\b", lambda _: r"\d[\d,.]*", figures), output_of(f"{command} {shorter}"))
