"""Whether a function treats symbols as it does numbers, and depends on nothing but its input.

Only then do its paths prove anything. The test errs on the side of no.
"""

from __future__ import annotations

import builtins
import dis
import math
from types import BuiltinFunctionType, FunctionType
from typing import Any

from ..source import nested_code

# Each of these could keep state, tell a symbol from a number, or hide an error that a symbol has caused.
FORBIDDEN = ("STORE_GLOBAL", "DELETE_GLOBAL", "STORE_ATTR", "DELETE_ATTR", "IMPORT_", "MATCH_", "IS_OP", "LOAD_BUILD")
HANDLERS = ("PUSH_EXC_INFO", "SETUP_", "BEFORE_")
CONVERSIONS = {"bool", "dict", "float", "int", "list", "str", "tuple"}
ARITHMETIC = {"abs", "divmod", "max", "min", "pow", "round", "sum"}
BUILTINS = (
    CONVERSIONS | ARITHMETIC | {"all", "any", "enumerate", "isinstance", "len", "range", "reversed", "sorted", "zip"}
)
METHODS = frozenset({"append", "extend", "insert", "pop", "sort", "reverse", "copy", "items", "keys", "values", "get"})


def is_constant(value: Any) -> bool:
    if type(value) in (tuple, frozenset):
        return all(map(is_constant, value))
    return value is None or type(value) in (bool, int, float, str, bytes)


class Purity:
    def __init__(self, function: Any) -> None:
        self.function = function
        self.seen: set[Any] = set()
        self.is_recursive = False
        self.is_pure = self.admits_function(function)

    def admits_function(self, function: Any) -> bool:
        if type(function) is not FunctionType or function.__closure__:
            return False
        self.seen.add(function)
        defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
        steps = (step for code in nested_code(function.__code__) for step in dis.get_instructions(code))
        return is_constant(defaults) and all(self.admits_step(step, function.__globals__) for step in steps)

    def admits_step(self, step: dis.Instruction, names: dict[str, Any]) -> bool:
        name = step.argval
        if step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            return bool(name in METHODS or (hasattr(math, name) and not name.startswith("_")))
        if step.opname not in ("LOAD_GLOBAL", "LOAD_NAME"):
            return not step.opname.startswith((*FORBIDDEN, *HANDLERS))
        if name not in names and (name in BUILTINS or name.startswith("__morphgrid_")):
            return True
        value = names.get(name, getattr(builtins, name, self))
        self.is_recursive |= value is self.function
        if type(value) is FunctionType:
            return value in self.seen or self.admits_function(value)
        is_of_math = value is math or (type(value) is BuiltinFunctionType and value.__module__ == "math")
        is_an_error = isinstance(value, type) and issubclass(value, Exception) and value.__module__ == "builtins"
        return is_constant(value) or is_of_math or is_an_error
