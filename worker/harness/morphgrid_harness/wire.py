"""Messages to and from the worker: a length, then a value in version 2 of `marshal`."""

from __future__ import annotations

import marshal
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The last version without back-references. It is as fast as any, and simple to read from Rust.
VERSION = 2
HEADER = 8


def read_exactly(fd: int, size: int) -> bytes:
    chunks = []
    while size:
        chunk = os.read(fd, min(size, 1 << 20))
        if not chunk:
            raise EOFError
        chunks.append(chunk)
        size -= len(chunk)
    return b"".join(chunks)


def read_frame(fd: int, header: bytes = b"") -> bytes:
    header += read_exactly(fd, HEADER - len(header))
    return read_exactly(fd, int.from_bytes(header, "little"))


def send(fd: int, message: Any) -> None:
    body = marshal.dumps(message, VERSION)
    unsent = memoryview(len(body).to_bytes(HEADER, "little") + body)
    while unsent:
        unsent = unsent[os.write(fd, unsent) :]
