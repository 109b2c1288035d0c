"""Goes just past each limit that the manual states. Each must be named in an error, soon and in little memory.

It exits with 1 if one is not.
"""

from __future__ import annotations

import argparse
import json
import os
import struct
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import measure

from tools import REPOSITORY, Claims

MOST_SECONDS = 60
MOST_BYTES = 2 << 30
MIB = 1 << 20

TARGET, SOURCES = "target.python = 'm:f'\n", "sources = { generate = 'randint(0, 9)', count = 1 }\n"
RELATION = "relations.r = { followup = 'x', expect = 'fy == fx' }\nbudget.shrink_steps = 0\n"
PLAIN = TARGET + SOURCES + RELATION
NETWORK = f"target.onnx = '{REPOSITORY}/examples/shapes/model.onnx'\nsources.files = 'p.png'\n" + RELATION
PICTURE = (REPOSITORY / "examples/shapes/pictures/circle/00.png").read_bytes()
HTTP = "target.http.url = 'http://127.0.0.1:9/{x}'\n" + SOURCES + RELATION
SQL = "target.sql = ['sqlite3']\nsources.use = 'sql.databases'\nsources.count = 1\nrelations.r.use = 'sql.tlp'\n"
COMPILER = "target.compiler = ['cc']\nsources.files = 'p.c'\nrelations.r.use = 'c.emi'\n"
SOLVER = "target.solver = ['z3']\nsources.files = 'f.smt2'\nrelations.r.use = 'smt.status'\n"

# Its text or bytes, a length of nothing but holes, or what makes it.
Content = str | bytes | int | Callable[[Path], None]


@dataclass(frozen=True)
class Excess:
    what: str
    # Words by which the output names the limit. A bare number could be found in any count or digest.
    named: str
    campaign: str = PLAIN
    settings: tuple[str, ...] = ()
    files: dict[str, Content] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    command: tuple[str, ...] = ("run", ".")


def setting(key: str, most: int, campaign: str = PLAIN, **files: Content) -> Excess:
    return Excess(f"`{key}` of {most + 1:,}", f"to {most}", campaign, (f"{key}={most + 1}",), dict(files))


def expression(what: str, named: str, key: str, text: str) -> Excess:
    return Excess(what, named, settings=(f"relations.r.{key}={json.dumps(text)}",))


def returning(what: str, named: str, body: str) -> Excess:
    return Excess(what, named, files={"m.py": f"def f(x):\n    {body}\n"})


def many_files(folder: Path) -> None:
    folder.mkdir()
    for name in range(200_000):
        os.close(os.open(folder / str(name), os.O_CREAT))


def png_of(width: int, height: int) -> bytes:
    def chunk(kind: bytes, content: bytes) -> bytes:
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    header, pixels = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0), zlib.compress(bytes((width + 1) * height))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def relu_of(width: int) -> bytes:
    """An ONNX model of one layer, by the numbers of the fields in `onnx.proto`."""

    def varint(number: int) -> bytes:
        return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)

    def put(number: int, content: int | bytes) -> bytes:
        if isinstance(content, int):
            return varint(number << 3) + varint(content)
        return varint(number << 3 | 2) + varint(len(content)) + content

    floats = put(2, put(1, put(1, 1) + put(2, put(1, put(2, b"batch")) + put(1, put(1, width)))))
    node = put(1, b"x") + put(2, b"y") + put(4, b"Relu")
    graph = put(1, node) + put(11, put(1, b"x") + floats) + put(12, put(1, b"y") + floats)
    return put(1, 8) + put(7, graph) + put(8, put(2, 17))


