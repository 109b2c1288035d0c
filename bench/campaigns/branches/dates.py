LENGTHS = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)


def days_in(year: int, month: int) -> int:
    if month == 2 and year % 4 == 0 and (year % 100 != 0 or year % 400 == 0):
        return 29
    return LENGTHS[month - 1]


def f(year: int, month: int, day: int) -> str:
    if year < 1 or not 1 <= month <= 12:
        return "no such month"
    if not 1 <= day <= days_in(year, month):
        return "no such day"
    if (year, month) == (1582, 10) and 4 < day < 15:
        return "skipped by the reform"
    if day == 29 and month == 2:
        if year % 400 == 0:
            return "leap day of a century"
        return "leap day"
    if day == days_in(year, month):
        if month == 12:
            return "last of the year"
        return "last of the month"
    if day * month == year % 100 and year * 372 + month * 31 + day > 3_700_000:
        return "late product"
    return "plain"
