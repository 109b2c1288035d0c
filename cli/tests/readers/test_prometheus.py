"""Metrics, alert rules and the Grafana dashboard, against a real Prometheus."""

import json
import re
import shutil
import socket
import subprocess
import urllib.parse

import pytest
from sandbox import BINARY, HOSTILE, REPOSITORY, eventually, get

MONITORING = REPOSITORY / "deploy/monitoring"

pytestmark = pytest.mark.skipif(not shutil.which("promtool"), reason="needs Prometheus")


def promtool(*arguments, given=None):
    ran = subprocess.run(["promtool", *arguments], input=given, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr


def start_prometheus(sandbox, targets):
    """Gives a function that asks it."""
    job = {"job_name": "morphgrid", "authorization": {"credentials": "look"}, "static_configs": [{"targets": targets}]}
    settings = {
        "global": {"scrape_interval": "500ms"},
        "rule_files": [str(MONITORING / "alerts.yml")],
        "scrape_configs": [job],
    }
    sandbox.write("../prometheus.yml", json.dumps(settings))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    sandbox.start(
        "prometheus",
        "--config.file=../prometheus.yml",
        "--storage.tsdb.path=../tsdb",
        f"--web.listen-address={address}",
    )

    def ask(query):
        status, body = get(f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': query})}")
        assert status in (0, 200, 503), f"{query}: {body}"
        series = json.loads(body)["data"]["result"] if status == 200 else []
        return [(found["metric"], float(found["value"][1])) for found in series if found["value"][1] != "NaN"]

    return ask


def test_every_alert_fires_when_it_should_and_only_then():
    promtool("test", "rules", MONITORING / "alerts_test.yml")
    tested = (MONITORING / "alerts_test.yml").read_text()
    assert [
        name for name in re.findall(r"alert: (\w+)", (MONITORING / "alerts.yml").read_text()) if name not in tested
    ] == []


def test_prometheus_scrapes_a_running_campaign_and_every_panel_has_data(sandbox):
    sandbox.write_shop()
    sandbox.write("../token", "secret")
    sandbox.write("../viewer", "look")
    sandbox.slow.touch()
    sandbox.environment |= {"MORPHGRID_TOKEN_FILE": "../token", "MORPHGRID_VIEWER_TOKEN_FILE": "../viewer"}
    coordinator = sandbox.coordinator("--declare-pool=gpu gpus=1").removeprefix("http://")
    worker = sandbox.said(
        sandbox.start(BINARY, "worker", "--jobs=1", "--pool=cpu", "--http=127.0.0.1:0"), "serving HTTP on "
    )
    ask = start_prometheus(sandbox, [coordinator, worker])
    eventually("both are scraped", lambda: [value for _, value in ask("up")] == [1, 1])
    campaign = sandbox.submit("--count=1500", f"--set=name={json.dumps(HOSTILE)}")

    panels = json.loads((MONITORING / "grafana.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    assert len(queries) >= len(panels) > 10
    for query in queries:
        filled = query.replace("$namespace", ".*").replace("$__rate_interval", "10s")
        eventually(f"{query} has data", lambda filled=filled: ask(filled))
    eventually("work shows", lambda: ask('morphgrid_queued_tasks{pool="cpu"} > 0 and morphgrid_running_tasks == 1'))
    assert ask('morphgrid_wanted_workers{pool="gpu"}')[0][1] == 0
    [(labels, _)] = ask("morphgrid_campaign_findings")
    assert labels["campaign"] == HOSTILE[:100] + "…"

    sandbox.slow.unlink()
    sandbox.morphgrid(1, "watch", campaign)
    result = json.loads(sandbox.morphgrid(1, "report", campaign, "--json"))
    eventually("the end is scraped", lambda: ask('morphgrid_campaigns{state="finished"} == 1'))
    assert {labels["verdict"]: count for labels, count in ask("morphgrid_groups_total")} == result["groups"]
    assert ask("morphgrid_campaign_killed_mutants")[0][1] == result["mutation"]["killed"]
    assert ask('morphgrid_executions_total{source="target"}')[0][1] == result["executions"]["run"]

    served = set()
    for address in (coordinator, worker):
        assert get(f"http://{address}/metrics")[0] == 401 and get(f"http://{address}/readyz")[0] == 200
        metrics = get(f"http://{address}/metrics", Authorization="Bearer look")[1]
        promtool("check", "metrics", given=metrics)
        served |= set(re.findall(r"^# TYPE (\w+)", metrics, re.M))
    assert all(name.startswith("morphgrid_") for name in served)
    # The rules are tested on made-up series, so their names are checked here against the real ones.
    in_rules = re.findall(r"morphgrid_\w+", (MONITORING / "alerts.yml").read_text())
    assert {re.sub("_(bucket|count)$", "", name) for name in in_rules} <= served
    assert set(re.findall(r"morphgrid_\w+", (REPOSITORY / "docs/monitoring.md").read_text())) == served
