"""Runs the target with its conditions instrumented, and says which way each went and how near it was to the other.

`outline/python.rs` writes the calls of these hooks. A reply is `(events, ending, detail)`, where the events are pairs
of doubles: the way, and the difference between the two sides.
"""

from __future__ import annotations

import builtins
import operator
import struct
from collections.abc import Callable, Iterator
from typing import Any

from .. import failures, loading
from ..calls import spreading
from . import distances
from .distances import NAN

# Once a call's events take so many numbers, as many more are kept of those that come much closer than before.
FULL = 4096
MOST_STEPS = 500_000
NUMBERS = frozenset({int, float})

Hook = Callable[..., Any]


class OutOfSteps(BaseException):
    pass


def is_in(item: Any, items: Any) -> bool:
    return item in items


def is_not_in(item: Any, items: Any) -> bool:
    return item not in items


def unknown(a: Any, b: Any) -> float:
    return NAN


COMPARISONS: dict[str, tuple[Callable[[Any, Any], Any], Callable[[Any, Any], float]]] = {
    "lt": (operator.lt, distances.difference),
    "le": (operator.le, distances.difference),
    "ge": (operator.ge, distances.difference),
    "gt": (operator.gt, distances.difference),
    "eq": (operator.eq, distances.apart),
    "ne": (operator.ne, distances.apart),
    "in": (is_in, distances.from_member),
    "not_in": (is_not_in, distances.from_member),
    "is": (operator.is_, unknown),
    "is_not": (operator.is_not, unknown),
}


def load(setup: dict[str, Any], resolve: Callable[[str], Any], hooks: dict[str, Hook]) -> tuple[Any, Hook]:
    """The target's function, and a way to call it on one input."""
    held = [None]

    def chain(compare: Hook, site: int, a: Any, b: Any) -> Any:
        outcome = compare(site, a, b)
        held[0] = b
        return outcome

    for name, hook in {**hooks, "chain": chain, "held": lambda: held[0]}.items():
        vars(builtins)[f"__morphgrid_{name}__"] = hook
    loading.substitute({path: compile(text, path, "exec", dont_inherit=True) for path, text in setup["texts"].items()})
    function = resolve(setup["function"])
    if setup["batch"]:
        return function, lambda x: next(iter(function([x])))
    return function, spreading(function) if setup["spread"] else function


class Recorder:
    def __init__(self, settled: list[int]) -> None:
        self.settled = frozenset(settled)
        self.events: list[float] = []
        self.least: dict[int, float] = {}
        # Loading may take any number of steps.
        self.steps = -(2**62)

    def note(self, way: int, gap: float) -> None:
        if len(self.events) >= FULL:
            self.steps += 1
            if self.steps > MOST_STEPS:
                raise OutOfSteps
            size = abs(gap) if gap == gap else 1.0
            if (way in self.least and 2 * size >= self.least[way]) or len(self.events) >= 2 * FULL:
                return
            self.least[way] = size
        self.events += (way, gap)

    def comparison(self, compare: Callable[[Any, Any], Any], measure: Callable[[Any, Any], float]) -> Hook:
        events, extend, note, settled = self.events, self.events.extend, self.note, self.settled
        numbers = NUMBERS if measure in (distances.difference, distances.apart) else frozenset()

        # These hooks are most of the cost of a run, so the usual cases call nothing further.
        def hook(site: int, a: Any, b: Any) -> Any:
            outcome = compare(a, b)
            if type(a) in numbers and type(b) in numbers:
                try:
                    gap = a - b
                except OverflowError:
                    gap = measure(a, b)
            elif type(outcome) is bool:
                gap = NAN if site in settled and type(a) in distances.TEXTS else measure(a, b)
            else:
                # numpy's numbers have a `bool` of their own. Its arrays have no one outcome.
                if type(outcome).__name__.startswith("bool"):
                    note(2 * site + bool(outcome), measure(a, b))
                return outcome
            if len(events) < FULL:
                extend((2 * site + outcome, gap))
            else:
                note(2 * site + outcome, gap)
            return outcome

        return hook

    def truth(self, site: int, value: Any) -> bool:
        outcome, gap = bool(value), NAN
        if type(value) in NUMBERS:
            gap = value
        elif not (value is outcome or value is None or site in self.settled):
            gap = distances.from_false(value)
        if len(self.events) < FULL:
            self.events += (2 * site + outcome, gap)
        else:
            self.note(2 * site + outcome, gap)
        return outcome

    def affix(self, site: int, method: Any) -> Hook:
        def call(*arguments: Any, **named: Any) -> bool:
            outcome, gap = bool(method(*arguments, **named)), NAN
            if len(arguments) == 1 and type(getattr(method, "__self__", None)) in distances.TEXTS:
                gap = distances.from_affix(method.__self__, arguments[0], method.__name__ == "endswith")
            self.note(2 * site + outcome, gap)
            return outcome

        return call

    def loop(self, site: int, items: Any) -> Iterator[Any]:
        note = self.note
        for item in items:
            note(2 * site + 1, NAN)
            yield item
        note(2 * site, NAN)

    def mark(self, site: int) -> None:
        self.note(2 * site + 1, NAN)

    def hooks(self) -> dict[str, Hook]:
        comparisons = {name: self.comparison(*pair) for name, pair in COMPARISONS.items()}
        return {**comparisons, "truth": self.truth, "affix": self.affix, "loop": self.loop, "mark": self.mark}

    def clear(self) -> None:
        del self.events[:]
        self.least.clear()
        self.steps = 0

    def packed(self) -> bytes:
        layout = f"{len(self.events)}d"
        try:
            return struct.pack(layout, *self.events)
        except (OverflowError, struct.error):
            return struct.pack(layout, *(distances.difference(number, 0) for number in self.events))


def start(setup: dict[str, Any], resolve: Callable[[str], Any]) -> Hook:
    recorder = Recorder(setup["detail"]["settled"])
    _, call = load(setup, resolve, recorder.hooks())
    with_outputs, rejects, name = setup["detail"]["outputs"], setup["rejects"], setup["function"].rpartition(":")[2]

    def trace(x: Any) -> tuple[bytes, str, Any]:
        recorder.clear()
        try:
            ending, detail = "returned", call(x)
            # A generator has done nothing yet.
            if hasattr(detail, "__next__"):
                detail = list(detail)
            if not with_outputs:
                detail = None
        except MemoryError:
            raise
        except BaseException as error:
            ending = "rejected" if failures.rejection(error, rejects) else "failed"
            detail = failures.cause(error, name)
        return recorder.packed(), "stalled" if recorder.steps > MOST_STEPS else ending, detail

    return trace
