"""How a function that stands in for an expression is described and called."""

import random

import pytest
from morphgrid_harness import hooks
from morphgrid_harness.draws import GroupRandom

STATE = 5


def scaled(k, x, offset=0):
    return k * x + offset


def everything(**names):
    return sorted(names)


def by_name(rng):
    return rng.randint(0, 1000)


def by_annotation(source: random.Random):
    return source.randint(0, 1000)


def by_quoted_annotation(*, source: "random.Random"):
    return source.randint(0, 1000)


def lazily(rng):
    yield rng.randint(0, 1000)


def mapped(rng):
    return map(rng.randint, [0], [1000])


def nested(rng):
    return {"numbers": (rng.randint(0, 1000) for _ in range(1))}


def describe(function, names):
    return hooks.answer({"describe": f"{__name__}:{function}", "names": names})


def call(function, names=None, script=None, record=False):
    request = {"names": names or {}, "state": STATE, "script": script, "record": record}
    return hooks.answer({"call": f"{__name__}:{function}", **request})


def first_draw():
    rng = GroupRandom(STATE, None)
    return rng.randint(0, 1000), rng.state


def test_a_hook_takes_only_the_names_that_it_lists():
    assert describe("scaled", ["x", "fx", "k"]) == ["x", "k"]


def test_a_hook_with_keywords_takes_every_name_and_a_generator():
    assert describe("everything", ["x", "fx"]) == ["x", "fx"]
    assert list(call("everything", {"x": 1})[0]) == ["rng", "x"]


def test_a_parameter_that_nothing_fills_is_refused_with_the_names_on_offer():
    with pytest.raises(TypeError, match=r"takes `k`.*x, fx, rng"):
        describe("scaled", ["x", "fx"])


def test_a_misspelt_function_is_refused_with_the_nearest_name():
    with pytest.raises(AttributeError, match="did you mean `scaled`"):
        describe("scald", [])


def test_what_cannot_be_called_is_refused():
    with pytest.raises(TypeError, match="not a function"):
        describe("STATE", [])


def test_a_hook_without_a_generator_leaves_the_stream_alone():
    assert call("scaled", {"x": 2, "k": 3}, record=True) == [6, STATE, []]


@pytest.mark.parametrize("function", ["by_name", "by_annotation", "by_quoted_annotation"])
def test_a_generator_is_asked_for_by_name_or_annotation_and_moves_the_stream(function):
    assert describe(function, ["x"]) == []
    assert call(function) == [*first_draw(), []]


def test_a_name_of_the_group_wins_over_the_generator():
    assert call("by_name", {"rng": GroupRandom(0, [7])}) == [7, STATE, []]


def test_choices_are_reported_with_their_bounds_when_asked_for():
    value, _ = first_draw()
    assert call("by_name", record=True)[2] == [[value, 0, 1000]]


def test_a_script_replaces_the_stream():
    assert call("by_name", script=[42])[0] == 42


@pytest.mark.parametrize("function", ["lazily", "mapped", "nested"])
def test_a_lazy_result_draws_before_the_state_is_read(function):
    assert call(function)[1] == first_draw()[1]
