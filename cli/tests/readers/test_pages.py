"""The dashboard and report.html, in a real browser."""

import json
import re
import signal

import pytest
from playwright.sync_api import expect
from sandbox import BINARY, HOSTILE, REPOSITORY, get

expect.set_options(timeout=60_000)

PICTURES = """import struct, zlib
def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
def png(rows):
    header = struct.pack(">IIBBBBB", len(rows[0]), len(rows), 8, 0, 0, 0, 0)
    pixels = zlib.compress(b"".join(bytes([0, *row]) for row in rows))
    return b"\\x89PNG\\r\\n\\x1a\\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")
"""


def figure_of(page, label):
    return page.locator(".tile", has_text=re.compile(f"^{label}", re.I)).locator("strong")


def test_a_live_campaign_is_followed_from_the_cluster_to_a_finding(page, sandbox):
    sandbox.write_shop()
    sandbox.slow.touch()
    page.goto(sandbox.coordinator())
    expect(page.get_by_text("None is connected")).to_be_visible()
    campaign = sandbox.submit("--count=1500")
    expect(page.get_by_text("waiting for a worker")).to_be_visible()
    sandbox.start(BINARY, "worker", "--name=first", "--jobs=1")
    expect(page.get_by_role("row", name="first")).to_contain_text("1 task on 1 core")

    page.get_by_role("link", name="shop").click()
    expect(figure_of(page, "groups")).not_to_have_text("0")
    expect(figure_of(page, "groups")).not_to_have_text(figure_of(page, "groups").inner_text())
    expect(page.get_by_role("status")).to_have_text("running")
    expect(page.get_by_role("img", name="Throughput after")).to_be_visible()

    # An update takes neither the focus nor what is being typed.
    page.get_by_role("link", name=re.compile("^findings", re.I)).first.click()
    page.get_by_role("searchbox").press_sequentially("viol")
    sandbox.slow.unlink()
    expect(page.get_by_role("status")).to_have_text("checks failed")
    page.keyboard.type("ation")
    expect(page.get_by_role("searchbox")).to_have_value("violation")

    result = json.loads(sandbox.morphgrid(1, "report", campaign, "--json"))
    [found] = [finding for finding in result["findings"] if finding["kind"] == "violation"]
    expect(page.locator(".before pre").first).to_have_text(str(found["sources"][0]))
    expect(page.locator(".after pre").first).to_have_text(str(found["followups"][0]))
    assert page.locator(".after mark").count() >= 2
    with page.expect_download() as download:
        page.get_by_role("link", name="result.json").click()
    assert json.loads(download.value.path().read_text()) == result
    page.get_by_role("link", name="overview").click()
    expect(figure_of(page, "groups")).to_have_text("4,500")
    assert page.locator("svg.chart").count() == 4


def test_a_run_serves_its_own_page_and_holds_it_if_asked(page, sandbox):
    sandbox.write_shop()
    run = sandbox.start(BINARY, "run", ".", "--http=127.0.0.1:0", "--hold", "--count=100")
    page.goto(sandbox.said(run, "The dashboard is at "))
    expect(page.get_by_role("status")).to_have_text("checks failed")
    page.wait_for_load_state("networkidle")
    sandbox.said(run, "stays up until")
    run.send_signal(signal.SIGINT)
    assert run.wait(60) == 1
    expect(page.get_by_role("alert")).to_contain_text("This run has ended")
    page.get_by_role("link", name="code", exact=True).click()
    expect(page.get_by_text("the planted fault").first).to_be_visible()


def test_a_browser_signs_in_with_a_viewers_token(page, sandbox):
    sandbox.write("../token", "secret")
    sandbox.write("../viewer", "look")
    url = sandbox.coordinator("--token-file=../token", "--viewer-token-file=../viewer")
    assert [get(url + path)[0] for path in ("/", "/ui/cluster", "/metrics")] == [401] * 3
    with page.context.browser.new_context(http_credentials={"username": "any", "password": "look"}) as context:
        signed_in = context.new_page()
        signed_in.goto(url)
        expect(signed_in.get_by_text("None is connected")).to_be_visible()


def test_a_report_is_used_from_the_keyboard_alone(page, shop):
    page.goto(shop.url("out/report.html"))
    expect(figure_of(page, "groups")).to_have_text("900")
    page.keyboard.press("2")
    expect(page.locator(".finding h2")).to_contain_text("order")
    page.keyboard.press("j")
    expect(page.locator(".finding .message")).to_contain_text("ZeroDivisionError")

    page.keyboard.press("3")
    mutants, table = shop.result["mutation"]["mutants"], page.get_by_role("slider")
    expect(table).to_be_visible()
    for _ in range(20):
        page.keyboard.press("Tab")
        if table.evaluate("it => it === document.activeElement"):
            break
    page.keyboard.press("End")
    expect(page.locator(".mutant h2")).to_have_text(mutants[-1]["id"])
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".mutant h2")).to_have_text(mutants[-2]["id"])
    page.keyboard.press("/")
    page.keyboard.type("doubled")
    expect(page.locator(".mutant .added").first).to_contain_text("2 * price")
    page.keyboard.press("Escape")
    page.keyboard.press("1")
    expect(figure_of(page, "groups")).to_be_visible()


