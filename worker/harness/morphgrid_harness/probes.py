"""Instruments a syntax tree with counters, which costs far less than a trace function.

Probes are numbered from the tree alone, so every worker numbers them alike.
"""

from __future__ import annotations

import ast
import builtins
from collections import defaultdict
from types import CodeType
from typing import Any

from .source import DEFINITIONS, Source, always_matches, compile_quietly, deep_recursion, is_docstring

# Built-in names keep the module's own namespace clean, and dunders are not mangled inside classes.
COUNTS = "__morphgrid_counts__"
COUNT = "__morphgrid_count__"
DECISIONS = (ast.If, ast.While, ast.For, ast.AsyncFor)

installed = 0


@deep_recursion()
def install(paths: list[str]) -> tuple[dict[str, CodeType], dict[int, int]]:
    """The instrumented code of each file, and the dict that it counts into."""
    global installed
    counts: dict[int, int] = defaultdict(int)

    def count(probe: int) -> bool:
        counts[probe] += 1
        return False

    vars(builtins).update({COUNTS: counts, COUNT: count})
    codes = {}
    for path in paths:
        numbering = Numbering(Source(path), installed)
        codes[path] = compile_quietly(Instrumenter(numbering).module(), path)
        installed = numbering.end
    return codes, counts


class Numbering:
    """One probe for each logical line, and two for each decision: taken, and not taken."""

    def __init__(self, source: Source, start: int) -> None:
        self.source = source
        self.lines = {line: probe for probe, line in enumerate(source.last_line, start)}
        self.end = start + len(self.lines)
        self.outcomes: dict[ast.AST, tuple[int, int]] = {}
        for node in source.nodes:
            if isinstance(node, (*DECISIONS, *DEFINITIONS)) or hasattr(node, "pattern"):
                self.outcomes[node] = (self.end, self.end + 1)
                self.end += 2

    def probe_of(self, node: Any) -> int:
        return self.lines[self.source.first_line[node.lineno]]


def at(node: Any, made: Any) -> Any:
    """Gives `made` the place of `node`, so that tracebacks keep their lines."""
    for part in ast.walk(made):
        if not hasattr(part, "lineno") and "lineno" in part._attributes:
            vars(part).update(lineno=node.lineno, end_lineno=node.lineno, col_offset=0, end_col_offset=0)
    return made


def counter(probe: int, node: Any) -> Any:
    slot = ast.Subscript(ast.Name(COUNTS, ast.Load()), ast.Constant(probe), ast.Store())
    return at(node, ast.AugAssign(slot, ast.Add(), ast.Constant(1)))


def false_counter(probe: int, node: Any) -> Any:
    """An expression, for where no statement can stand."""
    return at(node, ast.Call(ast.Name(COUNT, ast.Load()), [ast.Constant(probe)], []))


class Instrumenter:
    def __init__(self, numbering: Numbering) -> None:
        self.numbering = numbering

    def module(self) -> ast.Module:
        tree = self.numbering.source.tree
        tree.body = self.scope(tree.body, [])
        return tree

    def scope(self, body: list[Any], on_entry: list[Any]) -> list[Any]:
        """A docstring and `__future__` imports have to stay first."""
        fixed = 1 if body and is_docstring(body[0]) else 0
        while fixed < len(body) and isinstance(body[fixed], ast.ImportFrom) and body[fixed].module == "__future__":
            fixed += 1
        counters = [counter(self.numbering.probe_of(statement), statement) for statement in body[:fixed]]
        return body[:fixed] + on_entry + counters + self.block(body[fixed:])

    def block(self, body: list[Any]) -> list[Any]:
        instrumented = []
        for statement in body:
            heads = [*getattr(statement, "decorator_list", []), statement]
            instrumented += [counter(self.numbering.probe_of(head), head) for head in heads]
            instrumented += [statement, *self.descend(statement)]
        return instrumented

    def descend(self, node: Any) -> list[Any]:
        """Instruments the blocks of `node`, and returns any counter that is to follow it."""
        if isinstance(node, DEFINITIONS):
            entered, defined = self.numbering.outcomes[node]
            node.body = self.scope(node.body, [counter(entered, node)])
            return [counter(defined, node)]
        for field in ("body", "orelse", "finalbody"):
            if getattr(node, field, None):
                setattr(node, field, self.block(getattr(node, field)))
        if isinstance(node, DECISIONS):
            taken, not_taken = self.numbering.outcomes[node]
            node.body.insert(0, counter(taken, node))
            node.orelse.insert(0, counter(not_taken, node))
        for handler in getattr(node, "handlers", []):
            self.handler(handler)
        if hasattr(node, "cases"):
            node.cases = [part for case in node.cases for part in self.case(case)]
        return []

    def handler(self, handler: ast.ExceptHandler) -> None:
        probe = self.numbering.probe_of(handler)
        handler.body = self.block(handler.body)
        if handler.type is None:
            handler.body.insert(0, counter(probe, handler))
        else:
            # The line runs whenever its type is tested, whether or not it matches.
            handler.type = at(handler, ast.BoolOp(ast.Or(), [false_counter(probe, handler), handler.type]))

    def case(self, case: Any) -> list[Any]:
        """Surrounds a case with ones that count and never match."""

        def passing(probe: int) -> Any:
            return at(case.pattern, ast.match_case(ast.MatchAs(), false_counter(probe, case.pattern), [ast.Pass()]))

        taken, not_taken = self.numbering.outcomes[case]
        case.body = [counter(taken, case.pattern), *self.block(case.body)]
        after = [] if always_matches(case) else [passing(not_taken)]
        return [passing(self.numbering.probe_of(case.pattern)), case, *after]
