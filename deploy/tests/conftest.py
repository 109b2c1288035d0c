import shutil
from pathlib import Path

import pytest
from client import SLOW, Client
from support import ROOT, run


def pytest_addoption(parser):
    parser.addoption("--binary", type=Path, default=ROOT / "target/debug/morphgrid", help="the morphgrid to test")


@pytest.fixture(scope="session")
def binary(request):
    path = request.config.getoption("--binary").resolve()
    assert path.is_file(), f"{path} is missing: run `cargo build --features etcd`, or give --binary=PATH"
    return path


@pytest.fixture(scope="session")
def build_arguments(binary):
    """Those with which deploy/Dockerfile needs neither a registry nor Rust."""
    ready = "target/image/morphgrid"
    (ROOT / ready).parent.mkdir(parents=True, exist_ok=True)
    if binary != ROOT / ready:
        shutil.copy(binary, ROOT / ready)
    return {"BASE_IMAGE": "morphgrid-test/debian", "BINARY": ready}


@pytest.fixture(scope="session")
def image(build_arguments):
    name = "morphgrid-test/morphgrid:latest"
    flags = [f"--build-arg={key}={value}" for key, value in build_arguments.items()]
    run("docker", "build", "--file=deploy/Dockerfile", "--tag", name, *flags, ".", cwd=ROOT, timeout=1200)
    return name


@pytest.fixture(scope="session")
def local_result(binary, tmp_path_factory):
    result = Client(binary, tmp_path_factory.mktemp("local"))("run", SLOW, "--jobs=48", status=1)
    assert result["groups"]["held"] > result["groups"]["violated"] > 0
    return result
