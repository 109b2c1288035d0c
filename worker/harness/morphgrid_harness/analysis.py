"""Answers the worker's questions about Python files, without running any of them."""

from __future__ import annotations

import ast
import marshal
from functools import lru_cache
from hashlib import blake2b
from types import CodeType
from typing import Any

from .branches import Branches
from .probes import Numbering
from .source import ALWAYS_COMPLETE, Source, compile_quietly, deep_recursion
from .wire import VERSION


def answer(request: dict[str, Any]) -> Any:
    if "map" in request:
        return map_files(request["map"])
    if "parse" in request:
        return first_error(request["parse"])
    return judge_edit(**request["edit"])


@deep_recursion()
def first_error(path: str) -> int | None:
    """The line at which a file does not compile."""
    try:
        with open(path, "rb") as file:
            compile_quietly(file.read(), path)
    except (SyntaxError, ValueError) as error:
        return getattr(error, "lineno", None) or 1
    return None


@deep_recursion()
def map_files(paths: list[str]) -> list[dict[str, Any]]:
    """What each probe stands for, in the shape of the engine's `FileMap`."""
    maps, start = [], 0
    for path in paths:
        source = Source(path)
        numbering = Numbering(source, start)
        start = numbering.end
        excluded, complete = source.excluded(), source.matching(ALWAYS_COMPLETE)
        counted = source.statements() - excluded
        branches = []
        for line, ways in sorted(Branches(numbering).probes.items()):
            kept = {to: probes for to, probes in ways.items() if to not in excluded}
            if line not in excluded and len(kept) > 1:
                branches += [
                    {"from": line, "to": to, "probes": [] if line in complete else probes}
                    for to, probes in kept.items()
                ]
        probed = lines_with_probes(source)
        statements = [
            {"first": line, "last": source.last_line[line], "probe": probe, "counted": line in counted}
            for line, probe in numbering.lines.items()
            if line in probed
        ]
        maps.append({"path": path, "statements": statements, "branches": branches})
    return maps


def lines_with_probes(source: Source) -> set[int]:
    """Every logical line but the likes of `else:`."""
    lines: set[int] = set()
    for node in source.nodes:
        heads = [*getattr(node, "decorator_list", []), *(case.pattern for case in getattr(node, "cases", []))]
        if isinstance(node, (ast.stmt, ast.ExceptHandler)):
            heads.append(node)
        lines.update(source.first_line[head.lineno] for head in heads)
    return lines


@deep_recursion()
def judge_edit(path: str, line: int, start: int, end: int, replacement: str) -> bool | str | bytes:
    """True if the edit compiles to the original's code, the error if it does not compile, or else its code's hash."""
    text, pieces = read(path)

    def judge_within(first: int, last: int) -> bool | bytes:
        edited = behaviour(compile_quietly(text[first:start] + replacement.encode() + text[end:last], path))
        if edited == behaviour_of_piece(path, first, last):
            return True
        return blake2b(repr((path, first, last, edited)).encode(), digest_size=16).digest()

    # A piece can show a difference. Only the whole file, with its encoding and `__future__`, can prove anything.
    piece = next(((first, last) for first, last in pieces if first <= start and end <= last), None)
    try:
        if piece and behaviour_of_piece(path, *piece) and (code := judge_within(*piece)) is not True:
            return code
    except (SyntaxError, ValueError):
        pass
    try:
        return judge_within(0, len(text))
    except (SyntaxError, ValueError) as error:
        return f"SyntaxError: {getattr(error, 'msg', error)} (line {line})"


@lru_cache(maxsize=1)
def read(path: str) -> tuple[bytes, list[tuple[int, int]]]:
    """A file's bytes, cut before each top-level definition, so that an edit costs one small compilation."""
    with open(path, "rb") as file:
        text = file.read()
    offsets = [0]
    for line in text.splitlines(keepends=True):
        offsets.append(offsets[-1] + len(line))
    source = Source(path)
    cuts = [
        0,
        *(offsets[source.line_of(node) - 1] for node in source.tree.body if hasattr(node, "decorator_list")),
        len(text),
    ]
    return text, list(zip(cuts, cuts[1:]))


@lru_cache(maxsize=16)
def behaviour_of_piece(path: str, first: int, last: int) -> Any:
    """None for a piece that does not compile apart from its file, which may declare an encoding."""
    try:
        return behaviour(compile_quietly(read(path)[0][first:last], path))
    except SyntaxError:
        return None


def behaviour(code: CodeType) -> Any:
    """All of a code object but its positions."""
    signature = (code.co_name, code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags)
    names = (code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars)
    return code.co_code, getattr(code, "co_exceptiontable", b""), signature, names, exactly(code.co_consts)


def exactly(constant: Any) -> Any:
    """A form in which 1 and 1.0 differ, and so do the signs of zero and NaN, and the orders of a set."""
    if isinstance(constant, CodeType):
        return behaviour(constant)
    if isinstance(constant, (tuple, frozenset)):
        return type(constant), [exactly(item) for item in constant]
    return marshal.dumps(constant, VERSION) if isinstance(constant, (int, float, complex)) else repr(constant)