def test_the_kill_table_has_a_cell_for_each_kill(page, shop):
    page.goto(shop.url("out/report.html") + "#/mutants")
    mutants, relations = shop.result["mutation"]["mutants"], shop.result["relations"]
    is_coloured = page.get_by_role("slider").evaluate(
        """(canvas, [columns, rows]) => columns.map(column => rows.map(row => {
            const x = (column + 0.5) * Math.min(30, canvas.width / columns.length);
            const [red, green] = canvas.getContext("2d").getImageData(x, 26 * (row + 1.5) + 6, 1, 1).data;
            return green - red > 15;
        }))""",
        [list(range(len(mutants))), list(range(len(relations)))],
    )
    assert is_coloured == [[relation["name"] in mutant["killed_by"] for relation in relations] for mutant in mutants]


@pytest.mark.parametrize(("scheme", "is_light"), [("light", True), ("dark", False)])
def test_source_code_has_its_coverage_and_survivors_in_place(page, shop, scheme, is_light):
    page.emulate_media(color_scheme=scheme)
    page.goto(shop.url("out/report.html") + "#/code")
    [file] = shop.result["coverage"]["files"]
    expect(page.locator(".line.missed > :first-child")).to_have_text([str(line) for line in file["missing_lines"]])
    expect(page.locator(".line.partial").first).to_contain_text("never went to line 4")
    expect(page.locator(".line:has-text('amount += price') + .survivor")).to_contain_text("amount += 2 * price")

    def looks_light():
        return int(re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]) > 128

    assert looks_light() == is_light
    page.get_by_role("button", name="light and dark").click()
    assert looks_light() != is_light


def test_hostile_text_stays_text(page, hostile):
    url = hostile.coordinator()
    hostile.start(BINARY, "worker", "--jobs=1", f"--name={HOSTILE}", f"--label={HOSTILE}")
    campaign = json.loads(hostile.morphgrid(1, "submit", ".", "--wait", "--json"))["id"]
    del hostile.environment["MORPHGRID_COORDINATOR"]
    views = ["overview", *(f"findings/{found['id']}" for found in hostile.result["findings"]), "mutants", "code"]
    places = [
        f"{home}/{view}"
        for home in (hostile.url("out/report.html") + "#", f"{url}/#/campaigns/{campaign}")
        for view in views
    ]
    for place in [*places, url]:
        page.goto("about:blank")
        page.goto(place)
        expect(page.locator(".view, .scroller").first).to_contain_text(
            "</script><img src=x onerror=alert(1)><!-- ]]> &amp;"
        )
        assert page.locator("img, a[href^=http], i:not([class])").count() == 0
        assert not re.search("[\x1b\u202e]", page.locator("main").inner_text())
        assert page.evaluate("document.documentElement.scrollWidth") == 1280


def test_pictures_are_shown_as_pictures_with_their_difference(page, sandbox):
    sandbox.write("pictures.py", PICTURES)
    sandbox.write(
        "campaign.toml",
        """target.python = "pictures:png"
        sources = { generate = "[[8 * row for _ in range(32)] for row in range(32)]", count = 1 }
        [relations.corner]
        followup = "[[255] * 4 + row[4:] for row in x[:4]] + x[4:]"
        expect = "fy == fx"
        """,
    )
    sandbox.run(1, "--out", "out")
    page.goto(sandbox.url("out/report.html") + "#/findings")
    expect(page.locator("figcaption")).to_have_text(["x", "y", "difference", "fx", "fy", "difference"])
    reds = "canvases => canvases.map(it => [0, 31].map(at => it.getContext('2d').getImageData(at, at, 1, 1).data[0]))"
    [x, y, difference, fx, fy, of_outputs] = page.locator("figure canvas").evaluate_all(reds)
    assert (fx, fy, of_outputs) == ([0, 248], [255, 248], [255, 0])
    assert x[0] == 0 and y[0] == 255 and x[1] == y[1] and difference == [255, 0]


