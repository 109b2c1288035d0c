from typing import Any

import library


def f(text: str, posix: int) -> Any:
    return list(library.shlex(text, posix=posix > 0, punctuation_chars=posix > 1))
