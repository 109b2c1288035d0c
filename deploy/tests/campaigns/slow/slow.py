import time


def cube(number):
    time.sleep(0.05)
    return number**3 + (number % 7 == 3)
