"""The binary to ship, and what it needs of a system."""

import platform
import re
from pathlib import Path

from checkout import Refusal, output_of

# A manylinux wheel may count on these, and on few others.
SYSTEM_LIBRARY = re.compile(r"(ld-linux[\w-]*|lib(c|m|dl|rt|util|pthread|gcc_s))\.so\.\d")


class Binary:
    def __init__(self, built: Path, version: str, scratch: Path) -> None:
        self.path = scratch / "morphgrid"
        output_of("strip", "--remove-section=.comment", "-o", self.path, built.resolve())
        self.path.chmod(0o755)
        self.content = self.path.read_bytes()

        if (reported := self.prints("--version").strip()) != f"morphgrid {version}":
            raise Refusal(f"{built} calls itself `{reported}`, but this checkout is morphgrid {version}")
        # etcd's gRPC package. Trying `--etcd` instead would start a coordinator.
        if b"etcdserverpb" not in self.content:
            raise Refusal(f"{built} was built without `--features etcd`")
        needed = re.findall(r"\(NEEDED\).*\[(.+)\]", output_of("readelf", "--dynamic", self.path))
        if foreign := [name for name in needed if not SYSTEM_LIBRARY.fullmatch(name)]:
            raise Refusal(f"{built} needs {', '.join(foreign)}, which not every Linux has")

        # Read from all of its bytes, since the libraries that it carries and preloads have needs of their own.
        minors = [int(minor) for minor in re.findall(rb"GLIBC_2\.(\d+)[.\0]", self.content)]
        if not minors:
            raise Refusal(f"{built} is not linked to glibc")
        self.glibc = f"2.{max(minors)}"
        # It has just run here.
        self.machine = platform.machine()

    def prints(self, *arguments: str) -> str:
        """In an empty environment, as its help shows the values of variables and follows `COLUMNS`."""
        return output_of(self.path, *arguments, cwd=self.path.parent, env={})
