"""The chart on a real kube-apiserver. No pod runs here: test_pods.py has those."""

import itertools
import json
import os
import re
import signal
import subprocess
import tarfile
from ipaddress import ip_address, ip_network

import pytest
from kubernetes import CHART, Namespace, values
from support import ENVIRONMENT, HERE, ROOT, free_ports, run

VALUES = {"default": [], **{name: [values(name)] for name in ("replicated", "gpu", "options")}}
KINDS = (
    "deployments,statefulsets,services,secrets,configmaps,persistentvolumeclaims,poddisruptionbudgets,networkpolicies,"
    "scaledobjects,triggerauthentications,servicemonitors,prometheusrules"
)
numbers = itertools.count()


class Release:
    def __init__(self, cluster, *arguments):
        self.namespace = cluster.restricted(f"test-{next(numbers)}")
        self.installation = self.namespace.install(*arguments)
        self.objects = self.look()

    def look(self):
        found = self.namespace.all(KINDS, "--selector=app.kubernetes.io/name=morphgrid")
        return {(each["kind"], each["metadata"]["name"]): each for each in found}

    def of_kind(self, *kinds):
        return {name: each for (kind, name), each in self.objects.items() if kind in kinds}

    def pods(self):
        return {name: each["spec"]["template"] for name, each in self.of_kind("Deployment", "StatefulSet").items()}

    def container(self, name):
        return self.pods()[name]["spec"]["containers"][0]

    def selected_by(self, labels):
        return [name for name, pod in self.pods().items() if labels.items() <= pod["metadata"]["labels"].items()]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    command = [HERE / "control-plane", folder, "127.0.0.1", *map(str, free_ports(3))]
    with subprocess.Popen(command, env=ENVIRONMENT, start_new_session=True) as servers:
        try:
            default = Namespace(folder)
            default.prepare_cluster()
            yield default
        finally:
            os.killpg(servers.pid, signal.SIGKILL)


@pytest.fixture(scope="module")
def releases(cluster):
    return {name: Release(cluster, *arguments) for name, arguments in VALUES.items()}


def warnings(done):
    """Helm also remarks on the links in files/."""
    return [line for line in done.stderr.splitlines() if "symbolic link" not in line]


@pytest.mark.parametrize("name", VALUES)
def test_it_installs_and_upgrades_without_a_warning_and_restarts_only_what_changed(releases, name):
    release = releases[name]
    assert warnings(release.installation) == []
    assert warnings(release.namespace.upgrade(*VALUES[name], "--set=poolDefaults.podLabels.upgraded=yes")) == []

    after = release.look()
    assert after.keys() == release.objects.keys()
    changed = {key for key, old in release.objects.items() if after[key].get("spec") != old.get("spec")}
    assert changed == {("Deployment", pod) for pod in release.pods() if "-worker-" in pod} != set()
    for secret, old in release.of_kind("Secret").items():
        assert after["Secret", secret]["data"] == old["data"]


@pytest.mark.parametrize("name", VALUES)
def test_its_pods_are_admitted_at_the_restricted_level(releases, name):
    pods = [
        {"apiVersion": "v1", "kind": "Pod", "metadata": pod["metadata"] | {"name": name}, "spec": pod["spec"]}
        for name, pod in releases[name].pods().items()
    ]
    created = releases[name].namespace.create(*pods, flags=["--dry-run=server"])
    assert created.stdout.count("created") == len(pods) >= 2
    assert created.stderr == ""


def test_a_pod_security_warning_would_be_seen(cluster):
    release = Release(cluster, "--set=podSecurityContext.runAsNonRoot=false")
    assert any("violate PodSecurity" in line for line in warnings(release.installation))


@pytest.mark.parametrize("name", VALUES)
def test_morphgrid_takes_the_arguments(releases, binary, name):
    for pod in releases[name].pods():
        # Everything before --help is parsed first.
        run(binary, *releases[name].container(pod)["args"], "--help")


def test_morphgrid_would_refuse_a_wrong_argument(binary):
    run(binary, "coordinator", "--declare-pool=cpu memory=lots", "--help", status=2)


def test_tokens_differ_and_workers_see_only_their_own(releases):
    tokens = [releases[name].namespace.secret("morphgrid-tokens") for name in ("default", "replicated")]
    assert len({token for each in tokens for token in each.values() if len(token) >= 32}) == 8

    worker = releases["replicated"].pods()["morphgrid-worker-cpu"]["spec"]
    [sources] = [volume["projected"]["sources"] for volume in worker["volumes"] if "projected" in volume]
    keys = {item["key"] for source in sources for item in source["secret"]["items"]}
    assert keys == {"worker", "worker-viewer", "ca.crt"}
    assert "envFrom" not in worker["containers"][0]
    assert releases["options"].of_kind("Secret") == {}


