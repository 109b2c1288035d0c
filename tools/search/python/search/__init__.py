"""The Python half of `search`, `concolic` and `weak-mutation`."""
