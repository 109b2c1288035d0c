"""Runs a command, and measures it together with every process that it starts."""

from __future__ import annotations

import ctypes
import os
import resource
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Usage:
    output: str
    cpu_seconds: float
    wall_seconds: float


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(
    command: Sequence[str],
    env: Mapping[str, str] | None = None,
    cores: int | None = None,
    good_exits: Sequence[int] = (0,),
) -> Usage:
    """`cores` confines the command, and all that it starts, to that many."""
    # Orphans then become our children, so that none of their time can go uncounted.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    cpu_before, began = children_cpu_seconds(), time.perf_counter()
    done = subprocess.run(
        ["taskset", "-c", ",".join(map(str, allowed)), *command],
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
    )
    wall_seconds = time.perf_counter() - began
    if done.returncode not in good_exits:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    try:
        while True:
            os.wait()
    except ChildProcessError:
        return Usage(done.stdout, children_cpu_seconds() - cpu_before, wall_seconds)


def peak_bytes(command: Sequence[str], env: Mapping[str, str] | None = None, good_exits: Sequence[int] = (0,)) -> int:
    """The largest sum, over the processes that are alive at one time, of the most that each has had resident."""
    peak = 0
    variables = {**os.environ, **(env or {})}
    with subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, sum(size for _, size in high_water_marks(process.pid)))
            time.sleep(0.02)
    if process.returncode not in good_exits:
        raise SystemExit(f"{' '.join(command)} failed")
    return peak


def family_of(root: int) -> dict[int, dict[str, str]]:
    """The status of a process and of each that descends from it."""
    statuses = {}
    # A glob would raise when a process ends beneath it.
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            lines = Path("/proc", name, "status").read_text().splitlines()
        except OSError:
            continue
        statuses[int(name)] = dict(line.split(":", 1) for line in lines)
    family = [root]
    for pid in family:
        family += [child for child, status in statuses.items() if int(status["PPid"]) == pid]
    return {pid: statuses[pid] for pid in family if pid in statuses}


def high_water_marks(root: int) -> Iterator[tuple[int, int]]:
    for pid, status in family_of(root).items():
        if "VmHWM" in status:
            yield pid, int(status["VmHWM"].split()[0]) * 1024


def cpu_seconds_so_far(name: str) -> Iterator[tuple[int, float]]:
    """Of each live process of that name that descends from this one."""
    for pid, status in family_of(os.getpid()).items():
        if status["Name"].strip() == name:
            try:
                fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
            except OSError:
                continue
            yield pid, (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
