"""Finds the branches of a file as coverage.py counts them: the ways out of a line that has several."""

from __future__ import annotations

import ast
from collections import defaultdict
from typing import Any, NamedTuple

from .probes import Numbering, always_matches
from .source import DEFINITIONS, is_docstring


class Jumps(NamedTuple):
    """The line that each kind of jump leads to. The way out of a function is its negated first line."""

    returning: int
    raising: int
    breaking: int = 0
    continuing: int = 0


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


class Branches:
    def __init__(self, numbering: Numbering) -> None:
        self.numbering = numbering
        self.line_of = numbering.source.line_of
        # The probes for each way, by where it starts and then by where it leads.
        self.ways: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        self.block(numbering.source.tree.body, -1, Jumps(-1, -1))

    def add(self, line: int, probe: int, block: list[Any], after: int, jumps: Jumps) -> None:
        """Notes the way from `line` into `block`, or through it where it stands on the same line."""
        leads_to = after
        for statement in block:
            jump = {
                ast.Return: jumps.returning,
                ast.Raise: jumps.raising,
                ast.Break: jumps.breaking,
                ast.Continue: jumps.continuing,
            }.get(type(statement))
            if self.line_of(statement) != line or jump:
                leads_to = self.line_of(statement) if self.line_of(statement) != line else jump or after
                break
        if leads_to != line:
            self.ways[line][leads_to].append(probe)

    def block(self, body: list[Any], after: int, jumps: Jumps) -> None:
        for statement, following in zip(body, [*map(self.line_of, body[1:]), after]):
            self.statement(statement, following, jumps)
            if isinstance(statement, (ast.Return, ast.Raise, ast.Break, ast.Continue)):
                break

    def statement(self, node: Any, after: int, jumps: Jumps) -> None:
        if isinstance(node, DEFINITIONS):
            self.definition(node, after)
        elif isinstance(node, ast.If):
            self.decision(node, truth(node.test), after, jumps, after, jumps)
        elif isinstance(node, (ast.While, ast.For, ast.AsyncFor)):
            head = self.line_of(node)
            known = truth(node.test) if isinstance(node, ast.While) else None
            self.decision(node, known, head, jumps._replace(breaking=after, continuing=head), after, jumps)
        elif isinstance(node, (ast.With, ast.AsyncWith)):
            self.block(node.body, after, jumps)
        elif hasattr(node, "handlers"):
            self.attempt(node, after, jumps)
        elif hasattr(node, "cases"):
            self.match(node, after, jumps)

    def decision(
        self, node: Any, known: bool | None, after_body: int, in_body: Jumps, after: int, jumps: Jumps
    ) -> None:
        taken, not_taken = self.numbering.outcomes[node]
        if known is not False:
            self.add(self.line_of(node), taken, node.body, after_body, in_body)
            self.block(node.body, after_body, in_body)
        if known is not True:
            self.add(self.line_of(node), not_taken, node.orelse, after, jumps)
            self.block(node.orelse, after, jumps)

    def definition(self, node: Any, after: int) -> None:
        leaving = -self.line_of(node)
        inside = Jumps(leaving, leaving)
        line = self.numbering.source.first_line[node.lineno]
        # A function on one line has two ways out of it: on to the next definition, and back to its caller.
        if self.line_of(node.body[0]) == line and not isinstance(node, ast.ClassDef) and not is_docstring(node.body[0]):
            entered, defined = self.numbering.outcomes[node]
            self.add(line, entered, node.body, leaving, inside)
            self.add(line, defined, [], after, inside)
        self.block(node.body, leaving, inside)

    def attempt(self, node: Any, after: int, jumps: Jumps) -> None:
        finishing = self.line_of(node.finalbody[0]) if node.finalbody else after
        guarded = jumps._replace(raising=self.line_of(node.handlers[0])) if node.handlers else jumps
        self.block(node.body, self.line_of(node.orelse[0]) if node.orelse else finishing, guarded)
        for block in [*(handler.body for handler in node.handlers), node.orelse]:
            self.block(block, finishing, jumps)
        self.block(node.finalbody, after, jumps)

    def match(self, node: Any, after: int, jumps: Jumps) -> None:
        lines = [self.line_of(case.pattern) for case in node.cases]
        for case, line, otherwise in zip(node.cases, lines, [*lines[1:], after]):
            taken, not_taken = self.numbering.outcomes[case]
            self.add(line, taken, case.body, after, jumps)
            if not always_matches(case):
                self.add(line, not_taken, [], otherwise, jumps)
            self.block(case.body, after, jumps)
