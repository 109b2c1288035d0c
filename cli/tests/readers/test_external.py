"""The page and the report files of another tool's shards."""

import json
import re
from xml.sax.saxutils import quoteattr

import junitparser
from playwright.sync_api import expect

NAME = "</script><img src=x onerror=alert(1)>"
CAMPAIGN = """[external]
command = ["cp", "-r", "{shard}/.", "{out}"]
shards = 2
junit = "junit.xml"
lcov = "lcov.info"
stryker = "mutation.json"
failures = "crash"
"""


def write_shards(sandbox):
    span = {"start": {"line": 1, "column": 3}, "end": {"line": 1, "column": 4}}
    mutant = {"mutatorName": "Sign", "replacement": "-", "location": span, "status": "Survived"}
    stryker = json.dumps({"files": {"sum.js": {"source": "a + b", "mutants": [mutant]}}})
    cases = ["<testcase name='fine'/>", f"<testcase name={quoteattr(NAME)}><failure>it broke</failure></testcase>"]
    for shard, case in enumerate(cases):
        sandbox.write(f"{shard}/junit.xml", f"<testsuite>{case}</testsuite>")
        sandbox.write(f"{shard}/lcov.info", f"SF:sum.js\nDA:1,{shard}\nend_of_record\n")
        sandbox.write(f"{shard}/mutation.json", stryker)
    sandbox.write("1/crash", "boom")
    sandbox.write("sum.js", "a + b")
    sandbox.write("campaign.toml", CAMPAIGN)


def test_tests_inputs_coverage_and_mutants_are_shown_as_text(page, sandbox):
    write_shards(sandbox)
    sandbox.run(1, "--out", "out")
    (suite,) = junitparser.JUnitXml.fromfile(str(sandbox.work / "out/junit.xml"))
    assert {case.name for case in suite if not case.is_passed} == {NAME, "(shards)"}

    page.goto(sandbox.url("out/report.html"))
    expect(page.locator(".tile", has_text="Tests passed")).to_contain_text("1 failed, 0 skipped")
    for tab, steps, words in [
        ("findings", ["a test"], [NAME, "it broke"]),
        ("findings", ["an input"], ["boom"]),
        ("mutants", [], ["no test failed", "a - b"]),
        ("code", [], ["sum.js", "no test failed"]),
    ]:
        page.get_by_role("link", name=re.compile(f"^{tab}", re.I)).first.click()
        for step in steps:
            page.get_by_role("link", name=step).click()
        for word in words:
            expect(page.locator("main")).to_contain_text(word)
