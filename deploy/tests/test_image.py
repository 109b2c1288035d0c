"""The manual's `docker build` and `docker push`, with a registry of the test's own on loopback."""

import json
import re
import shlex
import subprocess

import pytest
from support import ENVIRONMENT, ROOT, eventually, free_ports, run


@pytest.fixture
def registry(tmp_path):
    address, settings, log = f"127.0.0.1:{free_ports(1)[0]}", tmp_path / "registry.yaml", tmp_path / "registry.log"
    storage = {"filesystem": {"rootdirectory": str(tmp_path / "images")}}
    settings.write_text(json.dumps({"version": "0.1", "storage": storage, "http": {"addr": address}}))
    command = ["docker-registry", "serve", settings]
    with log.open("w") as output, subprocess.Popen(command, env=ENVIRONMENT, stdout=output, stderr=output) as server:
        try:
            eventually("the registry listens", lambda: f"listening on {address}" in log.read_text(), seconds=30)
            yield address
        finally:
            server.kill()


def in_the_manual(start, registry):
    """The first is for the image without CUDA, whose base can be made without a pull."""
    line = re.search(rf"^{start} .*", (ROOT / "docs/deploy.md").read_text(), re.M)[0]
    return shlex.split(line.replace("REGISTRY", registry))


def test_the_image_works_once_pushed_and_pulled(registry, build_arguments):
    build, push = in_the_manual("docker build", registry), in_the_manual("docker push", registry)
    name = push[-1]
    assert name.startswith(f"{registry}/")
    run(*build, *(f"--build-arg={key}={value}" for key, value in build_arguments.items()), cwd=ROOT, timeout=1200)
    try:
        run(*push)
        run("docker", "rmi", "--no-prune", name)
        run("docker", "pull", name)
        script = "morphgrid init first >&2 && morphgrid run first --json"
        done = run("docker", "run", "--rm", "--network=none", "--entrypoint=sh", name, "-c", script)
        assert json.loads(done.stdout)["groups"]["held"] > 0
    finally:
        run("docker", "rmi", "--no-prune", name, status=None)
