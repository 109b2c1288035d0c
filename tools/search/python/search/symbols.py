"""Numbers that carry, beside their value, the polynomial in the draws that gave it.

A symbol is no subclass of `int` or `float`, so that nothing can read its value unnoticed. Whatever does read it
leaves a *gap* in the path: from there on, other inputs may do what this run cannot tell.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any, Union

Number = Union[int, float]
# A coefficient for each product of variables, which are sorted.
Polynomial = dict[tuple[int, ...], Number]

MOST_TERMS = 64
HIGHEST_DEGREE = 6
MOST_CONSTRAINTS = 300
OPPOSITES = {"<": ">=", "<=": ">", "==": "!=", "!=": "==", ">=": "<", ">": "<="}


class Path:
    """What one run has decided."""

    def __init__(self, variables: int = 0) -> None:
        # Each is (terms, sign, the way of its site or else -1, position, whether it is a decision).
        self.constraints: list[list[Any]] = []
        self.known: set[Any] = set()
        # Whether each variable that follows the draws is an integer, and its value.
        self.added: list[tuple[bool, Number]] = []
        self.variables = variables
        # Three times the last site of the target's own function, plus its outcome, or plus 2 while that is open.
        self.position = -1
        self.gaps: set[int] = set()

    def leave_a_gap(self) -> None:
        self.gaps.add(self.position)

    def require(self, polynomial: Polynomial, sign: str, is_a_decision: bool, is_exact: bool) -> None:
        key = (frozenset(polynomial.items()), sign)
        if not is_exact:
            self.leave_a_gap()
        if any(polynomial) and key not in self.known:
            self.known.add(key)
            if len(self.constraints) < MOST_CONSTRAINTS:
                self.constraints.append([list(polynomial.items()), sign, -1, self.position, is_a_decision])
            else:
                self.leave_a_gap()

    def add_variable(self, value: Number) -> Polynomial:
        self.added.append((type(value) is int, value))
        return {(self.variables + len(self.added) - 1,): 1}


path = Path()


def begin(variables: int) -> Path:
    global path
    path = Path(variables)
    return path


def plus(a: Polynomial, b: Polynomial, factor: int = 1) -> Polynomial:
    total = dict(a)
    for product, coefficient in b.items():
        total[product] = total.get(product, 0) + factor * coefficient
    return {product: coefficient for product, coefficient in total.items() if coefficient}


def times(a: Polynomial, b: Polynomial) -> Polynomial:
    total: Polynomial = {}
    for ours, first in a.items():
        total = plus(total, {tuple(sorted(ours + theirs)): first * second for theirs, second in b.items()})
    return total


def as_symbol(value: Any) -> Symbol | None:
    if type(value) is Symbol:
        return value
    if type(value) in (int, bool) or (type(value) is float and math.isfinite(value)):
        return Symbol(value, {(): value + 0} if value else {}, True)
    return None


def plain(value: Any) -> Any:
    if type(value) is not Symbol:
        return value
    path.leave_a_gap()
    return value.value


def made(value: Number, polynomial: Polynomial, *operands: Symbol) -> Any:
    """Floats round, so that the polynomial is then only close to the truth."""
    is_finite = all(type(it) is int or math.isfinite(it) for it in (value, *polynomial.values()))
    if len(polynomial) > MOST_TERMS or max(map(len, polynomial), default=0) > HIGHEST_DEGREE or not is_finite:
        path.leave_a_gap()
        return value
    return Symbol(value, polynomial, type(value) is int and all(operand.is_exact for operand in operands))


def add(a: Symbol, b: Symbol) -> Any:
    return made(a.value + b.value, plus(a.polynomial, b.polynomial), a, b)


def subtract(a: Symbol, b: Symbol) -> Any:
    return made(a.value - b.value, plus(a.polynomial, b.polynomial, -1), a, b)


def multiply(a: Symbol, b: Symbol) -> Any:
    return made(a.value * b.value, times(a.polynomial, b.polynomial), a, b)


def divide(a: Symbol, b: Symbol) -> Any:
    bool(b)
    value = a.value / b.value
    if not any(b.polynomial):
        return made(value, {product: it / b.value for product, it in a.polynomial.items()})
    quotient = path.add_variable(value)
    path.require(plus(times(quotient, b.polynomial), a.polynomial, -1), "==", False, False)
    return made(value, quotient)


def divide_with_rest(a: Symbol, b: Symbol) -> tuple[Any, Any]:
    is_positive = bool(b) and b > 0
    whole, rest = divmod(a.value, b.value)
    is_exact = type(rest) is int and a.is_exact and b.is_exact
    if not (type(whole) is int or math.isfinite(whole)):
        path.leave_a_gap()
        return whole, rest
    quotient = path.add_variable(int(whole))
    remainder = plus(a.polynomial, times(quotient, b.polynomial), -1)
    path.require(remainder, ">=" if is_positive else "<=", False, is_exact)
    path.require(plus(remainder, b.polynomial, -1), "<" if is_positive else ">", False, is_exact)
    return made(whole, quotient, a, b), made(rest, remainder, a, b)


def power(a: Symbol, b: Symbol) -> Any:
    if any(b.polynomial) or type(b.value) is not int or not 0 <= b.value <= HIGHEST_DEGREE:
        return plain(a) ** plain(b)
    polynomial: Polynomial = {(): 1}
    for _ in range(b.value):
        polynomial = times(polynomial, a.polynomial)
    return made(a.value**b.value, polynomial, a, b)


def by_constant(otherwise: Callable[[Any, Any], Any], rewrite: Callable[[Any, int], Any]) -> Any:
    """For the operators on bits that come down to arithmetic, when their right side is a constant."""

    def apply(a: Symbol, b: Symbol) -> Any:
        is_fit = type(a.value) is int and type(b.value) is int and b.value >= 0 and not any(b.polynomial)
        result = rewrite(a, b.value) if is_fit else None
        return otherwise(plain(a), plain(b)) if result is None else result

    return apply


OPERATIONS: dict[str, tuple[Callable[[Symbol, Symbol], Any], Callable[[Any, Any], Any]]] = {
    "add": (add, operator.add),
    "sub": (subtract, operator.sub),
    "mul": (multiply, operator.mul),
    "truediv": (divide, operator.truediv),
    "floordiv": (lambda a, b: divide_with_rest(a, b)[0], operator.floordiv),
    "mod": (lambda a, b: divide_with_rest(a, b)[1], operator.mod),
    "divmod": (divide_with_rest, divmod),
    "pow": (power, operator.pow),
    "lshift": (by_constant(operator.lshift, lambda a, n: a * 2**n if n < 128 else None), operator.lshift),
    "rshift": (by_constant(operator.rshift, lambda a, n: a // 2**n if n < 128 else None), operator.rshift),
    "and": (by_constant(operator.and_, lambda a, n: None if n & (n + 1) else a % (n + 1)), operator.and_),
    "or": (lambda a, b: plain(a) | plain(b), operator.or_),
    "xor": (lambda a, b: plain(a) ^ plain(b), operator.xor),
}


class Symbol:
    __slots__ = ("is_exact", "polynomial", "value")

    def __init__(self, value: Any, polynomial: Polynomial, is_exact: bool) -> None:
        self.value = value
        self.polynomial = polynomial
        self.is_exact = is_exact

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """For `isinstance`."""
        return type(self.value)

    def __getattr__(self, name: str) -> Any:
        return getattr(plain(self), name)

    def compare(self, other: Any, sign: str, test: Callable[[Any, Any], bool]) -> bool:
        theirs = as_symbol(other)
        if theirs is None:
            return test(self.value if other is None or type(other) is str else plain(self), other)
        outcome = test(self.value, theirs.value)
        shared = [product for product in self.polynomial if product in theirs.polynomial]
        rounds = any(float in (type(self.polynomial[it]), type(theirs.polynomial[it])) for it in shared)
        difference = plus(self.polynomial, theirs.polynomial, -1)
        path.require(
            difference, sign if outcome else OPPOSITES[sign], True, self.is_exact and theirs.is_exact and not rounds
        )
        return outcome

    def __lt__(self, other: Any) -> bool:
        return self.compare(other, "<", operator.lt)

    def __le__(self, other: Any) -> bool:
        return self.compare(other, "<=", operator.le)

    def __eq__(self, other: object) -> bool:
        return self.compare(other, "==", operator.eq)

    def __ne__(self, other: object) -> bool:
        return self.compare(other, "!=", operator.ne)

    def __ge__(self, other: Any) -> bool:
        return self.compare(other, ">=", operator.ge)

    def __gt__(self, other: Any) -> bool:
        return self.compare(other, ">", operator.gt)

    def __bool__(self) -> bool:
        return self != 0

    def __neg__(self) -> Symbol:
        return Symbol(-self.value, plus({}, self.polynomial, -1), self.is_exact)

    def __pos__(self) -> Symbol:
        return self

    def __abs__(self) -> Symbol:
        return -self if self < 0 else Symbol(abs(self.value), self.polynomial, self.is_exact)

    def __hash__(self) -> int:
        return hash(plain(self))


def define(name: str, symbolic: Callable[[Symbol, Symbol], Any], concrete: Callable[[Any, Any], Any]) -> None:
    def apply(a: Any, b: Any, *more: Any) -> Any:
        left, right = as_symbol(a), as_symbol(b)
        if left is None or right is None or more:
            return pow(plain(a), plain(b), *map(plain, more)) if more else concrete(plain(a), plain(b))
        try:
            return symbolic(left, right)
        except OverflowError:
            return concrete(plain(a), plain(b))

    setattr(Symbol, f"__{name}__", apply)
    setattr(Symbol, f"__r{name}__", lambda self, other: apply(other, self))


def define_reader(name: str, read: Callable[..., Any]) -> None:
    setattr(Symbol, f"__{name}__", lambda self, *more: read(plain(self), *more))


READERS: dict[str, Callable[..., Any]] = {
    "index": operator.index,
    "invert": operator.invert,
    **{reader.__name__: reader for reader in (int, float, complex, str, repr, format, round)},
    **{reader.__name__: reader for reader in (math.floor, math.ceil, math.trunc)},
}

for _name, _operation in OPERATIONS.items():
    define(_name, *_operation)
for _name, _reader in READERS.items():
    define_reader(_name, _reader)
