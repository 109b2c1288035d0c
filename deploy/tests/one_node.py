"""A one-node Kubernetes in a privileged container, on a Docker network that leads nowhere."""

import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

from kubernetes import Namespace
from support import HERE, eventually, run

PAUSE = "morphgrid-test/pause:latest"
# The part of --privileged that a node needs. The whole cannot be had on a machine that lacks any one capability.
PRIVILEGES = [
    *(f"--cap-add={name}" for name in ("SYS_ADMIN", "NET_ADMIN", "SYS_PTRACE", "DAC_READ_SEARCH", "SYSLOG")),
    *(f"--security-opt={name}=unconfined" for name in ("seccomp", "apparmor", "systempaths")),
    "--device=/dev/kmsg:/dev/kmsg:r",
]


class Node:
    def __init__(self, name, folder):
        self.name, self.cluster = name, Namespace(folder)
        self.address = self.run("hostname", "-i").stdout.strip()

    def run(self, *command, **options):
        return run("docker", "exec", "--interactive", self.name, *command, **{"input": ""} | options)

    def load(self, *images):
        with subprocess.Popen(["docker", "save", *images], stdout=subprocess.PIPE) as saving:
            self.run("ctr", "--namespace=k8s.io", "images", "import", "-", input=None, stdin=saving.stdout)

    def offer_volume(self):
        """For the first claim. It is root's, so a pod can write to it only through its fsGroup."""
        anywhere = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}
        spec = {
            "capacity": {"storage": "10Gi"},
            "accessModes": ["ReadWriteOnce"],
            "local": {"path": "/var/lib/volumes/coordinator"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [anywhere]}},
        }
        self.cluster.create({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "one"}, "spec": spec})

    def make_etcd_ask_for(self, user, password):
        tls = ["--cacert=/cluster/etcd-ca.crt", "--cert=/cluster/etcd.crt", "--key=/cluster/etcd.key"]
        for command in (["user", "add", f"{user}:{password}"], ["auth", "enable"]):
            self.run("etcdctl", f"--endpoints=https://{self.address}:2479", *tls, *command)

    def make_bucket(self):
        """To SeaweedFS a folder below /buckets is a bucket, and the first write makes its volumes."""
        write = [
            "curl",
            "-f",
            "--max-time",
            "3",
            "-XPUT",
            "-dready",
            f"http://{self.address}:8888/buckets/bucket/ready",
        ]
        eventually("S3 takes a write", lambda: self.run(*write, status=None).returncode == 0)


@contextmanager
def one_node(folder, image):
    name = f"morphgrid-test-node-{os.getpid()}"
    run("docker", "build", "--tag=morphgrid-test/node", HERE / "node", timeout=1200)
    run("docker", "build", "--tag", PAUSE, "-", input='FROM morphgrid-test/debian\nENTRYPOINT ["sleep", "infinity"]')
    with ExitStack() as stack:
        run("docker", "network", "create", "--internal", name)
        stack.callback(run, "docker", "network", "rm", name)
        stack.callback(run, "docker", "rm", "--force", "--volumes", name, status=None)
        run(
            *("docker", "run", "--detach", "--rm", "--init", "--name", name, "--hostname=node", "--network", name),
            *PRIVILEGES,
            # With its own view of the control groups, the kubelet makes its groups below the container's.
            *("--cgroupns=private", "--memory=8g", "--tmpfs=/run:exec"),
            f"--volume={folder}:/cluster",
            f"--volume={Path(shutil.which('kubelet')).parent}:/opt/tools:ro",
            f"--volume={HERE / 'control-plane'}:/usr/local/bin/control-plane:ro",
            "morphgrid-test/node",
        )
        print(f"the node's logs are in {folder}")
        node = Node(name, folder)
        node.cluster.prepare_cluster()
        node.load(image, PAUSE)
        eventually("the node has joined", lambda: node.cluster.all("nodes"))
        node.cluster.kubectl("wait", "node/node", "--for=condition=Ready", "--timeout=2m")
        yield node
