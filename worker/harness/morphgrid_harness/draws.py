"""A `random.Random` that draws from a group's stream. It must agree with the engine's `draws.rs`."""

from __future__ import annotations

import random
from typing import Any

WORD = (1 << 64) - 1
GOLDEN_GAMMA = 0x9E3779B97F4A7C15
LARGEST_BELOW_ONE = 1 - 2**-53
# The likes of `sample` and `normalvariate` draw until they like the result, and may never like zeros.
ZEROS_AFTER_SCRIPT = 4096


class GroupRandom(random.Random):
    """Every method of `Random` comes down to the three that are replaced here."""

    def __new__(cls, state: int, script: list[Any] | None) -> GroupRandom:
        # A seed keeps the base class from hashing the arguments, or from asking the system for entropy.
        return super().__new__(cls, 0)  # type: ignore[call-arg]

    def __init__(self, state: int, script: list[Any] | None) -> None:
        self.gauss_next = None
        self.state = state
        self.script = script
        self.choices_made: list[list[Any]] = []

    def seed(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("a hook's generator is seeded by the campaign, and cannot be seeded again, saved or restored")

    getstate = setstate = seed

    def random(self) -> float:
        if not self.follows_script():
            value = (self.next_word() >> 11) / (1 << 53)
        else:
            value = min(max(0.0, self.scripted(float)), LARGEST_BELOW_ONE)
        self.choices_made.append([value, 0.0, LARGEST_BELOW_ONE])
        return value

    def getrandbits(self, k: int) -> int:
        bits = 0
        for done in range(0, k, 64):
            bits |= self.up_to((1 << min(64, k - done)) - 1) << done
        return bits

    def _randbelow(self, n: int) -> int:
        # One draw for one choice keeps the tape aligned while it shrinks.
        return self.up_to(n - 1) if n <= WORD else self.getrandbits(n.bit_length() + 64) % n

    def up_to(self, most: int) -> int:
        if most < 0:
            raise IndexError("cannot choose from an empty sequence")
        if not self.follows_script():
            mask = (1 << most.bit_length()) - 1
            while (value := self.next_word() & mask) > most:
                pass
        else:
            value = min(max(self.scripted(int), 0), most)
        self.choices_made.append([value, 0, most])
        return value

    def follows_script(self) -> bool:
        return self.script is not None and len(self.choices_made) < len(self.script) + ZEROS_AFTER_SCRIPT

    def scripted(self, kind: type) -> Any:
        position = len(self.choices_made)
        upcoming = (self.script or [])[position : position + 1]
        return upcoming[0] if upcoming and type(upcoming[0]) is kind else kind()

    def next_word(self) -> int:
        self.state = z = (self.state + GOLDEN_GAMMA) & WORD
        z = ((z ^ (z >> 30)) * 0xBF58476D1CE4E5B9) & WORD
        z = ((z ^ (z >> 27)) * 0x94D049BB133111EB) & WORD
        return z ^ (z >> 31)
