"""Becomes the binary beside this file, which then tests code with this interpreter and its packages."""

import os
import signal
import sys

# pipx and `uv tool` leave these in an environment that holds morphgrid alone, and so none of the code to test.
TOOL_MARKERS = ("pipx_metadata.json", "uv-receipt.toml")


def variables_at_start() -> dict[bytes, bytes]:
    """Under the C locale Python has since added `LC_CTYPE`, which would change the answers of some targets."""
    with open("/proc/self/environ", "rb") as file:
        entries = [entry.partition(b"=") for entry in file.read().split(b"\0")]
    return {name: value for name, equals, value in entries if name and equals}


def main() -> None:
    variables = variables_at_start()
    is_tool = any(os.path.exists(os.path.join(sys.prefix, marker)) for marker in TOOL_MARKERS)
    if not is_tool and not variables.get(b"MORPHGRID_PYTHON"):
        python = variables[b"MORPHGRID_PYTHON"] = os.fsencode(sys.executable)
        # As activating does, for targets that are commands such as `pytest` or `python3 serve.py`.
        programs, path = os.path.dirname(python), os.get_exec_path()
        if sys.prefix != sys.base_prefix and os.fsdecode(programs) not in path:
            variables[b"PATH"] = b":".join([programs, *map(os.fsencode, path)])

    # Python ignores these, and that would be inherited.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    binary = os.path.join(os.path.dirname(__file__), "morphgrid")
    try:
        os.execve(binary, ["morphgrid", *sys.argv[1:]], variables)
    except OSError as error:
        print(f"error: cannot start {binary}: {error.strerror}", file=sys.stderr)
        # Python's own status, 1, would mean that a fault was found.
        sys.exit(3)


if __name__ == "__main__":
    main()
