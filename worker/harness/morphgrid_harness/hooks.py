"""Calls the functions that stand in for expressions. The protocol is in the engine's `hook.rs`."""

from __future__ import annotations

import inspect
import marshal
from functools import cache
from typing import Any

from .draws import GroupRandom
from .loading import resolve
from .values import snapshot


class Hook:
    """A function takes, by name, those of the group's values that it lists as parameters."""

    def __init__(self, reference: str) -> None:
        self.function = resolve(reference)
        parameters = inspect.signature(self.function).parameters.values()
        self.takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
        named = [
            parameter
            for parameter in parameters
            if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        ]
        self.generators = [parameter.name for parameter in named if wants_generator(parameter)]
        self.names = [parameter.name for parameter in named]
        self.required = [parameter.name for parameter in named if parameter.default is parameter.empty]
        if self.takes_all and not self.generators:
            self.generators = ["rng"]

    def names_taken(self, offered: list[str]) -> list[str]:
        for name in self.required:
            if name not in offered and name not in self.generators:
                raise TypeError(f"it takes `{name}`, but here it can take only {', '.join([*offered, 'rng'])}")
        return [name for name in offered if self.takes_all or name in self.names]


def wants_generator(parameter: inspect.Parameter) -> bool:
    annotation = getattr(parameter.annotation, "__name__", str(parameter.annotation))
    return parameter.name in ("rng", "random") or annotation.rpartition(".")[2] == "Random"


load = cache(Hook)


def answer(request: dict[str, Any]) -> Any:
    if "describe" in request:
        return load(request["describe"]).names_taken(request["names"])
    hook = load(request["call"])
    if not hook.generators:
        return [hook.function(**request["names"]), request["state"], []]
    rng = GroupRandom(request["state"], request["script"])
    value = hook.function(**{**dict.fromkeys(hook.generators, rng), **request["names"]})
    # An iterator anywhere in the value would otherwise draw after the stream's state has been read.
    value = marshal.loads(snapshot(value))
    return [value, rng.state, rng.choices_made if request["record"] else []]
