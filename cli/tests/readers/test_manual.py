"""Runs the manual's commands as they are written, but for its ports, hosts and keys, which become the test's own."""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from sandbox import BINARY, REPOSITORY, eventually

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
# These need a release build, Docker or a cluster. Each is run, or stood in for, by what is named beside it.
ELSEWHERE = {
    r"scripts/(test|setup)": ".ci/run",
    r"scripts/demo|cargo install": "cli/tests/slow/test_installing.py",
    r"docker (build|push)": "deploy/tests/test_image.py",
    r"docker compose|cd deploy/compose|\(umask|export .*_TOKEN_FILE": "deploy/tests/test_compose.py",
    r"helm ": "deploy/tests/test_pods.py",
    r"export AWS_|.* --etcd |morphgrid worker --coordinator one": "cli/tests/cli/cluster/failover.rs",
}
SERVES = re.compile(r"morphgrid (coordinator|worker|.* --hold)")
IS_UP = re.compile("serving gRPC|joined the coordinator|stays up")


def commands(block):
    lines = (re.sub(r" +# .*", "", line).strip() for line in block.replace("\\\n", "").splitlines())
    return [line for line in lines if line and not any(re.match(start, line) for start in ELSEWHERE)]


BLOCKS = [
    pytest.param(commands(block), id=f"{page.stem}-{number}")
    for page in PAGES
    for number, block in enumerate(re.findall(r"```sh\n(.*?)```", page.read_text(), re.S))
    if commands(block)
]


class Terminal:
    """A shell for each command, which first repeats those that have changed its state."""

    def __init__(self, sandbox):
        self.sandbox, self.state, self.servers, self.ports = sandbox, [], [], {}
        path = f"{Path(BINARY).parent}:{os.environ['PATH']}"
        summary, home = str(sandbox.root / "summary"), sandbox.root / "home"
        (home / ".cargo").mkdir(parents=True)
        self.environment = {**sandbox.environment, "PATH": path, "HOME": str(home), "GITHUB_STEP_SUMMARY": summary}
        self.environment["MORPHGRID_LISTEN"] = self.localised("127.0.0.1:7700")

    def localised(self, command):
        def port(found):
            with socket.create_server(("127.0.0.1", 0)) as free:
                return self.ports.setdefault(found[0], f":{free.getsockname()[1]}")

        return re.sub(r":77\d\d", port, command.replace("0.0.0.0", "127.0.0.1").replace("HOST", "localhost"))

    def type(self, command):
        command, log = self.localised(command).removesuffix("&"), self.sandbox.root / "terminal.log"
        script = "\n".join(["set -e", *self.state, command])
        with log.open("w") as output:
            options = {"cwd": self.sandbox.work, "env": self.environment, "stdout": output, "stderr": output}
            shell = subprocess.Popen(["bash", "-c", script], start_new_session=True, **options)
        self.servers.append(shell)
        if SERVES.match(command):
            eventually("it is up", lambda: shell.poll() is not None or IS_UP.search(log.read_text()))
            assert shell.poll() is None, log.read_text()
            log.unlink()
        else:
            assert shell.wait(120) == 0, log.read_text()
        if "--hold" in command:
            self.close()
        self.state += re.findall(r"(?:^|&& )((?:export |cd |\w+=).*)", command)

    def close(self):
        for shell in reversed(self.servers):
            if shell.poll() is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(shell.pid, signal.SIGKILL)
                shell.wait()


@pytest.mark.parametrize("block", BLOCKS)
def test_a_block_of_commands_works(sandbox, block):
    shutil.copytree(REPOSITORY / "examples/stddev", sandbox.work / "examples/stddev")
    text = " ".join(block)
    if "morphgrid init" not in text:
        sandbox.morphgrid(0, "init", "my-campaign" if "my-campaign" in text else ".")
    for campaign in sandbox.work.rglob("campaign.toml"):
        campaign.write_text(re.sub(r"count = [\d_]+", "count = 20", campaign.read_text()))
    if "last-good" in text:
        sandbox.morphgrid(0, "run", "my-campaign", "--out", "last-good")
    with contextlib.closing(Terminal(sandbox)) as terminal:
        for command in block:
            terminal.type(command)


def test_the_demo_finds_its_fault(sandbox):
    (sandbox.root / "release").mkdir()
    cargo = sandbox.root / "release/cargo"
    build = "build --release --locked -p morphgrid"
    cargo.write_text(f'#!/bin/sh\n[ "$*" = "{build}" ] && ln -s "{BINARY}" "{cargo.parent}/morphgrid"')
    cargo.chmod(0o755)
    variables = {"PATH": f"{cargo.parent}:{os.environ['PATH']}", "CARGO_TARGET_DIR": str(sandbox.root)}
    done = subprocess.run(
        REPOSITORY / "scripts/demo", env={**sandbox.environment, **variables}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "FAILED" in done.stdout and "cargo install --locked --path cli" in done.stdout


@pytest.mark.parametrize("page", [*PAGES, REPOSITORY / "examples/README.md"], ids=lambda page: page.stem)
def test_every_flag_and_link_of_a_page_exists(page):
    def help_of(*command):
        return subprocess.run([BINARY, *command, "--help"], capture_output=True, text=True, check=True).stdout

    text = page.read_text()
    for command, rest in set(re.findall(r"morphgrid ((?:corpus )?[a-z]+) ([^`\n]*--[^`\n]*)", text)):
        assert set(re.findall(r"--[a-z-]+", rest)) <= set(re.findall(r"--[a-z-]+", help_of(*command.split())))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", text)):
        linked = page.parent / path if path else page
        assert linked.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings], (path, anchor)
