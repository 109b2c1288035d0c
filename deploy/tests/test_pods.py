"""The chart's pods, running in a restricted namespace of a one-node cluster."""

import json
import re
import subprocess
from contextlib import ExitStack

import pytest
from client import SLOW, Client
from kubernetes import values
from one_node import one_node
from support import ENVIRONMENT, eventually, free_ports

WORKERS = "morphgrid-worker-cpu"
# The targets sleep, so more workers fit than the node has cores.
CROWDED = "--set=pools.cpu.resources.requests.cpu=50m,pools.cpu.resources.requests.memory=100Mi"


class Installation:
    def __init__(self, namespace, image, binary, folder, stack):
        self.namespace, self.binary, self.folder, self.stack = namespace, binary, folder, stack
        self.settings = ["--wait", "--set=image.repository={},image.tag={}".format(*image.split(":"))]

    def install(self, *settings):
        self.settings += settings
        self.notes = self.namespace.install(*self.settings).stdout

    def upgrade(self, *settings):
        self.settings += settings
        self.namespace.upgrade(*self.settings)

    def connect(self):
        """Runs the commands of the chart's notes. A forwarded port lasts only as long as its pod."""
        [port] = free_ports(1)
        commands = self.notes.partition("Connect,")[2].partition("Submit a")[0].splitlines()
        script = "\n".join(line for line in commands if line.startswith("  "))
        script = script.replace("127.0.0.1:7700", f"127.0.0.1:{port}")
        script, forward = script.replace("7700 7701 > /dev/null &", f"{port}:7700").rsplit("\n", 1)
        shell = subprocess.Popen(
            ["bash", "-ec", f"{script}\nenv | grep ^MORPHGRID_ > variables\nexec {forward}"],
            cwd=self.folder,
            env=ENVIRONMENT | self.namespace.variables,
            stdout=self.stack.enter_context((self.folder / "forwarded").open("w")),
        )
        self.stack.enter_context(shell)
        self.stack.callback(shell.kill)
        eventually("the port is forwarded", lambda: "Forwarding" in (self.folder / "forwarded").read_text())
        flags = dict(re.findall(r"MORPHGRID_(\w+)=(.*)", (self.folder / "variables").read_text()))
        return Client(self.binary, self.folder / "data", **flags)

    def pods(self, component):
        return self.namespace.all("pods", f"--selector=app.kubernetes.io/component={component}")

    def identities(self):
        return {pod["metadata"]["uid"] for pod in self.namespace.all("pods")}

    def delete_a_busy_worker(self, client, *flags):
        busy = eventually("a worker is busy", lambda: [name for name, it in client.workers().items() if it["running"]])
        self.namespace.kubectl("delete", "pod", busy[0], *flags)
        eventually("it is replaced", lambda: len(client.workers().keys() - {busy[0]}) == 3)

    def restart(self, coordinator):
        before = self.identities()
        for workload in (coordinator, f"deployment/{WORKERS}"):
            self.namespace.kubectl("rollout", "restart", workload)
            self.namespace.kubectl("rollout", "status", workload, "--timeout=3m")
        eventually("no earlier pod is left", lambda: not before & self.identities())

    def assert_no_crashes(self):
        pods = self.namespace.all("pods")
        assert {status["restartCount"] for pod in pods for status in pod["status"]["containerStatuses"]} == {0}


@pytest.fixture(scope="module")
def node(image, tmp_path_factory):
    with one_node(tmp_path_factory.mktemp("node"), image) as node:
        yield node


@pytest.fixture
def installation(node, image, binary, tmp_path):
    namespace = node.cluster.restricted(tmp_path.name.replace("_", "-"))
    with ExitStack() as stack:
        yield Installation(namespace, image, binary, tmp_path, stack)
    print(namespace.kubectl("get", "pods,events").stdout)
    print(namespace.kubectl("logs", "--selector=app.kubernetes.io/name=morphgrid", "--prefix", status=None).stdout)
    namespace.helm("uninstall", "morphgrid", "--wait", status=None)


def fetch(node, url, token, authority=None, connect_to=None):
    """From inside the cluster. It finds a Service's address, and a certificate must still be for the URL's host."""
    flags = ["--connect-to", f"::{connect_to}:"] + (["--cacert", "/dev/stdin"] if authority else [])
    header = f"Authorization: Bearer {token}"
    return node.run("curl", "-fsS", "--max-time", "10", "-H", header, *flags, url, input=authority or "").stdout


def ask_as_keda(node, namespace):
    """Stands in for KEDA: reads the number that the ScaledObject points to, with the secrets that it names."""
    [trigger] = namespace.get("scaledobject", WORKERS)["spec"]["triggers"]
    references = namespace.get("triggerauthentication", trigger["authenticationRef"]["name"])["spec"]["secretTargetRef"]
    given = {each["parameter"]: namespace.secret(each["name"])[each["key"]] for each in references}
    url = trigger["metadata"]["url"]
    lookup = f"import socket; print(socket.gethostbyname({url.split('/')[2].partition(':')[0]!r}))"
    address = namespace.kubectl("exec", "deployment/morphgrid-coordinator", "--", "python3", "-c", lookup).stdout
    answer = json.loads(fetch(node, url, given["token"], given["ca"], address.strip()))
    return answer[trigger["metadata"]["valueLocation"]]


