from typing import Any

import library


def f(text: str) -> Any:
    return str(library.ip_network(text))
