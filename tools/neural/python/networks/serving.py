"""Loads a module on its device, and answers batches."""

from __future__ import annotations

import mmap
import os
from collections.abc import Callable, Mapping
from functools import lru_cache
from math import prod
from typing import Any

import torch

from . import edits
from .taps import Taps


def load(job: dict[str, Any], resolve: Callable[[str], Any]) -> Server:
    device = choose_device(job["gpu"])
    torch.set_num_threads(job["threads"])
    # Weights that the function leaves random are then the same in every process.
    torch.manual_seed(0)
    module = resolve(job["function"])()
    if not isinstance(module, torch.nn.Module):
        raise TypeError(f"{job['function']} must return a torch.nn.Module, and returned a {type(module).__name__}")
    module = module.eval().requires_grad_(False)
    sites = [layer.describe() for layer in edits.layers(module)]
    for edit in job["edits"]:
        edits.apply(module, edit)
    return Server(module.to(device), device, sites, job)


def choose_device(on_gpu: bool) -> torch.device:
    if not on_gpu:
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise RuntimeError(
            f"the campaign asks for a GPU, and torch {torch.__version__} finds none that it can use; "
            "install a build of it with CUDA, or remove `gpus` from [resources]"
        )
    # TF32 keeps 10 bits of each product, and timing the algorithms would choose others from run to run.
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = False
    torch.backends.cudnn.deterministic = True
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    return torch.device("cuda")


class Server:
    def __init__(self, module: Any, device: torch.device, sites: list[dict[str, Any]], job: dict[str, Any]) -> None:
        self.module = module
        self.device = device
        self.output = job["output"]
        self.taps = None if job["layers"] is None else Taps(module, job["layers"], job["states"])
        self.float_type = next((it.dtype for it in module.parameters() if it.is_floating_point()), torch.float32)
        self.description = {
            "engine": f"torch {torch.__version__}",
            "device": torch.cuda.get_device_name() if device.type == "cuda" else "cpu",
            "sites": sites,
        }

    def __call__(self, request: dict[str, Any]) -> Any:
        if not request:
            return self.description
        inputs = self.from_tray(*request["tray"]) if "tray" in request else self.on_device(request["inputs"])
        if "objective" not in request:
            with torch.no_grad():
                return self.sendable(self.run(inputs, request["scaling"]))
        inputs = inputs.float().requires_grad_()
        # cuDNN's recurrent layers have gradients only while training.
        with torch.backends.cudnn.flags(enabled=False) if edits.is_recurrent(self.module) else torch.enable_grad():
            reply = self.run(inputs, request["scaling"])
            outputs, neurons = request["objective"]
            objective = weighted_sum(scores_of(reply["outputs"]), outputs) + weighted_sum(reply.get("neurons"), neurons)
            reply["gradient"] = torch.autograd.grad(objective, inputs)[0]
        return self.sendable(reply)

    def from_tray(self, path: str, dtype: str, shape: list[int]) -> torch.Tensor:
        """A copy, as the module may change or keep its input."""
        return tray(path, dtype, prod(shape)).reshape(shape).to(self.device, copy=True)

    def on_device(self, batch: Any) -> Any:
        if isinstance(batch, dict):
            return {name: self.on_device(part) for name, part in batch.items()}
        return batch if isinstance(batch, list) else torch.from_numpy(batch).to(self.device)

    def run(self, inputs: Any, scaling: list[list[float]]) -> dict[str, Any]:
        if self.taps:
            self.taps.clear()
        if isinstance(inputs, dict):
            size = len(next(iter(inputs.values())))
            returned = self.module(**{name: self.scaled(part, [[], [], []]) for name, part in inputs.items()})
        else:
            size = len(inputs)
            returned = self.module(inputs if isinstance(inputs, list) else self.scaled(inputs, scaling))
        outputs = self.chosen(returned)
        return {"outputs": outputs, **(self.taps.read(scores_of(outputs), size) if self.taps else {})}

    def scaled(self, batch: torch.Tensor, scaling: list[list[float]]) -> torch.Tensor:
        """Integers wider than a pixel are taken for tokens or classes, unless they are to be scaled."""
        if not (any(scaling) or batch.is_floating_point() or batch.dtype == torch.uint8):
            return batch
        batch = batch.float()
        for numbers, operation in zip(scaling, (torch.div, torch.sub, torch.div)):
            if numbers:
                is_first = batch.dim() > 2 and batch.shape[1] == len(numbers)
                shape = [-1] + [1] * (batch.dim() - 2 if is_first else 0)
                batch = operation(batch, torch.tensor(numbers, device=self.device).reshape(shape))
        return batch.to(self.float_type)

    def chosen(self, returned: Any) -> Any:
        if isinstance(returned, tuple):
            returned = dict(zip(getattr(returned, "_fields", map(str, range(len(returned)))), returned))
        if not isinstance(returned, Mapping):
            return returned
        named = {name: part for name, part in returned.items() if isinstance(part, torch.Tensor)}
        wanted = self.output or ("logits" if "logits" in named else next(iter(named)) if len(named) == 1 else None)
        if wanted is not None and wanted not in named:
            raise KeyError(f"the module gives no tensor `{wanted}`; set `output` to one of {', '.join(named)}")
        return named if wanted is None else named[wanted]

    def sendable(self, reply: Any) -> Any:
        if isinstance(reply, dict):
            return {name: self.sendable(part) for name, part in reply.items()}
        if not isinstance(reply, torch.Tensor):
            return reply
        return (reply.float() if reply.dtype == torch.bfloat16 else reply).detach().cpu().numpy()


@lru_cache(maxsize=256)
def tray(path: str, dtype: str, count: int) -> torch.Tensor:
    with open(path, "r+b") as file:
        return torch.frombuffer(mmap.mmap(file.fileno(), 0), dtype=getattr(torch, dtype), count=count)


def scores_of(outputs: Any) -> torch.Tensor | None:
    """Several floats for each input before a single one, and by name as in `scores.rs`."""

    def rank(name: str) -> tuple[bool, list[bool]]:
        return named[name][0].numel() == 1, [word not in name.lower() for word in ("logit", "prob", "score")]

    parts = outputs.items() if isinstance(outputs, dict) else [("", outputs)]
    named = {name: it for name, it in parts if isinstance(it, torch.Tensor) and it.is_floating_point() and it.dim()}
    return named[min(named, key=rank)] if named else None


def weighted_sum(batch: torch.Tensor | None, terms: list[list[Any]]) -> Any:
    """Each term is a row, a position in it, and a weight."""
    if batch is None or not terms:
        return 0.0
    rows = batch.reshape(len(batch), -1)
    weights = torch.zeros(rows.shape)
    row, position, weight = zip(*terms)
    weights.index_put_((torch.tensor(row), torch.tensor(position)), torch.tensor(weight), accumulate=True)
    return (rows * weights.to(rows.device)).sum()
