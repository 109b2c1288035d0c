# Each is in the names of a few dozen characters, or a few hundred.
WORDS = [
    "acute", "bracket", "caron", "circled", "dot above", "equal", "five", "fraction", "greek small", "harpoon",
    "integral", "macron", "roman numeral", "star", "ten", "tilde", "triangle", "white square", "zero",
]

def a_filter():
    return choice([
        {"category__startswith": choice(["L", "M", "N", "P", "S"])},
        {"name__contains": choice(["LETTER", "WITH", "SIGN", "LEFT", "-"])},
        {"code__gt": randint(0, 0x3000)},
        {"number__notnull": 1},
    ])

def categories(rows):
    return sorted(set([row["category"] for row in rows]))
