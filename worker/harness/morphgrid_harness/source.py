"""A Python file as coverage sees it: logical lines, and which of them count."""

from __future__ import annotations

import ast
import io
import re
import sys
import tokenize
import warnings
from bisect import bisect
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib.util import decode_source
from types import CodeType
from typing import Any

# What coverage.py leaves out by default. A signature goes with its `...`, even one on the next line.
PRAGMA = r"#\s*(pragma|PRAGMA)[:\s]?\s*(no|NO)\s*"
END_OF_SIGNATURE = r"((async )?def .*)?[)\]]+(\s*->.*)?:\s*"
EXCLUDED = re.compile(
    rf"{PRAGMA}(cover|COVER)|^[^\S\n]*(if (typing\.)?TYPE_CHECKING:|({END_OF_SIGNATURE})?\.\.\.[^\S\n]*(#|$))",
    re.MULTILINE,
)
ALWAYS_COMPLETE = re.compile(rf"{PRAGMA}(branch|BRANCH)|^[^\S\n]*(if|while) (True|False|0|1):", re.MULTILINE)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
RECURSION_LIMIT = 10_000


@contextmanager
def deep_recursion() -> Iterator[None]:
    """A long chain of `elif` or of operators is a deep tree."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, RECURSION_LIMIT))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def compile_quietly(source: Any, path: str, flags: int = 0) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return compile(source, path, "exec", flags, dont_inherit=True)


def is_docstring(statement: ast.stmt) -> bool:
    value = statement.value if isinstance(statement, ast.Expr) else None
    return isinstance(value, ast.Constant) and isinstance(value.value, str)


def always_matches(case: Any) -> bool:
    pattern = case.pattern
    while hasattr(pattern, "pattern") or type(pattern).__name__ == "MatchOr":
        pattern = pattern.pattern if hasattr(pattern, "pattern") else pattern.patterns[-1]
    return pattern is None and case.guard is None


def lines_spanned(first: Any, last: Any) -> range:
    return range(first.lineno, last.end_lineno + 1)


def outline(tree: ast.Module) -> list[Any]:
    """The module, and its statements, handlers and cases, outermost first."""
    nodes: list[Any] = [tree]
    for node in nodes:
        for field in ("body", "handlers", "cases", "orelse", "finalbody"):
            nodes += getattr(node, field, ())
    return nodes


def nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType) and constant.co_name != "__annotate__":
            yield from nested_code(constant)


class Source:
    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            # Without a final newline, `tokenize` can leave the last logical line open.
            self.text = decode_source(file.read()) + "\n"
        self.path = path
        self.tree: ast.Module = compile_quietly(self.text, path, ast.PyCF_ONLY_AST)
        self.nodes = outline(self.tree)
        # The last physical line of each logical one, by its first.
        self.last_line: dict[int, int] = {}
        # The lines of the indented block that a logical line opens, by its first.
        self.blocks: dict[int, range] = {}
        self.read_tokens()
        self.first_line = {line: first for first, last in self.last_line.items() for line in range(first, last + 1)}

    def read_tokens(self) -> None:
        first = previous = 0
        openers = []
        for token in tokenize.generate_tokens(io.StringIO(self.text).readline):
            if token.type == tokenize.INDENT:
                openers.append(previous)
            elif token.type == tokenize.DEDENT:
                opener = openers.pop()
                self.blocks[opener] = range(opener, self.last_line[previous] + 1)
            elif token.type == tokenize.NEWLINE and first:
                self.last_line[first] = token.start[0]
                first, previous = 0, first
            elif token.type not in (tokenize.NL, tokenize.COMMENT, tokenize.NEWLINE, tokenize.ENDMARKER):
                first = first or token.start[0]

    def line_of(self, node: Any) -> int:
        """The logical line on which `node` starts to run."""
        decorators = getattr(node, "decorator_list", None)
        return self.first_line[(decorators[0] if decorators else node).lineno]

    @cached_property
    def compiled_lines(self) -> set[int]:
        """The physical lines that compile to any code."""
        from dis import findlinestarts

        codes = nested_code(compile_quietly(self.text, self.path))
        return {line for code in codes for _, line in findlinestarts(code) if line in self.first_line}

    def matching(self, pattern: re.Pattern[str]) -> set[int]:
        """The logical lines that any match touches."""
        starts = [0, *(newline.end() for newline in re.finditer("\n", self.text))]
        return {
            self.first_line.get(line, line)
            for match in pattern.finditer(self.text)
            for line in range(bisect(starts, match.start()), bisect(starts, match.end()) + 1)
        }

    def excluded(self) -> set[int]:
        """Marked lines, the blocks and definitions that they head, and a catch-all case with nothing else in it."""
        marked = self.matching(EXCLUDED)
        excluded = marked.union(*(self.blocks.get(line, ()) for line in marked))
        for node in self.nodes:
            if isinstance(node, DEFINITIONS) and not marked.isdisjoint(range(self.line_of(node), node.lineno + 1)):
                excluded.update(range(self.line_of(node), lines_spanned(node, node).stop))
            elif hasattr(node, "pattern") and always_matches(node):
                body = self.compiled_lines.intersection(lines_spanned(node.body[0], node.body[-1]))
                if body and body <= excluded:
                    excluded.add(self.line_of(node.pattern))
        return excluded

    def statements(self) -> set[int]:
        """The logical lines that compile to any code, docstrings aside."""
        docstrings: set[int] = set()
        for node in self.nodes:
            if isinstance(node, (ast.Module, *DEFINITIONS)) and node.body and is_docstring(node.body[0]):
                docstrings.update(lines_spanned(node.body[0], node.body[0]))
        return {self.first_line[line] for line in self.compiled_lines - docstrings} - docstrings
