"""How far a value is from being equal to, less than or part of another, where they are not both plain numbers."""

from __future__ import annotations

from functools import lru_cache
from numbers import Real
from typing import Any

NAN = float("nan")
LARGEST = 1e300
# Longer things are not worth the time that it would take from the search.
MOST_ITEMS = 64
TEXTS = (str, bytes)
SEQUENCES = (list, tuple)
COLLECTIONS = (list, tuple, set, frozenset, dict)


def difference(a: Any, b: Any) -> float:
    """Below zero where `a < b`."""
    if type(a) is bool or type(b) is bool:
        return NAN
    if isinstance(a, Real) and isinstance(b, Real):
        try:
            return float(a - b) if isinstance(a, int) and isinstance(b, int) else float(a) - float(b)
        except OverflowError:
            return -LARGEST if a < b else LARGEST
    if type(a) is type(b) and type(a) in (*TEXTS, *SEQUENCES):
        for ours, theirs in zip(a[:MOST_ITEMS], b):
            gap = ord(ours) - ord(theirs) if type(a) is str else difference(ours, theirs)
            if gap:
                return gap
        return len(a) - len(b)
    return NAN


def apart(a: Any, b: Any) -> float:
    """Zero where `a == b`."""
    if type(a) is type(b):
        if type(a) in TEXTS:
            return texts_apart(a[:MOST_ITEMS], b[:MOST_ITEMS])
        if type(a) in SEQUENCES and max(len(a), len(b)) <= MOST_ITEMS:
            gaps = (abs(apart(ours, theirs)) for ours, theirs in zip(a, b))
            return sum(gap for gap in gaps if gap == gap) + 1e6 * abs(len(a) - len(b))
    return difference(a, b)


@lru_cache(maxsize=1 << 14)
def texts_apart(a: Any, b: Any) -> float:
    """A missing character counts for more than any wrong one, and a wrong one for less the nearer it is."""
    codes = zip(map(ord, a), map(ord, b)) if type(a) is str else zip(a, b)
    return sum(1 - 0.5 / abs(ours - theirs) for ours, theirs in codes if ours != theirs) + abs(len(a) - len(b))


@lru_cache(maxsize=1 << 14)
def from_part(part: Any, whole: Any) -> float:
    starts = range(max(len(whole) - len(part), 0) + 1)
    return min(texts_apart(part, whole[start : start + len(part)]) for start in starts)


def from_member(item: Any, items: Any) -> float:
    kind = type(items)
    if kind in TEXTS and type(item) is kind:
        return from_part(item[:MOST_ITEMS], items[:MOST_ITEMS])
    if kind is range and type(item) is int and items:
        steps = min(max((item - items.start) // items.step, 0), (items[-1] - items.start) // items.step)
        return difference(item, items[steps])
    if kind in COLLECTIONS and len(items) <= MOST_ITEMS:
        gaps = [apart(item, member) for member in items]
        return min((gap for gap in gaps if gap == gap), key=abs, default=NAN)
    return NAN


def from_affix(text: Any, affixes: Any, at_the_end: bool) -> float:
    def gap(affix: Any) -> float:
        if at_the_end:
            return texts_apart(text[::-1][: len(affix)], affix[::-1])
        return texts_apart(text[: len(affix)], affix)

    each = affixes if type(affixes) is tuple else (affixes,)
    return min((gap(affix) for affix in each if type(text) in TEXTS and type(affix) is type(text)), default=NAN)


def from_false(value: Any) -> float:
    return len(value) if type(value) in (*TEXTS, *COLLECTIONS) else difference(value, 0)
