"""A sandbox that holds the tiny classifier and its pictures, and writes campaigns from dicts."""

import base64
import json
import shutil
import sys
from pathlib import Path

import models
import numpy as np
import onnx
from sandbox import BINARY, Sandbox, eventually

ONNX = {"onnx": "tiny.onnx", "divide": 255}
TORCH = {"torch": "modules:tiny", "divide": 255}
PYTHON = {"python": "plain:scores"}
SOURCES = {"file": "pictures.npy"}
# A relation that holds where the network gives what `Lab.expect_outputs` was told.
AS_EXPECTED = {"expected": {"followup": "x", "expect": "close(fx, label, rel_tol=1e-4, abs_tol=1e-4)"}}

PLAIN = """import numpy as np
from reference import forward
WEIGHTS = dict(np.load("weights.npz"))
def scores(x):
    return forward(WEIGHTS, x[None] / 255)[-1][0]
"""


def same_label(**followups):
    return {name: {"followup": followup, "expect": "same_label(fy, fx)"} for name, followup in followups.items()}


FLIP = same_label(flip="image.flip(x)")


def toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(str(value) if isinstance(value, Path) else value)


def array(value):
    tensor = value["$tensor"]
    return np.frombuffer(base64.b64decode(tensor["data"]), tensor["dtype"]).reshape(tensor["shape"])


def groups(held=0, violated=0, failed=0, skipped=0):
    return {"held": held, "violated": violated, "failed": failed, "skipped": skipped}


def failing(result):
    return sorted(failure["source"] for failure in result["neural"]["failures"])


def warnings(result):
    """All but the one that `followup = "x"` earns."""
    return [warning for warning in result["warnings"] if "left the source unchanged" not in warning]


def covered(result, criteria):
    return {name: result["coverage"][name]["covered"] for name in criteria}


class Lab(Sandbox):
    def __init__(self, root):
        super().__init__(root)
        inherited = self.environment.items()
        self.environment = {name: value for name, value in inherited if not name.startswith(("HF_", "CUDA_", "ORT_DY"))}
        self.environment.update(MORPHGRID_PYTHON=sys.executable, MORPHGRID_JOBS="2", MORPHGRID_GPUS="none")
        self.save_model("tiny.onnx", models.tiny())
        self.save(pictures=models.PICTURES, profile=models.PROFILE)
        np.savez(self.work / "weights.npz", **models.WEIGHTS)
        self.write("plain.py", PLAIN)
        for name in ("reference.py", "modules.py"):
            shutil.copy(Path(__file__).with_name(name), self.work)

    def save(self, **arrays):
        for name, rows in arrays.items():
            np.save(self.work / f"{name}.npy", rows)

    def save_model(self, name, model, **options):
        onnx.save(model, str(self.work / name), **options)

    def campaign(self, target=ONNX, sources=SOURCES, **tables):
        lines = ['name = "networks"']
        for name, table in {"target": target, "sources": sources, **tables}.items():
            lines += [f"[{name}]", *(f"{key} = {toml(value)}" for key, value in table.items())]
        self.write("campaign.toml", "\n".join(lines) + "\n")

    def expect_outputs(self, outputs, target, sources=SOURCES, **tables):
        """Runs a campaign in which each source must give its row of `outputs`."""
        self.save(outputs=np.float32(outputs))
        self.campaign(target, {**sources, "labels": "outputs.npy"}, relations=AS_EXPECTED, **tables)
        result = self.run(0)
        assert result["groups"] == groups(held=len(outputs))
        return result

    def refusal(self, *more, **variables):
        self.morphgrid(2, "run", ".", *more, **variables)
        return self.processes[-1].log.read_text()

    def replay(self, result):
        assert result["findings"]
        for finding in result["findings"]:
            self.morphgrid(1, "replay", ".", finding["id"])

    def export(self, result):
        """The lines of `failures.jsonl`, after checking that every failing source has one."""
        self.exported = self.root / f"exported-{len(self.processes)}"
        self.morphgrid(0, "export", ".", str(self.exported))
        lines = [json.loads(line) for line in (self.exported / "failures.jsonl").read_text().splitlines()]
        assert sorted(line["source"] for line in lines) == failing(result) != []
        return lines

    def export_pairs(self, result, sources=models.PICTURES):
        """The sources that failed, and the follow-ups on which they did."""
        indices = [line["source"] for line in self.export(result)]
        return sources[indices], np.load(self.exported / "x.npy")

    def run_on_workers(self, code, count, *flags):
        self.coordinator("--data", str(self.root / "coordinator"))
        for number in range(count):
            self.start(BINARY, "worker", "--jobs=1", "--data", str(self.root / f"worker-{number}"), *flags)
        eventually("all workers have joined", lambda: len(json.loads(self.morphgrid(0, "workers", "--json"))) == count)
        return json.loads(self.morphgrid(code, "submit", ".", "--wait", "--json"))
