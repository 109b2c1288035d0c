"""Counts the turns of a mutant's loops, and stops a call that takes too many.

The worker has put the two built-in names into the heads of the loops, and sets the limit in shared memory: see its
`panel.rs`. Both run no Python code until the limit is passed.
"""

from __future__ import annotations

import builtins
import mmap
from itertools import chain, compress, repeat

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

LIMIT, STEPS = 0, 1
NO_LIMIT = 2**62


class OutOfSteps(BaseException):
    pass


class Excess:
    """What follows the steps of one call. A generator that outlives that call goes on freely."""

    is_in_force = True
    is_reached = False

    def __iter__(self) -> Excess:
        return self

    def __next__(self) -> bool:
        if self.is_in_force:
            self.is_reached = True
            raise OutOfSteps
        return True


class Pacer:
    def __init__(self, path: str) -> None:
        with open(path, "r+b") as file:
            self.panel = memoryview(mmap.mmap(file.fileno(), 16)).cast("Q")
        self.names = vars(builtins)
        self.names["__morphgrid_steps__"] = lambda items: compress(items, self.steps)
        self.use(repeat(True))

    def use(self, steps: Iterator[bool]) -> None:
        self.steps = steps
        self.names["__morphgrid_step__"] = steps.__next__

    def paced(self, function: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def call(x: Any) -> Any:
            limit = self.panel[LIMIT] or NO_LIMIT
            left, excess = repeat(True, limit), Excess()
            self.use(chain(left, excess))
            try:
                return function(x)
            finally:
                excess.is_in_force = False
                self.panel[STEPS] = limit - left.__length_hint__()
                # The function may have caught it.
                if excess.is_reached:
                    raise OutOfSteps

        return call
