"""Builds and installs morphgrid in each way that the manual gives, and uses what comes of it."""

import json
import os
import re
import shutil

import pytest
from manual import REPOSITORY, commands_of, output_of

# The endpoint is never tried: a build with the feature stops sooner, at the missing file.
NEEDS_ETCD = (
    'morphgrid coordinator --listen 127.0.0.1:0 --etcd 127.0.0.1:1 --etcd-ca absent.pem --blobs "file://$PWD" 2>&1'
)


def use(programs, folder, has_etcd):
    assert (programs / "morphgrid").is_file()
    where = {"cwd": folder, "PATH": f"{programs}:{os.environ['PATH']}", "MORPHGRID_DATA": folder / "data"}
    output_of("morphgrid init my-campaign", **where)
    assert json.loads(output_of("morphgrid run my-campaign --json", **where))["groups"]["held"] > 0
    assert ("absent.pem" if has_etcd else "--features etcd") in output_of(NEEDS_ETCD, 2, **where)


def test_the_demo_finds_its_fault(tmp_path):
    assert "violation in odd" in output_of("scripts/demo", MORPHGRID_DATA=tmp_path)


@pytest.mark.parametrize("command", commands_of("cargo install"))
def test_cargo_installs_a_binary_that_works(command, tmp_path):
    output_of(command, CARGO_INSTALL_ROOT=tmp_path)
    use(tmp_path / "bin", tmp_path, has_etcd="--features etcd" in command)


def test_the_packages_are_built_from_source(tmp_path):
    """deploy/tests/test_packages.py installs all three, but makes them of a ready binary."""
    output_of('scripts/package --out "$OUT"', OUT=tmp_path)
    (check,), (unpack,) = commands_of("sha256sum"), commands_of("mkdir -p ~/.local")
    assert output_of(check, cwd=tmp_path).count(": OK") == 3
    output_of(unpack, cwd=tmp_path, HOME=tmp_path)
    use(tmp_path / ".local/bin", tmp_path, has_etcd=True)

    for_uv = tmp_path / "uv"
    for_uv.mkdir()
    install = "python3 -m venv own && own/bin/pip install --quiet uv && own/bin/uv tool install --offline ../*.whl"
    output_of(install, cwd=for_uv, UV_TOOL_DIR=for_uv / "tools", UV_TOOL_BIN_DIR=for_uv / "bin", UV_NO_CACHE=1)
    use(for_uv / "bin", for_uv, has_etcd=True)


def test_a_renewed_baseline_of_the_protos_notices_a_lost_field(tmp_path):
    protos = shutil.copytree(REPOSITORY / "proto", tmp_path / "proto", ignore=shutil.ignore_patterns("*.binpb"))
    (renew,) = re.findall(r"^# +(buf .*)", (protos / "buf.yaml").read_text(), re.M)
    check = "buf breaking --against released.binpb"
    output_of(f"{renew} && {check}", cwd=protos)
    for file in protos.glob("morphgrid/v1/*.proto"):
        file.write_text(re.sub(r"^ +string \w+ = \d+;$", "", file.read_text(), count=1, flags=re.M))
    assert "was deleted" in output_of(check, 100, cwd=protos)
