"""Reads and writes lengths of time such as `1h30m`."""

UNITS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}


def parse(text: str) -> int:
    seconds, digits = 0, ""
    for character in text:
        if character.isdecimal():
            digits += character
        elif character in UNITS and digits:
            seconds += int(digits) * UNITS[character]
            digits = ""
        elif not character.isspace():
            raise ValueError(f"unexpected {character!r}")
    if digits:
        raise ValueError(f"{digits} has no unit")
    return seconds


def show(seconds: int) -> str:
    if seconds < 0:
        return "-" + show(-seconds)
    parts = []
    for unit, size in UNITS.items():
        count, seconds = divmod(seconds, size)
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts) or "0s"
