import torch
from torch import nn


def load() -> nn.Module:
    """Scores a set of numbers: the same layer reads each, and only their mean goes on. Load your weights here."""
    torch.manual_seed(1)
    model: nn.Module = nn.Sequential(
        nn.Unflatten(1, (1, -1)),
        nn.Conv1d(1, 16, kernel_size=1),
        nn.ReLU(),
        nn.AdaptiveAvgPool1d(1),
        nn.Flatten(),
        nn.Linear(16, 3),
    )
    return model
