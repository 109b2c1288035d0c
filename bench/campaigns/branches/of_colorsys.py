from typing import Any

import library


def f(kind: int, a: float, b: float, c: float) -> Any:
    if kind == 0:
        return library.hls_to_rgb(*library.rgb_to_hls(a, b, c))
    if kind == 1:
        return library.hsv_to_rgb(*library.rgb_to_hsv(a, b, c))
    return library.yiq_to_rgb(a, 2 * b - 1, 2 * c - 1)
