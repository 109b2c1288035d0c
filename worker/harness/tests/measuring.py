"""Measures a file with the harness and with coverage.py, in one shape."""

from __future__ import annotations

import sys
import types
from pathlib import Path
from typing import NamedTuple

import coverage
from morphgrid_harness import analysis, probes


class Measure(NamedTuple):
    statements: set[int]
    covered: set[int]
    # How many branches there are and how many were taken, by the line that they leave.
    branches: dict[int, tuple[int, int]]


def execute(code, drive=None):
    module = sys.modules["measured"] = types.ModuleType("measured")
    module.__file__ = code.co_filename
    try:
        exec(code, vars(module))
        if drive:
            drive(module)
    finally:
        del sys.modules["measured"]
    return module


def plain_code(path):
    return compile(Path(path).read_bytes(), str(path), "exec", dont_inherit=True)


def instrumented_code(path):
    return probes.install([str(path)])[0][str(path)]


def by_harness(path, run=True, drive=None):
    (file_map,) = analysis.map_files([str(path)])
    hits = {}
    if run:
        # A worker's child installs once, so its probes start from 0 as the map's do.
        probes.installed = 0
        codes, hits = probes.install([str(path)])
        execute(codes[str(path)], drive)
    counted = {line["first"]: line["probe"] for line in file_map["statements"] if line["counted"]}
    branches = {}
    for branch in file_map["branches"]:
        total, taken = branches.get(branch["from"], (0, 0))
        is_taken = not branch["probes"] or any(probe in hits for probe in branch["probes"])
        branches[branch["from"]] = (total + 1, taken + is_taken)
    return Measure(set(counted), {line for line, probe in counted.items() if probe in hits}, branches)


def by_coverage(path, run=True, drive=None):
    tool = coverage.Coverage(data_file=None, config_file=False, branch=True, include=[str(path)])
    tool.set_option("run:disable_warnings", ["no-data-collected"])
    if run:
        code = plain_code(path)
        with tool.collect():
            execute(code, drive)
    # Data without arcs would be reported without branches.
    tool.get_data().add_arcs({str(path): []})
    _, statements, _, missing, _ = tool.analysis2(str(path))
    return Measure(set(statements), set(statements) - set(missing), tool.branch_stats(str(path)))
