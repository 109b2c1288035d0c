"""scripts/package on a small stand-in for the binary. `deploy/tests/run packages` tests the real packages."""

import hashlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
VERSION = re.search(r'^version = "(.+)"', (ROOT / "Cargo.toml").read_text(), re.MULTILINE)[1]
RUST = Path(subprocess.check_output(["rustc", "--print=sysroot"], text=True).strip())

pytestmark = [
    pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs dpkg-dev"),
    pytest.mark.skipif(not (RUST / "share/doc/rust/licenses").is_dir(), reason="needs rustup's Rust, with its notices"),
]

# It answers what the packaging asks, and runs any other arguments as a command.
STAND_IN = r"""
#include <stdio.h>
#include <unistd.h>
int main(int count, char **words) {
    if (words[1][0] == '/') return execv(words[1], words + 1);
    puts(words[count - 1][2] == 'v' ? "morphgrid " VERSION : CARRIED);
}
"""


def stand_in(folder, version=VERSION, carried="etcdserverpb"):
    defines = [f'-DVERSION="{version}"', f'-DCARRIED="{carried}"']
    subprocess.run(["cc", "-xc", "-", *defines, "-o", folder / "built"], input=STAND_IN, text=True, check=True)
    return folder / "built"


def package(binary, out, env=None, umask=0o022):
    command = [ROOT / "scripts/package", "--binary", binary, "--out", out]
    variables = {**os.environ, "SOURCE_DATE_EPOCH": "1700000000", **(env or {})}
    return subprocess.run(command, capture_output=True, text=True, env=variables, umask=umask)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    done = package(stand_in(folder, carried="etcdserverpb GLIBC_2.99"), folder / "out")
    assert done.returncode == 0, done.stderr
    return folder / "out"


@pytest.fixture(scope="module")
def venv(made, tmp_path_factory):
    """pip would refuse the tag of so new a glibc, as it should."""
    folder = tmp_path_factory.mktemp("with a space")
    wheel = shutil.copy(next(made.glob("*.whl")), folder / f"morphgrid-{VERSION}-py3-none-any.whl")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    subprocess.run([*pip, "install", "--quiet", "--no-index", "--no-compile", wheel], check=True)
    return folder


def variables_of_the_binary(*launcher, **given):
    printed = subprocess.check_output([*launcher, "/usr/bin/env"], env={"PATH": "/usr/bin", **given}, text=True)
    return dict(line.split("=", 1) for line in printed.splitlines())


def test_the_checksums_are_those_of_the_three_packages(made):
    listed = [line.split("  ") for line in (made / "SHA256SUMS").read_text().splitlines()]
    assert sorted(Path(name).suffix for _, name in listed) == [".deb", ".gz", ".whl"]
    assert all(hashlib.sha256((made / name).read_bytes()).hexdigest() == digest for digest, name in listed)


def test_another_time_zone_and_umask_give_the_same_bytes(made, tmp_path):
    assert package(made.with_name("built"), tmp_path, env={"TZ": "XYZ-11"}, umask=0o077).returncode == 0
    assert (tmp_path / "SHA256SUMS").read_text() == (made / "SHA256SUMS").read_text()


def test_a_library_inside_the_binary_raises_the_glibc_floor(made):
    assert "-manylinux_2_99_" in next(made.glob("*.whl")).name
    assert "libc6 (>= 2.99)" in subprocess.check_output(["dpkg-deb", "-f", *made.glob("*.deb"), "Depends"], text=True)


def test_the_notices_cover_every_crate_that_is_linked(made):
    with tarfile.open(next(made.glob("*.tar.gz"))) as archive:
        [name] = [name for name in archive.getnames() if name.endswith("/THIRD-PARTY-NOTICES.txt")]
        notices = archive.extractfile(name).read().decode()
    tree = ["cargo", "tree", "--locked", "--package=morphgrid", "--features=etcd", "--edges=normal", "--prefix=none"]
    linked = re.findall(r"^(?!morphgrid)(\S+) v(\S+)", subprocess.check_output(tree, cwd=ROOT, text=True), re.MULTILINE)
    assert len(linked) > 100
    assert [crate for crate in linked if f"\n{' '.join(crate)} (" not in notices] == []


@pytest.mark.parametrize(
    ("flaw", "cause"), [({"version": "0.0.0"}, "`morphgrid 0.0.0`"), ({"carried": "plain"}, "--features etcd")]
)
def test_the_wrong_binary_is_refused(tmp_path, flaw, cause):
    done = package(stand_in(tmp_path, **flaw), tmp_path / "out")
    assert (done.returncode, cause in done.stderr, (tmp_path / "out").exists()) == (1, True, False)


def test_the_launcher_adds_its_environment_and_nothing_else(venv):
    expected = {"MORPHGRID_PYTHON": f"{venv}/bin/python", "PATH": f"{venv}/bin:/usr/bin"}
    assert variables_of_the_binary(venv / "bin/python", "-m", "morphgrid") == expected
    assert variables_of_the_binary(venv / "bin/morphgrid").items() >= expected.items()


def test_the_launcher_yields_to_a_chosen_interpreter(venv):
    found = variables_of_the_binary(venv / "bin/python", "-m", "morphgrid", MORPHGRID_PYTHON="pypy3")
    assert found == {"MORPHGRID_PYTHON": "pypy3", "PATH": "/usr/bin"}


def test_the_launcher_leaves_no_signal_ignored(venv):
    command = [venv / "bin/morphgrid", "/bin/sh", "-c", "kill -s XFSZ $$"]
    assert subprocess.run(command, cwd=venv).returncode == -signal.SIGXFSZ
