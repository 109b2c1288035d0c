"""Turns what a target returns into plain values, and tensors into arrays.

On the wire a tensor is the tuple `(..., dtype, shape, data)`.
"""

from __future__ import annotations

import sys
from marshal import dumps, loads

from .wire import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_DEPTH = 100
BYTES_TAG = ord("s")
SCALARS = frozenset({type(None), bool, int, float, str, bytes})
CONTAINERS = frozenset({list, tuple, dict, set, frozenset})


class NotAValue(Exception):
    """The target returned something that cannot be compared or reported."""


def snapshot(output: Any) -> bytes:
    """Encodes at once, because the target may change the object in its next call."""
    if type(output) in SCALARS:
        return dumps(output, VERSION)
    if type(output) in CONTAINERS:
        # `marshal` silently takes anything with a buffer, numpy's scalars included, for bytes.
        # Reading the result back finds that out several times faster than a walk in Python.
        try:
            encoded = dumps(output, VERSION)
            if BYTES_TAG not in encoded or loads(encoded) == output:
                return encoded
        except (ValueError, TypeError, RecursionError):
            pass
    return dumps(plain(output, 0), VERSION)


def plain(value: Any, depth: int) -> Any:
    if type(value) in SCALARS:
        return value
    if depth > MAX_DEPTH:
        raise NotAValue(f"it nests deeper than the limit of {MAX_DEPTH} levels, or contains itself")
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, (numpy.ndarray, numpy.generic)):
        return from_numpy(value, depth)
    if type(value) is tuple and value and value[0] is ...:
        return value
    if isinstance(value, (list, tuple)):
        return tuple(plain(item, depth + 1) for item in value)
    if isinstance(value, dict):
        return {plain_key(key, depth + 1): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, (set, frozenset)):
        return frozenset(plain_key(item, depth + 1) for item in value)
    return plain(unwrap(value), depth + 1)


def plain_key(value: Any, depth: int) -> Any:
    key = plain(value, depth)
    try:
        hash(key)
    except TypeError:
        raise NotAValue(f"a {type(value).__name__} cannot be a dict's key or a set's member") from None
    return key


def from_numpy(value: Any, depth: int) -> Any:
    kind, width = value.dtype.kind, value.dtype.itemsize
    if kind not in "biufOSU" or (kind == "f" and width > 8):
        raise NotAValue(f"numpy's {value.dtype} has no counterpart among the values")
    if kind in "OSU" or value.ndim == 0 or hasattr(value, "mask"):
        return plain(value.tolist(), depth + 1)
    little_endian = value.astype(value.dtype.newbyteorder("<"), copy=False)
    return (..., value.dtype.name, value.shape, little_endian.tobytes())


def unwrap(value: Any) -> Any:
    """One step from a richer type toward a built-in one."""
    from collections import abc
    from enum import Enum

    if isinstance(value, Enum):
        return value.value
    for base, convert in ((int, int.__int__), (float, float.__float__), (str, str.__str__)):
        if isinstance(value, base):
            return convert(value)  # type: ignore[arg-type]
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value)
    if isinstance(value, abc.Mapping):
        return dict(value)
    if isinstance(value, abc.Set) and not isinstance(value, abc.MappingView):
        return set(value)
    if hasattr(type(value), "__dataclass_fields__"):
        from dataclasses import fields

        return {field.name: getattr(value, field.name) for field in fields(value)}
    if hasattr(value, "__array__"):
        import numpy

        return numpy.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
    if isinstance(value, (abc.Sequence, abc.KeysView, abc.ValuesView, abc.ItemsView, abc.Iterator)):
        return list(value)
    if isinstance(value, abc.Coroutine):
        import asyncio

        return asyncio.run(value)
    raise NotAValue(f"a {type(value).__name__} is not a value; return numbers, strings, lists or dicts from a wrapper")


def with_arrays(value: Any) -> Any:
    """The worker sends no tuple other than a tensor."""
    if type(value) is tuple:
        import numpy

        _, dtype, shape, data = value
        return numpy.frombuffer(data, numpy.dtype(dtype).newbyteorder("<")).reshape(shape).astype(dtype)
    if type(value) is list:
        return [with_arrays(item) for item in value]
    if type(value) is dict:
        return {key: with_arrays(item) for key, item in value.items()}
    return value
