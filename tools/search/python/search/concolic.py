"""Runs the target on symbols, and gives the constraints of the path that it takes.

A request is `[input, leaves, draws]`. Each leaf is `[keys, draw, factor, offset]`: the number of the input that the
keys lead to is that linear function of that draw. The other end is `concolic/path.rs`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from copy import deepcopy
from itertools import islice
from typing import Any

from . import symbols
from .distances import COLLECTIONS, MOST_ITEMS
from .purity import Purity
from .symbols import Symbol
from .tracing import COMPARISONS, MOST_STEPS, Hook, OutOfSteps, load


class Follower:
    """Notes at which site each constraint arises."""

    def __init__(self, own_sites: list[int]) -> None:
        self.own_sites = frozenset(own_sites)
        self.steps = 0

    def at(self, site: int, decide: Callable[[], Any]) -> Any:
        path, is_own = symbols.path, site in self.own_sites
        self.steps += 1
        if self.steps > MOST_STEPS:
            raise OutOfSteps
        before = len(path.constraints)
        path.position = 3 * site + 2 if is_own else path.position
        outcome = decide()
        path.position = 3 * site + outcome if is_own and type(outcome) is bool else path.position
        for constraint in path.constraints[before:]:
            constraint[2] = 2 * site + (outcome is True)
        return outcome

    def comparison(self, name: str, compare: Callable[[Any, Any], Any]) -> Hook:
        def decide(a: Any, b: Any) -> Any:
            if name.startswith("is") and Symbol in (type(a), type(b)) and a is not None and b is not None:
                return compare(symbols.plain(a), symbols.plain(b))
            if name.endswith("in") and type(a) is Symbol and type(b) in COLLECTIONS and len(b) <= MOST_ITEMS:
                return compare(a, list(b))
            return compare(a, b)

        return lambda site, a, b: self.at(site, lambda: decide(a, b))

    def loop(self, site: int, items: Any) -> Iterator[Any]:
        rest, last = iter(items), list[Any]()

        def advance() -> bool:
            last[:] = islice(rest, 1)
            return bool(last)

        while self.at(site, advance):
            yield last[0]

    def hooks(self) -> dict[str, Hook]:
        return {
            **{name: self.comparison(name, compare) for name, (compare, _) in COMPARISONS.items()},
            "truth": lambda site, value: self.at(site, lambda: bool(value)),
            "affix": lambda site, method: method,
            "loop": self.loop,
            "mark": lambda site: self.at(site, lambda: True),
        }


def with_symbols(x: Any, leaves: list[Any]) -> Any:
    top = [deepcopy(x)]
    for keys, draw, factor, offset in leaves:
        holder, key = top, 0
        for inner in keys:
            holder, key = holder[key], inner
        is_exact = type(holder[key]) is int or (factor, offset) == (1, 0)
        holder[key] = Symbol(holder[key], symbols.plus({(draw,): factor}, {(): offset}), is_exact)
    return top[0]


def start(setup: dict[str, Any], resolve: Callable[[str], Any]) -> Hook:
    follower = Follower(setup["own"]["sites"])
    follower.steps = -(2**62)
    function, call = load(setup, resolve, follower.hooks())
    purity = Purity(function)
    is_own = purity.is_pure and function.__code__.co_filename == setup["own"]["file"]
    moves_forward = is_own and function.__qualname__ == setup["own"]["name"] and not purity.is_recursive

    def follow(request: list[Any]) -> dict[str, Any]:
        x, leaves, draws = request
        path, follower.steps, error_name = symbols.begin(draws), 0, None
        try:
            output = call(with_symbols(x, leaves))
            # A generator runs out of the order of the text.
            if isinstance(output, Iterator):
                path.gaps.add(-1)
                list(output)
        except BaseException as error:
            error_name = type(error).__name__
            if isinstance(error, (OutOfSteps, RecursionError, MemoryError, TypeError, AttributeError)):
                path.leave_a_gap()
        return {
            "constraints": path.constraints,
            "added": path.added,
            "gaps": sorted(path.gaps),
            "error": error_name,
            "pure": purity.is_pure,
            "forward": moves_forward,
        }

    return follow
