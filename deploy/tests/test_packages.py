"""What scripts/package makes, each installed in a clean container and used by an ordinary user without a network."""

import json
import re
from contextlib import contextmanager

import pytest
from support import ROOT, run

BASE = "morphgrid-test/debian"

NEEDS_THE_VENV = """\
[target]
{target}

[sources]
generate = "randint(1, 99)"
count = 5

[relations.doubles]
followup = "2 * x"
expect = "fy == 2 * fx"
"""
DOUBLE = """\
import sys
def double(x): return 2 * x
if __name__ == "__main__": print(double(int(sys.stdin.read())))
"""


class Container:
    def __init__(self, name):
        self.name = name

    def as_root(self, script):
        return run("docker", "exec", self.name, "bash", "-ec", script, timeout=1200).stdout

    def __call__(self, script, **options):
        """In a login shell, which puts `~/.local/bin` on PATH."""
        flags = ["--interactive", "--user=user", "--workdir=/home/user"]
        return run("docker", "exec", *flags, self.name, "bash", "-lec", script, **{"input": "", **options}).stdout

    def does_the_main_job(self, morphgrid, share, expected):
        sine = f"{morphgrid} run {share}/doc/morphgrid/examples/sine --json"
        found = json.loads(self(sine, status=1))
        assert "odd" in [finding["relation"] for finding in found["findings"]]
        assert found["digest"] == expected["digest"]
        fixed = json.loads(self(f"""{sine} --set 'target.python="sine:sine_fixed"'"""))
        assert fixed["groups"]["held"] == sum(found["groups"].values())

        self(f"{morphgrid} init first")
        assert json.loads(self(f"{morphgrid} run first --json"))["groups"]["held"] > 0
        assert "properties" in json.loads(self(f"cat {share}/morphgrid/campaign.schema.json"))
        assert "morphgrid" in self(f". {share}/bash-completion/completions/morphgrid; complete -p morphgrid")

    def tests_with(self, python, morphgrid):
        """Fails unless a function and a command both find a module that only `python` has."""
        site = "import sysconfig; print(sysconfig.get_path('purelib'))"
        self(f"""cat >"$({python} -c "{site}")/double.py" && mkdir -p own""", input=DOUBLE)
        for target in ('python = "double:double"', 'command = ["python3", "-m", "double"]'):
            self("cat >own/campaign.toml", input=NEEDS_THE_VENV.format(target=target))
            assert json.loads(self(f"{morphgrid} run own --no-cache --json"))["groups"]["held"] == 5


@pytest.fixture(scope="module")
def packages(binary, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    run(ROOT / "scripts/package", "--binary", binary, "--out", folder, timeout=1200)
    run("chmod", "-R", "a+rX", folder)
    return folder


@pytest.fixture(scope="module")
def expected(binary, tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    return json.loads(run(binary, "run", ROOT / "examples/sine", "--json", "--data", data, status=1).stdout)


@contextmanager
def debian(packages, *wanted):
    flags = ["--detach", "--rm", f"--volume={packages}:/packages:ro"]
    container = Container(run("docker", "run", *flags, BASE, "sleep", "3600").stdout.strip())
    try:
        container.as_root("useradd --create-home user && cd /packages && sha256sum --check SHA256SUMS")
        if wanted:
            container.as_root(f"apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y {' '.join(wanted)}")
        run("docker", "network", "disconnect", "bridge", container.name)
        yield container
    finally:
        run("docker", "rm", "--force", container.name)


UNPACK = "mkdir ~/.local && tar -xf /packages/morphgrid-*.tar.gz -C ~/.local --strip-components=1"
LEAN = "--no-install-recommends"


def test_the_archive_finds_the_planted_fault(packages, expected):
    with debian(packages, LEAN, "python3") as shell:
        shell(UNPACK)
        shell.does_the_main_job("morphgrid", "~/.local/share", expected)


def test_the_archive_needs_nothing_but_libc_to_test_a_command(packages):
    with debian(packages) as shell:
        shell("command -v python3", status=1)
        shell(UNPACK)
        assert json.loads(shell("morphgrid run ~/.local/share/doc/morphgrid/examples/sort --json"))["groups"]["held"]


def test_the_deb_brings_python_finds_the_planted_fault_and_leaves_nothing(packages, expected):
    with debian(packages, "/packages/*.deb") as shell:
        shell.does_the_main_job("morphgrid", "/usr/share", expected)
        assert shell.as_root("dpkg --verify morphgrid") == ""
        shell.as_root("apt-get purge -y morphgrid")
        assert shell.as_root("find /usr /etc -name '*morphgrid*'") == ""


def test_the_wheel_finds_the_planted_fault_and_tests_with_its_venv(packages, expected):
    with debian(packages, LEAN, "python3-venv") as shell:
        shell("python3 -m venv venv && venv/bin/pip install --no-index /packages/*.whl")
        shell.does_the_main_job("venv/bin/morphgrid", "venv/share", expected)
        for way in ("venv/bin/morphgrid", "venv/bin/python -m morphgrid", ". venv/bin/activate && morphgrid"):
            shell.tests_with("venv/bin/python", way)
        shell("venv/bin/pip uninstall --yes morphgrid")
        assert shell("find venv -type f -path '*morphgrid*'") == ""


def test_the_wheel_under_pipx_tests_with_the_active_venv(packages):
    with debian(packages, LEAN, "pipx") as shell:
        # pipx would first fetch a pip of its own.
        shell("python3 -m venv ~/.local/pipx/shared && pipx install --pip-args=--no-index /packages/*.whl")
        shell("python3 -m venv project")
        shell.tests_with("project/bin/python", ". project/bin/activate && morphgrid")


def test_lintian_accepts_the_deb_and_the_shells_find_their_completions(packages):
    with debian(packages, LEAN, "lintian", "zsh", "fish", "/packages/*.deb") as shell:
        shell("lintian --fail-on error,warning /packages/*.deb")
        assert "--listen" in shell("man morphgrid")
        assert "replay" in shell("""fish -c 'complete --do-complete "morphgrid rep"'""")
        assert shell("zsh -c 'autoload compinit && compinit && echo $_comps[morphgrid]'") == "_morphgrid\n"


def test_auditwheel_and_twine_accept_the_wheel(packages):
    [wheel] = packages.glob("*.whl")
    verdict = " ".join(run("auditwheel", "show", wheel).stdout.split())
    tag = re.search(r'consistent with the following platform tag: "(\w+)"', verdict)[1]
    assert wheel.name.endswith(f"-{tag}.whl")
    run("twine", "check", "--strict", wheel)
