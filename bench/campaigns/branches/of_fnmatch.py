from typing import Any

import library


def f(text: str) -> Any:
    return library.translate(text)
