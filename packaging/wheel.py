"""The wheel: the binary, behind the launcher that tells it which Python it was installed into."""

import base64
import csv
import hashlib
import io
import stat
import time
import zipfile

from binary import Binary
from checkout import ROOT, Checkout
from tree import File, Tree, below, plain

EARLIEST_IN_A_ZIP = (1980, 1, 1, 0, 0, 0)


def make(checkout: Checkout, binary: Binary, shared: Tree, licences: dict[str, bytes]) -> tuple[str, bytes]:
    release = f"morphgrid-{checkout.version}"
    tag = f"py3-none-manylinux_{binary.glibc.replace('.', '_')}_{binary.machine}"
    launcher = {path.name: path.read_bytes() for path in sorted((ROOT / "packaging/launcher").glob("*.py"))}
    about = {
        "METADATA": metadata(checkout, list(licences)).encode(),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: scripts/package\nRoot-Is-Purelib: false\nTag: {tag}\n".encode(),
        "entry_points.txt": b"[console_scripts]\nmorphgrid = morphgrid.__main__:main\n",
    }
    tree = below("morphgrid", plain(launcher) | {"morphgrid": File(binary.content, is_program=True)})
    tree |= below(f"{release}.data/data/share", shared)
    tree |= below(f"{release}.dist-info", below("licenses", plain(licences)) | plain(about))
    tree = with_record(tree, f"{release}.dist-info/RECORD")
    return f"{release}-{tag}.whl", zipped(tree, checkout.time)


def metadata(checkout: Checkout, licence_files: list[str]) -> str:
    fields = [
        "Metadata-Version: 2.4",
        "Name: morphgrid",
        f"Version: {checkout.version}",
        f"Summary: {checkout.crate['description']}",
        f"License-Expression: {checkout.crate['license']}",
        *(f"License-File: {name}" for name in licence_files),
        "Classifier: Environment :: Console",
        "Classifier: Operating System :: POSIX :: Linux",
        "Classifier: Programming Language :: Rust",
        "Classifier: Topic :: Software Development :: Testing",
        "Requires-Python: >=3.9",
        "Description-Content-Type: text/markdown",
    ]
    return "\n".join([*fields, "", (ROOT / "README.md").read_text(encoding="utf-8")])


def with_record(tree: Tree, record: str) -> Tree:
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    for path, file in tree.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(file.content).digest()).decode().rstrip("=")
        rows.writerow([path, f"sha256={digest}", len(file.content)])
    rows.writerow([record, "", ""])
    return tree | {record: File(text.getvalue().encode())}


def zipped(tree: Tree, moment: int) -> bytes:
    written = io.BytesIO()
    with zipfile.ZipFile(written, "w") as archive:
        for path, file in tree.items():
            entry = zipfile.ZipInfo(path, max(time.gmtime(moment)[:6], EARLIEST_IN_A_ZIP))
            entry.external_attr = (stat.S_IFREG | file.mode) << 16
            archive.writestr(entry, file.content, zipfile.ZIP_DEFLATED)
    return written.getvalue()
