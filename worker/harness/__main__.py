"""The entry point that a worker starts Python on."""

from morphgrid_harness import zygote

if __name__ == "__main__":
    zygote.serve()
