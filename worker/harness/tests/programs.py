"""Small programs that between them hold every construct. Each leaves something unrun, and what it computed in `out`."""

PROGRAMS = {
    "conditions": """
def sign(x):
    if x > 0:
        return 1
    elif x < 0:
        return -1
    else:
        return 0
def last(x):
    if x:
        x += 1
out = [sign(1), sign(0), last(0)]
if out:
    out.append(1 if out else 2)
""",
    "one_liners": """
def early(x):
    if x: return 1
    if x is None: x = 1; return 2
    if x == 0: x = 3
    else: x = 4
    for i in range(x): x += i
    for i in (): return i
    while x > 9: x -= 1
    try: x = 1 / 0
    except KeyError: pass
    except ZeroDivisionError: x = 5
    finally: x += 1
    return x
def called(): return 1
def uncalled(): return 2
def documented(): "Only this."
class Empty: pass
class Failure(Exception): "Only this."
def loops(xs):
    for x in xs:
        if x == 1: continue
        if x == 2: break
        if x == 3: raise Failure
        x += 1
    return x
a = 1; b = 2
out = [early(0), called(), loops([0, 1, 2])]
""",
    "decorators": """
def keep(*args):
    return lambda f: f
@keep()
@keep(
    1,
)
def twice(x):
    return 2 * x
@keep()
def short(): return 1
@keep()
class Box:
    @property
    def unread(self):
        return 1
out = [twice(2), short()]
""",
    "classes": """
import enum
class Outer:
    "Its docstring."
    size: int
    wide = True
    if wide:
        __width = 2
    class Inner:
        for step in range(2):
            total = step
    def width(self):
        if self.wide:
            return self.__width
        return 0
class Colour(enum.Enum):
    RED = 1
out = [Outer().width(), Outer.__doc__, list(Colour.__members__), Outer.__annotations__, sorted(vars(Outer.Inner))]
""",
    "statements_over_several_lines": """
def total(
    a,
    b=(
        1
    ),
):
    if (
        a
        and b
    ):
        return [
            a,
            b,
        ]
    text = '''
    # not a comment
    '''
    return a + \\
        b
out = total(
    1,
)
""",
    "exceptions": """
def attempt(error):
    try:
        if error:
            raise error
    except KeyError:
        result = "key"
    except (IndexError, OSError) as caught:
        if caught.args:
            raise
        result = "index"
    except:
        result = "other"
    else:
        result = "none"
    finally:
        error = None
    return result
def leaves(x):
    try:
        return x
    finally:
        if x:
            x = 0
def guarded(x):
    try:
        if x: raise KeyError
        x = 1
    except KeyError:
        return 2
def unguarded(x):
    try:
        if x: raise KeyError
        x = 1
    finally:
        x = 2
out = [attempt(None), attempt(IndexError), leaves(1), guarded(1), unguarded(0)]
""",
    "with": """
from contextlib import nullcontext, suppress
def nested(x):
    with nullcontext():
        with nullcontext(), nullcontext() as y:
            if x:
                y = 1
    with suppress(KeyError): x = {}[0]
    for i in range(2):
        with nullcontext():
            if i > 5:
                break
    with (
        nullcontext()
    ):
        if y:
            return y
out = nested(0)
""",
    "loops": """
def find(xs, wanted):
    for x in xs:
        if x == wanted:
            break
    else:
        return None
    while x:
        x -= 1
        if x == 1:
            continue
    else:
        x = -1
    while True:
        x += 1
        if x > 2:
            break
    while 1:
        return x
out = find([1, 3], 3)
""",
    "async": """
import asyncio, contextlib
async def numbers():
    for i in range(3):
        yield i
@contextlib.asynccontextmanager
async def held():
    yield
async def main():
    seen = []
    async with held():
        async for i in numbers():
            await asyncio.sleep(0)
            if i < 5:
                seen.append(i)
        else:
            seen += [i async for i in numbers()]
    return seen
out = asyncio.run(main())
""",
    "generators": """
def count(n):
    for i in range(n):
        if (yield i):
            return
    yield from ()
def unstarted():
    yield 1
def short(): yield 1
waiting, dropped = unstarted(), count(5)
out = [list(count(2)), next(dropped), list(short())]
""",
    "lambdas_and_comprehensions": """
used = lambda x: x + 1
unused = lambda x: (
    x + 2
)
out = [
    used(x)
    for x in range(3)
    if x
]
out += [{x: x for x in ()}, {x for x in out}, sum(x for x in out)]
if not out:
    out = None
""",
    "pragmas": """
def f(x):
    if x:  # pragma: no cover
        return 1
    if x is not None:  # pragma: no branch
        x = 2
    if x:
        x = 3
    else:  # pragma: no cover
        x = 4
    try:
        x += 1
    except KeyError:  #pragma nocover
        x = 5
    if x > 100:
        print(
            x,  # PRAGMA: NO COVER
        )
    if x > 200:
        x = 6
    return x
@staticmethod  # pragma: no cover
def decorated():
    return 1
def signature(
    a,
):  # pragma: no cover
    return a
out = f(0)
""",
    "stubs": """
import typing
from typing import TYPE_CHECKING
if TYPE_CHECKING:
    import missing
else:
    missing = None
if typing.TYPE_CHECKING:
    import absent
def same_line(): ...
def next_line(a) -> int:
    ...
async def wrapped(
    a,
) -> list[int]: ...  # why
def documented():
    "Words."
    ...
class Stub: ...
class Base(object):
    ...
def mention():
    return "if TYPE_CHECKING:"
out = [
    ...
]
""",
    "docstrings_and_future": '''"""The module's."""
from __future__ import annotations
from __future__ import division
def f(x: Undefined) -> Unknown:
    """The function's,
    on two lines."""
    "Not a docstring."
    return x
def bare():
    """Nothing else."""
def late():
    x = 1
    "Not one either."
out = [__doc__, f.__doc__, bare(), bare.__doc__, late.__doc__, f.__annotations__, f(1)]
''',
    "global_and_nonlocal": """
total = 0
def outer(x):
    global total
    count = 0
    def inner():
        nonlocal count
        count += 1
    if x:
        global other
    if x:
        inner()
    unset: int
    total = count
    return sorted(locals())
out = [outer(1), total]
""",
    "dead_code": """
def f(x):
    if 0:
        x = 1
    if True:
        x = 2
    else:
        x = 3
    if not __debug__:
        x = 4
    while False:
        x = 5
    if x:
        return x
        if x:
            x = 6
    else:
        raise KeyError
    if x:
        x = 7
out = f(1)
""",
}

