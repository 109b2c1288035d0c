"""Files in memory, and archives of them that hold no trace of who made them, or when."""

import gzip
import io
import tarfile
from pathlib import PurePosixPath
from typing import NamedTuple


class File(NamedTuple):
    content: bytes
    is_program: bool = False

    @property
    def mode(self) -> int:
        return 0o755 if self.is_program else 0o644


Tree = dict[str, File]


def below(folder: str, tree: Tree) -> Tree:
    return {f"{folder}/{path}": file for path, file in tree.items()}


def plain(contents: dict[str, bytes]) -> Tree:
    return {path: File(content) for path, content in contents.items()}


def gzipped(content: bytes) -> bytes:
    return gzip.compress(content, mtime=0)


def tar(tree: Tree, time: int) -> bytes:
    folders = {str(folder) for path in tree for folder in PurePosixPath(path).parents if folder.name}
    written = io.BytesIO()
    with tarfile.open(fileobj=written, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for path in sorted({*folders, *tree}):
            entry = tarfile.TarInfo(path)
            entry.mtime, entry.uname, entry.gname = time, "root", "root"
            if file := tree.get(path):
                entry.mode, entry.size = file.mode, len(file.content)
            else:
                entry.mode, entry.type = 0o755, tarfile.DIRTYPE
            archive.addfile(entry, io.BytesIO(file.content) if file else None)
    return written.getvalue()
