"""Carries the `morphgrid` program. There is nothing to import: run `morphgrid` or `python -m morphgrid`."""
