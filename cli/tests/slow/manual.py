"""The commands that the manual gives, and a shell to type them in."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

REPOSITORY = Path(__file__).parents[3]
PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
MOST_SECONDS = 3600


def commands_of(program):
    """Each use of it, whether in a block or within a sentence."""
    text = "\n".join(page.read_text() for page in PAGES)
    found = re.findall(rf"(?:^|`)({re.escape(program)}[^`#\n]*)", text, re.M)
    assert found, f"the manual has no {program}"
    return sorted({command.strip() for command in found})


@contextlib.contextmanager
def started(command, cwd=REPOSITORY, **variables):
    """No `MORPHGRID_*` variable of the caller's reaches it, as one may name a real cluster."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name == "MORPHGRID_TEST_DATA" or not name.startswith(("MORPHGRID_", "OTEL_"))
    }
    environment = {**inherited, **{name: str(value) for name, value in variables.items()}}
    options = {"cwd": cwd, "env": environment, "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["bash", "-ec", command], start_new_session=True, **options) as shell:
        try:
            yield shell
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)


def output_of(command, status=0, **where):
    with started(command, **where) as shell:
        output = shell.communicate(timeout=MOST_SECONDS)[0]
    print(output)
    assert shell.returncode == status, command
    return output
