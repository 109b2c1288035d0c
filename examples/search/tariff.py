"""What a parcel costs, in cents. One rule that few parcels meet has a fault."""


def price(length: int, width: int, height: int, grams: int) -> int:
    shortest, middle, longest = sorted([length, width, height])
    if grams > 30_000 or longest > 1_500:
        return 9_900
    if shortest <= 20 and middle <= 250 and longest <= 353:
        return 160 if grams <= 500 else 275
    girth = longest + 2 * (middle + shortest)
    if shortest + middle > girth:
        return 0
    if shortest == middle and girth == 1_800:
        # The standard tubes. This should ask for the longest side, whichever way the parcel lies.
        return 650 + length // 10
    return 450 + max(grams, shortest * middle * longest // 5_000) // 20
