import library

LETTERS = "!-0A]az"
NAMES = ["", *LETTERS, *(a + b for a in LETTERS for b in LETTERS)]


def matches(pattern: str) -> list[str]:
    return list(library.filter(NAMES, pattern))