def of_campaigns() -> Iterator[Excess]:
    yield Excess("200,002 files", "200000 files", files={"many": many_files})
    yield Excess("16 GiB of files", "16 GiB", files={"large": 16 << 30})
    yield Excess("a campaign of over 16 MiB", "16 MiB", PLAIN + "#" * 16 * MIB)
    yield Excess(
        "10,001 relations",
        "at most 10000 relations",
        PLAIN + "".join(f"relations.r{n}.expect = 'x'\n" for n in range(10_000)),
    )
    yield setting("relations.r.sources", 1_000)
    yield setting("sources.count", 10**12)
    yield setting("resources.cpus", 4_096)
    yield setting("resources.gpus", 64)
    yield setting("relations.r.samples", 100_000)
    yield setting("external.shards", 10_000, "external.command = ['true']")
    yield Excess("17 rivals", "to 16 targets", settings=(f"target.against={['m:f'] * 17}",))
    functions = "".join(f"def g{n}(x):\n    return [{', '.join(['x + 1'] * 50)}]\n" for n in range(1_000))
    parts: dict[str, Content] = {
        f"part{n}.py": text for n, text in enumerate(functions.replace("def", "\0def").split("\0"))
    }
    yield Excess("201,000 mutants", "limit is 200000", PLAIN + "mutants.of = 'part*.py'", files=parts)
    causes = ("sources.count=1001", "sources.generate='randint(0, 1 << 60)'", "relations.r={cause='x', expect='False'}")
    yield Excess("1,001 findings", "at most 1000 are kept", settings=causes)


def of_values() -> Iterator[Excess]:
    nested = "[" * 102 + "]" * 102
    from_file = TARGET + RELATION + "sources.file = 'cases.jsonl'"
    yield Excess("a case of over 64 MiB", "64 MiB", from_file, files={"cases.jsonl": f'"{"a" * 64 * MIB}"'})
    yield Excess("a case nested 102 deep", "100 levels", from_file, files={"cases.jsonl": nested})
    yield expression("a follow-up of over 64 MiB", "64 MiB", "followup", f"str(x) * {64 * MIB}")
    yield returning("an output of over 64 MiB", "64 MiB", f"return 'a' * {64 * MIB}")
    yield returning("an output nested 102 deep", "100 levels", f"return {nested}")
    yield Excess("a command's endless output", "64 MiB", "target.command = ['yes']\n" + SOURCES + RELATION)
    yield Excess("a server's endless line", "64 MiB", "target.serve = ['cat', '/dev/zero']\n" + SOURCES + RELATION)
    yield expression("an expression of over 16 KiB", "16384 bytes", "followup", "x" + " " * (16 << 10))
    yield expression("101 levels of brackets", "100 levels", "followup", "(" * 101 + "x" + ")" * 101)
    yield expression("51 million steps", "50 million", "followup", "[0 for _ in range(51000000 + x) if x < 0]")
    yield expression(
        "an evaluation of over 512 MiB", "512 MiB", "followup", f"len([str(x) * 1000 for _ in range({MIB})])"
    )
    yield expression("an evaluation of over 10 s", "10 s", "followup", "max(range(x - 2000000000, 2000000000))")
    large_cause = ("relations.r.expect='False'", "relations.r.cause='str(x) * 4096'")
    yield Excess("a cause of over 4 KiB", "4096 bytes", settings=large_cause)