def test_secrets_change_only_when_asked_to_and_then_restart_the_pods(cluster, tmp_path):
    release = Release(cluster, "--set=tls.enabled=true")
    namespace, key = release.namespace, ("Deployment", "morphgrid-worker-cpu")
    before = namespace.secret("morphgrid-tls")
    namespace.upgrade("--set=tls.enabled=true,tls.extraNames={grid.example}")
    (tmp_path / "old-authority").write_text(before["ca.crt"])
    certificate = namespace.secret("morphgrid-tls")["tls.crt"]
    for host in ("grid.example", f"morphgrid.{namespace.name}.svc"):
        run("openssl", "verify", "-CAfile", tmp_path / "old-authority", "-verify_hostname", host, input=certificate)
    renamed = release.look()
    assert renamed[key]["spec"] != release.objects[key]["spec"]

    namespace.kubectl("delete", "secret", "morphgrid-tokens")
    namespace.upgrade("--reuse-values")
    rotated = release.look()
    assert rotated["Secret", "morphgrid-tokens"]["data"] != renamed["Secret", "morphgrid-tokens"]["data"]
    assert rotated[key]["spec"] != renamed[key]["spec"]


def test_one_coordinator_can_become_several_and_its_volume_is_kept(cluster):
    release = Release(cluster)
    assert warnings(release.namespace.upgrade(values("replicated"))) == []
    after = release.look()
    assert ("StatefulSet", "morphgrid-coordinator") not in after
    assert after["Deployment", "morphgrid-coordinator"]["spec"]["replicas"] == 2
    assert after["Secret", "morphgrid-tokens"]["data"] == release.objects["Secret", "morphgrid-tokens"]["data"]

    release.namespace.helm("uninstall", "morphgrid")
    [(key, left)] = release.look().items()
    assert key == ("PersistentVolumeClaim", "morphgrid-coordinator")
    assert "deletionTimestamp" not in left["metadata"]


def test_the_default_pool_stays_removed(cluster):
    release = Release(cluster, "--set=pools.cpu=null,pools.other.cpus=2")
    release.namespace.upgrade("--reuse-values", "--set=pools.other.replicas=2")
    assert [name for kind, name in release.look() if kind == "Deployment"] == ["morphgrid-worker-other"]


def test_a_gpu_pool_asks_for_what_it_declares(releases):
    release = releases["gpu"]
    pod, worker = release.pods()["morphgrid-worker-a100"]["spec"], release.container("morphgrid-worker-a100")
    assert worker["resources"] == {"requests": {"cpu": "8", "memory": "32Gi"}, "limits": {"nvidia.com/gpu": "2"}}
    assert worker["image"] == "morphgrid:0.1.0-cuda"
    assert [toleration["key"] for toleration in pod["tolerations"]] == ["spot", "nvidia.com/gpu"]
    assert pod["nodeSelector"] == {"nvidia.com/gpu.product": "A100"}
    assert pod["terminationGracePeriodSeconds"] > 100
    assert {"--drain=100s", "--jobs=8", "--memory=32GiB", "--label=model=a100", "--label=ssd"} <= set(worker["args"])
    assert "--gpus=none" not in worker["args"]
    assert "--gpus=none" in release.container("morphgrid-worker-cpu")["args"]
    declared = "--declare-pool=a100 cpus=8 memory=32GiB gpus=2 label=model=a100 label=ssd"
    assert declared in release.container("morphgrid-coordinator")["args"]


def test_a_pool_that_scales_is_left_to_keda_and_declared_first(releases):
    release = releases["replicated"]
    scaler = release.objects["ScaledObject", "morphgrid-worker-cpu"]["spec"]
    assert (scaler["minReplicaCount"], scaler["maxReplicaCount"]) == (0, 3)
    release.namespace.kubectl("scale", "deployment", scaler["scaleTargetRef"]["name"], "--replicas=3")
    release.namespace.upgrade(values("replicated"))
    assert release.namespace.get("deployment", "morphgrid-worker-cpu")["spec"]["replicas"] == 3

    arguments = releases["options"].container("morphgrid-coordinator")["args"]
    assert re.findall(r"--declare-pool=(\S+)", "\n".join(arguments)) == ["burst", "123"]


def test_values_arrive_as_written(releases):
    release = releases["options"]
    assert set(release.pods()) == {"morphgrid-coordinator", "morphgrid-worker-123", "morphgrid-worker-burst"}
    coordinator, worker = release.pods()["morphgrid-coordinator"], release.container("morphgrid-worker-123")
    assert coordinator["metadata"]["annotations"]["note"] == "{{ .Release.Name }}\n---\n# text"
    assert "runAsUser" not in coordinator["spec"]["securityContext"]
    # Kubernetes turns $$ into $.
    assert "--etcd-prefix=/a b/$$(POD_IP): #c" in coordinator["spec"]["containers"][0]["args"]
    assert {"--label=odd\"#:=$$(POD_NAME){{.}}'", "--jobs=2", "--drain=0s"} <= set(worker["args"])
    assert worker["resources"] == {"requests": {"cpu": "500m", "memory": "2Gi"}, "limits": {"memory": "10Gi"}}
    assert release.objects["Deployment", "morphgrid-worker-123"]["spec"]["replicas"] == 0


