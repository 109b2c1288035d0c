import os
import time

from sums import total


def dawdle():
    """So that a campaign can be stopped on its way."""
    time.sleep(float(os.environ.get("SLOW_BY", 0)))


def summed(values):
    dawdle()
    return total(values)


def scores(values):
    dawdle()
    return [sum(values), 3.0]
