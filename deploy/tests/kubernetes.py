"""kubectl and Helm, tied to one kubeconfig and one namespace."""

import base64
import json

from support import HERE, ROOT, eventually, run

CHART = ROOT / "deploy/helm/morphgrid"
CUSTOM_KINDS = {
    "ScaledObject": "keda.sh/v1alpha1",
    "TriggerAuthentication": "keda.sh/v1alpha1",
    "ServiceMonitor": "monitoring.coreos.com/v1",
    "PrometheusRule": "monitoring.coreos.com/v1",
}


def values(name):
    return f"--values={HERE / 'values' / name}.yaml"


def stand_in(kind, api):
    """Not the real definition: it lets objects of that kind be stored, and checks none of their fields."""
    group, version = api.split("/")
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }


class Namespace:
    """`folder` is that of the script `control-plane`."""

    def __init__(self, folder, name="default"):
        self.folder, self.name = folder, name
        self.variables = {"KUBECONFIG": str(folder / "kubeconfig"), "HOME": str(folder)}

    def prepare_cluster(self):
        def is_ready():
            return (self.folder / "apiserver.log").exists() and self.kubectl("get", "--raw=/readyz", status=None).stdout

        eventually("the API is ready", is_ready)
        self.create(*(stand_in(kind, api) for kind, api in CUSTOM_KINDS.items()))
        eventually(
            "the stand-ins serve", lambda: not self.kubectl("get", ",".join(CUSTOM_KINDS), status=None).returncode
        )

    def restricted(self, name):
        """A new namespace that holds its pods to the restricted level."""
        labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
        return Namespace(self.folder, name)

    def kubectl(self, *arguments, **options):
        return run("kubectl", f"--namespace={self.name}", *arguments, env=self.variables, **options)

    def helm(self, *arguments, **options):
        return run("helm", f"--namespace={self.name}", *arguments, env=self.variables, **options)

    def install(self, *arguments, **options):
        return self.helm("install", "morphgrid", CHART, *arguments, **options)

    def upgrade(self, *arguments, **options):
        return self.helm("upgrade", "morphgrid", CHART, *arguments, **options)

    def create(self, *objects, flags=()):
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        return self.kubectl("create", "--filename=-", *flags, input=listed)

    def get(self, *what):
        return json.loads(self.kubectl("get", *what, "--output=json").stdout)

    def all(self, *what):
        return self.get(*what)["items"]

    def secret(self, name):
        return {key: base64.b64decode(value).decode() for key, value in self.get("secret", name)["data"].items()}
