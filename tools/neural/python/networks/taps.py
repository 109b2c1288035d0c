"""Finds a module's neurons, and reads them through hooks."""

from __future__ import annotations

from difflib import get_close_matches
from functools import partial
from typing import Any

import torch
from torch import nn

CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d, nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d)
NO_ACTIVATIONS = (nn.Softmax, nn.LogSoftmax, nn.Softmin, nn.Softmax2d, nn.MultiheadAttention)
OUTPUT = "output"


def is_activation(module: nn.Module) -> bool:
    """Libraries bring their own, such as `GELUActivation`, which are known only by their names."""
    if isinstance(module, NO_ACTIVATIONS) or any(module.children()):
        return False
    name = type(module).__name__.lower()
    is_named_so = any(part in name for part in ("activation", "relu", "gelu", "swish", "mish", "sigmoid"))
    return is_named_so or type(module).__module__ == nn.ReLU.__module__


def find(module: nn.Module) -> list[str]:
    """Where activations are plain functions, which no hook sees, the layers before them stand in."""
    named = list(module.named_modules())
    weighted = [(name, part) for name, part in named if isinstance(part, (nn.Linear, nn.RNNBase, *CONVOLUTIONS))]
    activations = [part for _, part in named if is_activation(part)]
    # A lone sigmoid or tanh squashes the output, whereas a lone ReLU serves every layer in turn.
    only_squashes = len(activations) == 1 and isinstance(activations[0], (nn.Sigmoid, nn.Tanh)) and len(weighted) > 2
    if activations and not only_squashes:
        return [name for name, part in named if is_activation(part) or isinstance(part, nn.RNNBase)]
    # The last dense layer gives the output, which counts in any case.
    return [name for name, part in weighted if part is not weighted[-1][1] or not isinstance(part, nn.Linear)]


class Taps:
    def __init__(self, module: nn.Module, names: list[str], with_states: bool) -> None:
        parts = dict(module.named_modules())
        self.with_output = not names or (OUTPUT in names and OUTPUT not in parts)
        self.with_states = with_states
        self.channels_first = False
        self.seen: list[tuple[str, torch.Tensor]] = []
        self.states: torch.Tensor | None = None
        for part in parts.values():
            if isinstance(part, (nn.Linear, nn.Embedding, *CONVOLUTIONS)):
                part.register_forward_pre_hook(self.note_layout)
        for name in names or find(module):
            if name in parts:
                parts[name].register_forward_hook(partial(self.record, name))
            elif name != OUTPUT:
                near = get_close_matches(name, parts, 1)
                advice = f"did you mean `{near[0]}`?" if near else f"without it, they are {', '.join(find(module))}"
                raise LookupError(f"[coverage] `layers` names `{name}`, which is no part of the module; {advice}")

    def clear(self) -> None:
        self.seen, self.states = [], None

    def note_layout(self, part: nn.Module, _inputs: Any) -> None:
        """Channels come first after a convolution, and last after a dense layer."""
        self.channels_first = isinstance(part, CONVOLUTIONS)

    def record(self, name: str, part: nn.Module, _inputs: Any, output: Any) -> None:
        output = output[0] if type(output) is tuple else output
        channels_first = self.channels_first
        if isinstance(part, nn.RNNBase):
            if isinstance(output, nn.utils.rnn.PackedSequence):
                output = nn.utils.rnn.pad_packed_sequence(output, part.batch_first)[0]
            self.states = output = output if part.batch_first else output.transpose(0, 1)
            channels_first = False
        earlier = sum(known == name or known.startswith(f"{name}#") for known, _ in self.seen)
        self.seen.append((f"{name}#{earlier + 1}" if earlier else name, by_channel(output, channels_first)))

    def read(self, scores: torch.Tensor | None, size: int) -> dict[str, Any]:
        seen = self.seen
        if self.with_output and scores is not None:
            seen = [*seen, (OUTPUT, by_channel(scores, self.channels_first))]
        for name, neurons in seen:
            if len(neurons) != size:
                raise ValueError(f"the first axis of `{name}` is not the batch; choose other `layers` in [coverage]")
        reply: dict[str, Any] = {"layers": [[name, neurons.shape[1]] for name, neurons in seen]}
        if seen:
            reply["neurons"] = torch.cat([neurons for _, neurons in seen], 1)
        if self.with_states and self.states is not None:
            reply["states"] = self.states.float()
        return reply


def by_channel(output: torch.Tensor, channels_first: bool) -> torch.Tensor:
    """The mean over positions, as a copy, since a later layer may work in place."""
    output = output.float()
    if output.dim() <= 2:
        return output.reshape(len(output), -1).clone()
    return output.flatten(2).mean(2) if channels_first else output.flatten(1, -2).mean(1)
