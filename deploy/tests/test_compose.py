"""deploy/compose on Docker, as a project of its own with ports of its own."""

import json
import os
import urllib.error
import urllib.request

import pytest
from client import SLOW, Client
from support import ROOT, eventually, free_ports, run

PORTS = ("GRPC_PORT_1", "HTTP_PORT_1", "GRPC_PORT_2", "HTTP_PORT_2", "PROMETHEUS_PORT")


class Project:
    def __init__(self, build_arguments):
        is_plugin = run("docker", "compose", "version", status=None).returncode == 0
        self.command = ["docker", "compose"] if is_plugin else ["docker-compose"]
        self.ports = dict(zip(PORTS, map(str, free_ports(len(PORTS)))))
        self.variables = build_arguments | self.ports
        self.variables |= {"COMPOSE_PROJECT_NAME": f"morphgrid-test-{os.getpid()}", "IMAGE": "morphgrid-test/compose"}
        self.variables["WORKER_CORES"] = "4"

    def __call__(self, *arguments, **options):
        return run(*self.command, *arguments, env=self.variables, cwd=ROOT / "deploy/compose", **options)

    def containers(self, *services):
        return json.loads(run("docker", "inspect", *self("ps", "-q", *services).stdout.split()).stdout)

    def token(self, name):
        return self("exec", "-T", "coordinator-1", "cat", f"/run/secrets/{name}/token").stdout.strip()

    def get(self, port, path, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        request = urllib.request.Request(f"http://127.0.0.1:{self.ports[port]}{path}", headers=headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=20) as response:
            return response.read().decode()

    def query(self, metric):
        return json.loads(self.get("PROMETHEUS_PORT", f"/api/v1/query?query={metric}"))["data"]["result"]


@pytest.fixture(scope="module")
def compose(build_arguments):
    project = Project(build_arguments)
    try:
        project("up", "--detach", "--build", timeout=1200)
        yield project
    finally:
        print(project("logs", "--no-color", "--tail=30", status=None).stdout)
        project("down", "--volumes", "--remove-orphans")


@pytest.fixture
def client(compose, binary, tmp_path):
    (tmp_path / "token").write_text(compose.token("client"))
    addresses = ",".join(f"127.0.0.1:{compose.ports[port]}" for port in ("GRPC_PORT_1", "GRPC_PORT_2"))
    client = Client(binary, tmp_path / "data", coordinator=addresses, token_file=tmp_path / "token")
    eventually("two workers have joined", lambda: len(client.workers()) >= 2)
    return client


def test_workers_have_python_pip_and_a_compiler_and_keep_their_secrets(client):
    client.finds_workers_equipped_and_confined()


def test_every_container_gets_healthy_and_publishes_on_loopback_only(compose):
    def health():
        return [each["State"]["Health"]["Status"] for each in compose.containers() if "Health" in each["State"]]

    eventually("all are healthy", lambda: health() == ["healthy"] * 5)
    bindings = [each["HostConfig"]["PortBindings"] or {} for each in compose.containers()]
    hosts = [binding["HostIp"] for ports in bindings for bound in ports.values() for binding in bound]
    assert hosts == ["127.0.0.1"] * len(PORTS)


def test_workers_cannot_reach_etcd(compose):
    [network] = compose.containers("etcd")[0]["NetworkSettings"]["Networks"].values()
    connect = ["timeout", "3", "bash", "-c", f": < /dev/tcp/{network['IPAddress']}/2379"]
    compose("exec", "-T", "coordinator-1", *connect)
    assert compose("exec", "-T", "worker", *connect, status=None).returncode in (1, 124)


def test_either_coordinator_leads_to_the_dashboard_and_asks_for_the_token(compose, client):
    for port in ("HTTP_PORT_1", "HTTP_PORT_2"):
        assert "<title>" in compose.get(port, "/", compose.token("viewer"))
        assert len(json.loads(compose.get(port, "/api/v1/workers", compose.token("viewer")))) == 2
        with pytest.raises(urllib.error.HTTPError, match="401"):
            compose.get(port, "/api/v1/workers")


def test_prometheus_scrapes_everyone_and_has_the_rules(compose, client):
    def jobs_up():
        return sorted(series["metric"]["job"] for series in compose.query("up") if series["value"][1] == "1")

    eventually("all are scraped", lambda: jobs_up() == ["morphgrid-coordinator"] * 2 + ["morphgrid-worker"] * 2)
    groups = json.loads(compose.get("PROMETHEUS_PORT", "/api/v1/rules"))["data"]["groups"]
    assert any(rule["type"] == "alerting" for group in groups for rule in group["rules"])


def test_the_client_service_submits_from_the_checkout(compose):
    result = json.loads(compose("run", "--rm", "-T", "client", "submit", "examples/sort", "--wait", "--json").stdout)
    assert result["groups"]["held"] == 600


def test_a_campaign_outlives_a_killed_worker_and_a_killed_leader(compose, client, local_result):
    campaign = client("submit", SLOW)["id"]
    client.goes_on(campaign, "its submission")

    victim = compose.containers("worker")[0]
    [name] = [name for name in client.workers() if name.startswith(victim["Config"]["Hostname"])]
    eventually("the victim has tasks", lambda: client.workers()[name]["running"])
    run("docker", "kill", victim["Id"])
    eventually("the victim is gone", lambda: name not in client.workers())
    client.goes_on(campaign, "a worker was killed")

    def leaders():
        return [
            series["metric"]["instance"] for series in compose.query("morphgrid_leader") if series["value"][1] == "1"
        ]

    [leader] = eventually("Prometheus knows the leader", leaders)
    run("docker", "kill", compose.containers(leader.partition(":")[0])[0]["Id"])
    eventually("the other coordinator leads", lambda: leaders() not in ([], [leader]))
    client.goes_on(campaign, "the leader was killed")

    compose("up", "--detach", "--scale", "worker=4")
    client.ends_as(campaign, local_result)


def test_tokens_and_campaigns_outlive_down_and_up(compose, client):
    campaign = client("submit", ROOT / "examples/sort", "--wait")
    compose("stop", "worker")
    assert {each["State"]["ExitCode"] for each in compose.containers("--all", "worker")} == {0}
    # Their scratch volumes have no names, so the project would lose track of them.
    compose("rm", "--force", "-v", "worker")
    compose("down")
    compose("up", "--detach")
    assert client("report", campaign["id"])["digest"] == campaign["digest"]