def test_services_and_budgets_select_their_own_pods(releases):
    release = releases["options"]
    assert release.selected_by(release.objects["Service", "morphgrid"]["spec"]["selector"]) == ["morphgrid-coordinator"]
    budgets = release.of_kind("PodDisruptionBudget")
    selected = {name: release.selected_by(each["spec"]["selector"]["matchLabels"]) for name, each in budgets.items()}
    assert selected == {name: [name] for name in release.pods()}
    assert list(releases["default"].of_kind("PodDisruptionBudget")) == ["morphgrid-worker-cpu"]


def allows(release, address, port):
    """Reads the workers' policy. Nothing is sent anywhere."""

    def covers(block):
        inside = [ip_address(address) in ip_network(cidr) for cidr in [block["cidr"], *block.get("except", [])]]
        return inside[0] and not any(inside[1:])

    policy = release.objects["NetworkPolicy", "morphgrid-worker"]["spec"]
    assert "Egress" in policy["policyTypes"]
    assert release.selected_by(policy["podSelector"]["matchLabels"]) == [p for p in release.pods() if "-worker-" in p]
    return any(
        ("ports" not in rule or any(each["port"] == port for each in rule["ports"]))
        and ("to" not in rule or any(covers(peer["ipBlock"]) for peer in rule["to"] if "ipBlock" in peer))
        for rule in policy["egress"]
    )


def test_the_policy_opens_public_addresses_to_workers_and_no_metadata_address(releases):
    assert allows(releases["default"], "203.0.113.1", 443)
    assert allows(releases["default"], "2001:db8::1", 443)
    for closed in (
        "169.254.169.254",
        "169.254.170.23",
        "fd00:ec2::254",
        "100.100.100.200",
        "168.63.129.16",
        "10.1.2.3",
    ):
        assert not allows(releases["default"], closed, 80), closed
    assert not allows(releases["options"], "203.0.113.1", 443)
    assert allows(releases["options"], "10.1.2.3", 3141)


def test_the_monitoring_files_are_installed_and_packaged(releases, tmp_path):
    release, sources = releases["replicated"], ROOT / "deploy/monitoring"
    groups = release.objects["PrometheusRule", "morphgrid"]["spec"]["groups"]
    alerts = [rule["alert"] for group in groups for rule in group["rules"] if "alert" in rule]
    assert alerts == re.findall(r"- alert: (\w+)", (sources / "alerts.yml").read_text()) != []
    dashboard = release.objects["ConfigMap", "morphgrid-dashboard"]["data"]["morphgrid.json"]
    assert json.loads(dashboard) == json.loads((sources / "grafana.json").read_text())

    release.namespace.helm("package", CHART, "--destination", tmp_path)
    with tarfile.open(next(tmp_path.glob("*.tgz"))) as package:
        assert package.extractfile("morphgrid/files/alerts.yml").read() == (sources / "alerts.yml").read_bytes()


def test_the_image_tags_are_of_this_version():
    version = re.search(r'^version = "(.+)"', (ROOT / "Cargo.toml").read_text(), re.MULTILINE)[1]
    assert f"\nappVersion: {version}\n" in (CHART / "Chart.yaml").read_text()
    assert set(re.findall(r"IMAGE:-morphgrid:([^}]+)", (ROOT / "deploy/compose/compose.yaml").read_text())) == {version}


def test_the_image_build_gets_every_crate():
    members = json.loads(re.search(r"members = (\[.*?\])", (ROOT / "Cargo.toml").read_text(), re.DOTALL)[1])
    sent = (ROOT / ".dockerignore").read_text().splitlines()
    assert [member for member in members if f"!{member.removesuffix('/*')}" not in sent] == []


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("coordinator.replicas=2", "needs etcd.endpoints and s3.url"),
        ("etcd.endpoints={etcd:2379}", "etcd.endpoints needs s3.url"),
        ("etcd.loginSecret=login", "etcd.loginSecret needs etcd.endpoints"),
        ("s3.region=somewhere", "s3.region needs s3.url"),
        ("s3.url=bucket", "s3.url"),
        ("tls.existingSecret=own", "need tls.enabled=true"),
        ("pools.cpu.autoscaling.minReplicas=11", "pools.cpu.autoscaling.minReplicas is above"),
        (r"pools.cpu.resources.limits.nvidia\.com/gpu=1", "set pools.cpu.gpus instead"),
        (f"pools.{'a' * 50}.cpus=1", "is too long"),
        ("pools.Big_One.cpus=1", "Big_One"),
        ("pools.cpu.cpus=500m", "pools.cpu.cpus"),
        ("pools.cpu.memory=2GB", "pools.cpu.memory"),
        ("pools.cpu.labels.zone=a gpus=8", "pools.cpu.labels.zone"),
        ("pools.cpu.replica=3", "replica"),
        ("workers=3", "workers"),
    ],
)
def test_a_wrong_value_is_named(cluster, setting, complaint):
    refusal = cluster.helm("template", CHART, "--set", setting, status=1).stderr
    # Helm's versions write a value's path with dots or with slashes.
    assert complaint in refusal.partition("Error:")[2].replace("/", ".")
