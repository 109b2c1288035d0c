"""Runs Python targets for a morphgrid worker.

It is embedded in the binary and runs in the user's own interpreter, so it uses the standard library
alone, works on Python 3.9 and later, and imports as little as it can before the first call.
"""
