from __future__ import annotations

import timm
import torch
from safetensors.torch import load_file

WEIGHTS = "hf://timm/resnet18.a1_in1k/model.safetensors"


def load() -> torch.nn.Module:
    model = timm.create_model("resnet18")
    model.load_state_dict(load_file(WEIGHTS))
    return model
