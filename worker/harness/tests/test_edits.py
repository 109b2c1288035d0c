"""Which edits `judge_edit` proves equivalent or invalid."""

import pytest
from morphgrid_harness.analysis import judge_edit


@pytest.fixture
def judge(tmp_path):
    def judged(text, old, new, encoding="utf-8"):
        content = text.encode(encoding)
        path = tmp_path / "edited.py"
        path.write_bytes(content)
        start = content.rindex(old.encode())
        return judge_edit(str(path), content.count(b"\n", 0, start) + 1, start, start + len(old), new)

    return judged


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        ("def f():\n    return 1\n", "1", "2"),
        ("def f():\n    return 1\n", "1", "1.0"),
        ("def f():\n    return 1\n", "1", "True"),
        ("def f():\n    return (0.0, 1)\n", "0.0", "-0.0"),
        ("def f():\n    return 1e999 * 0\n", "1e999 * 0", "-(1e999 * 0)"),
        ("def f():\n    return 0x" + "f" * 5000, "f", "e"),
        ("def f():\n    return [x for x in {1, 9}]\n", "1, 9", "9, 1"),
        ("def f(a, b):\n    return a < b\n", "<", "<="),
        ("def f(a, b):\n    return a\n", ", b", ", *, b"),
        ("def f(a, b):\n    return a\n", ", b", ", /, b"),
        ("def f(a=1):\n    return a\n", "1", "2"),
        ("def f():\n    return lambda: min\n", "min", "max"),
        ("def f():\n    'Words.'\n", "Words", "Others"),
        ("from __future__ import annotations\ndef f(a: 1 + 1):\n    pass\n", "1 + 1", "2"),
        ("x = 1\ndef f():\n    pass\n", "\ndef f():\n    pass\n", "\n"),
        ("def f():\n    pass\n", "", "x = 1\n"),
    ],
    ids=lambda text: text[:40],
)
def test_an_edit_that_can_be_observed_is_not_equivalent(judge, text, old, new):
    assert type(judge(text, old, new)) is bytes


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        ("def f():\n    return 2 * 2\n", "2 * 2", "2 + 2"),
        ("x = 1\n@id\ndef f(a):\n    return a\ny = 2\n", "a", "(a)"),
        ("def f():\n    x: int = 1\n", "int", "str"),
    ],
)
def test_an_edit_that_compiles_to_the_same_code_is_equivalent(judge, text, old, new):
    assert judge(text, old, new) is True


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8-sig"])
@pytest.mark.parametrize(("new", "equivalent"), [("+", True), ("-", False)])
def test_the_encoding_of_a_file_changes_no_judgement(judge, encoding, new, equivalent):
    cookie = "# coding: latin-1\n" if encoding == "latin-1" else ""
    judged = judge(cookie + "def e(): pass\r\ndef f():\r\n    return 'é', 2 * 2\r\n", "*", new, encoding)
    assert judged is True if equivalent else type(judged) is bytes


def test_edits_have_one_hash_only_if_they_compile_alike(judge):
    first, second, third = (judge("def f():\n    return 2 * 3\n", "2 * 3", new) for new in ["2 + 3", "7 - 2", "2 - 3"])
    assert first == second != third


@pytest.mark.parametrize("new", ["break", "return +", "\0"])
def test_an_edit_that_does_not_compile_is_reported_at_its_line(judge, new):
    error = judge("x = 1\n\ndef f():\n    pass\n", "pass", new)
    assert error.startswith("SyntaxError: ")
    assert error.endswith("(line 4)")
