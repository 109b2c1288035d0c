"""Which calls count as having remembered something."""

from __future__ import annotations

import sys
from types import ModuleType

import pytest
from morphgrid_harness.history import History

ROOT = "/campaign"

REMEMBERING = {
    "global": "model = None\ndef f():\n    global model\n    model = []",
    "memo": "import functools\n@functools.cache\ndef f(): return []",
    "default": "def f(memo={}): memo[1] = 2",
    "closure": "def make():\n    kept = []\n    return lambda: kept.append(1)\nf = make()",
    "class": "class A:\n    one = None\ndef f(): A.one = A()",
    "instance": "class A: pass\na = A()\na.inner = A()\ndef f(): a.inner.value = 1",
    "long table": "table = dict.fromkeys(range(5000))\ndef f(): table[-1] = 0",
}

FORGETTING = {
    "pure": "import math\nTABLE = list(range(100000))\ndef f(): return [math.sin(v) for v in TABLE[:9]]",
    "library": "import random, re\ndef f(): return re.compile(f'a{random.random()}')",
    "cycle": "a = []\na.append(a)\ndef f(): return a",
    "hostile": "class M(type):\n    def __eq__(a, b): raise OSError\n    def __getattribute__(a, b): raise OSError\n"
    "class A(list, metaclass=M):\n    def __len__(a): raise OSError\na = A()\ndef f(): return 1",
}


def lingering_after_a_call(source: str, monkeypatch: pytest.MonkeyPatch) -> set[int]:
    module = ModuleType("subject")
    module.__file__ = f"{ROOT}/subject.py"
    exec(source, vars(module))
    monkeypatch.setitem(sys.modules, "subject", module)
    history = History(ROOT, lambda: None)
    history.catch_up()
    module.f()
    history.note([1, 2])
    return history.lingering


@pytest.mark.parametrize("source", REMEMBERING.values(), ids=REMEMBERING)
def test_the_probes_of_a_call_that_changes_its_modules_linger(source: str, monkeypatch: pytest.MonkeyPatch) -> None:
    assert lingering_after_a_call(source, monkeypatch) == {1, 2}


@pytest.mark.parametrize("source", FORGETTING.values(), ids=FORGETTING)
def test_those_of_other_calls_do_not(source: str, monkeypatch: pytest.MonkeyPatch) -> None:
    assert lingering_after_a_call(source, monkeypatch) == set()


def test_calls_that_were_not_looked_at_are_taken_to_have_remembered() -> None:
    history = History(ROOT, lambda: None)
    history.catch_up()
    history.note([1])
    history.pass_over([1, 2])
    assert history.lingering == {2}
