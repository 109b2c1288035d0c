"""The files of `--out`, as other programs read them."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import jsonschema
import pytest
from junitparser import Error, Failure, JUnitXml
from markdown_it import MarkdownIt
from sandbox import HOSTILE, PRICES


def cases_of(sandbox, folder="out"):
    [suite] = JUnitXml.fromfile(str(sandbox.work / folder / "junit.xml"))
    return suite, {case.name: case for case in suite}


def genhtml(trace, tmp_path):
    """The figures that it prints. It runs in another folder, as a CI step may."""
    program = shutil.which("genhtml") or pytest.skip("needs lcov")
    ran = subprocess.run([program, "--branch-coverage", trace], cwd=tmp_path, capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")
    found = re.findall(r"\((\d+) of (\d+) (line|branch)", ran.stdout)
    return {unit: {"covered": int(covered), "total": int(total)} for covered, total, unit in found}


def test_mutation_json_is_valid_by_strykers_schema(shop, hostile):
    data = os.environ.get("MORPHGRID_TEST_DATA") or pytest.skip("needs MORPHGRID_TEST_DATA")
    schema = json.loads(Path(data, "schemas/mutation-testing-report-schema.json").read_text())
    for sandbox in (shop, hostile):
        report = json.loads(sandbox.read("out/mutation.json"))
        assert report["files"]
        jsonschema.validate(report, schema)


def test_strykers_mutants_lie_where_ours_do_and_give_our_score(shop):
    [(path, file)] = json.loads(shop.read("out/mutation.json"))["files"].items()
    assert (path, file["source"], file["language"]) == ("prices.py", PRICES, "python")
    theirs = {mutant["id"]: mutant for mutant in file["mutants"]}
    lines = PRICES.splitlines()

    def applied(mutant):
        start, end = mutant["location"]["start"], mutant["location"]["end"]
        return (
            lines[start["line"] - 1][: start["column"] - 1]
            + mutant["replacement"]
            + lines[end["line"] - 1][end["column"] - 1 :]
        )

    for ours in shop.result["mutation"]["mutants"]:
        if ours["operator"] != "overlay":
            assert ours["diff"].endswith(f"+{applied(theirs[ours['id']])}\n")
    assert (theirs["doubled"]["location"]["start"]["line"], applied(theirs["doubled"])) == (
        7,
        "        amount += 2 * price",
    )
    assert [theirs[name]["status"] for name in ("same", "broken")] == ["Ignored", "CompileError"]
    statuses = [mutant["status"] for mutant in theirs.values()]
    killed, missed = statuses.count("Killed"), statuses.count("Survived") + statuses.count("NoCoverage")
    assert "NoCoverage" in statuses and killed / (killed + missed) == shop.result["mutation"]["score"]


def test_genhtml_reads_lcov_info_to_our_figures(shop, hostile, tmp_path):
    for sandbox in (shop, hostile):
        coverage = sandbox.result["coverage"]
        assert genhtml(sandbox.work / "out/lcov.info", tmp_path) == {
            "line": coverage["lines"],
            "branch": coverage["branches"],
        }
    assert f"SF:{shop.work / 'prices.py'}\n" in shop.read("out/lcov.info")
    assert "DA:4,0\n" in shop.read("out/lcov.info")


def test_report_writes_the_same_files_later_and_elsewhere(shop, sandbox, tmp_path):
    sandbox.write("prices.py", "# not the file that ran")
    sandbox.morphgrid(1, "report", shop.result["id"], "--data", shop.root / "data", "--out", "later")
    for name in ("result.json", "mutation.json"):
        assert sandbox.read(f"later/{name}") == shop.read(f"out/{name}")
    assert sandbox.read("later/covered-sources/prices.py") == PRICES
    assert genhtml(sandbox.work / "later/lcov.info", tmp_path)["line"] == shop.result["coverage"]["lines"]


def test_junit_fails_the_relations_that_fail_the_run(shop):
    suite, cases = cases_of(shop)
    failing = {name for name, case in cases.items() if any(isinstance(it, Failure) for it in case.result)}
    assert (suite.tests, suite.failures, failing) == (4, 2, {"order", "pair"})
    assert "fy == fx" in cases["order"].result[0].text and "ZeroDivisionError" in cases["pair"].result[0].text


@pytest.mark.parametrize(
    ("code", "setting", "name", "kind"),
    [
        (1, "mutants={of=['m.py'], min_score=0.5}", "(mutation score)", Failure),
        (2, "target.python='absent:f'", "(campaign)", Error),
        (2, "relations.r.expct='True'", "(campaign)", Error),
        (2, "relations.r.when='False'", "(campaign)", Error),
    ],
)
def test_junit_is_never_green_for_a_run_that_is_not(sandbox, code, setting, name, kind):
    sandbox.write("m.py", "def f(x):\n    return x + 1\n")
    sandbox.write("campaign.toml", "target.python='m:f'\nsources={generate='1',count=2}\nrelations.r.expect='True'")
    sandbox.run(code, "--out", "out", "--set", setting)
    assert [type(result) for result in cases_of(sandbox)[1][name].result] == [kind]


def test_hostile_text_stays_text_in_xml(hostile):
    suite, cases = cases_of(hostile)
    assert suite.name.startswith(HOSTILE.split("\x1b")[0] + "\\u{1b}[31m")
    assert "<img src=x onerror=alert(1)>" in cases[suite.name].result[0].text


def test_hostile_text_stays_text_in_markdown(hostile):
    blocks = MarkdownIt("gfm-like").parse(hostile.read("out/summary.md"))
    inline = [token for block in blocks for token in block.children or []]
    assert not [token for token in blocks + inline if token.type.startswith(("html", "link", "image"))]
    assert not [token for token in inline if token.type == "text" and re.search("onerror|@all|end$", token.content)]
    assert [block.tag for block in blocks if block.type == "heading_open"] == ["h2", "h3", "h3"]
    assert sum(block.type == "td_open" for block in blocks) == 7
    assert any("onerror" in block.content for block in blocks if block.type == "fence")


def test_no_escape_sequence_reaches_a_terminal_or_a_text_file(hostile):
    commands = [(1, "report", hostile.result["id"]), (0, "status", hostile.result["id"]), (0, "list")]
    texts = [hostile.morphgrid(*command) for command in commands]
    texts += [hostile.read(f"out/{name}") for name in ("report.txt", "summary.md", "junit.xml")]
    assert all("onerror" in text and not re.search("[\x1b\x07\u202e]", text) for text in texts)
