"""The package for Debian and Ubuntu."""

import email.utils
import hashlib
import os
import re
import tempfile
from pathlib import Path

from binary import Binary
from checkout import Checkout, output_of
from manual import DOCUMENTS, ZSH_COMPLETIONS
from tree import File, Tree, below, gzipped, plain

CONTROL = """\
Package: morphgrid
Version: {version}
Architecture: {architecture}
Maintainer: {maintainer}
Installed-Size: {kibibytes}
Depends: {depends}
Recommends: ca-certificates, python3 (>= 3.9), python3-venv
Suggests: gcc, libc6-dev, make
Section: devel
Priority: optional
Description: metamorphic testing, on a laptop or a cluster
 Many programs have no known right answer to test against, but their runs are
 related: change an input in a known way, and the output must follow. morphgrid
 checks such relations on as many cases as you like, shrinks what fails, and
 uses mutants to tell how good the relations are.
 .
 One program is the client, the coordinator and the worker. This package starts
 no service.
"""

COPYRIGHT = """\
Copyright {year} the authors of morphgrid

morphgrid is licensed under the Apache License, Version 2.0, which is in
/usr/share/common-licenses/Apache-2.0.

The binary holds code of others, under the terms in THIRD-PARTY-NOTICES.txt and
RUST-NOTICES.html in this folder.
"""

CHANGELOG = """\
morphgrid ({version}) unstable; urgency=medium

  * Release {version}.

 -- {maintainer}  {date}
"""


def make(checkout: Checkout, binary: Binary, shared: Tree, licences: dict[str, bytes]) -> tuple[str, bytes]:
    architecture = output_of("dpkg", "--print-architecture").strip()
    tree = below("usr/share", by_debians_rules(checkout, shared, licences))
    tree["usr/bin/morphgrid"] = File(binary.content, is_program=True)
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        control = CONTROL.format(
            version=checkout.version,
            architecture=architecture,
            maintainer=checkout.maintainer,
            kibibytes=sum(len(file.content) // 1024 + 1 for file in tree.values()),
            depends=depends(binary, scratch),
        )
        sums = "".join(f"{hashlib.md5(tree[path].content).hexdigest()}  {path}\n" for path in sorted(tree))
        tree |= plain({"DEBIAN/control": control.encode(), "DEBIAN/md5sums": sums.encode()})
        write(tree, scratch / "root", checkout.time)
        # Ubuntu's default, zstd, is more than older releases of dpkg can read.
        build = ["dpkg-deb", "--build", "--root-owner-group", "-Zxz", "root", "made.deb"]
        output_of(*build, cwd=scratch, env={"PATH": os.environ["PATH"], "SOURCE_DATE_EPOCH": str(checkout.time)})
        return f"morphgrid_{checkout.version}_{architecture}.deb", (scratch / "made.deb").read_bytes()


def by_debians_rules(checkout: Checkout, shared: Tree, licences: dict[str, bytes]) -> Tree:
    date = email.utils.formatdate(checkout.time).replace("-0000", "+0000")
    changelog = CHANGELOG.format(version=checkout.version, maintainer=checkout.maintainer, date=date)
    documents = {name: text for name, text in licences.items() if name != "LICENSE"}
    documents["copyright"] = COPYRIGHT.format(year=date.split()[3]).encode()
    documents["changelog.gz"] = gzipped(changelog.encode())
    tree = shared | below(DOCUMENTS, plain(documents))
    tree["zsh/vendor-completions/_morphgrid"] = tree.pop(ZSH_COMPLETIONS)
    return tree


def depends(binary: Binary, scratch: Path) -> str:
    # dpkg-shlibdeps insists on a source package around it.
    (scratch / "debian").mkdir()
    (scratch / "debian/control").touch()
    found = output_of("dpkg-shlibdeps", "-O", binary.path, cwd=scratch).strip().partition("=")[2]
    # It cannot see the libraries inside the binary.
    return re.sub(
        r"(?<=libc6 \(>= 2\.)\d+", lambda minor: str(max(int(minor[0]), int(binary.glibc.split(".")[1]))), found
    )


def write(tree: Tree, root: Path, time: int) -> None:
    for path, file in tree.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(file.content)
    for written in [root, *root.rglob("*")]:
        written.chmod(0o755 if written.is_dir() else tree[str(written.relative_to(root))].mode)
        os.utime(written, (time, time))
