"""What a release takes from git and cargo."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent


class Refusal(Exception):
    """Why no sound package can be made."""


def output_of(*command: "str | Path", cwd: Path = ROOT, env: "dict[str, str] | None" = None) -> str:
    done = subprocess.run(command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
    if done.returncode != 0:
        raise Refusal(f"`{' '.join(map(str, command))}` exited {done.returncode}: {done.stderr.strip()}")
    return done.stdout


class Checkout:
    def __init__(self) -> None:
        committed, committer = output_of(
            "git", "log", "-1", "--no-show-signature", "--format=%ct%n%cn <%ce>"
        ).splitlines()
        # Every date in a package is this one, so that the same binary and commit give the same bytes.
        self.time = int(os.environ.get("SOURCE_DATE_EPOCH") or committed)
        name, address = os.environ.get("DEBFULLNAME"), os.environ.get("DEBEMAIL")
        self.maintainer = f"{name} <{address}>" if name and address else committer

        host = output_of("rustc", "--print=host-tuple").strip()
        flags = ["--locked", "--format-version=1", "--features=etcd", f"--filter-platform={host}"]
        self.metadata = json.loads(output_of("cargo", "metadata", *flags))
        self.crate: dict[str, Any] = next(it for it in self.metadata["packages"] if it["name"] == "morphgrid")
        self.version: str = self.crate["version"]
        if not self.version.replace(".", "").isdigit():
            raise Refusal(f"{self.version} is no plain X.Y.Z, and cargo, dpkg and pip each order others differently")

    def build(self) -> Path:
        cargo = ["cargo", "build", "--release", "--locked", "--workspace", "--features", "etcd", "--bin", "morphgrid"]
        for command in (["scripts/setup", "--etcd"], cargo):
            if subprocess.run(command, cwd=ROOT).returncode != 0:
                raise Refusal(f"`{' '.join(command)}` failed")
        return Path(self.metadata["target_directory"], "release/morphgrid")

    def tracked(self, *paths: str) -> "dict[str, bool]":
        """Each file below `paths`, and whether it is a program. What an example has fetched or built is left out."""
        lines = output_of("git", "ls-files", "--stage", "-z", "--", *paths).split("\0")[:-1]
        return {line.split("\t", 1)[1]: line.startswith("100755") for line in lines}
