"""The networks and campaigns that `networks.py` and `gpu.py` measure."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from random import Random
from typing import Any

import measure

from tools import REPOSITORY, Tools

WEIGHTS = "timm/resnet18.a1_in1k/model.safetensors"

FUZZ = """
[relations.rotate]
followup = "image.rotate(x, uniform(-15, 15))"
expect = "argmax(fy) == argmax(fx)"
[relations.brighten]
followup = "image.brightness(x, uniform(-20, 20))"
expect = "argmax(fy) == argmax(fx)"
[relations.blur]
followup = "image.blur(x, uniform(0.3, 1.0))"
expect = "argmax(fy) == argmax(fx)"
"""
GUIDED = """
[coverage]
profile = "{profile}"
criteria = ["kmnc:1000", "nbc"]
[fuzz]
guide = "kmnc:1000"
"""
RESNET = """
[target]
{model}
divide = 255
mean = [0.485, 0.456, 0.406]
std = [0.229, 0.224, 0.225]
[sources]
file = "seeds.npy"
"""


class NetworkTools(Tools):
    def mnist(self, data: Path, model: str, guided: bool) -> Path:
        text = f'[target]\nonnx = "{data}/{model}.onnx"\ndivide = 255\n[sources]\nfile = "{data}/mnist_seeds_x.npy"\n'
        rest = GUIDED.format(profile=f"{data}/mnist_profile_x.npy") if guided else "[fuzz]\n"
        return self.write(f"mnist/{model}-{guided}.toml", text + FUZZ + rest)

    def resnet(self, as_onnx: bool) -> Path:
        """The example's network and photographs, under the MNIST campaign's relations and guide."""
        folder = self.work / "resnet"
        if not (folder / "profile.npy").exists():
            self.make_resnet(folder)
        head = "" if as_onnx else f'include = ["hf://{WEIGHTS}"]'
        model = 'onnx = "../resnet.onnx"' if as_onnx else 'torch = "resnet:load"'
        text = head + RESNET.format(model=model) + FUZZ + GUIDED.format(profile="profile.npy")
        return self.write(f"resnet/{'onnx' if as_onnx else 'torch'}.toml", text)

    def make_resnet(self, folder: Path) -> None:
        import numpy as np
        import timm
        import torch
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(REPOSITORY / "examples/resnet/resnet.py", folder)
        weights = self.work / "data/hub" / WEIGHTS
        if not weights.exists():
            weights.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(hf_hub_download(*WEIGHTS.rsplit("/", 1)), weights)
        model = timm.create_model("resnet18").eval()
        model.load_state_dict(load_file(weights))
        batched = {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}}
        torch.onnx.export(model, (torch.zeros(1, 3, 224, 224),), self.work / "resnet.onnx", dynamo=False, **batched)
        sys.path.append(str(REPOSITORY / "examples/resnet"))
        crop, rng = __import__("photographs").crop, Random(0)
        for name in ("seeds", "profile"):
            np.save(folder / f"{name}.npy", np.stack([crop(rng) for _ in range(64)]))


def runtime_library() -> str:
    spec = find_spec("onnxruntime")
    if not spec or not spec.origin:
        raise SystemExit("this needs the package onnxruntime")
    return str(next(Path(spec.origin).parent.glob("capi/libonnxruntime.so*")))


def added_rate(runs: Iterable[tuple[Any, measure.Usage]], clock: str) -> tuple[float, float]:
    """The follow-ups run for each second that the second run adds, and the seconds that any run takes besides."""
    (few, short), (many, long) = ((run["neural"]["queries"], getattr(usage, clock)) for run, usage in runs)
    rate = (many - few) / (long - short)
    return rate, short - few / rate