def of_tools() -> Iterator[Excess]:
    importing = ("corpus", "import", "c", "cases.jsonl")
    lines = "".join(f"{n}\n" for n in range(100_001))
    yield Excess("a corpus of 100,001 cases", "100000 cases", files={"cases.jsonl": lines}, command=importing)
    yield Excess("a corpus's case of over 1 MiB", "1 MiB", files={"cases.jsonl": f'"{"a" * MIB}"'}, command=importing)
    large = "".join(f'"{n:0{MIB - 99}}"\n' for n in range(257))
    yield Excess("a corpus of over 256 MiB", "256 MiB", files={"cases.jsonl": large}, command=importing)
    draws = ("sources.generate='[randint(0, 9) for _ in range(10001)]'", "sources.strategy='boundary'")
    yield Excess("10,001 draws under a strategy", "10000 draws", settings=draws)
    yield Excess(
        "a model of over 2 GiB", "2 GiB", NETWORK, ("target.onnx='m.onnx'",), {"m.onnx": 2**31 + 1, "p.png": PICTURE}
    )
    yield setting("target.batch", 4_096, NETWORK, **{"p.png": PICTURE})
    wide = f"target.onnx = 'm.onnx'\nsources.file = 'c.json'\n{RELATION}"
    wide += "coverage = { profile = 'c.json', criteria = ['kmnc:1000000'] }"
    with_model: dict[str, Content] = {"m.onnx": relu_of(269), "c.json": str([[1.0] * 269])}
    yield Excess("a criterion of over 2²⁸ things", f"{2**28} things", wide, files=with_model)
    yield Excess("a picture of 8,193 by 8,192", "67108864 pixels", NETWORK, files={"p.png": png_of(8_193, 8_192)})
    yield Excess("a picture 65,536 wide", "65535 a side", NETWORK, files={"p.png": png_of(65_536, 1)})
    yield Excess("a formula of over 4 MiB", "4 MiB", SOLVER, files={"f.smt2": "(check-sat)" + " " * 4 * MIB})
    yield Excess("a schema of over 8 MiB", "8 MiB", SQL, ("sources.schema='s.sql'",), {"s.sql": "--" + " " * 8 * MIB})
    yield Excess("a program of over 4 MiB", "4 MiB", COMPILER, files={"p.c": "int main() {}" + " " * 4 * MIB})
    yield Excess(
        "33 sets of flags", "to 32 sets", COMPILER, (f"target.flags={[['-O1']] * 33}",), {"p.c": "int main() {}"}
    )
    yield Excess("a URL of over 65,534 bytes", "65534 bytes", HTTP, ("sources.generate='\"a\" * 65535'",))
    yield setting("target.http.paging.max_pages", 10_000, HTTP + "target.http.paging.by = 'link'")
    secret = ("target.http.headers.a='{secret.S}'",)
    yield Excess("a secret of over 8 KiB", "8192 bytes", HTTP, secret, variables={"MORPHGRID_SECRET_S": "s" * 8_193})
    report = f"external.command = ['truncate', '--size={128 * MIB + 1}', '{{out}}/r']\nexternal.junit = 'r'"
    yield Excess("a shard's report of over 128 MiB", "128 MiB", report)


def lay_out(excess: Excess, folder: Path) -> None:
    folder.mkdir()
    for name, content in {"campaign.toml": excess.campaign, "m.py": "def f(x): return 0", **excess.files}.items():
        if callable(content):
            content(folder / name)
        elif isinstance(content, int):
            (folder / name).touch()
            os.truncate(folder / name, content)
        else:
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def attempt(morphgrid: Path, excess: Excess, root: Path) -> tuple[str, float, int]:
    """All that it printed, its seconds, and its peak memory. At either cap it is killed."""
    lay_out(excess, root / "campaign")
    command = [str(morphgrid), *excess.command, f"--data={root / 'data'}", *(f"--set={it}" for it in excess.settings)]
    variables, peak, began = {**os.environ, "MORPHGRID_PYTHON": sys.executable, **excess.variables}, 0, time.monotonic()
    with (
        (root / "log").open("w") as log,
        subprocess.Popen(command, cwd=root / "campaign", env=variables, stdout=log, stderr=log) as process,
    ):
        while process.poll() is None:
            peak = max(peak, sum(size for _, size in measure.high_water_marks(process.pid)))
            if peak > MOST_BYTES or time.monotonic() - began > MOST_SECONDS:
                process.kill()
            time.sleep(0.02)
    return (root / "log").read_text(errors="replace"), time.monotonic() - began, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--morphgrid", type=Path, default=REPOSITORY / "target/release/morphgrid")
    parser.add_argument("only", nargs="?", default="", help="try only the limits with this in their name")
    given, claims = parser.parse_args(), Claims()
    chosen = [it for each in (of_campaigns, of_values, of_tools) for it in each() if given.only in it.what]
    if not chosen:
        parser.error(f"no limit has `{given.only}` in its name")
    for excess in chosen:
        with tempfile.TemporaryDirectory() as root:
            said, seconds, peak = attempt(given.morphgrid.resolve(), excess, Path(root))
        # A line of the campaign that an error quotes names nothing.
        is_named = any(excess.named in line.replace(",", "") for line in said.splitlines() if " | " not in line)
        outcome = f"{excess.what}: {seconds:.1f} s, {peak >> 20} MiB" + ("" if is_named else f"\n{said[-600:]}")
        claims.expect(is_named and seconds <= MOST_SECONDS and peak <= MOST_BYTES, outcome)
    sys.exit(claims.faults > 0)


if __name__ == "__main__":
    main()
