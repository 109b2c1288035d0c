"""The generator that hooks draw from."""

import contextlib
import math
import random

import pytest
from morphgrid_harness.draws import GroupRandom


def shuffled(rng):
    items = list(range(8))
    rng.shuffle(items)
    return items


DRAWS = {
    "betavariate": lambda rng: rng.betavariate(2, 3),
    "binomialvariate": lambda rng: rng.binomialvariate(1000, 0.4),
    "choice": lambda rng: rng.choice("abcdefg"),
    "choices": lambda rng: rng.choices("abc", [1, 2, 3], k=4),
    "expovariate": lambda rng: rng.expovariate(2),
    "gammavariate": lambda rng: rng.gammavariate(2, 1),
    "gauss": lambda rng: rng.gauss(0, 1),
    "getrandbits": lambda rng: rng.getrandbits(150),
    "lognormvariate": lambda rng: rng.lognormvariate(0, 1),
    "normalvariate": lambda rng: rng.normalvariate(0, 1),
    "paretovariate": lambda rng: rng.paretovariate(2),
    "randbytes": lambda rng: rng.randbytes(11),
    "randint": lambda rng: rng.randint(-5, 10**30),
    "random": lambda rng: rng.random(),
    "randrange": lambda rng: rng.randrange(3, 100, 7),
    "sample": lambda rng: rng.sample(range(1000), 3),
    "shuffle": shuffled,
    "triangular": lambda rng: rng.triangular(0, 5, 1),
    "uniform": lambda rng: rng.uniform(-2, 3),
    "vonmisesvariate": lambda rng: rng.vonmisesvariate(1, 2),
    "weibullvariate": lambda rng: rng.weibullvariate(1, 2),
}
STATE_METHODS = ["seed", "getstate", "setstate"]
# Taken from the class, so that a method that a later Python adds cannot go untested.
METHODS = [name for name in dir(random.Random) if name.islower() and name[0] != "_" and name not in STATE_METHODS]
WILD_SCRIPTS = [[], [-1] * 9, [2**200] * 9, [1.0] * 9, [-0.5, math.inf] * 5, [math.nan] * 9, [True, 0.5, 3]]


def drawn(method, rng):
    return [DRAWS[method](rng) for _ in range(5)]


def test_the_stream_is_splitmix64():
    rng = GroupRandom(1_234_567, None)
    assert [rng.getrandbits(64), rng.getrandbits(64)] == [6_457_827_717_110_365_317, 3_203_168_211_198_807_973]


@pytest.mark.parametrize("method", METHODS)
def test_the_state_alone_decides_a_draw(method):
    assert drawn(method, GroupRandom(1, None)) == drawn(method, GroupRandom(1, None))
    assert drawn(method, GroupRandom(1, None)) != drawn(method, GroupRandom(2, None))


@pytest.mark.parametrize("method", METHODS)
def test_a_recorded_tape_plays_back_the_same_values(method):
    recording = GroupRandom(1, None)
    values = drawn(method, recording)
    playing = GroupRandom(2, [value for value, _, _ in recording.choices_made])
    assert drawn(method, playing) == values
    assert playing.choices_made == recording.choices_made


@pytest.mark.parametrize("method", METHODS)
def test_any_script_ends_and_stays_within_the_bounds(method):
    for script in WILD_SCRIPTS:
        rng = GroupRandom(1, script)
        # Python's own `binomialvariate` divides by a draw of zero.
        with contextlib.suppress(ZeroDivisionError):
            DRAWS[method](rng)
        assert rng.choices_made
        assert all(type(value) is type(low) and low <= value <= high for value, low, high in rng.choices_made)


def test_a_script_is_clamped_to_what_was_asked_for():
    rng = GroupRandom(1, [99, -99, 7.0])
    assert [rng.randint(3, 6), rng.randint(3, 6), rng.random()] == [6, 3, math.nextafter(1, 0)]


def test_draws_past_the_end_of_a_script_are_the_smallest():
    rng = GroupRandom(1, [])
    assert [rng.randint(3, 6), rng.uniform(2, 5), rng.choice("abc")] == [3, 2.0, "a"]


def test_a_stream_goes_on_from_the_state_that_was_left():
    first = GroupRandom(1, None)
    first.random()
    assert GroupRandom(first.state, None).random() == first.random()


def test_every_integer_in_a_range_is_drawn():
    rng = GroupRandom(1, None)
    assert {rng.randint(-2, 2) for _ in range(200)} == {-2, -1, 0, 1, 2}


def test_choosing_from_nothing_fails_as_it_does_in_python():
    with pytest.raises(IndexError):
        GroupRandom(1, None).choice([])


@pytest.mark.parametrize("method", STATE_METHODS)
def test_a_hook_cannot_move_its_stream(method):
    with pytest.raises(TypeError, match="seeded by the campaign"):
        getattr(GroupRandom(1, None), method)(0)
