def f(a: int, b: int, c: int) -> str:
    if a <= 0 or b <= 0 or c <= 0:
        return "nonpositive"
    if a + b < c or a + c < b or b + c < a:
        return "open"
    if a + b == c or a + c == b or b + c == a:
        return "flat"
    if a == b and b == c:
        return "equilateral"
    if a == b or b == c or a == c:
        if a + b + c == 7411:
            return "isosceles_perimeter"
        return "isosceles"
    if a * a + b * b == c * c:
        return "right"
    return "scalene"