def test_what_stands_beside_a_picture_is_still_shown(page, sandbox):
    labelled = "def f(x):\n    return {'thumb': png([[0] * 8] * 8), 'label': ['cat', 'dog'][x]}\n"
    sandbox.write("m.py", PICTURES + labelled)
    relation = "relations.r = { followup = '1', expect = 'fy == fx' }"
    sandbox.write("campaign.toml", f"target.python='m:f'\nsources={{generate='0', count=1}}\n{relation}")
    sandbox.run(1, "--out", "out")
    page.goto(sandbox.url("out/report.html") + "#/findings")
    expect(page.locator(".after mark")).to_have_text(["1", "dog"])
    expect(page.locator("figcaption")).to_have_text(["fx", "fy", "difference"])


def test_a_huge_value_is_cut_where_it_differs_and_downloads_whole(page, sandbox):
    sandbox.write("m.py", "def f(x):\n    return 'ab ' * 100_000 + str(x) + ' z' * 500_000\n")
    relation = "relations.r = { followup = '2 * x', expect = 'fy == fx' }"
    sandbox.write("campaign.toml", f"target.python='m:f'\nsources={{generate='(1 << 70) + 1', count=1}}\n{relation}")
    [found] = sandbox.run(1, "--out", "out")["findings"]
    page.goto(sandbox.url("out/report.html") + "#/findings")
    expect(page.locator(".before mark")).to_have_text([str(2**70 + 1)] * 2)
    assert len(page.locator("main").inner_text()) < 6_000
    with page.expect_download() as download:
        page.get_by_role("button", name="Download fy").click()
    assert download.value.path().read_text() == found["followup_outputs"][0]


def test_a_findings_own_file_is_shown_with_its_class_and_downloads(page, sandbox):
    sandbox.write("sat/a.smt2", "(declare-const |<b>| Bool)(assert |<b>|)")
    sandbox.write(
        "campaign.toml",
        """target.solver = ["sh", "-c", "grep -q assert $0 && echo unsat || echo sat", "{input}"]
        sources.files = "sat/*.smt2"
        relations.status.use = "smt.status"
        budget.shrink_steps = 0
        """,
    )
    [finding] = sandbox.run(1, "--out", "../out")["findings"]
    [(name, text)] = finding["files"].items()
    page.goto(sandbox.url("../out/report.html"))
    page.get_by_role("link", name=re.compile("^findings", re.I)).first.click()
    expect(page.locator(".finding h2")).to_contain_text("soundness")
    expect(page.locator(".finding pre").first).to_contain_text("(assert |<b>|)")
    with page.expect_download() as download:
        page.get_by_role("button", name=f"Download {name}").click()
    assert download.value.path().read_text() == text


def test_a_hundred_thousand_mutants_make_a_page_of_the_usual_size(page, shop, sandbox):
    """The shop's report is stretched, as running that many would take minutes."""
    html = shop.read("out/report.html")

    def replace(name, change):
        nonlocal html
        before, found, after = re.split(f'(?<=id="part/{name}">)(.*?)(?=</script>)', html, maxsplit=1)
        html = before + json.dumps(change(json.loads(found))).replace("<", "\\u003c") + after

    def stretched(items):
        return [items[at % len(items)] for at in range(100_000)]

    replace("mutants", lambda table: [100_000, [[f"m{at}", *row[1:]] for at, row in enumerate(stretched(table[1]))]])
    replace("mutants/0", stretched)
    replace("files/0", lambda file: {**file, "survivors": stretched(file["survivors"])})
    sandbox.write("report.html", html)
    page.goto(sandbox.url("report.html") + "#/code")
    expect(page.get_by_text("more survivors on this line").first).to_be_visible()
    assert page.locator("*").count() < 2_000
    page.keyboard.press("3")
    page.get_by_role("searchbox").press_sequentially("m9999")
    expect(page.locator(".halves tbody tr")).to_have_count(11)
    page.get_by_role("searchbox").fill("")
    page.get_by_role("slider").press("End")
    expect(page.locator(".mutant h2")).to_have_text("m99999")
    assert page.locator("*").count() < 2_000


def test_the_analysis_shows_the_order_and_the_distances_of_the_result(page, sandbox):
    stddev = str(REPOSITORY / "cli/tests/campaigns/stddev")
    analysis = json.loads(sandbox.morphgrid(0, "run", stddev, "--json", "--out", "out"))["analysis"]
    page.goto(sandbox.url("out/report.html"))
    page.get_by_role("link", name="analysis").click()
    order, distances = page.get_by_role("table").first, page.get_by_role("table").last
    expect(order.locator("tbody tr")).to_contain_text([turn["relation"] for turn in analysis["order"]])
    expect(order.get_by_text("in the cheapest set")).to_have_count(len(analysis["cheapest"]["relations"]))
    expect(distances.get_by_title("reverse and negate")).to_have_text("0.87")
    page.get_by_role("button", name="dsmr").click()
    expect(distances.get_by_title("negate and reverse")).to_have_text("0.31")