def scrape_as_prometheus(node, namespace, name):
    """Stands in for the Prometheus operator: the metrics of each pod that the ServiceMonitor leads to."""
    monitor = namespace.get("servicemonitor", name)["spec"]
    [endpoint] = monitor["endpoints"]
    selector = ",".join(map("=".join, monitor["selector"]["matchLabels"].items()))
    [service] = namespace.all("services", "--selector", selector)
    [found] = namespace.all("endpointslices", f"--selector=kubernetes.io/service-name={service['metadata']['name']}")
    [port] = [port["port"] for port in found["ports"] if port["name"] == endpoint["port"]]

    def read(reference):
        return namespace.secret(reference["name"])[reference["key"]]

    tls, token = endpoint.get("tlsConfig"), read(endpoint["authorization"]["credentials"])
    authority = read(tls["ca"]["secret"]) if tls else None
    url = f"{endpoint.get('scheme', 'http')}://{tls['serverName'] if tls else 'pod'}:{port}/metrics"
    return [fetch(node, url, token, authority, pod["addresses"][0]) for pod in found["endpoints"]]


def test_default_values(node, installation, local_result):
    node.offer_volume()
    installation.install()
    client = installation.connect()
    client.finds_workers_equipped_and_confined()
    campaign = client("submit", SLOW)["id"]
    client.goes_on(campaign, "its submission")

    installation.upgrade(CROWDED, "--set=pools.cpu.replicas=3")
    eventually("three workers are busy", lambda: [it["running"] for it in client.workers().values()] == [1, 1, 1])
    client.goes_on(campaign, "a scale-up")

    installation.delete_a_busy_worker(client)
    client.goes_on(campaign, "a pod's deletion")

    installation.restart("statefulset/morphgrid-coordinator")
    installation.connect().goes_on(campaign, "a rolling restart")
    installation.assert_no_crashes()

    installation.upgrade("--set=pools.cpu.cpus=8")
    installation.connect().ends_as(campaign, local_result)
    installation.assert_no_crashes()


def open_stores(node, namespace):
    """The settings for the node's etcd and S3 server, whose secrets it puts in the namespace."""
    node.make_bucket()
    node.make_etcd_ask_for("root", "test-password")
    files = {"ca.crt": "etcd-ca.crt", "tls.crt": "etcd.crt", "tls.key": "etcd.key"}
    secrets = {
        "s3": {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test-secret"},
        "etcd-tls": {key: (node.cluster.folder / name).read_text() for key, name in files.items()},
        "etcd-login": {"username": "root", "password": "test-password"},
    }
    for name, data in secrets.items():
        namespace.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data})
    return [
        f"--set=etcd.endpoints={{{node.address}:2479}},s3.endpoint=http://{node.address}:8333",
        "--set=etcd.caSecret=etcd-tls,etcd.certificateSecret=etcd-tls,etcd.loginSecret=etcd-login",
    ]


def test_replicated_values(node, installation, local_result):
    namespace = installation.namespace
    installation.install(values("replicated"), *open_stores(node, namespace), CROWDED)
    client = installation.connect()

    assert ask_as_keda(node, namespace) == 0
    namespace.kubectl("scale", "deployment", WORKERS, "--replicas=0")
    eventually("no worker is left", lambda: not installation.pods("worker"))
    campaign = client("submit", SLOW)["id"]
    wanted = eventually("a worker is wanted", lambda: ask_as_keda(node, namespace))
    namespace.kubectl("scale", "deployment", WORKERS, f"--replicas={min(wanted, 3)}")
    client.goes_on(campaign, "a scale-up from zero")
    eventually("more workers are wanted", lambda: ask_as_keda(node, namespace) >= 3)
    namespace.kubectl("scale", "deployment", WORKERS, "--replicas=3")
    eventually("three workers are busy", lambda: [it["running"] for it in client.workers().values()] == [1, 1, 1])
    client.goes_on(campaign, "a scale-up")

    coordinators = "".join(scrape_as_prometheus(node, namespace, "morphgrid-coordinator"))
    assert sorted(re.findall(r"^morphgrid_leader (\d)", coordinators, re.MULTILINE)) == ["0", "1"]
    assert ["morphgrid_" in page for page in scrape_as_prometheus(node, namespace, "morphgrid-worker")] == [True] * 3

    installation.delete_a_busy_worker(client, "--grace-period=0", "--force")
    client.goes_on(campaign, "a pod's forced deletion")

    installation.restart("deployment/morphgrid-coordinator")
    installation.connect().goes_on(campaign, "a rolling restart")
    installation.assert_no_crashes()

    before = installation.identities()
    installation.upgrade("--set=pools.cpu.cpus=8")
    eventually("no earlier pod is left", lambda: not before & installation.identities())
    installation.connect().ends_as(campaign, local_result)
    eventually("no worker is wanted", lambda: ask_as_keda(node, namespace) == 0)
    installation.assert_no_crashes()
