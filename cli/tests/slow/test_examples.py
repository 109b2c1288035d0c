"""Runs each row of the table in examples/README.md, at its full size and with its own requirements."""

import contextlib
import json
import re
import socket
import tempfile
import time

import pytest
from manual import REPOSITORY, output_of, started

PAGE = (REPOSITORY / "examples/README.md").read_text()
ROWS = re.findall(r"^\| (`morphgrid run .*?) \| (.*) \| (\d)(.*)\|$", PAGE, re.M)
assert len(ROWS) == PAGE.count("\n| `morphgrid ") > 0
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
    assert result["groups"]["held"] > 0
