"""What scripts/package runs."""

import argparse
import hashlib
import shutil
import sys
import tempfile
from pathlib import Path

import archive
import deb
import manual
import notices
import wheel
from binary import Binary
from checkout import ROOT, Checkout, Refusal


def package(ready: "Path | None", out: Path) -> None:
    missing = [name for name in ("cargo", "git", "strip", "readelf", "dpkg-shlibdeps") if not shutil.which(name)]
    if missing:
        raise Refusal(f"cannot find {', '.join(missing)}: this needs Rust, and the Debian packages git and dpkg-dev")
    checkout = Checkout()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        binary = Binary(ready or checkout.build(), checkout.version, scratch)
        licences = {"LICENSE": (ROOT / "LICENSE").read_bytes(), **notices.files(checkout)}
        shared = manual.files(checkout, binary)
        packages = dict(form.make(checkout, binary, shared, licences) for form in (archive, deb, wheel))
    sums = [f"{hashlib.sha256(content).hexdigest()}  {name}\n" for name, content in sorted(packages.items())]
    out.mkdir(parents=True, exist_ok=True)
    for name, content in {**packages, "SHA256SUMS": "".join(sums).encode()}.items():
        (out / name).write_bytes(content)
        print(out / name)


def main() -> None:
    parser = argparse.ArgumentParser("scripts/package", description="Makes a release archive, a .deb and a wheel.")
    parser.add_argument("--binary", type=Path, metavar="PATH", help="a ready morphgrid, with the etcd feature")
    parser.add_argument("--out", type=Path, metavar="DIR", default=ROOT / "target/packages", help="where they go")
    arguments = parser.parse_args()
    try:
        package(arguments.binary, arguments.out)
    except (Refusal, OSError) as error:
        sys.exit(f"error: {error}")


main()
