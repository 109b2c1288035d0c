"""Describes an exception for a finding."""

from __future__ import annotations

import os

HARNESS = os.path.dirname(os.path.abspath(__file__))
FRAMES_SHOWN = 6
# Python 3.12 gives most of these no frame, and a cause must not depend on the version.
NAMELESS = frozenset({"<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>"})


def frames(error: BaseException) -> list[tuple[str, int, str]]:
    """The user's frames, innermost first."""
    found = []
    step = error.__traceback__
    while step:
        code = step.tb_frame.f_code
        if not code.co_filename.startswith((HARNESS, "<frozen importlib")) and code.co_name not in NAMELESS:
            found.append((code.co_filename, step.tb_lineno, code.co_name))
        step = step.tb_next
    return found[::-1]


def cause(error: BaseException, function: str) -> str:
    """The exception's type, and the innermost function."""
    inner = frames(error)
    return f"{type(error).__name__} in {inner[0][2] if inner else function}"


def message(error: BaseException, root: str, folder: str) -> str:
    def short(path: str) -> str:
        if path.startswith(root):
            return os.path.relpath(path, folder)
        return path.rpartition("-packages/")[2]

    try:
        text = str(error)[:4000]
    except Exception:
        text = "(its __str__ fails)"
    lines = [f"{type(error).__name__}: {text}" if text else type(error).__name__]
    lines += [f"  at {short(path)}:{line} in {name}" for path, line, name in frames(error)[:FRAMES_SHOWN]]
    return "\n".join(lines).replace(folder + os.sep, "").encode(errors="backslashreplace").decode()


def rejection(error: BaseException, rejects: list[str]) -> str | None:
    """The entry of `rejects` that names the exception's class, or a base of it."""
    for base in type(error).__mro__:
        for name in rejects:
            package, _, last = name.rpartition(".")
            if last == base.__name__ and base.__module__.startswith(package):
                return name
    return None
