"""What an earlier release stored opens whole, and what was written for it means the same. See `../formats/`."""

import json
import shutil
import tarfile

import pytest
from sandbox import BINARY, REPOSITORY, eventually

FORMATS = sorted((REPOSITORY / "cli/tests/formats").glob("[0-9]*"))


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def frozen(request, sandbox):
    shutil.copytree(request.param / "campaigns", sandbox.work, dirs_exist_ok=True)
    with tarfile.open(request.param / "data.tar.gz") as archive:
        archive.extractall(sandbox.root, filter="data")
    return request.param


def within(new, old):
    """`new` without the fields that later releases have added."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: within(value, old[key]) for key, value in new.items() if key in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(within, new, old))
    return new


def ask(sandbox, *arguments):
    return json.loads(sandbox.start(BINARY, *arguments, "--json").communicate(timeout=300)[0])


def assert_whole(sandbox, expected):
    assert {it["id"] for it in ask(sandbox, "list")} == {it["id"] for it in expected["finished"] + expected["stopped"]}
    for result in expected["finished"]:
        assert within(ask(sandbox, "report", result["id"], "--out=../out"), result) == result
    assert sandbox.morphgrid(0, "corpus", "export", "kept") == expected["corpus"] != ""


def test_runs_are_shown_whole_and_go_on_where_they_stopped(sandbox, frozen):
    expected = json.loads((frozen / "expected.json").read_text())["run"]
    assert_whole(sandbox, expected)
    for result in expected["finished"]:
        sandbox.morphgrid(1, "replay", f"{result['name']}.toml", result["findings"][0]["id"])
    for stopped in expected["stopped"]:
        result = ask(sandbox, "run", stopped["campaign"], "--seed=7")
        assert (result["id"], result["digest"]) == (stopped["id"], stopped["digest"])


def test_a_coordinators_campaigns_are_shown_whole_and_go_on_where_they_stopped(sandbox, frozen):
    expected = json.loads((frozen / "expected.json").read_text())["coordinator"]
    sandbox.coordinator()
    assert_whole(sandbox, expected)
    sandbox.start(BINARY, "worker")
    for stopped in expected["stopped"]:
        sandbox.morphgrid(0, "resume", stopped["id"])
        eventually("it has ended", lambda stopped=stopped: ask(sandbox, "status", stopped["id"])["ended"], 300)
        assert ask(sandbox, "report", stopped["id"])["digest"] == stopped["digest"]


def test_a_result_serves_as_a_baseline_and_to_replay_from(sandbox, frozen):
    path, elsewhere = frozen / "result.json", f"--data={sandbox.root / 'other'}"
    old = json.loads(path.read_text())
    campaign = f"{old['name']}.toml"
    new = json.loads(sandbox.morphgrid(0, "run", campaign, "--json", "--baseline", path, elsewhere))
    assert (new["digest"], new["baseline"]["known"]) == (old["digest"], len(old["findings"]))
    sandbox.morphgrid(1, "replay", campaign, old["findings"][0]["id"], "--from", path, f"{elsewhere}-still")


def offers(schema, path=""):
    """Every key, choice and default, by its path."""
    if isinstance(schema, list):
        return set().union(*(offers(part, path) for part in schema))
    if not isinstance(schema, dict):
        return set()
    own = {f"{path} = {choice}" for choice in schema.get("enum", [])}
    own |= {f"{path}.{key}" for key in schema.get("properties", {})}
    own |= {f"{path} is by default {schema['default']}"} if "default" in schema else set()
    return own.union(*(offers(part, f"{path}.{key}") for key, part in schema.items()))


def test_the_campaign_file_keeps_its_keys_choices_and_defaults(sandbox, frozen):
    old = offers(json.loads((frozen / "campaign.schema.json").read_text()))
    assert len(old) > 300
    assert old - offers(json.loads(sandbox.morphgrid(0, "schema"))) == set()
