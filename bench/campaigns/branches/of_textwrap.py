from typing import Any

import library


def f(text: str, width: int, lines: int) -> Any:
    return library.wrap(library.dedent(text), width, max_lines=lines or None, placeholder="~")
