"""The entry point that a worker starts Python on."""

import os
import sys

if __name__ == "__main__":
    if getattr(sys.flags, "safe_path", False):
        sys.path.insert(0, os.path.dirname(__file__))
    # The harness's folder is the worker's own, and its compiled form saves time at every start.
    users_choice, sys.dont_write_bytecode = sys.dont_write_bytecode, False
    from morphgrid_harness import zygote

    sys.dont_write_bytecode = users_choice
    zygote.serve()
