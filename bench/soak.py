"""Keeps a cluster on etcd busy while its parts are killed at random, and then looks for what has leaked.

It exits with 1 on a wrong digest, on growth of memory or open files, and on a process, file or etcd key that is left.
So it does if a part ends by itself.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import Any

import measure
from local_cluster import COORDINATORS, MEMBERS, WORKERS, LocalCluster

from tools import REPOSITORY, Claims

EXAMPLES = ("sine", "stddev", "sort", "edit-distance")
SEEDS = 3
MOST_GROWTH = 1.2
# It starts children that outlive their call, and fails in every way that takes a process down.
UNRULY = """
import os, subprocess
def f(x):
    if x % 17 == 0:
        subprocess.Popen(["sleep", "3600"], start_new_session=True)
    if x % 23 == 0:
        os.abort()
    open(os.path.join(os.environ["TMPDIR"], str(x)), "w").close()
    return abs(x)
"""
UNRULY_CAMPAIGN = """
target.python = "unruly:f"
sources = { generate = "randint(1, 500)", count = 60 }
relations.even = { followup = "-x", expect = "fy == fx" }
"""


class Soak:
    def __init__(self, cluster: LocalCluster, seconds: float) -> None:
        self.cluster, self.seconds, self.claims = cluster, seconds, Claims()
        self.campaigns = cluster.root / "campaigns"
        for name in EXAMPLES:
            shutil.copytree(REPOSITORY / "examples" / name, self.campaigns / name)
        (self.campaigns / "unruly").mkdir()
        (self.campaigns / "unruly/unruly.py").write_text(UNRULY)
        (self.campaigns / "unruly/campaign.toml").write_text(UNRULY_CAMPAIGN)
        self.digests = {
            (folder.name, seed): self.local_digest(folder, seed)
            for folder in sorted(self.campaigns.iterdir())
            for seed in range(SEEDS)
        }
        self.began = time.monotonic()

    def local_digest(self, folder: Path, seed: int) -> str:
        result = self.ask("run", str(folder), f"--seed={seed}")
        # A campaign that cannot start has a digest too.
        if result["state"] != "finished" or not result["groups"]["held"]:
            sys.exit(f"{folder.name} does not run here: {result['error']}")
        return str(result["digest"])

    def progress(self) -> float:
        return (time.monotonic() - self.began) / self.seconds

    def ask(self, *arguments: str) -> Any:
        where = [] if arguments[0] == "run" else [f"--coordinator={self.cluster.addresses}"]
        command = [self.cluster.morphgrid, *arguments, *where, "--json", f"--data={self.cluster.root / 'client'}"]
        return json.loads(subprocess.run(command, capture_output=True, timeout=600).stdout)

    def submit_all_along(self, client: int) -> list[bool]:
        """For each campaign, whether it had the digest of a local run."""
        rng, agreed = Random(client), []
        while self.progress() < 1:
            name, seed = rng.choice(list(self.digests))
            with tempfile.TemporaryDirectory(dir=self.cluster.root) as folder:
                shutil.copytree(self.campaigns / name, folder, dirs_exist_ok=True)
                # So that each has a file of its own in the store, and calls of its own in the cache.
                Path(folder, "nonce").write_bytes(rng.randbytes(1000))
                result = self.ask("submit", folder, f"--seed={seed}", "--wait")
            agreed.append(result.get("digest") == self.digests[name, seed])
            if not agreed[-1]:
                print(f"{name}, seed {seed}: {json.dumps(result)[:1000]}", flush=True)
            if "id" in result:
                self.ask("delete", result["id"])
            time.sleep(rng.uniform(0, 4))
        return agreed

    def kill_all_along(self) -> Counter[str]:
        """The first worker is spared, and after the first third so is the leader, so that both grow old."""
        rng, cluster, kills = Random(0), self.cluster, Counter[str]()
        while self.progress() < 1:
            time.sleep(rng.uniform(3, 15))
            leader = cluster.leader()
            victims = {"worker": rng.choice(WORKERS[1:]), "drained worker": rng.choice(WORKERS[1:])}
            victims["standby"] = next(name for name in COORDINATORS if name != leader)
            if self.progress() < 1 / 3:
                victims |= {"leader": leader, "etcd member": rng.choice(MEMBERS)}
            kind = rng.choice([*victims, "runner"])
            if kind == "runner":
                kind = self.kill_a_runner(rng)
            else:
                cluster.stop(victims[kind], signal.SIGTERM if kind == "drained worker" else signal.SIGKILL)
                time.sleep(rng.uniform(0, 6))
                cluster.start(victims[kind])
            kills[kind] += 1
        return kills

    def kill_a_runner(self, rng: Random) -> str:
        """Waits a little for one that has a target, as most are spares. Says what it has killed."""
        for _ in range(100):
            family = measure.family_of(self.cluster.processes[rng.choice(WORKERS)].pid)
            parents = {int(status["PPid"]) for status in family.values()}
            busy = [pid for pid, status in family.items() if status["Name"].strip() == "runner" and pid in parents]
            with suppress(ProcessLookupError, IndexError):
                os.kill(rng.choice(busy), signal.SIGKILL)
                return "runner"
            time.sleep(0.05)
        return "nothing"

    def sample_all_along(self) -> dict[str, list[tuple[float, float]]]:
        """By what is measured: how far the soak had come, and the figure then."""
        samples: dict[str, list[tuple[float, float]]] = {}
        while self.progress() < 1:
            time.sleep(2)
            for role, name in (("the leader", self.cluster.leader()), ("the oldest worker", WORKERS[0])):
                pid = self.cluster.processes[name].pid
                with suppress(OSError, KeyError):
                    resident = int(measure.family_of(pid)[pid]["VmRSS"].split()[0]) / 1024
                    for what, figure in (("MiB", resident), ("open files", len(os.listdir(f"/proc/{pid}/fd")))):
                        samples.setdefault(f"{role}'s {what}", []).append((self.progress(), figure))
        return samples

    def run(self) -> None:
        expect, cluster = self.claims.expect, self.cluster
        keys, blobs = cluster.etcd_keys(), files_below(cluster.root / "blobs")
        with ThreadPoolExecutor(4) as pool:
            clients = [pool.submit(self.submit_all_along, client) for client in range(2)]
            kills, samples = pool.submit(self.kill_all_along), pool.submit(self.sample_all_along)
            agreed = [each for client in clients for each in client.result()]
        print("Killed:", ", ".join(f"{kind} {count} times" for kind, count in kills.result().items()))
        expect(kills.result()["runner"] > 0, "runners are among them")
        expect(all(agreed), f"{sum(agreed)} of {len(agreed)} campaigns have the digest of a local run")
        for what, series in samples.result().items():
            # A leak raises the floor, where each campaign that is under way raises the rest.
            early, late = (min(figure for at, figure in series if start <= at < start + 0.15) for start in (0.4, 0.85))
            expect(
                late <= MOST_GROWTH * early,
                f"{what}: at least {early:.0f} before the middle, and {late:.0f} at the end",
            )

        for campaign in self.ask("list"):
            self.ask("delete", campaign["id"])
        time.sleep(30)
        left = cluster.etcd_keys()
        expect(len(left) <= len(keys), f"etcd has {len(left)} keys, and had {len(keys)}: {left}")
        stored = Counter(path.parts[0] for path in files_below(cluster.root / "blobs") - blobs)
        expect(set(stored) <= {"cache"}, f"the blob store has gained nothing but the cache: {dict(stored)}")
        # A worker keeps one spare keeper with its runner.
        sizes = [len(measure.family_of(cluster.processes[name].pid)) for name in WORKERS]
        expect(max(sizes) <= 3, f"idle workers have {sizes} processes")
        # A worker's own folder goes when it stops, so it must be looked at before that.
        folders = [len(list((cluster.root / name).glob("scratch/*/*"))) for name in WORKERS]
        files = [path for name in WORKERS for path in files_below(cluster.root / name / "scratch")]
        expect(max(folders) <= 1 and not files, f"idle workers have {folders} scratch folders, with the files {files}")
        cluster.stop_all()
        expect(not cluster.mishaps, f"none ended by itself, or badly when asked to {cluster.mishaps}")
        time.sleep(5)
        expect(not (strays := processes_below(cluster.root)), f"no process is left {strays}")
        scratch = [str(path) for path in cluster.root.glob("*/scratch/*")]
        expect(not scratch, f"no scratch folder is left {scratch}")


def files_below(folder: Path) -> set[Path]:
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


def processes_below(root: Path) -> list[str]:
    """Those that have it in their arguments or variables, as every target has in `TMPDIR`."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            arguments = (process / "cmdline").read_bytes()
            if os.fsencode(root) in arguments + (process / "environ").read_bytes():
                found.append(os.fsdecode(arguments).replace("\0", " "))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--morphgrid", type=Path, default=REPOSITORY / "target/release/morphgrid")
    parser.add_argument("--minutes", type=float, default=30)
    given = parser.parse_args()
    root = Path(tempfile.mkdtemp(prefix="soak-"))
    with LocalCluster(given.morphgrid, root) as cluster:
        soak = Soak(cluster, 60 * given.minutes)
        soak.run()
    if soak.claims.faults:
        sys.exit(f"The logs and the stores are in {root}.")
    shutil.rmtree(root)


if __name__ == "__main__":
    main()
