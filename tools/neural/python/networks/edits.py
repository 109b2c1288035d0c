"""Changes a module's weights and layers, for mutants and quantised copies, as `onnx/edits.rs` does to a graph."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from .taps import is_activation

WEIGHTED = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d, nn.RNNBase)
NORMALISING = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d, nn.GroupNorm)
PASSIVE = (nn.Identity, nn.Dropout, nn.Dropout2d)


@dataclass
class Layer:
    """A part with weights, and the parts that are declared right after it."""

    name: str
    part: Any
    #: The one that gives its sum, with any normalisation.
    summing: nn.Module
    activation: nn.Module | None = None

    @property
    def weights(self) -> torch.Tensor:
        return self.part.weight_ih_l0.data if isinstance(self.part, nn.RNNBase) else self.part.weight.data

    def describe(self) -> dict[str, Any]:
        recurrent = isinstance(self.part, nn.RNNBase)
        return {
            "name": self.name,
            "neurons": len(self.weights),
            "is_recurrent": recurrent,
            "has_activation": self.activation is not None,
            "keeps_its_shape": not recurrent and self.weights.shape[0] == self.weights.shape[1],
        }

    def change_output(self, change: Callable[[torch.Tensor, int], torch.Tensor]) -> None:
        """`change` gets its sum, and the axis of its neurons."""
        axis = -1 if isinstance(self.part, nn.Linear) else 1
        self.summing.register_forward_hook(lambda _part, _inputs, output: change(output, axis))


def is_recurrent(module: nn.Module) -> bool:
    return any(isinstance(part, nn.RNNBase) for part in module.modules())


def layers(module: nn.Module) -> list[Layer]:
    found: list[Layer] = []
    is_open = False
    for name, part in module.named_modules():
        if isinstance(part, WEIGHTED):
            found.append(Layer(name or type(part).__name__, part, part))
            is_open = True
        elif is_open and isinstance(part, NORMALISING):
            found[-1].summing = part
        elif is_open and not isinstance(part, PASSIVE):
            found[-1].activation = part if is_activation(part) else None
            is_open = False
    return found


def apply(module: nn.Module, edit: dict[str, Any]) -> None:
    every, operator, neurons = layers(module), edit["operator"], edit["neurons"]
    if not every:
        raise LookupError("the module has no layer with weights to change")
    layer, random = every[edit["site"]], torch.Generator().manual_seed(edit["seed"])
    if operator in ("int8", "float16"):
        for each in every:
            each.weights.copy_(to_int8(each.weights) if operator == "int8" else each.weights.half())
    elif operator == "weight_fuzzing":
        flat = layer.weights.float().cpu().flatten().clone()
        places = torch.randint(len(flat), (math.ceil(edit["ratio"] * len(flat)),), generator=random)
        flat.index_add_(0, places, flat.square().mean().sqrt() * torch.randn(len(places), generator=random))
        layer.weights.copy_(flat.reshape(layer.weights.shape))
    elif operator == "weight_shuffling":
        for row in (layer.weights[neuron] for neuron in neurons):
            row.copy_(row.flatten()[torch.randperm(row.numel(), generator=random)].reshape(row.shape))
    elif operator in ("neuron_blocking", "neuron_inversion"):
        factors = torch.ones(len(layer.weights))
        factors[neurons] = 0 if operator == "neuron_blocking" else -1
        layer.change_output(lambda output, axis: (output.movedim(axis, -1) * factors.to(output)).movedim(-1, axis))
    elif operator == "neuron_switching":
        order = torch.arange(len(layer.weights))
        order[neurons[::2] + neurons[1::2]] = order[neurons[1::2] + neurons[::2]]
        layer.change_output(lambda output, axis: output.index_select(axis, order.to(output.device)))
    else:
        removed = [layer.part, layer.summing] if operator == "layer_removal" else []
        for part in filter(None, [*removed, layer.activation]):
            part.forward = lambda given: given


def to_int8(weights: torch.Tensor) -> torch.Tensor:
    """Rounds to 255 levels around zero, with a scale for each neuron."""
    rows = weights.float().flatten(1)
    step = rows.abs().amax(1, keepdim=True).clamp_min(1e-30) / 127
    return ((rows / step).round() * step).reshape(weights.shape)