SINCE_3_10 = {
    "match": """
def kind(x):
    match x:
        case 0 | 1:
            return "bit"
        case [first, *_] if first:
            x = "list"
        case {"a": _}: return "dict"
        case str(): x = "text"
        case (
            float()
        ):
            x = "float"
    match x:
        case "list":
            return x
        case "text" | _:
            return None
def exhaustive(x):
    match x:
        case 1:
            return 1
        case 2:
            return 2
        case _:
            raise AssertionError  # pragma: no cover
out = [kind(0), kind([1]), kind([0]), kind("a"), exhaustive(2)]
""",
}

SINCE_3_11 = {
    "exception_groups": """
out = []
try:
    raise ExceptionGroup("both", [KeyError(), OSError()])
except* KeyError:
    out.append("key")
except* IndexError:
    out.append("index")
except* OSError:
    out.append("os")
""",
}

PLAIN = 'def f(x):\n    if x:\n        return "é"\n    return 0\nout = f(1)\n'
ENCODINGS = {
    "bom": PLAIN.encode("utf-8-sig"),
    "crlf": PLAIN.replace("\n", "\r\n").encode(),
    "cr": PLAIN.replace("\n", "\r").encode(),
    "latin_1": ("# coding: latin-1\n" + PLAIN).encode("latin-1"),
    "no_final_newline": PLAIN.rstrip().encode(),
    "ends_inside_a_string": (PLAIN + "text = '''\n# the end'''").encode(),
    "form_feeds": ("\f\n" + PLAIN.replace("out", "\f\n# \u2028 \x1c\nout")).encode(),
    "tabs": PLAIN.replace("    ", "\t").encode(),
    "empty": b"",
    "only_a_comment": b"# nothing",
    "only_a_docstring": b'"""Nothing."""\n',
}
