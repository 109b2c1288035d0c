def f(a, b=1):
    for i in a:
        if not i or 0 < i <= b:
            b -= max(i, "s")[1:]
            break
    return -b
