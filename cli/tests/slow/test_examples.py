"""Runs each row of the tables in examples/README.md, at its full size and with its own requirements."""

import contextlib
import json
import re
import shutil
import socket
import tempfile
import time

import pytest
from manual import REPOSITORY, commands_of, output_of, started

PAGE = (REPOSITORY / "examples/README.md").read_text()
ROWS = re.findall(r"^\| (`morphgrid run .*?) \| (.*) \| (\d)(.*)\|$", PAGE, re.M)
assert len(ROWS) == PAGE.count("\n| `morphgrid ") > 0
LIBRARIES = re.findall(r"^\| `examples/(\w+)` \|.*?\| (\d+) of ", PAGE, re.M)
assert len(LIBRARIES) == len(list(REPOSITORY.glob("examples/*/fetch")))
SERVICE = ("127.0.0.1", 8001)


def commands(first_cell, shows):
    run, *then = re.findall("`(.*?)`", first_cell)
    return re.findall("first `(morphgrid .*?)`", shows), [run, *(f"morphgrid run {folder}" for folder in then)]


@contextlib.contextmanager
def search_service():
    # This fails if the port is another's, which the campaign would otherwise send its requests to.
    socket.create_server(SERVICE).close()
    with started("python3 examples/web-search/serve.py >&2") as server:
        deadline = time.monotonic() + 120
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(SERVICE) == 0:
                    break
            assert server.poll() is None and time.monotonic() < deadline, "the service did not start"
            time.sleep(0.2)
        yield


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row[0].split("`")[1].removeprefix("morphgrid run examples/"))
def test_an_example_ends_as_the_table_says(row):
    first_cell, shows, status, remark = row
    preparations, runs = commands(first_cell, shows)
    with contextlib.ExitStack() as stack:
        # pytest would keep it, and it may hold gigabytes of torch.
        data = stack.enter_context(tempfile.TemporaryDirectory())
        if "web-search" in first_cell:
            stack.enter_context(search_service())
        for command in preparations:
            output_of(command, MORPHGRID_DATA=data)
        for command in runs:
            result = json.loads(output_of(f"{command} --json", int(status), MORPHGRID_DATA=data))

    # A target that only crashes would exit with 1 too.
    kinds = {finding["kind"] for finding in result["findings"]}
    assert kinds == ({"violation"} if status == "1" or "with findings" in remark else set())
    assert result["groups" if result["relations"] else "sources_alone"]["held"] > 0


@pytest.mark.parametrize(("name", "killed"), LIBRARIES)
def test_a_fetched_library_loses_about_as_many_mutants_as_the_table_says(name, killed, tmp_path):
    """The number moves with the versions of Python and the compilers."""
    folder = shutil.copytree(REPOSITORY / "examples" / name, tmp_path / name)
    command = """./fetch >&2 && morphgrid run . --json --set 'mutants.equivalence="none"' """
    result = json.loads(output_of(command, cwd=folder, MORPHGRID_DATA=tmp_path / "data"))
    assert result["mutation"]["killed"] == pytest.approx(int(killed), rel=0.2)


def test_another_python_takes_the_place_of_the_requirements(tmp_path):
    output_of("python3 -m venv own && own/bin/pip install --quiet networkx", cwd=tmp_path)
    command = "morphgrid run examples/shortest-path --count 50 --set target.requirements=[] --json"
    result = output_of(command, MORPHGRID_DATA=tmp_path / "data", MORPHGRID_PYTHON=tmp_path / "own/bin/python")
    assert json.loads(result)["groups"]["held"] > 0
    assert not list(tmp_path.glob("data/environments/*/pyvenv.cfg"))


def test_a_copy_of_an_installed_library_is_mutated(tmp_path):
    folder = tmp_path / "campaign"
    folder.mkdir()
    (folder / "campaign.toml").write_text("""
        target.python = "inflection:underscore"
        sources = { generate = 'text(1, 12, "abAB-")', count = 100 }
        relations.again = { followup = "fx", expect = "fy == fx" }
        mutants.of = ["inflection/*.py"]
    """)
    (copy,) = commands_of("pip install --no-deps")
    output_of(copy.replace("NAME", "inflection==0.5.1"), cwd=folder)
    result = json.loads(output_of("morphgrid run . --json", cwd=folder, MORPHGRID_DATA=tmp_path / "data"))
    assert result["mutation"]["killed"] > 0
