import pytest
from durations import parse, show


@pytest.mark.parametrize(("text", "seconds"), [("45s", 45), ("2m", 120), ("1h30m", 5_400), ("1d 1s", 86_401), ("", 0)])
def test_units_add_up(text: str, seconds: int) -> None:
    assert parse(text) == seconds


@pytest.mark.parametrize("text", ["5", "h", "3x"])
def test_nonsense_is_refused(text: str) -> None:
    with pytest.raises(ValueError):
        parse(text)


@pytest.mark.parametrize("seconds", [0, 59, 60, 3_661, 1_000_000])
def test_what_is_shown_can_be_read(seconds: int) -> None:
    assert parse(show(seconds)) == seconds


@pytest.mark.xfail(reason="fractions are not read", strict=True)
def test_fractions() -> None:
    assert parse("1.5h") == 5_400
