def f(a: int, b: int, c: int) -> str:
    if 3 * a + 2 * b - c != -2143:
        return "none"
    if a - 4 * b + 3 * c != 15335:
        return "one"
    if 4 * a - 2 * b + 2 * c > 13500:
        return "infeasible"
    if 2 * a + b + 5 * c != 12806:
        return "two"
    return "three"
