"""Has Hypothesis or CrossHair look for inputs to `subject.f`, and writes those that it tried as JSON Lines.

Usage: branch_finders.py TOOL FOLDER DOMAINS SEED BUDGET. The budget is in examples for one, and seconds for the other.
"""

from __future__ import annotations

import contextlib
import importlib
import inspect
import json
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

Domain = list[Any]


def by_hypothesis(function: Callable[..., Any], domains: list[Domain], seed: int, examples: int) -> list[list[Any]]:
    import hypothesis
    from hypothesis import strategies

    def strategy(kind: str, low: Any, high: Any, alphabet: str = "") -> Any:
        if kind == "text":
            return strategies.text(alphabet, min_size=low, max_size=high)
        return strategies.integers(low, high) if kind == "randint" else strategies.floats(low, high)

    tried = []

    @hypothesis.seed(seed)
    @hypothesis.settings(max_examples=examples, database=None, deadline=None)
    @hypothesis.given(strategies.tuples(*(strategy(*domain) for domain in domains)))
    def test(arguments: tuple[Any, ...]) -> None:
        tried.append(list(arguments))
        with contextlib.suppress(Exception):
            function(*arguments)

    test()
    return tried


def by_crosshair(function: Callable[..., Any], domains: list[Domain], seed: int, seconds: int) -> list[list[Any]]:
    """The loop of `crosshair cover --coverage_type=path`, with a seed, and without its choice among the paths."""
    from crosshair import core, core_and_libs, options, statespace  # noqa: F401

    statespace.newrandom = lambda: random.Random(seed)

    def run(bound: inspect.BoundArguments) -> Any:
        for argument, (kind, low, high, *_) in zip(bound.args, domains):
            if not low <= (len(argument) if kind == "text" else argument) <= high:
                return None
        return function(*bound.args)

    def realise(space: Any, arguments: inspect.BoundArguments, *_: Any) -> Any:
        with core.ExceptionFilter():
            space.detach_path()
            return list(core.deep_realize(arguments).args)
        return None

    limits = options.AnalysisOptionSet(per_condition_timeout=seconds, max_uninteresting_iterations=sys.maxsize)
    signature = inspect.signature(function, eval_str=True)
    found = core.explore_paths(run, signature, options.DEFAULT_OPTIONS.overlay(limits), statespace.RootNode(), realise)
    return [mended for arguments in found if (mended := within(arguments, domains))]


def within(arguments: list[Any], domains: list[Domain]) -> list[Any] | None:
    """A constraint on each letter would slow CrossHair greatly, so letters outside the alphabet are replaced here."""
    mended = []
    for argument, (kind, low, high, *alphabet) in zip(arguments, domains):
        if not low <= (len(argument) if kind == "text" else argument) <= high:
            return None
        mended.append("".join(it if it in alphabet[0] else "a" for it in argument) if kind == "text" else argument)
    return mended


def main() -> None:
    tool, folder, domains, seed, budget = sys.argv[1:]
    sys.path.insert(0, folder)
    find = {"hypothesis": by_hypothesis, "crosshair": by_crosshair}[tool]
    tried = find(importlib.import_module("subject").f, json.loads(domains), int(seed), int(budget))
    Path(folder, "tried.jsonl").write_text("".join(json.dumps(arguments) + "\n" for arguments in tried))


if __name__ == "__main__":
    main()
