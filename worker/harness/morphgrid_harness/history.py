"""Finds the probes of code whose work the target remembers, as in lazy set-up or memoising.

A later call may depend on such code without running it, so its own probes understate what it would
cover in a fresh process. Repeating a call would show that, but calls are dear. Instead, whenever a
call hits a probe for the first time, we look whether the state of the campaign's modules has changed.
"""

from __future__ import annotations

import gc
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

MOST_OBJECTS = 20_000
# Of a longer container, only the length is looked at.
LONGEST = 1_000
# By identity, since comparing a class can run the code of its metaclass.
CONTAINERS = frozenset(map(id, (list, dict, set, frozenset, tuple)))
ATOMS = frozenset(map(id, (type(None), bool, int, float, str, bytes, type(sys), type((lambda: 0).__code__))))


class History:
    def __init__(self, root: str, show_progress: Callable[[], None]) -> None:
        self.root = root
        self.show_progress = show_progress
        self.seen: set[int] = set()
        self.lingering: set[int] = set()
        self.state: list[int] | None = None

    def pass_over(self, probes: Iterable[int]) -> None:
        """For calls that were not looked at one by one, and so may have remembered anything."""
        fresh = set(probes) - self.seen
        self.seen |= fresh
        self.lingering |= fresh
        self.state = None

    def catch_up(self) -> None:
        if self.state is None:
            self.state = self.fingerprint()

    def note(self, probes: list[int]) -> None:
        if self.seen.issuperset(probes):
            return
        before, self.state = self.state, self.fingerprint()
        if self.state != before:
            self.lingering.update(probes)
        self.seen.update(probes)

    def fingerprint(self) -> list[int]:
        """The identities of what the campaign's modules hold, nearest first. It runs none of their code."""
        waiting: list[Any] = []
        visited, own_names = set(), set()
        for name, module in list(sys.modules.items()):
            if issubclass(type(module), type(sys)):
                names = object.__getattribute__(module, "__dict__")
                visited.add(id(names))
                origin = names.get("__file__")
                if type(origin) is str and origin.startswith(self.root):
                    waiting.append(names)
                    own_names.add(name)
        found: list[int] = []
        for holder in waiting:
            self.show_progress()
            is_long = id(type(holder)) in CONTAINERS and len(holder) > LONGEST
            contents = holder if is_long else gc.get_referents(holder)
            found.append(len(contents))
            for held in contents if len(contents) <= LONGEST else ():
                found.append(id(held))
                if id(type(held)) in ATOMS or id(held) in visited or len(waiting) >= MOST_OBJECTS:
                    continue
                visited.add(id(held))
                if not issubclass(type(held), type) or module_of(held) in own_names:
                    waiting.append(held)
        return found


def module_of(cls: type) -> str | None:
    name = type.__dict__["__dict__"].__get__(cls).get("__module__")
    return name if type(name) is str else None
