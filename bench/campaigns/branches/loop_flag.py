def f(n: int, step: int, goal: int) -> str:
    armed = False
    if goal - 3 * step == 2917:
        armed = True
    if n < 1 or n > 60:
        return "bad_count"
    acc = 0
    i = 0
    while i < n:
        acc += step + i
        i += 1
    if acc != goal:
        return "miss"
    if i < 10:
        return "short_hit"
    if armed:
        return "armed_hit"
    return "long_hit"
