"""The process that every target process is forked from.

It never imports the campaign's own modules, so each child loads them afresh, mutated or not. Once the
worker has learnt which libraries they need it imports those, and a child then starts in a millisecond.
"""

from __future__ import annotations

import _socket
import gc
import marshal
import os
import sys

from . import calls, wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DESCRIPTORS = 4
INT_BYTES = 4


def serve() -> None:
    del sys.path[0]
    control = _socket.socket(fileno=os.dup(0))
    nothing = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):
        os.dup2(nothing, standard)
    wire.send(control.fileno(), list(sys.version_info[:3]))
    while True:
        header, extras, _, _ = control.recvmsg(wire.HEADER, _socket.CMSG_SPACE(DESCRIPTORS * INT_BYTES))
        if not header:
            return
        request = marshal.loads(wire.read_frame(control.fileno(), header))
        reply: Any
        if "fork" in request:
            reply = fork(request["fork"], memoryview(extras[0][2]).cast("i").tolist(), control)
        elif "reap" in request:
            reply = os.waitpid(request["reap"], 0)[1]
        else:
            reply = preload(**request["preload"])
        wire.send(control.fileno(), reply)


def fork(job: dict[str, Any], descriptors: list[int], control: _socket.socket) -> int:
    pid = os.fork()
    if pid == 0:
        try:
            control.close()
            os.setpgid(0, 0)
            requests, replies, errors, progress = descriptors
            os.dup2(errors, 2)
            os.close(errors)
            calls.serve(job, requests, replies, progress)
        except EOFError:
            os._exit(0)
        except BaseException:
            sys.excepthook(*sys.exc_info())
        finally:
            os._exit(1)
    for descriptor in descriptors:
        os.close(descriptor)
    return pid


def preload(modules: list[str], own: list[str], path: list[str], environ: dict[str, str]) -> bool:
    """Imports libraries as the first child did. False if forking is now unsafe or unfaithful."""
    before, own_path = set(sys.modules), sys.path[:]
    os.environ.update(environ)
    sys.path[:] = path
    for name in modules:
        try:
            __import__(name)
        except BaseException:
            # Some entries of `sys.modules` were never importable by name. The child imports what it needs.
            continue
    sys.path[:] = own_path + [entry for entry in sys.path if entry not in path]
    # The first compilation makes the types of the syntax tree, which takes as long as a small mutant's own.
    compile("", "", "exec")
    gc.freeze()
    has_threads = len(os.listdir("/proc/self/task")) > 1
    return not has_threads and (set(sys.modules) - before).isdisjoint(own)
