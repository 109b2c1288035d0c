"""What the worker receives for what a target returns."""

import collections
import dataclasses
import decimal
import enum
import marshal
import math
import struct

import numpy
import pytest
from morphgrid_harness.values import NotAValue, snapshot, with_arrays

Point = collections.namedtuple("Point", "x y")


@dataclasses.dataclass
class Segment:
    start: Point
    length: float


@dataclasses.dataclass(frozen=True)
class Label:
    text: str


class Colour(enum.Enum):
    RED = "red"


class Level(enum.IntEnum):
    HIGH = 3


class Name(str):
    def __str__(self):
        return "something else"


async def eventually():
    return 4


def sent(output):
    return marshal.loads(snapshot(output))


def assert_sent_as(output, expected):
    # `==` would take True for 1, and 1 for 1.0.
    assert repr(sent(output)) == repr(expected)


@pytest.mark.parametrize("value", [None, True, 2**200, -0.0, math.inf, "é", b"\0", [1, 1.0, (True,)], {1: {"a": []}}])
def test_plain_values_arrive_unchanged(value):
    assert_sent_as(value, value)


def test_a_nan_inside_a_container_keeps_its_bits():
    bits = bytes.fromhex("fff8000000000123")
    assert struct.pack(">d", sent([*struct.unpack(">d", bits)])[0]) == bits


@pytest.mark.parametrize(
    ("scalar", "expected"),
    [
        (numpy.float64(0.1), 0.1),
        (numpy.float32(0.5), 0.5),
        (numpy.uint8(0), 0),
        (numpy.uint64(2**64 - 1), 2**64 - 1),
        (numpy.bool_(True), True),
        (numpy.str_("a"), "a"),
        (numpy.array(7), 7),
    ],
)
def test_numpy_scalars_become_built_in_ones_at_any_depth(scalar, expected):
    assert_sent_as(scalar, expected)
    assert_sent_as({"a": [(scalar,)]}, {"a": ((expected,),)})


def test_numpy_scalars_serve_as_keys_and_members():
    assert_sent_as({numpy.int64(1): {numpy.int32(2)}}, {1: frozenset({2})})


@pytest.mark.parametrize("dtype", ["<i2", ">i2"])
def test_an_array_becomes_a_little_endian_tensor_in_row_order(dtype):
    transposed = numpy.array([[1, 2], [3, 4]], dtype).T
    assert sent(transposed) == (..., "int16", (2, 2), struct.pack("<4h", 1, 3, 2, 4))


@pytest.mark.parametrize("size", [0, 1, 3])
def test_an_array_inside_a_list_is_not_taken_for_bytes(size):
    assert sent([numpy.zeros(size, "uint8")]) == ((..., "uint8", (size,), bytes(size)),)


def test_arrays_that_no_tensor_can_hold_become_lists():
    assert sent(numpy.array(["a", "bc"])) == ("a", "bc")
    assert sent(numpy.array([None, numpy.int8(1)], object)) == (None, 1)
    assert sent(numpy.ma.array([1, 2], mask=[False, True])) == (1, None)


def test_a_tensor_reaches_the_target_as_a_writable_array():
    original = numpy.arange(6, dtype="float32").reshape(2, 3)
    (array,) = with_arrays({"a": [sent(original)]})["a"]
    assert (array.dtype, array.tolist(), array.flags.writeable) == (original.dtype, original.tolist(), True)


def test_a_value_that_was_sent_can_be_sent_again():
    once = sent([numpy.zeros(2), math.nan])
    assert_sent_as(once, once)


def test_sets_stay_sets_for_the_worker_to_sort():
    assert sent({3, 1}) == {1, 3}
    assert sent({Point(1, 2), Level.HIGH}) == {(1, 2), 3}


@pytest.mark.parametrize(
    ("rich", "expected"),
    [
        (Point(1, 2.0), (1, 2.0)),
        (Segment(Point(0, 1), numpy.float64(2)), {"start": (0, 1), "length": 2.0}),
        ([Colour.RED, Level.HIGH], ("red", 3)),
        (Name("text"), "text"),
        (bytearray(b"a"), b"a"),
        (collections.Counter("aab"), {"a": 2, "b": 1}),
        (collections.ChainMap({"a": 1}), {"a": 1}),
        (collections.deque([1]), (1,)),
        ({"b": 1, "a": 2}.keys(), ("b", "a")),
        (range(2), (0, 1)),
    ],
)
def test_richer_types_become_their_built_in_likeness(rich, expected):
    assert_sent_as(rich, expected)


def test_generators_and_coroutines_are_run_to_their_end():
    assert sent(n * n for n in range(3)) == (0, 1, 4)
    assert sent(eventually()) == 4


def test_a_value_that_contains_itself_is_refused():
    cycle = []
    cycle.append({"parent": cycle})
    with pytest.raises(NotAValue, match="contains itself"):
        snapshot(cycle)


def test_a_value_that_appears_twice_is_no_cycle():
    shared = [1]
    assert snapshot([shared, shared]) == snapshot([[1], [1]])


@pytest.mark.parametrize(
    ("value", "named"),
    [
        (object(), "object"),
        ([len], "builtin_function"),
        (1j, "complex"),
        ({"a": decimal.Decimal(1)}, "Decimal"),
        (numpy.zeros(2, complex), "complex128"),
        (numpy.datetime64("2000-01-01"), "datetime64"),
        ({Label("a")}, "Label"),
        ({Label("a"): 1}, "Label"),
    ],
)
def test_an_unsupported_type_is_refused_by_name(value, named):
    with pytest.raises(NotAValue, match=named):
        snapshot(value)
