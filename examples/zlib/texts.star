def prose():
    """Words that come again, some far more often than others, and runs of one letter."""
    words = [text(1, 9, "eeeettaaoinshrdlucmfwypvbgkjqxz0123456789") for _ in range(randint(1, 120))]
    words.append("-" * randint(1, 300))
    return " ".join([choice(words[:randint(1, len(words))]) for _ in range(choice([0, 3, 40, 400]))])
