"""The release archive: one folder, laid out as a prefix such as `~/.local` is."""

from binary import Binary
from checkout import Checkout
from manual import DOCUMENTS
from tree import File, Tree, below, gzipped, plain, tar


def make(checkout: Checkout, binary: Binary, shared: Tree, licences: dict[str, bytes]) -> tuple[str, bytes]:
    name = f"morphgrid-{checkout.version}-linux-{binary.machine}"
    prefix = below("share", shared | below(DOCUMENTS, plain(licences)))
    prefix["bin/morphgrid"] = File(binary.content, is_program=True)
    return f"{name}.tar.gz", gzipped(tar(below(name, prefix), checkout.time))
