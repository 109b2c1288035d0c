"""The entry point that a worker starts Python on."""

import sys

if __name__ == "__main__":
    # The harness's folder is the worker's own, and its compiled form saves time at every start.
    users_choice, sys.dont_write_bytecode = sys.dont_write_bytecode, False
    from morphgrid_harness import zygote

    sys.dont_write_bytecode = users_choice
    zygote.serve()
