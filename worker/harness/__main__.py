"""The entry point that a worker starts Python on."""

import gc
import os
import sys

if __name__ == "__main__":
    if getattr(sys.flags, "safe_path", False):
        sys.path.insert(0, os.path.dirname(__file__))
    # The harness's folder is the worker's own, and its compiled form saves time at every start.
    users_choice, sys.dont_write_bytecode = sys.dont_write_bytecode, False
    # Nothing that it imports is garbage, and a collection would only touch every page.
    gc.disable()
    from morphgrid_harness import zygote

    gc.freeze()
    gc.enable()
    sys.dont_write_bytecode = users_choice
    zygote.serve()
