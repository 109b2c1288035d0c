"""Finds the branches of a file as coverage.py counts them: the ways out of a line that has several."""

from __future__ import annotations

import ast
from collections import defaultdict
from typing import Any, NamedTuple

from .probes import Numbering
from .source import DEFINITIONS, always_matches

NOWHERE = 0


class Way(NamedTuple):
    """A way out of a line, whose end is not known yet, and the probe that counts it."""

    line: int
    probe: int


class Jumps(NamedTuple):
    """The line that each kind of jump leads to. The way out of a function is its negated first line."""

    returning: int
    raising: int
    continuing: int
    # Collects the innermost loop's breaks, which lead to whatever follows it.
    breaks: list[Way]


def truth(test: ast.expr) -> bool | None:
    """The value of a condition that is the same in every run."""
    if isinstance(test, ast.Constant):
        return bool(test.value)
    if isinstance(test, ast.Name) and test.id == "__debug__":
        return True
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        inner = truth(test.operand)
        return None if inner is None else not inner
    if isinstance(test, ast.BoolOp):
        parts = [truth(value) for value in test.values]
        if None not in parts:
            return all(parts) if isinstance(test.op, ast.And) else any(parts)
    return None


def is_settled(node: ast.stmt) -> bool:
    return isinstance(node, (ast.If, ast.While)) and truth(node.test) is not None


class Branches:
    """Follows the flow of each scope. A step returns the ways that go on to the statement after it."""

    def __init__(self, numbering: Numbering) -> None:
        self.numbering = numbering
        self.source = source = numbering.source
        self.compiled = {source.first_line[line] for line in source.compiled_lines}
        # The probes for each way, by where it starts and then by where it leads.
        self.probes: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        self.scope(source.tree, [], -1)
        for node in source.nodes:
            if isinstance(node, DEFINITIONS):
                # A definition on one line has two ways out of it: on to the next, and back from its body.
                entered, _ = self.outcomes(node)
                on_one_line = source.line_of(node.body[0]) == entered.line
                self.scope(node, [entered] if on_one_line else [], -source.line_of(node))

    def outcomes(self, node: Any) -> list[Way]:
        line = self.source.first_line[getattr(node, "pattern", node).lineno]
        return [Way(line, probe) for probe in self.numbering.outcomes[node]]

    def lead(self, ways: list[Way], to: int) -> None:
        for line, probe in ways:
            if to not in (line, NOWHERE):
                self.probes[line][to].append(probe)

    def scope(self, node: Any, entering: list[Way], leaving: int) -> None:
        raising = NOWHERE if isinstance(node, (ast.Module, ast.ClassDef)) else leaving
        self.lead(self.block(node.body, entering, Jumps(leaving, raising, NOWHERE, [])), leaving)

    def block(self, body: list[ast.stmt], ways: list[Way], jumps: Jumps) -> list[Way]:
        for node in body:
            line = self.source.line_of(node)
            # Python 3.9 compiles the likes of `while True:` to nothing, though their blocks run.
            if line in self.compiled or is_settled(node):
                self.lead(ways, line)
                # In `if done: return`, it is the decision's probe that tells that the jump was made.
                onward = [way for way in ways if way.line == line] or [Way(line, self.numbering.lines[line])]
                ways = self.statement(node, onward, jumps)
        return ways

    def statement(self, node: Any, onward: list[Way], jumps: Jumps) -> list[Way]:
        if isinstance(node, DEFINITIONS):
            return self.outcomes(node)[1:]
        if isinstance(node, ast.If):
            return self.condition(node, jumps)
        if isinstance(node, (ast.While, ast.For, ast.AsyncFor)):
            return self.loop(node, jumps)
        if isinstance(node, (ast.With, ast.AsyncWith)):
            return self.block(node.body, onward, jumps)
        if hasattr(node, "handlers"):
            return self.attempt(node, onward, jumps)
        if hasattr(node, "cases"):
            return self.match(node, jumps)
        if isinstance(node, ast.Break):
            jumps.breaks.extend(onward)
        elif isinstance(node, ast.Continue):
            self.lead(onward, jumps.continuing)
        elif isinstance(node, ast.Return):
            self.lead(onward, jumps.returning)
        elif isinstance(node, ast.Raise):
            self.lead(onward, jumps.raising)
        else:
            return onward
        return []

    def condition(self, node: ast.If, jumps: Jumps) -> list[Way]:
        taken, not_taken = self.outcomes(node)
        known = truth(node.test)
        from_body = [] if known is False else self.block(node.body, [taken], jumps)
        from_else = [] if known is True else self.block(node.orelse, [not_taken], jumps)
        return from_body + from_else

    def loop(self, node: Any, jumps: Jumps) -> list[Way]:
        taken, not_taken = self.outcomes(node)
        inside = jumps._replace(continuing=taken.line, breaks=[])
        self.lead(self.block(node.body, [taken], inside), taken.line)
        if is_settled(node) and not node.orelse:
            return inside.breaks
        return inside.breaks + self.block(node.orelse, [not_taken], jumps)

    def attempt(self, node: Any, onward: list[Way], jumps: Jumps) -> list[Way]:
        # coverage.py follows no `raise` into a `finally`.
        unguarded = jumps._replace(raising=NOWHERE) if node.finalbody else jumps
        guarded = jumps._replace(raising=self.source.line_of(node.handlers[0])) if node.handlers else unguarded
        ways = self.block(node.orelse, self.block(node.body, onward, guarded), unguarded)
        for handler in node.handlers:
            caught = Way(self.source.line_of(handler), self.numbering.probe_of(handler))
            ways = ways + self.block(handler.body, [caught], unguarded)
        finished = self.block(node.finalbody, ways, jumps)
        return finished if ways else []

    def match(self, node: Any, jumps: Jumps) -> list[Way]:
        matched: list[Way] = []
        unmatched: list[Way] = []
        for case in node.cases:
            taken, not_taken = self.outcomes(case)
            self.lead(unmatched, taken.line)
            matched += self.block(case.body, [taken], jumps)
            unmatched = [] if always_matches(case) else [not_taken]
        return matched + unmatched
