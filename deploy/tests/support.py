"""Running programs, and waiting."""

import os
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
# Nothing in the caller's environment may lead a test to a cluster, a store or a proxy that is not its own.
FOREIGN = ("MORPHGRID_", "KUBE", "HELM_", "COMPOSE_", "AWS_", "ETCD", "OTEL_", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.upper().startswith(FOREIGN)}


def run(*command, status=0, env=None, timeout=300, **options):
    """Fails unless it exits with `status`; None allows any."""
    words = list(map(str, command))
    variables = ENVIRONMENT | (env or {})
    done = subprocess.run(words, capture_output=True, text=True, env=variables, timeout=timeout, **options)
    assert status in (None, done.returncode), f"{words} exited {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def eventually(what, attempt, seconds=120):
    """The first true value that `attempt` returns."""
    began = time.monotonic()
    while not (value := attempt()):
        assert time.monotonic() - began < seconds, f"waited {seconds} s in vain until {what}"
        time.sleep(0.5)
    print(f"{what}: after {time.monotonic() - began:.1f} s")
    return value


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]
