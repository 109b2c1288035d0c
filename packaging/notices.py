"""The licences and notices of others' code in the binary."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from checkout import Checkout, Refusal, output_of

Crate = dict[str, Any]

LICENCE_FILE = re.compile(r"licen[cs]e|unlicense|copying|copyright|notice", re.IGNORECASE)
NOT_BUILT = {"tests", "testcases", "benches", "examples"}

HEAD = """\
morphgrid is built from the crates below. Each text follows the crates that it comes with.
The notices of Rust's standard library are in RUST-NOTICES.html.
"""


def files(checkout: Checkout) -> dict[str, bytes]:
    rust = Path(output_of("rustc", "--print=sysroot").strip(), "share/doc/rust")
    if not (rust / "licenses").is_dir():
        raise Refusal(f"{rust} lacks the notices of Rust's standard library, which rustup's toolchains have")
    crates_by_text = defaultdict(list)
    for crate in dependencies(checkout):
        title = f"{crate['name']} {crate['version']} ({crate['license']})"
        for note, text in texts(crate, rust / "licenses"):
            crates_by_text[text.strip()].append(f"{title}: {note}")
    sections = ["\n".join(["=" * 100, *crates, "-" * 100, text, ""]) for text, crates in crates_by_text.items()]
    return {
        "THIRD-PARTY-NOTICES.txt": "\n".join([HEAD, *sections]).encode(),
        "RUST-NOTICES.html": (rust / "COPYRIGHT-library.html").read_bytes(),
    }


def dependencies(checkout: Checkout) -> list[Crate]:
    """Those of others, less what only tests and build scripts use."""
    edges = {node["id"]: node["deps"] for node in checkout.metadata["resolve"]["nodes"]}
    reached, pending = set(), [checkout.crate["id"]]
    while pending:
        if (crate := pending.pop()) not in reached:
            reached.add(crate)
            pending += [edge["pkg"] for edge in edges[crate] if any(not use["kind"] for use in edge["dep_kinds"])]
    crates = [crate for crate in checkout.metadata["packages"] if crate["id"] in reached and crate["source"]]
    return sorted(crates, key=lambda crate: (crate["name"].lower(), crate["version"]))


def texts(crate: Crate, standard: Path) -> list[tuple[str, str]]:
    """Files deep inside count too, since some crates carry a C library or tables under other terms."""
    folder = Path(crate["manifest_path"]).parent
    named = sorted(path.relative_to(folder) for path in folder.rglob("*") if is_licence(path))
    found = [(str(path), read(folder / path)) for path in named if NOT_BUILT.isdisjoint(path.parts)]
    if any(len(path.parts) == 1 or path.parts[0] == "LICENSES" for path in named):
        return found

    # Published without its licence's text.
    choices = sorted(re.split(r" OR |\s*/\s*", crate["license"] or ""))
    for name in choices:
        if (standard / f"{name}.txt").is_file():
            authors = ", ".join(author.partition("<")[0].strip() for author in crate["authors"]) or "its authors"
            return [(f"copyright {authors}, under the standard {name}", read(standard / f"{name}.txt")), *found]
    raise Refusal(f"{crate['name']} {crate['version']} has no licence file, and {standard} lacks `{crate['license']}`")


def is_licence(path: Path) -> bool:
    is_named_so = path.parent.name == "LICENSES" or LICENCE_FILE.match(path.name)
    return bool(is_named_so) and path.suffix != ".rs" and path.is_file()


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")
