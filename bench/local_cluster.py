"""Three members of etcd, two coordinators and three workers on loopback, which can be ended and started again."""

from __future__ import annotations

import signal
import socket
import subprocess
import time
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path

MEMBERS = ("etcd-0", "etcd-1", "etcd-2")
COORDINATORS = ("coordinator-0", "coordinator-1")
WORKERS = ("worker-0", "worker-1", "worker-2")


def free_addresses(names: tuple[str, ...]) -> dict[str, tuple[str, str]]:
    """Two for each."""
    with ExitStack() as stack:

        def free() -> str:
            return f"127.0.0.1:{stack.enter_context(socket.create_server(('127.0.0.1', 0))).getsockname()[1]}"

        return {name: (free(), free()) for name in names}


class LocalCluster:
    def __init__(self, morphgrid: Path, root: Path) -> None:
        self.morphgrid, self.root = str(morphgrid), root
        self.ports = free_addresses(MEMBERS + COORDINATORS)
        self.members, self.addresses = (
            ",".join(self.ports[name][0] for name in names) for names in (MEMBERS, COORDINATORS)
        )
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        # Each part that had ended before it was stopped, or that failed to stop cleanly, with its exit status.
        self.mishaps: list[tuple[str, int]] = []

    def __enter__(self) -> LocalCluster:
        (self.root / "blobs").mkdir()
        try:
            for name in MEMBERS + COORDINATORS + WORKERS:
                self.start(name)
            self.leader()
        except BaseException:
            self.stop_all()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop_all()

    def command(self, name: str) -> list[str]:
        data = self.root / name
        if name in WORKERS:
            return [self.morphgrid, "worker", f"--coordinator={self.addresses}", "--jobs=1", f"--data={data}"]
        first, second = self.ports[name]
        if name in COORDINATORS:
            stores = [f"--etcd={self.members}", f"--blobs=file://{self.root}/blobs", "--cache-size=2MiB"]
            return [self.morphgrid, "coordinator", f"--listen={first}", f"--http={second}", f"--data={data}", *stores]
        peers = ",".join(f"{member}=http://{self.ports[member][1]}" for member in MEMBERS)
        urls = [f"--{flag}-urls=http://{first}" for flag in ("listen-client", "advertise-client")]
        urls += [f"--{flag}-urls=http://{second}" for flag in ("listen-peer", "initial-advertise-peer")]
        return ["etcd", f"--name={name}", f"--initial-cluster={peers}", f"--data-dir={data}", *urls]

    def start(self, name: str) -> None:
        with (self.root / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(self.command(name), stdout=log, stderr=log)

    def stop(self, name: str, how: signal.Signals = signal.SIGTERM) -> None:
        process = self.processes[name]
        had_ended = process.poll() is not None
        process.send_signal(how)
        status = process.wait(60)
        if had_ended or status != (0 if how == signal.SIGTERM else -how):
            self.mishaps.append((name, status))

    def stop_all(self) -> None:
        for name in reversed(self.processes):
            self.stop(name, signal.SIGKILL if name in MEMBERS else signal.SIGTERM)

    def leader(self) -> str:
        """Waits for one."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for _ in range(240):
            for name in COORDINATORS:
                with suppress(OSError), direct.open(f"http://{self.ports[name][1]}/api/v1/workers", timeout=5):
                    return name
            time.sleep(0.5)
        raise SystemExit(f"no coordinator leads; the logs are in {self.root}")

    def etcd_keys(self) -> list[str]:
        command = ["etcdctl", f"--endpoints={self.members}", "get", "", "--prefix", "--keys-only"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
