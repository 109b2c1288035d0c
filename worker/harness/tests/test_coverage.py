"""Lines and branches, against coverage.py itself."""

import importlib.util
import sys
import traceback
from pathlib import Path

import pytest
from measuring import by_coverage, by_harness, execute, instrumented_code, plain_code
from morphgrid_harness import analysis, probes
from programs import ENCODINGS, PROGRAMS, SINCE_3_10, SINCE_3_11

TEXTS = {
    **PROGRAMS,
    **(SINCE_3_10 if sys.version_info >= (3, 10) else {}),
    **(SINCE_3_11 if sys.version_info >= (3, 11) else {}),
}
FILES = {**{name: text.encode() for name, text in TEXTS.items()}, **ENCODINGS}

like_current_coverage = pytest.mark.skipif(
    sys.version_info < (3, 11), reason="current releases of coverage.py need Python 3.11"
)


@pytest.fixture
def write(tmp_path):
    def written(content, name="program.py"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return written


def library(name):
    return Path(importlib.util.find_spec(name).origin)


def use_statistics(module):
    data = [1.5, 2, 2, 7]
    for name in ("mean", "median", "mode", "stdev", "pvariance", "harmonic_mean", "quantiles", "median_grouped"):
        getattr(module, name)(data)
    module.NormalDist.from_samples(data).inv_cdf(0.99)
    with pytest.raises(module.StatisticsError):
        module.mean([])


def use_textwrap(module):
    text = "  A well-known sentence.  Another\twith an extraordinarily long word.\n\n  The end."
    module.fill(text, 9, fix_sentence_endings=True)
    module.shorten(text, 20)
    module.indent(module.dedent(text), "> ")


def use_fractions(module):
    third, pi = module.Fraction("1/3"), module.Fraction(3.14159)
    assert hash(round(third + pi * 2 - third**-2, 2)) != hash(pi.limit_denominator(10))
    with pytest.raises(ZeroDivisionError):
        module.Fraction(1, 0)


def use_difflib(module):
    before, after = ["one\n", "two\n", "three\n"], ["ore\n", "three\n", "four\n"]
    module.HtmlDiff(wrapcolumn=3).make_file(before, after, context=True)
    list(module.unified_diff(before, after))


@like_current_coverage
@pytest.mark.parametrize("name", FILES)
def test_a_program_is_measured_as_coverage_py_measures_it(name, write):
    path = write(FILES[name])
    assert by_harness(path) == by_coverage(path)


@like_current_coverage
@pytest.mark.parametrize("drive", [use_statistics, use_textwrap, use_fractions, use_difflib])
def test_a_library_in_use_is_measured_as_coverage_py_measures_it(drive, write):
    path = write(library(drive.__name__.removeprefix("use_")).read_bytes())
    measure = by_harness(path, drive=drive)
    assert measure == by_coverage(path, drive=drive)
    assert by_harness(path).covered < measure.covered < measure.statements


@like_current_coverage
@pytest.mark.parametrize("name", ["argparse", "asyncio.base_events", "dataclasses", "subprocess", "tarfile", "typing"])
def test_a_library_has_the_statements_and_branches_that_coverage_py_finds(name):
    measure = by_harness(library(name), run=False)
    assert measure == by_coverage(library(name), run=False)
    assert len(measure.branches) > 50


def test_a_condition_that_raises_takes_no_branch(write):
    path = write("def f():\n    if 1 / 0:\n        return 1\ntry:\n    f()\nexcept Exception:\n    out = 1\n")
    assert by_harness(path).branches == {2: (2, 0)}


@pytest.mark.skipif(sys.version_info < (3, 10), reason="`match` needs Python 3.10")
def test_a_named_pattern_that_always_matches_is_no_branch(write):
    path = write("match 1:\n    case 0 | _ as n:\n        out = n\n")
    assert by_harness(path) == ({1, 2, 3}, {1, 2, 3}, {})


@pytest.mark.parametrize("name", FILES)
def test_instrumented_code_computes_the_same_and_defines_the_same_names(name, write):
    path = write(FILES[name])
    plain, instrumented = vars(execute(plain_code(path))), vars(execute(instrumented_code(path)))
    assert list(instrumented) == list(plain)
    assert (instrumented.get("out"), instrumented["__doc__"]) == (plain.get("out"), plain["__doc__"])


@pytest.mark.parametrize(
    "failing",
    [
        "x = [\n    1,\n    fail(),\n]",
        "if (\n    fail()\n):\n    pass",
        "for x in map(fail, [1]):\n    pass",
        "try:\n    1 / 0\nexcept (\n    fail()\n):\n    pass",
        "@fail\n@id\ndef f():\n    pass",
        "class C:\n    'Words.'\n    x = fail()",
    ],
)
def test_instrumented_code_keeps_the_lines_of_a_traceback(failing, write):
    path = write(f"def fail(*_):\n    'Words.'\n    raise KeyError\n\n{failing}\n")

    def frames(code):
        with pytest.raises(KeyError) as caught:
            execute(code)
        return [(frame.name, frame.lineno) for frame in traceback.extract_tb(caught.tb) if frame.filename == str(path)]

    assert frames(instrumented_code(path)) == frames(plain_code(path)) != []


@pytest.mark.parametrize(
    "text",
    [
        "x = 0\nif x: out = 0\n" + "".join(f"elif x == {n}: out = 0\n" for n in range(1, 600)) + "else: out = 1\n",
        "x = 1\nout = x" + " * x" * 1200,
    ],
    ids=["elifs", "operators"],
)
def test_a_long_chain_is_no_limit(text, write):
    measure = by_harness(write(text))
    assert max(measure.statements) in measure.covered


def test_probe_numbers_are_the_same_in_every_python(write):
    path = write("def f(x):\n    global y\n    while x:\n        x -= 1\n    else:\n        return f'''\n{x}'''\n")
    (file_map,) = analysis.map_files([str(path)])
    lines = [(line["first"], line["last"], line["probe"]) for line in file_map["statements"]]
    assert lines == [(1, 1, 0), (2, 2, 1), (3, 3, 2), (4, 4, 3), (6, 7, 5)]
    assert file_map["branches"] == [{"from": 3, "to": 4, "probes": [8]}, {"from": 3, "to": 6, "probes": [9]}]


def test_a_second_file_counts_into_the_probes_that_its_map_names(write, monkeypatch):
    paths = [str(write("if id:\n    x = 1\n", "first.py")), str(write("x = 1\ny = 2\n", "second.py"))]
    monkeypatch.setattr(probes, "installed", 0)
    codes, hits = probes.install(paths)
    execute(codes[paths[1]])
    first, second = ({line["probe"] for line in found["statements"]} for found in analysis.map_files(paths))
    assert set(hits) == second
    assert first.isdisjoint(second)
