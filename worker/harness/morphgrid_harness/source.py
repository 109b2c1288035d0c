"""A Python file as coverage sees it: logical lines, and which of them count."""

from __future__ import annotations

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Iterator
from importlib.util import decode_source
from types import CodeType
from typing import Any

# What coverage.py leaves out unless it is told otherwise.
EXCLUDED = re.compile(
    r"#\s*(pragma|PRAGMA)[:\s]?\s*(no|NO)\s*(cover|COVER)"
    r"|^\s*((async\s+)?def .*)?(\)\s*(->.*)?:\s*)?\.\.\.\s*(#|$)"
    r"|\bif (typing\.)?TYPE_CHECKING:"
)
ALWAYS_COMPLETE = re.compile(r"#\s*(pragma|PRAGMA)[:\s]?\s*(no|NO)\s*(branch|BRANCH)")
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def compile_quietly(source: Any, path: str) -> CodeType:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        code: CodeType = compile(source, path, "exec", dont_inherit=True)
    return code


def is_docstring(statement: ast.stmt) -> bool:
    value = statement.value if isinstance(statement, ast.Expr) else None
    return isinstance(value, ast.Constant) and isinstance(value.value, str)


def nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType) and constant.co_name != "__annotate__":
            yield from nested_code(constant)


class Source:
    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            self.text = decode_source(file.read())
        self.path = path
        self.tree = ast.parse(self.text, path)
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

    def matching(self, pattern: re.Pattern[str]) -> set[int]:
        lines = enumerate(self.text.split("\n"), 1)
        return {self.first_line.get(number, number) for number, line in lines if pattern.search(line)}

    def excluded(self) -> set[int]:
        """Marked lines, with the blocks and the definitions that they head."""
        marked = self.matching(EXCLUDED)
        excluded = marked.union(*(self.blocks.get(line, ()) for line in marked))
        for node in ast.walk(self.tree):
            if isinstance(node, DEFINITIONS) and not marked.isdisjoint(range(self.line_of(node), node.lineno + 1)):
                excluded.update(range(self.line_of(node), (node.end_lineno or node.lineno) + 1))
        return excluded

    def statements(self) -> set[int]:
        """The logical lines that compile to any code, docstrings aside."""
        from dis import findlinestarts

        compiled = compile_quietly(self.text, self.path)
        lines = {line for code in nested_code(compiled) for _, line in findlinestarts(code) if line in self.first_line}
        for node in ast.walk(self.tree):
            if isinstance(node, (ast.Module, *DEFINITIONS)) and node.body and is_docstring(node.body[0]):
                lines.difference_update(range(node.body[0].lineno, (node.body[0].end_lineno or 0) + 1))
        return {self.first_line[line] for line in lines}
